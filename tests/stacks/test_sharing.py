"""What stacks have in common: remote objects, an API's limits, and provider processes."""

import shutil

import pytest

from mocks.faults import OverlapMeter, Stall, overlap
from mocks.github import GitHub
from support import tools
from support.configurations import variable
from support.stacks import output, relay, row, write_stack

ROLE = """
    resource "aws_iam_role" "it" {{
      name               = "{name}"
      assume_role_policy = jsonencode({{ Version = "2012-10-17", Statement = [] }})
    }}
"""


def test_stacks_that_want_one_object_differently_are_rivals(project, github):
    write_stack(project, "one", variable("shared", '"one"') + variable("own", '"free"'))
    write_stack(project, "two", variable("shared", '"two"'))
    project.run("init", "-all")

    errors = project.plan("-all", code=1).errors
    assert errors.names("one:github_actions_variable.shared", "two:github_actions_variable.shared", "two/main.tf")
    assert "rival" in row(project.apply("-all", code=1).stdout, "two")
    assert github.variables.values() == {"OWN": "free"}


def test_equal_names_in_two_accounts_are_two_objects(project, github):
    other = project.start_server(GitHub())
    for name in ("one", "two"):
        write_stack(project, name, variable("shared", f'"{name}"'))
    project.write("two/github.tf", f'provider "github" {{\n{other.provider_settings()}\n}}')
    project.run("init", "-all")

    assert not project.apply("-all").warnings
    assert (github.variables.values(), other.variables.values()) == ({"SHARED": "one"}, {"SHARED": "two"})


@pytest.mark.parametrize(("source", "destination"), [("a", "b"), ("b", "a")])
def test_object_whose_block_moves_to_another_stack_is_not_lost(project, github, source, destination):
    write_stack(project, source, variable("moving", '"here"') + 'output "x" { value = 1 }')
    write_stack(project, destination, 'output "x" { value = 1 }')
    project.run("init", "-all")
    project.apply("-all")
    write_stack(project, source, 'output "x" { value = 1 }')
    adoption = 'import {\nto = github_actions_variable.moving\nid = "app:MOVING"\n}'
    write_stack(project, destination, variable("moving", '"here"') + adoption)
    github.log.clear()

    assert project.apply("-all").is_settled
    assert not github.writes()
    project.plan("-all", code=0)


def test_object_that_is_made_anew_in_another_stack_is_deleted_first(project, github):
    write_stack(project, "old", variable("moving", '"here"'))
    write_stack(project, "new", 'output "x" { value = 1 }')
    project.run("init", "-all")
    project.apply("-all")
    write_stack(project, "old", 'output "x" { value = 1 }')
    write_stack(project, "new", variable("moving", '"there"'))

    assert project.apply("-all").is_settled
    assert github.variables.values() == {"MOVING": "there"}


def test_object_that_would_be_made_before_it_is_deleted_is_left_alone(project, github):
    write_stack(project, "old", variable("moving", '"here"') + relay("1"), ["new"])
    write_stack(project, "new", relay("1"))
    project.run("init", "-all")
    project.apply("-all")
    write_stack(project, "old", relay("1"), ["new"])
    write_stack(project, "new", variable("moving", '"there"') + relay("1"))
    github.log.clear()

    result = project.apply("-all", code=1)
    assert result.errors.names("new:github_actions_variable.moving would be created before", "import")
    assert "merge them" not in result.stderr
    assert not github.writes()
    project.run("-chdir=old", "apply", "-auto-approve")
    assert project.apply("-all").is_settled
    assert github.variables.values() == {"MOVING": "there"}


def test_stacks_run_side_by_side_within_one_limit(project, github):
    for name in ("a", "b", "c"):
        write_stack(project, name, variable(f"{name}1", '"x"') + variable(f"{name}2", '"x"'))
    project.run("init", "-all")
    github.faults += [meter := OverlapMeter(), overlap(3)]

    project.apply("-all", "-parallelism=3")
    assert meter.most == 3


def test_plan_shares_a_process_unless_the_folder_could_change_its_answer(project, aws):
    for name in ("a", "b", "c"):
        write_stack(project, name, ROLE.format(name=name))
    project.run("init", "-all")
    project.apply("-all")

    def processes_in_plan():
        stall = Stall(lambda request: b"GetRole&" in request.body)
        aws.faults[:] = [stall, overlap(3, lambda request: b"GetRole&" in request.body)]
        running = project.start("plan", "-all", "-detailed-exitcode")
        stall.wait_until_reached()
        count = len(running.children())
        stall.release()
        project.finish(running)
        return count

    assert processes_in_plan() == 1
    for name in ("b", "c"):
        settings = project.folder / name / "aws.tf"
        settings.write_text(settings.read_text().replace("region ", 'shared_config_files = ["config"]\nregion '))
        project.write(f"{name}/config", "[default]\n")
    assert processes_in_plan() == 3


def test_validation_shares_a_process_and_leaves_each_mistake_to_its_stack(project, aws):
    for name in ("a", "b", "c"):
        write_stack(project, name, ROLE.format(name=name))
    project.run("init", "-all")
    project.environment |= {"TF_LOG_PROVIDER": "debug", "TF_LOG_PATH": str(project.folder / "log")}

    project.run("validate", "-all")
    assert (project.folder / "log").read_text().count("plugin address") == 1
    write_stack(project, "b", ROLE.format(name="no spaces"))
    [mistake] = project.run("validate", "-all", "-json", code=1).json["diagnostics"]
    assert (mistake["stack"], mistake["range"]["filename"]) == ("b", "b/main.tf")


def stack_with_own_copy_of_random(project, name, notice="", reads=()):
    """Returns the executable. Copies with another `notice` are other builds."""
    mirror, source = project.folder / f".mirror-{name}", "registry.opentofu.org/hashicorp/random"
    shutil.copytree(tools.folder() / "mirror" / source, mirror / source)
    executable = next(mirror.rglob("terraform-provider-random*"))
    (executable.parent / "NOTICE").write_text(notice)
    write_stack(project, name, 'resource "random_pet" "it" {}' + relay("1"), reads)
    project.run(f"-chdir={name}", "init", f"-plugin-dir={mirror}")
    return next((project.folder / name / ".terraform").glob("providers/*/*/random/*/*/terraform-provider-*"))


@pytest.mark.parametrize("command", ["validate", "plan"])
@pytest.mark.parametrize(("broken", "sound"), ["ab", "ba"])
def test_copy_of_a_provider_that_may_not_be_run_fails_its_own_stack_alone(project, command, broken, sound):
    stack_with_own_copy_of_random(project, sound)
    stack_with_own_copy_of_random(project, broken).chmod(0o644)

    errors = project.run(command, "-all", code=1).stderr
    assert errors.count("did not start") == 1
    assert f"{broken}/.terraform" in errors


def test_builds_that_no_stack_is_using_do_not_pile_up(project):
    for name, reads in (("a", []), ("b", ["a"]), ("c", ["b"])):
        stack_with_own_copy_of_random(project, name, notice=name, reads=reads)
    github = project.serve(GitHub())
    write_stack(project, "last", variable("last", '"x"'), ["c"])
    project.run("-chdir=last", "init")
    project.apply("-all")
    github.faults.append(stall := Stall(lambda request: "LAST" in request.path))

    running = project.start("plan", "-all")
    stall.wait_until_reached()
    count = len(running.children())
    stall.release()
    project.finish(running)
    assert count == 2


def test_provider_that_reads_files_does_so_in_each_stacks_folder(project):
    for name in ("a", "b"):
        text = 'data "local_file" "it" { filename = "own.txt" }\noutput "value" { value = data.local_file.it.content }'
        write_stack(project, name, text)
        project.write(f"{name}/own.txt", name)
    project.run("init", "-all")
    project.apply("-all")

    assert [output(project, name) for name in ("a", "b")] == ["a", "b"]


def test_provider_whose_settings_come_from_another_stack_waits_for_it(project, github):
    maker = f'resource "terraform_data" "it" {{ input = "{github.url}/" }}\n'
    write_stack(project, "first", maker + 'output "url" { value = terraform_data.it.output }')
    write_stack(project, "second", variable("late", '"yes"'), reads=["first"])
    settings = github.provider_settings().replace(f'"{github.url}/"', "local.first.url")
    project.write("second/github.tf", f'provider "github" {{\n{settings}\n}}')
    # A provider whose address is not known would otherwise turn to its default.
    project.environment["GITHUB_BASE_URL"] = f"{github.url}/"
    project.run("init", "-all")

    assert project.apply("-all").is_settled
    assert github.variables.values() == {"LATE": "yes"}


MOVED_FILE = 'resource "local_file" "it" {\nfilename = "../moved.txt"\ncontent = "kept"\n}\n'


@pytest.mark.parametrize("reads", [[], ["new"]], ids=["in any order", "deleter follows creator"])
def test_object_without_a_sure_id_is_deleted_first_or_is_missed(project, reads):
    write_stack(project, "old", MOVED_FILE + relay("1"), reads)
    write_stack(project, "new", relay("1"))
    project.run("init", "-all")
    project.apply("-all")
    write_stack(project, "old", relay("1"), reads)
    write_stack(project, "new", MOVED_FILE + relay("1"))
    project.run("init", "-all")

    if reads:
        assert project.apply("-all", code=1).errors.names("new:local_file.it", "gone")
    assert project.apply("-all").is_settled
    assert (project.folder / "moved.txt").read_text() == "kept"


@pytest.mark.parametrize(("count", "code"), [("local.base.value", 0), ("var.mistyped", 1)])
def test_object_is_kept_for_an_import_that_cannot_be_planned_yet(project, github, count, code):
    write_stack(project, "old", variable("moving", '"here"') + relay("1"))
    write_stack(project, "new", relay("1"))
    project.run("init", "-all")
    project.apply("-all")
    write_stack(project, "old", relay("1"))
    write_stack(project, "base", relay("1"))
    adoption = 'import {\nto = github_actions_variable.moving[0]\nid = "app:MOVING"\n}'
    write_stack(project, "new", variable("moving", '"here"', f"count = {count}") + adoption, ["base"])
    project.run("init", "-all")
    github.log.clear()

    project.apply("-all", code=code)
    assert not github.writes()


def test_equal_settings_that_lead_to_each_folders_own_login_are_two_accounts(project, aws):
    for name in ("dev", "prod"):
        write_stack(project, name, ROLE.format(name="app").replace("name   ", f'description = "{name}"\nname'))
        project.write(f"{name}/aws.config", "[default]\n")
    project.run("init", "-all")
    assert project.plan("-all", code=2).warnings.names("dev:aws_iam_role.it", "prod:aws_iam_role.it")

    project.environment["AWS_CONFIG_FILE"] = "aws.config"
    assert not project.plan("-all", code=2).warnings
