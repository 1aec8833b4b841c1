"""When a pass happens, and what it leaves alone."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from backends.stores import StateServer
from mocks.faults import OverlapMeter, Stall, first, is_write, method, refuse
from mocks.server import error, listening
from reconcile.loops import OFTEN, SELDOM, Loop, methods
from support.configurations import stored_variables, variable, variables
from support.processes import is_running

SETTING = "github_actions_variable.setting[0]"
ECHO = 'variable "text" { default = "one" }\nresource "terraform_data" "echo" { input = var.text }\n'


def inputs(project):
    """The `input` of each `terraform_data` in the state, read without the lock."""
    text = project.state_file.read_text() if project.state_file.exists() else ""
    resources = json.loads(text or '{"resources": []}')["resources"]
    return [it["attributes"]["input"]["value"] for resource in resources for it in resource["instances"]]


def test_drift_is_corrected_on_the_interval(project, github):
    project.configure(variables(2))
    loop = Loop(project, OFTEN)
    loop.wait_until_settled(lambda: github.variables.values() == stored_variables(2))

    next(row for row in github.variables.rows if row["name"] == "SETTING_0")["value"] = "meddled"
    assert loop.wait_for(message="updated", address=SETTING)["attributes"] == "value"
    loop.wait_for_passes()

    assert github.variables.values() == stored_variables(2)
    assert methods(github.writes()) == ["POST", "POST", "PATCH"]
    assert loop.metric("writes_total", action="create", result="succeeded") == 2
    assert loop.metric("writes_total", action="update", result="succeeded") == 1
    assert (loop.metric("objects"), loop.metric("unsettled_objects")) == (2, 0)
    loop.stop()
    project.assert_at_rest()


def test_every_kind_of_edit_brings_a_pass(project):
    project.write("note.txt", "a")
    project.write("given.tfvars", 'given = "a"')
    project.write("part/main.tf", 'output "text" { value = "a" }')
    configuration = """
        variable "given" {}
        variable "automatic" { default = "a" }
        module "part" { source = "./part" }
        resource "terraform_data" "echo" {
          input = join("", ["a", var.given, var.automatic, module.part.text, file("note.txt")])
        }
    """
    project.configure(configuration)
    loop = Loop(project, SELDOM, "-var-file=given.tfvars")

    def edit(name, text, expected):
        # As editors save: into another file, which then takes the name.
        project.write(".draft", text)
        (project.folder / ".draft").replace(project.folder / name)
        loop.wait_until(lambda: inputs(project) == [expected], f"{name} takes effect")

    loop.wait_until(lambda: inputs(project) == ["aaaaa"], "the first pass is done")
    edit("main.tf", configuration.replace('["a"', '["b"'), "baaaa")
    edit("given.tfvars", 'given = "b"', "bbaaa")
    edit("new.auto.tfvars", 'automatic = "b"', "bbbaa")
    edit("part/main.tf", 'output "text" { value = "b" }', "bbbba")
    edit("note.txt", "b", "bbbbb")
    project.write("settle.hcl", "loop { corrections = 0 }")
    assert loop.wait_for(level="ERROR")["place"].startswith("settle.hcl:1")


def test_own_writes_and_stray_files_bring_no_pass(project):
    """The second folder's passes are the clock: they take longer than several looks at the files."""
    project.write("quiet/main.tf", ECHO)
    project.write("clock/main.tf", ECHO)
    loop = Loop(project, SELDOM, "quiet", "clock")
    loop.wait_for_total(2, outcome="settled")

    project.write("quiet/.draft", ECHO)
    (project.folder / "quiet/.draft").replace(project.folder / "quiet/main.tf")
    for stray in ["main.tf~", ".main.tf.swp", ".#main.tf", "notes.md"]:
        project.write(f"quiet/{stray}", "not HCL")
    for tick in range(3):
        project.write("clock/terraform.tfvars", f'text = "{tick}"')
        loop.wait_for_total(2 + tick, folder="clock", outcome="settled")

    assert loop.metric("passes_total", folder="quiet") == 1


def test_idle_passes_write_nothing_say_nothing_and_keep_their_provider(project, github):
    project.configure('variable "url" {}\n' + variables(1))
    project.write(
        "github.tf", f'provider "github" {{\n{github.provider_settings()}\n}}'.replace(github.url, "${var.url}")
    )
    loop = Loop(project, OFTEN, f"-var=url={github.url}")
    loop.wait_until_settled(github.variables.values)
    loop.wait_for_passes()

    def facts():
        return project.state_file.stat().st_mtime_ns, loop.entries(), loop.process.children(), len(github.writes())

    before, reads = facts(), len(github.log)
    github.variables.rows[0]["updated_at"] = "2025-01-01T00:00:00Z"
    loop.wait_for_passes(10)

    assert facts() == before
    assert len(loop.process.children()) == 1
    assert len(github.log) >= reads + 9


def test_memory_and_descriptors_stay_flat(project, github):
    project.configure(variables(1) + ECHO + 'resource "terraform_data" "many" { count = 20 }')
    loop = Loop(project, "-interval=1ms")
    process = Path(f"/proc/{loop.process.pid}")

    def use():
        kilobytes = re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())[1]
        return int(kilobytes), len(list((process / "fd").iterdir()))

    loop.wait_for_passes(50)
    kilobytes, descriptors = use()
    loop.wait_for_passes(200)

    assert use()[0] - kilobytes < 1024
    assert use()[1] - descriptors < 10


def test_provider_is_renewed_before_it_grows_large(project):
    project.configure('resource "null_resource" "many" { count = 1200 }')
    loop = Loop(project, OFTEN)
    loop.wait_until(loop.process.children, "a provider runs")
    (earlier,) = loop.process.children()

    loop.wait_until(lambda: earlier not in loop.process.children(), "the provider is renewed")
    loop.wait_for_passes(1, outcome="settled")
    assert len(loop.process.children()) <= 1
    assert not loop.entries(level="ERROR")


def test_broken_edit_is_reported_once_and_writes_nothing(project, github):
    project.configure(variables(1))
    loop = Loop(project, OFTEN)
    loop.wait_until_settled(github.variables.values)
    state = project.state_file.read_bytes()
    assert loop.page("/readyz")[0] == 200

    project.write("main.tf", variables(1).replace('"one"', '"two"') + variable("other", "var.missing"))
    loop.wait_for_total(2, outcome="failed")

    [report] = loop.entries(level="ERROR")
    assert "missing" in report["message"] and report["place"].startswith("main.tf:") and report["help"]
    assert (len(github.writes()), project.state_file.read_bytes()) == (1, state)
    assert (loop.page("/readyz")[0], loop.page("/healthz")[0]) == (503, 200)

    project.write("main.tf", variables(1).replace('"one"', '"two"'))
    loop.wait_until_settled(lambda: github.variables.values() == stored_variables(1, "two"))
    assert (loop.page("/readyz")[0], loop.metric("consecutive_failures")) == (200, 0)


def test_plan_of_files_that_have_changed_since_is_not_applied(project, github):
    project.configure(variables(1))
    project.apply()
    github.faults.append(stall := Stall(first(1, lambda request: "SETTING_0" in request.path)))
    project.set(value="mistake")
    loop = Loop(project, SELDOM)
    stall.wait_until_reached()

    project.set(value="two")
    stall.release()
    loop.wait_for_total(1, outcome="settled")

    assert [write.json["value"] for write in github.writes()] == ["one", "two"]
    assert loop.metric("passes_total", outcome="abandoned") == 1


def test_failures_back_off_and_end_with_their_cause(project, github):
    project.configure(variables(1))
    github.faults.append(refuse(error(422, "Unprocessable"), first(2)))
    loop = Loop(project, OFTEN)
    loop.wait_until_settled(github.variables.values)

    first_wait, second_wait = (it["next_in_seconds"] for it in loop.entries(outcome="failed"))
    assert 0.8 <= first_wait <= 1 and 1.6 <= second_wait <= 2
    assert [it["address"] for it in loop.entries(level="ERROR")] == [SETTING]
    assert loop.metric("writes_total", result="failed") == 2


def test_dead_provider_is_started_again(project, github):
    project.configure(variables(1))
    loop = Loop(project, SELDOM)
    loop.wait_for_total(1, outcome="settled")
    [provider] = loop.process.children()

    os.kill(provider, signal.SIGKILL)
    project.set(value="two")
    loop.wait_for_total(2, outcome="settled")

    assert github.variables.values() == stored_variables(1, "two")
    assert not loop.entries(level="ERROR")
    assert len(loop.process.children()) <= 2


def test_init_brings_in_a_new_provider_without_a_restart(project, github):
    project.configure(variables(1))
    loop = Loop(project, SELDOM)
    loop.wait_for_total(1, outcome="settled")
    [provider] = loop.process.children()

    project.require("hashicorp/random")
    project.write("random.tf", 'resource "random_pet" "name" {}')
    assert "settle init" in loop.wait_for(level="ERROR")["help"]
    project.run("init")
    loop.wait_for(message="created", address="random_pet.name")

    assert not is_running(provider)


def test_lock_is_waited_out_and_is_free_between_passes(project, github):
    project.configure(variables(1))
    github.faults.append(stall := Stall())
    person = project.start("apply", "-auto-approve")
    stall.wait_until_reached()

    loop = Loop(project, SELDOM)
    loop.wait_for_total(2, outcome="locked")
    [notice] = loop.entries("locked")
    assert "for apply" in notice["detail"]
    stall.release()
    project.finish(person)
    loop.wait_for_total(1, outcome="settled")

    project.assert_at_rest()
    assert (len(github.writes()), loop.metric("passes_total", outcome="failed")) == (1, 0)


def test_remote_state_is_locked_only_for_a_pass_and_not_written_while_idle(project):
    with listening(StateServer()) as server:
        server.store.declare(project)
        project.configure(ECHO)
        server.lock = json.dumps({"ID": "other", "Who": "a colleague"}).encode()
        loop = Loop(project, OFTEN)
        assert "force-unlock other" in loop.wait_for("locked")["help"]

        server.lock = b""
        loop.wait_until_settled(lambda: b"terraform_data" in server.state)
        writes = server.writes
        loop.wait_for_passes(5)
        loop.stop()

        assert (server.writes, server.lock) == (writes, b"")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signal_between_passes_stops_cleanly(project, github, number):
    project.configure(variables(1))
    loop = Loop(project, SELDOM)
    loop.wait_for_total(1, outcome="settled")
    providers = loop.process.children()

    loop.stop(number)

    assert loop.entries()[-1]["message"] == "stopped"
    assert providers and not any(map(is_running, providers))


def test_signal_during_a_pass_saves_what_was_done(project, github):
    project.configure(variable("first", '"1"') + variable("second", "github_actions_variable.first.id"))
    github.faults.append(stall := Stall(is_write))
    loop = Loop(project, SELDOM)
    stall.wait_until_reached()

    loop.process.send(signal.SIGTERM)
    loop.wait_for("stopping")
    stall.release()
    project.finish(loop.process)

    assert github.variables.values() == {"FIRST": "1"}
    assert project.addresses() + project.noted("doubts") == ["github_actions_variable.first"]
    assert not list(project.folder.glob("*.journal")) + list(project.folder.glob(".*.lock.info"))


def test_observer_reports_once_and_writes_nothing(project, github):
    project.configure(variables(2))
    project.apply()
    project.write("main.tf", variables(1) + variable("new", '"1"') + 'output "note" { value = "new" }')
    for row in github.variables.rows:
        row["value"] = "meddled"
    github.log.clear()

    def files():
        return {path: path.stat().st_mtime_ns for path in [project.folder, *project.folder.rglob("*")]}

    before = files()
    loop = Loop(project, OFTEN, "-observe")
    loop.wait_for_total(3, outcome="unsettled")

    assert sorted((it["action"], it["address"], it.get("attributes")) for it in loop.entries(level="WARN")) == [
        ("create", "github_actions_variable.new", None),
        ("create", "output.note", None),
        ("delete", "github_actions_variable.setting[1]", None),
        ("update", SETTING, "value"),
    ]
    assert loop.metric("unsettled_objects", reason="pending") == 3
    assert (github.writes(), files()) == ([], before)


def test_flags_reach_the_engine_and_secrets_stay_out_of_sight(project, github):
    project.configure(variables(4).replace('default = "one"', "sensitive = true"))
    github.faults.append(meter := OverlapMeter())
    github.faults.append(refuse(error(422, "hunter2 will not do"), first(1, method("POST"))))
    loop = Loop(project, OFTEN, "-parallelism=1", "-var", "value=hunter2")
    loop.wait_until_settled(lambda: github.variables.values() == stored_variables(4, "hunter2"))

    assert meter.most == 1
    assert "will not do" in loop.process.output
    assert "hunter2" not in loop.process.output + loop.page("/metrics")[1]
