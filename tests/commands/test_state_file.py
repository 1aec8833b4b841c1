"""The file of a local state, its lock and its backup."""

import json
import os
from contextlib import suppress
from pathlib import Path

import pytest

from support import tools
from support.processes import wait_until

ENGINES = {"settle": tools.settle, "tofu": tools.tofu}


@pytest.fixture(autouse=True)
def applied(project):
    project.write(
        "main.tf",
        """
        variable "size" { default = 1 }
        resource "terraform_data" "disk" { input = var.size }
        """,
    )
    project.apply()


def hold_lock(project, engine="settle", *flags):
    """Starts an apply that stays in the middle of its work until `release`."""
    project.write(
        "wait.tf",
        """
        resource "terraform_data" "wait" {
          provisioner "local-exec" {
            command = "touch waiting; for i in $(seq 2000); do [ -e released ] && break; sleep 0.05; done"
          }
        }
        """,
    )
    running = project.start("apply", "-auto-approve", *flags, engine=ENGINES[engine]())
    wait_until((project.folder / "waiting").exists, "the provisioner starts")
    return running


def release(project, running):
    (project.folder / "released").touch()
    project.finish(running)


@pytest.mark.parametrize(("holder", "other"), [("settle", "tofu"), ("tofu", "settle"), ("settle", "settle")])
def test_lock_keeps_another_run_out(project, holder, other):
    running = hold_lock(project, holder)

    refused = project.finish(project.start("apply", "-auto-approve", engine=ENGINES[other]()), code=1)
    assert "lock" in refused.errors

    release(project, running)
    project.finish(project.start("plan", "-detailed-exitcode", engine=ENGINES[other]()))


def test_lock_is_held_at_the_prompt(project):
    running = project.start("apply", "-var=size=2")
    running.wait_for_output("yes")

    assert "lock" in project.tofu("plan", code=1).errors
    project.finish(running, answer="yes\n")


def test_lock_can_be_waited_for_or_done_without(project):
    running = hold_lock(project)
    waiting = project.start("plan", "-detailed-exitcode", "-lock-timeout=2m")
    assert "terraform_data.disk" in project.addresses()
    project.run("plan", "-lock=false")

    release(project, running)
    project.finish(waiting)
    project.assert_at_rest()


def has_open(running, file):
    with suppress(OSError):
        return any(link.samefile(file) for link in Path(f"/proc/{running.pid}/fd").iterdir())
    return False


def test_tofu_that_waits_for_the_lock_gets_the_newest_state_and_keeps_its_own(project):
    running = hold_lock(project)
    waiting = project.start("apply", "-auto-approve", "-lock-timeout=2m", "-var=size=2", engine=tools.tofu())
    wait_until(lambda: has_open(waiting, project.state_file), "tofu opens the state")

    release(project, running)
    assert "0 added, 1 changed" in project.finish(waiting).stdout
    project.plan("-var=size=2", code=0)


def test_tofu_that_waits_for_the_first_state_keeps_it(project):
    project.state_file.unlink()
    running = project.start("apply")
    running.wait_for_output("yes")
    waiting = project.start("apply", "-auto-approve", "-lock-timeout=2m", engine=tools.tofu())
    wait_until(lambda: has_open(waiting, project.state_file), "tofu opens the state")

    project.finish(running, code=1, answer="no\n")
    project.finish(waiting)
    assert project.addresses() == ["terraform_data.disk"]


def test_plan_leaves_an_apply_without_the_lock_alone(project):
    running = hold_lock(project, "settle", "-lock=false")
    before = project.state_file.read_bytes()

    assert "Warning" not in project.run("plan").output
    assert project.run("state", "rm", "terraform_data.disk", code=1).errors.names("locked", "journal")
    assert project.state_file.read_bytes() == before
    release(project, running)
    project.assert_at_rest()


def test_device_is_read_as_no_state_and_never_written(project):
    assert "1 to add" in project.run("plan", "-lock=false", f"-state={os.devnull}").stdout
    assert project.apply("-lock=false", f"-state={os.devnull}", code=1).errors.names("not a regular file")


def test_state_commands_have_their_other_names(project):
    project.run("state", "move", "terraform_data.disk", "terraform_data.moved")
    assert project.run("state", "ls").stdout == "terraform_data.moved\n"
    project.run("state", "remove", "terraform_data.moved")
    assert project.addresses() == []


def test_backup_is_the_state_from_before_the_run(project):
    before = project.state_file.read_bytes()
    project.apply(size=2)

    assert (project.folder / "terraform.tfstate.backup").read_bytes() == before
    old, new = json.loads(before), json.loads(project.state_file.read_text())
    assert new["lineage"] == old["lineage"]
    assert new["serial"] > old["serial"]


def test_run_without_changes_leaves_the_state_and_no_litter(project):
    before, files = project.state_file.read_bytes(), set(project.folder.iterdir())
    project.apply()

    assert project.state_file.read_bytes() == before
    assert set(project.folder.iterdir()) == files


def test_a_local_state_is_indented(project):
    project.write("main.tf", 'resource "terraform_data" "a" { input = { text = "{[,:\\"]}", none = [] } }')
    project.apply()
    text = project.state_file.read_text()
    assert text == json.dumps(json.loads(text), indent=2) + "\n"
    project.tofu("plan", "-detailed-exitcode")
