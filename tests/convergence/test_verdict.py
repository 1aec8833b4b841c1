"""How a failed apply ends, and when its errors are printed."""

import json

import pytest

from mocks.faults import Stall, mentions, refuse
from mocks.server import error
from support.configurations import variable

BROKEN, CHILD, GRANDCHILD = (f"github_actions_variable.{name}" for name in ("broken", "child", "grandchild"))


@pytest.fixture
def failing(project, github):
    github.faults.append(refuse(error(422, "the value is rejected"), mentions("BROKEN")))
    project.configure(
        variable("broken", '"1"')
        + variable("child", f"{BROKEN}.id")
        + variable("grandchild", f"{CHILD}.id")
        + variable("bystander", '"1"')
    )


@pytest.mark.parametrize("flags", [[], ["-converge=false"]])
def test_failed_apply_counts_what_was_done_and_names_what_was_skipped(project, failing, flags):
    result = project.apply(*flags, code=1)

    assert result.stdout.names("Apply failed", "1 added", f"{BROKEN} failed skipped: {CHILD} skipped: {GRANDCHILD}")
    assert result.closing_line.names("Not settled", "1 object failed", "2 objects skipped")
    assert result.errors.count("the value is rejected") == 1


def test_json_carries_the_same_verdict(project, failing):
    last = json.loads(project.apply("-json", code=1).stdout.splitlines()[-1])

    outcome = last["outcome"]
    assert (last["type"], outcome["settled"], outcome["failed"]) == ("settle_outcome", False, True)
    assert (outcome["changes"]["add"], outcome["failures"]) == (1, [BROKEN])
    assert outcome["skipped"] == [{"address": CHILD, "cause": BROKEN}, {"address": GRANDCHILD, "cause": BROKEN}]


def test_error_is_printed_while_other_writes_go_on(project, github, failing):
    github.faults.append(stall := Stall(mentions("BYSTANDER")))
    running = project.start("apply", "-auto-approve")

    running.wait_for_output("the value is rejected")
    stall.release()
    assert project.finish(running, code=1).is_unsettled


def test_failed_destroy_names_what_it_could_not_reach(project, github):
    project.configure(variable("base", '"1"') + variable("broken", "github_actions_variable.base.id"))
    project.apply()
    github.faults.append(refuse(error(403, "it is protected")))

    result = project.run("destroy", "-auto-approve", code=1)
    assert result.stdout.names(
        "Destroy failed", "0 destroyed", f"{BROKEN} failed skipped: github_actions_variable.base"
    )
