"""Which folders are stacks, in which order, and what `settle.hcl` and git say of them."""

import re
import subprocess

import pytest

from support.stacks import output, relay, row, write_chain, write_stack


def drawn(project, *flags):
    """The stacks and the arrows of `graph`."""
    text = project.run("graph", *(flags or ["-all"])).stdout
    return sorted(re.findall(r'^  "([^"]+)" \[label', text, re.MULTILINE)), re.findall(r'"([^"]+)" -> "([^"]+)"', text)


def commit(project):
    author = ["-c", "user.name=x", "-c", "user.email=x@example.invalid"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "x"]):
        subprocess.run(["git", *words], cwd=project.folder, env=project.environment, check=True, capture_output=True)


def test_modules_examples_and_hidden_folders_are_no_stacks(project):
    write_stack(project, "live/prod", 'module "it" { source = "../../parts/web" }')
    for folder in ("parts/web", "modules/unused", "examples/basic", ".cache/copy", "live/prod/.terraform/modules/x"):
        write_stack(project, folder, relay("1"))
    project.write("live/settings/versions.tf", 'variable "shared" {}')

    assert drawn(project) == (["live/prod"], [])


@pytest.mark.parametrize(
    ("caller", "module", "flags"),
    [
        ('module "it" { source = "../queue" }\nbroken {', "queue", []),
        ('# module "it" { source = "../queue" }\n' + relay("1"), "queue", []),
        (relay("1"), "app/queue", []),
        ('variable "lib" {}\nmodule "it" { source = "${var.lib}/queue" }', "queue", []),
        ('variable "lib" {}\nmodule "it" { source = "${var.lib}/queue" }', "queue", ["-var=lib=.."]),
    ],
    ids=["caller does not parse", "call in a comment", "within a stack", "source unknown", "source from a flag"],
)
def test_what_may_be_a_module_is_a_stack_only_if_it_is_named(project, caller, module, flags):
    write_stack(project, "app", caller)
    write_stack(project, module, relay("1"))

    assert drawn(project, "-all", *flags)[0] == ["app"]
    assert flags or project.run("graph", "-all").warnings.names(module)
    project.write("settle.hcl", f'stack "{module}" {{}}')
    assert drawn(project, "-all", *flags)[0] == ["app", module]


def test_state_whose_configuration_is_gone_is_named(project):
    write_chain(project)
    project.apply("-all")
    for file in project.folder.glob("app/*.tf"):
        file.unlink()

    assert project.plan("-all", code=0).warnings.names("app")


def test_states_that_are_read_in_modules_or_named_by_variables_are_edges(project):
    write_stack(project, "base", relay("1"))
    write_stack(project, "other", relay("2"))
    reader = """
        variable "stacks" { type = set(string) }
        data "terraform_remote_state" "it" {
          for_each = var.stacks
          backend  = "local"
          config   = { path = "${path.root}/../${each.key}/terraform.tfstate" }
        }
    """
    project.write("modules/reader/main.tf", reader)
    write_stack(project, "app", 'variable "of" {}\nmodule "it" {\nsource = "../modules/reader"\nstacks = [var.of]\n}')
    project.write("app/terraform.tfvars", 'of = "base"')

    assert drawn(project)[1] == [("app", "base")]
    assert drawn(project, "-all", "-var=of=other")[1] == [("app", "other")]


def test_state_that_only_a_plan_can_name_is_waited_for_too(project):
    write_stack(project, "zone", relay('"found"'))
    write_stack(project, "index", 'output "next" { value = "zone" }')
    hidden = """
        data "terraform_remote_state" "next" {
          backend = "local"
          config  = { path = "../${local.index.next}/terraform.tfstate" }
        }
    """
    write_stack(project, "app", hidden + relay("data.terraform_remote_state.next.outputs.value"), reads=["index"])

    assert project.apply("-all").is_settled
    assert output(project, "app") == "found"


def test_cycle_is_an_error_that_shows_it(project):
    write_chain(project)
    write_stack(project, "network", relay("local.app.value"), reads=["app"])

    errors = project.apply("-all", code=1).errors
    assert "app -> data -> network -> app" in errors and errors.blames("network/states.tf", 1)
    assert not list(project.folder.rglob("*.tfstate"))
    project.run("validate", "-all", code=1)
    assert project.run("graph", "-all", "-draw-cycles").stdout.count("red") == 3

    project.write("settle.hcl", 'stack "network" { independent_of = ["app"] }')
    assert drawn(project)[1] == [("app", "data"), ("data", "network")]


def test_settings_add_edges_files_of_variables_and_exclusions(project):
    for name in ("dns", "apps/one", "apps/two", "old/legacy"):
        write_stack(project, name, 'variable "size" { default = 0 }\n' + relay("var.size"))
    project.write("apps/sizes.tfvars", "size = 3")
    settings = """
        stack "old" { exclude = true }
        stack "apps/*" {
          depends_on = ["dns"]
          var_files  = ["../sizes.tfvars"]
        }
    """
    project.write("settle.hcl", settings)

    assert drawn(project) == (["apps/one", "apps/two", "dns"], [("apps/one", "dns"), ("apps/two", "dns")])
    project.apply("-all")
    outputs = project.run("output", "-all", "-json", "value").json
    assert {name: it["value"]["value"] for name, it in outputs.items()} == {"apps/one": 3, "apps/two": 3, "dns": 0}

    project.write("settle.hcl", settings.replace('"dns"', '"dsn"'))
    assert project.plan("-all", code=1).errors.names("dsn", "dns")


def test_variable_of_the_command_line_needs_one_stack_that_declares_it(project):
    write_stack(project, "plain", relay("1"))
    write_stack(project, "sized", 'variable "size" {}\n' + relay("var.size"))
    project.write("all.tfvars", "size = 2")

    assert not project.apply("-all", "-var-file=all.tfvars").warnings
    assert output(project, "sized") == 2
    assert project.plan("-all", "-var=sise=2", code=1).errors.names("sise", "size")


def test_two_stacks_with_one_state_are_refused(project):
    for name in ("one", "two"):
        write_stack(project, name, 'terraform {\nbackend "local" { path = "../same.tfstate" }\n}\n' + relay("1"))

    assert project.run("init", "-all", code=1).errors.names("one", "two", "same.tfstate")
    for name in ("one", "two"):
        project.run(f"-chdir={name}", "init")
    assert project.apply("-all", code=1).errors.names("one", "two")

    commit(project)
    project.write("two/new.tf", "")
    for command in ("init", "plan"):
        assert project.run(command, "-changed=HEAD", code=1).errors.names("one", "two")


def test_each_stack_works_in_its_own_folder_and_workspace(project):
    text = """
        resource "local_file" "copy" {
          filename = "copy.txt"
          content  = "${file("source.txt")} ${basename(path.cwd)} ${terraform.workspace}"
        }
    """
    for name in ("red", "blue"):
        write_stack(project, name, text)
        project.write(f"{name}/source.txt", name.upper())
    project.run("init", "-all")
    project.run("-chdir=blue", "workspace", "new", "staging")

    assert "staging" in row(project.plan("-all", code=2).stdout, "blue")
    project.apply("-all")
    assert (project.folder / "red/copy.txt").read_text() == "RED red default"
    assert (project.folder / "blue/copy.txt").read_text() == "BLUE blue staging"
    project.plan("-all", code=0)


def test_validate_reports_each_stacks_mistakes_by_their_paths(project):
    write_chain(project)
    assert project.run("validate", "-all").stdout.names("3 stacks")
    write_stack(project, "app", relay("var.undeclared"))

    [mistake] = project.run("validate", "-all", "-json", code=1).json["diagnostics"]
    assert (mistake["stack"], mistake["range"]["filename"]) == ("app", "app/main.tf")


@pytest.mark.parametrize(
    ("file", "chosen"),
    [
        ("README.md", []),
        ("app/new.tf", ["app"]),
        ("data/main.tf", ["app", "data"]),
        ("modules/web/main.tf", ["site"]),
        ("shared/policy.json", ["site"]),
        ("shared/linked.txt", ["site"]),
        ("app/s3.tfstate.tf", ["app"]),
    ],
)
def test_changed_selects_by_files_and_local_modules_and_adds_what_follows(project, file, chosen):
    write_chain(project)
    write_stack(project, "site", 'module "it" { source = "../modules/web" }\n' + relay('file("../shared/policy.json")'))
    project.write("modules/web/main.tf", relay("1"))
    project.write("shared/policy.json", "{}")
    project.write("site/files/own.txt", "")
    project.write("shared/linked.txt", "")
    (project.folder / "site/files/link.txt").symlink_to("../../shared/linked.txt")
    commit(project)
    project.apply("-all")
    with (project.folder / file).open("a") as changed:
        changed.write("\n")

    assert drawn(project, "-changed=HEAD")[0] == chosen
    assert project.plan("-changed=HEAD", code=2 if "policy" in file else 0).stdout.names("left out")
    assert project.plan("-changed=nowhere", code=1).errors.names("nowhere")
