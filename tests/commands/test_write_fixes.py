"""`plan -write-fixes` writes the blocks after which the next plan destroys nothing."""

from mocks.faults import first, spoil_reply
from mocks.server import error
from support.configurations import variable
from support.project import actions

KEYS = """
    resource "github_repository_deploy_key" "parent" {
      repository = "app"
      title      = "parent"
      key        = "ssh-ed25519 AAAA"
    }

    resource "github_repository_deploy_key" "child" {
      count      = 2
      repository = "app"
      title      = github_repository_deploy_key.parent.id
      key        = "ssh-ed25519 AAAA"
    }
"""


def fixes(project, code=2):
    project.plan("-write-fixes=fixes.tf", code=code)
    return (project.folder / "fixes.tf").read_text()


def test_renamed_module_is_followed_through_values_that_the_first_plan_does_not_know(project, github):
    project.write_module("keys", KEYS + variable("flag", '"on"'))
    project.configure('module "old" { source = "./keys" }')
    project.apply()
    project.configure('module "new" { source = "./keys" }')

    assert fixes(project).count("moved {") == 4
    project.run("fmt", "-check", "fixes.tf")
    assert project.plan("-write-fixes=fixes.tf", code=1).errors.names("fixes.tf", "exists")
    project.tofu("init")
    assert project.tofu("plan").stdout.names("0 to add", "0 to change", "0 to destroy")
    assert project.apply().is_settled
    assert len(github.writes()) == 4


def test_objects_that_exist_are_imported_and_a_doubt_that_is_not_found_is_left_to_a_person(project, github):
    project.configure(variable("forgotten", '"on"'))
    project.apply()
    project.run("state", "rm", "github_actions_variable.forgotten")
    project.write("main.tf", variable("doubted", '"on"') + KEYS)
    github.faults.append(spoil_reply(error(504, "Gateway Timeout"), first(2)))
    project.apply(code=1)
    project.write("more.tf", variable("forgotten", '"on"') + variable("fresh", '"on"'))

    text = fixes(project)
    assert text.count("\nimport {") == 2
    assert "#   to = github_repository_deploy_key.parent" in text
    planned = actions(project.save_plan())
    assert [address for address in planned if "variable" in address] == ["github_actions_variable.fresh"]


def test_block_whose_object_another_keeps_is_removed(project, github):
    def topics(name):
        return f'resource "github_repository_topics" "{name}" {{\nrepository = "app"\ntopics = ["rust"]\n}}\n'

    project.configure(topics("one") + topics("two"))
    project.apply()
    project.write("main.tf", topics("one"))

    assert "from = github_repository_topics.two" in fixes(project)
    project.apply("-converge=false")
    assert github.topics == {"acme/app": ["rust"]}


def test_move_that_would_not_help_is_commented_out_and_no_file_is_written_for_nothing(project, github):
    project.configure(variable("flag", '"on"'))
    project.apply()
    project.plan("-write-fixes=fixes.tf", code=0)
    assert not (project.folder / "fixes.tf").exists()

    project.run("taint", "github_actions_variable.flag")
    project.write("main.tf", variable("flag", '"on"').replace('"flag"', '"renamed"'))
    assert "# moved {" in fixes(project)
