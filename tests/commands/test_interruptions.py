"""Signals and crashes lose nothing that had finished, and leave no plugin behind."""

import os
import signal

import pytest

from mocks.faults import Stall, first, mentions
from support.configurations import variable
from support.processes import is_running, wait_until

FIRST, SECOND, THIRD = (f"github_actions_variable.{name}" for name in ("first", "second", "third"))
CHAIN = (
    'variable "text" { default = "one" }\n'
    + variable("first", "var.text")
    + variable("second", f"{FIRST}.value")
    + variable("third", f"{SECOND}.value")
)


def stall_at_second(project, github):
    """Starts an apply, and returns once the API has carried out the second write without answering."""
    github.faults.append(stall := Stall(first(1, mentions("SECOND"))))
    running = project.start("apply", "-auto-approve")
    stall.wait_until_reached()
    plugins = running.children()
    assert plugins
    return running, stall, plugins


def wait_until_gone(plugins):
    wait_until(lambda: not any(map(is_running, plugins)), "the plugins end")


def signal_as_timeout_does(running):
    """Twice. The signals differ, and wait while it is stopped, so that both arrive however busy the machine is."""
    for number in (signal.SIGSTOP, signal.SIGTERM, signal.SIGINT, signal.SIGCONT):
        running.send(number)


@pytest.mark.parametrize(
    "interrupt",
    [
        pytest.param(lambda running: running.send_to_group(signal.SIGINT), id="Ctrl-C"),
        pytest.param(lambda running: running.send(signal.SIGTERM), id="SIGTERM"),
        pytest.param(signal_as_timeout_does, id="timeout"),
    ],
)
def test_signal_stops_new_work_and_saves_what_finished(project, github, interrupt):
    project.configure(CHAIN)
    running, stall, plugins = stall_at_second(project, github)

    interrupt(running)
    running.wait_for_output("Interrupt")
    stall.release()
    assert not project.finish(running, code=1).is_settled
    assert not any(map(is_running, plugins))
    assert set(github.variables.values()) == {"FIRST", "SECOND"}
    assert project.addresses() == [FIRST, SECOND]

    assert project.apply().is_settled
    assert len(github.writes()) == 3


def test_second_signal_ends_the_run_at_once(project, github):
    project.configure(CHAIN)
    running, _, plugins = stall_at_second(project, github)

    running.send(signal.SIGINT)
    running.wait_for_output("Interrupt")
    wait_until(lambda: running.send(signal.SIGINT) or "at once. The next run" in running.output, "it exits", 0.1)
    project.finish(running, code=1)
    wait_until_gone(plugins)
    assert project.addresses() == [FIRST]
    assert project.noted("doubts") == [SECOND]


def test_signal_at_the_prompt_changes_nothing(project, github):
    project.configure(CHAIN)
    running = project.start("apply")
    running.wait_for_output("yes")

    running.send(signal.SIGINT)
    running.wait_for_output("Interrupt")
    project.finish(running, code=1, answer="yes\n")
    assert not github.writes()


def test_kill_during_a_create_leaves_a_doubt_and_no_duplicate(project, github):
    project.configure(CHAIN)
    running, _, plugins = stall_at_second(project, github)

    # Only the engine is killed, so its plugins have to notice by themselves.
    running.send(signal.SIGKILL)
    project.finish(running, code=-signal.SIGKILL)
    wait_until_gone(plugins)
    assert project.addresses() == [FIRST]
    assert project.noted("doubts") == [SECOND]

    assert project.apply(code=1).errors.names("import", SECOND, "app:SECOND")
    project.run("import", SECOND, "app:SECOND")
    assert project.apply().is_settled
    assert len(github.writes()) == 3


@pytest.mark.parametrize("objects_before_the_kill", [1, 25, 60])
def test_journal_leaves_no_orphan_after_a_kill(project, objects_before_the_kill):
    def objects():
        return len(list(project.folder.glob("objects/*")))

    # A file's name comes from a random id, so an id that is forgotten leaves an orphan.
    project.configure("""
        resource "random_id" "name" {
          count       = 100
          byte_length = 8
        }

        resource "local_file" "object" {
          count    = 100
          filename = "objects/${random_id.name[count.index].hex}"
          content  = count.index
        }

        # Keeps the run from ending before the kill.
        resource "terraform_data" "last" {
          depends_on = [local_file.object]
          provisioner "local-exec" { command = "[ -e killed ] || sleep 60" }
        }
    """)
    running = project.start("apply", "-auto-approve")
    wait_until(lambda: objects() >= objects_before_the_kill, "enough files exist")
    running.send_to_group(signal.SIGKILL)
    project.finish(running, code=-signal.SIGKILL)
    (project.folder / "killed").touch()

    project.apply()
    assert objects() == 100
    assert not list(project.folder.glob("*.journal*"))
    project.assert_at_rest()


@pytest.mark.parametrize("moment", ["the copy is begun", "the file is touched"])
def test_kill_during_the_write_of_the_state_loses_nothing(project, moment):
    # The ballast makes the write long enough to be hit.
    project.configure("""
        variable "size" { default = 1 }
        resource "terraform_data" "ballast" { triggers_replace = [for _ in range(8) : format("%900000d", 0)] }
        resource "local_file" "object" {
          count    = var.size
          filename = "objects/${count.index}"
          content  = ""
        }
    """)
    project.apply()
    before = project.state_file.stat().st_mtime_ns

    def has_come():
        has_copy = project.state_file.with_suffix(".tfstate.settle-copy").exists()
        return project.state_file.stat().st_mtime_ns != before or (has_copy and moment == "the copy is begun")

    project.set(size=3)
    running = project.start("apply", "-auto-approve")
    wait_until(has_come, moment, pause_seconds=0)
    running.kill()
    assert len(project.addresses()) == 4
    project.assert_at_rest()
    assert not list(project.folder.glob("*.settle-copy"))


def test_plugin_that_dies_in_a_create_is_reported(project, github):
    project.configure(CHAIN)
    running, _, plugins = stall_at_second(project, github)

    for plugin in plugins:
        # On this signal a Go program prints its stacks and exits, as it does when it panics.
        os.kill(plugin, signal.SIGQUIT)
    errors = project.finish(running, code=1).errors
    assert errors.names(SECOND, "import")
    assert "goroutine" in errors or "SIGQUIT" in errors
    assert project.addresses() == [FIRST]
    assert len(github.writes()) == 2


def test_plugin_that_dies_in_an_update_is_started_again(project, github):
    project.configure(CHAIN)
    project.apply()
    project.set(text="two")
    running, _, plugins = stall_at_second(project, github)

    for plugin in plugins:
        os.kill(plugin, signal.SIGKILL)
    assert project.finish(running).is_settled
    assert github.variables.values() == {"FIRST": "two", "SECOND": "two", "THIRD": "two"}


def test_no_plugin_outlives_an_ordinary_run(project, github):
    project.configure(CHAIN)
    running, stall, plugins = stall_at_second(project, github)

    stall.release()
    project.finish(running)
    assert not any(map(is_running, plugins))
    assert project.addresses() == [FIRST, SECOND, THIRD]
