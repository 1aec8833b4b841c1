"""APIs whose replicas disagree, or learn of a change late."""

import time
from itertools import cycle

import pytest

from mocks.faults import first, mentions, method, refuse
from mocks.server import NOT_FOUND, Reply, error
from support.configurations import deploy_key, variable

SETTING = "github_actions_variable.setting"


def test_drift_is_written_only_if_a_second_read_has_it_too(project, github):
    project.configure(variable("setting", '"new"'))
    project.apply()
    row = github.variables.rows[0]
    github.faults.append(refuse(Reply(200, row | {"value": "stale"}), first(1, lambda it: "/SETTING" in it.path)))

    assert project.apply().warnings.names(SETTING, "value", "disagree")
    assert not github.writes("PATCH")

    row["value"] = "edited"
    assert project.run("why", "-refresh-only", SETTING).stdout.names("changed outside", "value", "edited")
    assert project.apply().is_settled
    assert github.variables.values() == {"SETTING": "new"}


@pytest.mark.parametrize(
    ("is_stale", "writes"),
    [([False, True, False, False], 1), ([False, True] * 2, 0)],
    ids=["once", "every other read"],
)
def test_stale_replica_does_not_hide_drift(project, github, is_stale, writes):
    project.configure(variable("setting", '"on"'))
    project.apply()
    stale, turns = dict(github.variables.rows[0]), iter(is_stale)
    github.variables.rows[0]["value"] = "edited"
    github.faults.append(refuse(Reply(200, stale), lambda it: "/SETTING" in it.path and next(turns, False)))

    result = project.apply()
    assert (len(github.writes("PATCH")), result.is_settled) == (writes, bool(writes))
    assert result.is_settled or result.warnings.names(SETTING, "-retry-held")


def test_drift_does_not_use_up_the_wait_for_a_dependant_that_reads_as_gone(project, github):
    def is_lagging(request):
        times.extend([time.monotonic()] if "/keys/" in request.path else [])
        return "/keys/" in request.path and times[-1] - times[0] < 0.5

    project.configure(variable("setting", '"on"') + deploy_key("key", '"ci"', f"depends_on = [{SETTING}]"))
    project.apply("-converge=false")
    github.variables.rows[0]["value"], times = "edited", []
    github.faults.append(refuse(NOT_FOUND, is_lagging))

    assert project.apply().is_settled
    assert len(github.keys.rows) == 1


def test_list_that_has_the_configured_order_in_every_other_run_comes_to_rest(project, rest):
    def reverse(request, proceed):
        reply = proceed(request)
        is_reversed = request.method == "GET" and len(runs) % 2 == 0
        return Reply(200, reply.body | {"allowed": ["b", "a"]}) if is_reversed else reply

    project.configure("""
        resource "restapi_object" "firewall" {
          path = "/objects"
          data = jsonencode({ id = "firewall", allowed = ["a", "b"] })
        }
    """)
    rest.faults.append(reverse)
    runs = []
    while len(runs) < 6:
        runs.append(project.apply())

    assert len(rest.writes("PUT")) == 1


def test_drift_that_only_a_dependant_would_write_is_read_twice_too(project, github):
    project.configure(variable("setting", '"on"') + variable("stamp", f"{SETTING}.updated_at"))
    project.apply()
    stale = github.variables.rows[0] | {"updated_at": "2020-01-01T00:00:00Z"}
    github.faults.append(refuse(Reply(200, stale), first(1, lambda it: "/SETTING" in it.path)))

    assert project.plan(code=0).warnings.names(SETTING, "updated_at")


def test_order_that_differs_from_read_to_read_is_not_written_but_a_new_entry_is_removed(project, rest):
    turns = cycle([1, 2])

    def rotate(request, proceed):
        reply = proceed(request)
        if request.method != "GET":
            return reply
        items, turn = reply.body["allowed"], next(turns)
        return Reply(200, reply.body | {"allowed": items[turn:] + items[:turn]})

    project.configure("""
        resource "restapi_object" "firewall" {
          path = "/objects"
          data = jsonencode({ id = "firewall", allowed = ["a", "b", "c"] })
        }
    """)
    project.apply()
    rest.faults.append(rotate)

    project.assert_at_rest()
    rest.objects["firewall"]["allowed"].append("everyone")
    project.apply()
    assert rest.values("allowed") == {"firewall": ["a", "b", "c"]}


def test_update_whose_own_read_misses_the_object_is_read_again(project, github):
    project.configure('variable "value" {}' + variable("setting", "var.value"))
    project.apply(value="old")
    github.faults.append(refuse(NOT_FOUND, first(1, lambda it: it.method == "GET" and bool(github.writes("PATCH")))))

    assert project.apply(value="new").is_settled
    assert len(github.writes("PATCH")) == 1


def test_refresh_that_fails_on_a_missing_object_is_tried_once_more(project, rest):
    project.configure('resource "restapi_object" "it" {\npath = "/objects"\ndata = jsonencode({ id = "it" })\n}')
    project.apply()
    rest.faults.append(refuse(NOT_FOUND, first(1, method("GET"))))

    project.assert_at_rest()


def test_write_that_denies_an_object_is_sent_once_more(project, github):
    project.configure('variable "value" {}' + variable("setting", "var.value"))
    project.apply(value="old")
    github.faults.append(refuse(NOT_FOUND, first(3, method("PATCH"))))

    project.apply(code=1, value="new")
    assert len(github.writes("PATCH")) == 2
    assert project.apply().is_settled


@pytest.mark.parametrize(
    ("settings", "words"),
    [('type "github_repository_deploy_key" { principal = true }', "Computer says no"), ("", "unknown member app:1001")],
    ids=["by its type", "by the error"],
)
def test_refusal_of_a_principal_that_was_just_made_is_lag(project, github, settings, words):
    project.write("settle.hcl", settings)
    role = "github_repository_deploy_key.role"
    project.configure(
        deploy_key("role", '"ci"')
        + variable("grant", f"jsonencode({{ members = [{role}.id] }})")
        + variable("other", '"plain"', f"depends_on = [{role}, github_actions_variable.grant]")
    )
    github.faults.append(refuse(error(400, words), first(2, mentions("GRANT"))))
    github.faults.append(refuse(error(400, words), mentions("OTHER")))

    result = project.apply(code=1)
    assert result.stdout.names("principal")
    assert list(github.variables.values()) == ["GRANT"]
    assert len(github.writes(containing="OTHER")) == 1
