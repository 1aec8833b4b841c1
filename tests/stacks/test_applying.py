"""One plan, one approval and one verdict for several stacks."""

import json
import signal

import pytest

from mocks.faults import Stall, mentions, refuse
from mocks.server import error
from support.configurations import variable
from support.stacks import output, relay, row, write_chain, write_stack


def lines_that_start(text, start):
    return [line for line in text.splitlines() if line.startswith(start)]


def test_new_estate_is_planned_approved_and_applied_once_and_tofu_agrees(project):
    write_chain(project)
    project.run("init", "-all")
    project.run("apply", "-all", answer="no\n", code=1)
    assert not list(project.folder.rglob("*.tfstate"))

    applied = project.run("apply", "-all", answer="yes\n")
    assert lines_that_start(applied.stdout, "Plan:") == ["Plan: 3 to add, 0 to change, 0 to destroy."]
    assert len(lines_that_start(applied.stdout, "Apply complete!")) == applied.stdout.count("Enter a value") == 1
    assert applied.is_settled
    assert [row(applied.stdout, name) for name in ("network", "data", "app")] == ["settled: added 1"] * 3
    assert output(project, "app") == "app on db in 10.0.0.0/16"

    assert project.plan("-all", code=0).closing_line.startswith("No changes.")
    project.tofu("-chdir=app", "plan", "-detailed-exitcode")


def test_failure_skips_only_what_depends_on_it(project, github):
    write_stack(
        project, "broken", variable("bad", '"refused"') + 'output "x" { value = github_actions_variable.bad.id }'
    )
    write_stack(project, "follower", variable("follower", "local.broken.x"), reads=["broken"])
    write_stack(project, "free", variable("free", '"yes"'))
    write_stack(project, "mistaken", relay("var.undeclared"))
    write_stack(project, "behind", relay("local.mistaken.value"), reads=["mistaken"])
    project.run("init", "-all")
    github.faults.append(refuse(error(422, "no"), mentions("refused")))

    applied = project.apply("-all", code=1)
    assert github.variables.values() == {"FREE": "yes"}
    assert applied.errors.names("broken:github_actions_variable.bad") and applied.errors.blames("mistaken/main.tf", 2)
    rows = {name: row(applied.stdout, name).partition(":")[0] for name in ("broken", "follower", "free", "behind")}
    assert rows == {"broken": "failed", "follower": "skipped", "free": "settled", "behind": "skipped"}
    assert applied.is_unsettled and "Apply complete" not in applied.stdout


def test_plan_with_a_failed_stack_is_not_saved_and_claims_nothing(project):
    write_stack(project, "fine", relay("1"))
    project.apply("-all")
    write_stack(project, "mistaken", relay("var.undeclared"))

    assert "No changes" not in project.run("plan", "-all", "-out=all.plan", code=1).stdout
    assert not (project.folder / "all.plan").exists()


def test_destroy_goes_in_reverse_and_may_be_repeated(project, github):
    for name, reads in (("a", []), ("b", ["a"]), ("c", ["b"])):
        value = f"local.{reads[0]}.x" if reads else '"x"'
        text = variable(name, value) + f'output "x" {{ value = github_actions_variable.{name}.value }}'
        write_stack(project, name, text, reads)
    project.run("init", "-all")
    project.run("destroy", "-all", "-auto-approve")
    project.apply("-all")
    github.log.clear()

    assert project.run("destroy", "-all", "-auto-approve").stdout.names("3 destroyed")
    assert [write.path[-1] for write in github.writes()] == ["C", "B", "A"]
    assert project.run("destroy", "-all", "-auto-approve").stdout.names("0 destroyed")


def test_what_a_stack_that_was_not_destroyed_uses_is_kept(project):
    write_chain(project)
    project.apply("-all")
    write_stack(project, "data", relay("local.network.value", "lifecycle { prevent_destroy = true }"), ["network"])

    destroyed = project.run("destroy", "-all", "-auto-approve", code=1)
    assert row(destroyed.stdout, "app") == "settled: destroyed 1"
    assert row(destroyed.stdout, "network").startswith("skipped")
    assert output(project, "network") == "10.0.0.0/16"


def test_saved_plan_is_refused_whole_if_one_state_has_changed(project):
    write_chain(project)
    project.apply("-all")
    write_chain(project, "10.9.0.0/16")
    project.run("plan", "-all", "-out=all.plan")
    project.run("-chdir=app", "apply", "-auto-approve", "-replace=terraform_data.it")

    assert project.run("apply", "all.plan", code=1).errors.names("app")
    assert output(project, "network") == "10.0.0.0/16"


def test_held_lock_is_named_and_a_killed_run_loses_nothing(project, github):
    write_stack(project, "first", variable("one", '"1"') + 'output "x" { value = github_actions_variable.one.id }')
    second = variable("two", "local.first.x") + variable("three", '"stalled ${github_actions_variable.two.id}"')
    write_stack(project, "second", second, reads=["first"])
    project.run("init", "-all")
    github.faults.append(stall := Stall(mentions("stalled")))
    running = project.start("apply", "-all", "-auto-approve")
    stall.wait_until_reached()

    assert project.run("plan", "-all", code=1).errors.names("second", "locked")
    running.send_to_group(signal.SIGKILL)
    project.finish(running, code=-signal.SIGKILL)
    stall.release()

    resumed = project.apply("-all", code=1)
    assert resumed.errors.names("second:github_actions_variable.three", "doubt")
    assert [write.json["name"] for write in github.writes()] == ["ONE", "TWO", "THREE"]
    assert "github_actions_variable.two" in project.run("-chdir=second", "state", "list").stdout
    assert project.run("status", "-all").stdout.names("second:github_actions_variable.three")


def test_json_has_one_summary_and_names_the_stack_of_each_message(project):
    write_chain(project)
    messages = [json.loads(line) for line in project.apply("-all", "-json").stdout.splitlines()]

    def of_type(kind):
        return [message for message in messages if message["type"] == kind]

    assert [(it["changes"]["operation"], it["changes"]["add"]) for it in of_type("change_summary")] == [
        ("plan", 3),
        ("apply", 3),
    ]
    assert [it["stack"] for it in of_type("apply_complete") if it["hook"]["action"] == "create"] == [
        "network",
        "data",
        "app",
    ]
    assert of_type("settle_stacks")[0]["stacks"]["app"]["after"] == ["data"]
    [outcome] = [message["outcome"] for message in of_type("settle_outcome")]
    assert outcome["settled"] and sorted(outcome["stacks"]) == ["app", "data", "network"]


@pytest.mark.parametrize("flag", ["-target=terraform_data.it", "-replace=terraform_data.it", "-state=one.tfstate"])
def test_flags_that_name_one_stacks_things_are_refused(project, flag):
    write_chain(project)

    assert project.apply("-all", flag, code=1).errors.names(flag.partition("=")[0])
    assert not list(project.folder.rglob("*.tfstate"))
