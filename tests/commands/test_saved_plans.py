"""A saved plan does what it showed, once."""

import shutil
from pathlib import Path

import pytest

from support.project import actions

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def saved(project):
    project.write(
        "main.tf",
        """
        variable "size" { default = 1 }
        resource "terraform_data" "disk" { input = var.size }
        output "size" { value = terraform_data.disk.output }
        """,
    )
    project.apply()
    assert actions(project.save_plan("-var=size=2")) == {"terraform_data.disk": "update"}
    return project.folder / "saved.plan"


def test_saved_plan_needs_no_approval_and_ignores_later_edits(project, saved):
    project.write("main.tf", 'resource "terraform_data" "other" {}')

    assert project.run("show", "saved.plan").stdout.names("terraform_data.disk", "1 to change")
    project.run("apply", "saved.plan")
    assert project.output("size") == "2"
    assert project.addresses() == ["terraform_data.disk"]


@pytest.mark.parametrize(
    "meanwhile",
    [["apply", "saved.plan"], ["apply", "-auto-approve", "-var=size=3"], ["state", "rm", "terraform_data.disk"]],
    ids=["the same plan", "another apply", "an edit of the state"],
)
def test_stale_plan_is_refused(project, saved, meanwhile):
    project.run(*meanwhile)
    before = project.state_file.read_bytes()

    assert project.run("apply", "saved.plan", code=1).errors.names("stale")
    assert project.state_file.read_bytes() == before


def test_plan_for_another_state_is_refused(project, saved):
    project.state_file.unlink()
    project.apply()

    project.run("apply", "saved.plan", code=1)
    assert project.output("size") == 1


def test_saved_plan_takes_no_other_values(project, saved):
    assert project.run("apply", "-var=size=3", "saved.plan", code=1).errors.names("size")


def test_only_its_owner_can_read_a_plan(saved):
    assert saved.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "damage",
    [lambda plan: plan[:-40], lambda plan: b"", lambda plan: plan.replace(b"settle plan ", b"settle plan 9", 1)],
    ids=["cut short", "empty", "newer format"],
)
def test_unreadable_plan_is_refused(project, saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))

    assert project.run("apply", "saved.plan", code=1).errors.names("saved.plan")
    assert project.output("size") == 1


@pytest.mark.parametrize(("version", "removal", "deletions"), [(1, "delete", 2), (2, "delete", 2), (3, "forget", 1)])
def test_plan_of_each_format_is_shown_and_applied(project, version, removal, deletions):
    """Never record these fixtures again: they stand for the plans that users have saved."""
    shutil.copy(FIXTURES / f"plan-format-{version}" / "saved.plan", project.folder)
    shutil.copy(FIXTURES / "plan-format-1" / "state.json", project.state_file)

    assert actions(project.run("show", "-json", "saved.plan").json) == {
        'terraform_data.service["added"]': "create",
        'terraform_data.service["changed"]': "update",
        'terraform_data.service["removed"]': "delete",
        "module.release.terraform_data.marker": f"{removal} create",
    }
    shown = project.run("show", "saved.plan").stdout
    assert shown.names("2 to add", "1 to change", f"{deletions} to destroy")
    assert "hunter2" not in shown

    assert project.run("apply", "saved.plan").is_settled
    assert project.output("ports") == {"added": 3, "changed": 20, "kept": 4}


def test_plan_of_format_4_keeps_its_globs_its_remarks_and_the_places_of_its_variables(project):
    """Never record this fixture again either."""
    for name, copy in (
        ("saved.plan", "saved.plan"),
        ("state.json", project.state_file),
        ("other.json", "other.tfstate"),
    ):
        shutil.copy(FIXTURES / "plan-format-4" / name, project.folder / copy)

    shown = project.run("show", "-summary", "saved.plan").stdout
    assert shown.names("terraform.tfvars:1", "untaint", "2 to add, 1 to change, 2 to destroy")
    applied = project.run("apply", "saved.plan")
    assert applied.stdout.names("1 added, 1 changed, 1 destroyed")
    assert applied.warnings.names("terraform_data.app_disk", "not replaced")


def test_plan_goes_to_the_file_that_it_was_made_for(project):
    project.write("backend.tf", 'terraform {\nbackend "local" {}\n}')
    project.write("main.tf", 'resource "terraform_data" "disk" {}')
    project.run("init", "-backend-config=path=test.tfstate")
    project.run("plan", "-out=by_backend.plan")
    project.run("plan", "-out=by_flag.plan", "-state=other.tfstate")
    project.run("init", "-reconfigure", "-backend-config=path=production.tfstate")

    for plan, state in (("by_backend.plan", "test.tfstate"), ("by_flag.plan", "other.tfstate")):
        project.run("apply", plan)
        assert project.run("state", "list", f"-state={state}").stdout == "terraform_data.disk\n"
    assert not (project.folder / "production.tfstate").exists()


def test_state_flag_says_where_the_state_of_a_plan_has_moved(project, saved):
    project.state_file.rename(project.folder / "moved.tfstate")
    project.run("apply", "-state=moved.tfstate", "saved.plan")
    assert project.run("output", "-state=moved.tfstate", "-raw", "size").stdout == "2"


def test_a_plan_is_not_applied_in_another_workspace(project):
    project.write("main.tf", 'resource "terraform_data" "a" {}')
    project.run("plan", "-out=saved.plan")
    project.run("workspace", "new", "", code=1)
    project.run("workspace", "new", "blue")
    assert project.run("apply", "saved.plan", code=1).errors.names("default", "blue")
