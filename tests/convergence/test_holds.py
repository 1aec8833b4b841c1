"""Verification, and objects that writing does not help."""

import pytest

from mocks.faults import refuse
from mocks.server import error
from support.configurations import variable
from support.holds import assert_becomes_held

GREETING = "github_actions_variable.greeting"
CONFIGURATION = 'variable "text" { default = "Hello" }\n' + variable("greeting", "var.text")


@pytest.fixture
def shouting(project, github):
    """The API stores values in upper case."""
    github.variables.rewrite = lambda row: row | {"value": row["value"].upper()}
    project.configure(CONFIGURATION)
    return github


@pytest.fixture
def held(project, shouting):
    project.apply()
    project.apply()
    assert project.noted("holds") == [GREETING]
    shouting.log.clear()
    return shouting


def test_object_is_pending_after_one_write_and_held_after_two(project, shouting):
    assert project.apply("-detailed-exitcode", code=2).closing_line.names("1", "pending")
    assert (project.noted("pending"), project.noted("holds")) == ([GREETING], [])

    assert project.apply("-detailed-exitcode", code=2).closing_line.names("1", "held")
    assert (project.noted("pending"), project.noted("holds")) == ([], [GREETING])

    project.apply("-detailed-exitcode", code=2)
    assert len(shouting.writes()) == 2


def test_every_view_tells_of_a_hold(project, held):
    plan = project.plan(code=2)
    assert plan.warnings.names(GREETING, "value", "ignore_changes")
    assert '"Hello"' in plan.warnings and '"HELLO"' in plan.warnings
    assert "No changes" not in plan.output
    assert [hold["address"] for hold in project.save_plan()["settle"]["holds"]] == [GREETING]
    assert project.run("status").stdout.names(GREETING, "held", "value")
    assert project.run("why", GREETING).stdout.names("held", "value")
    assert project.run("show", "-markdown", "saved.plan").stdout.names(GREETING, "held", "value", "not settled")


def test_dependants_see_the_real_value(project, held):
    project.write("outputs.tf", f'output "text" {{ value = {GREETING}.value }}')
    project.apply()

    assert project.output("text") == "HELLO"


@pytest.mark.parametrize(
    ("flag", "methods"),
    [("-retry-held", ["PATCH"]), (f"-replace={GREETING}", ["DELETE", "POST"]), ("-converge=false", ["PATCH"])],
)
def test_flag_has_a_held_object_written(project, held, flag, methods):
    project.apply(flag)

    assert [write.method for write in held.writes()] == methods


def test_retry_that_does_not_help_holds_at_once(project, held):
    assert project.apply("-retry-held").closing_line.names("held")
    project.apply()

    assert len(held.writes()) == 1


def test_retry_that_helps_ends_the_hold(project, held):
    held.variables.rewrite = dict

    assert project.apply("-retry-held", "-detailed-exitcode").is_settled
    assert project.noted("holds") == []


def test_new_configuration_ends_the_hold(project, held):
    assert project.apply(text="GOODBYE").is_settled
    assert held.variables.values() == {"GREETING": "GOODBYE"}
    assert project.noted("holds") == []


def test_drift_is_put_right_in_spite_of_a_hold(project, held):
    held.variables.rows[0]["value"] = "BY HAND"
    project.apply()

    assert held.variables.values() == {"GREETING": "HELLO"}


def test_suggested_ignore_changes_ends_the_hold(project, held):
    project.write("main.tf", variable("greeting", '"Hello"', "lifecycle { ignore_changes = [value] }"))

    project.assert_at_rest()
    assert project.apply().is_settled
    assert project.noted("holds") == []


def test_cleared_hold_is_written_again(project, held):
    project.run("status", f"-clear={GREETING}")
    project.apply()

    assert len(held.writes()) == 1


def test_hold_follows_a_moved_block(project, held):
    project.write("main.tf", CONFIGURATION.replace('"greeting"', '"welcome"'))
    project.write("moved.tf", f"moved {{\n  from = {GREETING}\n  to = github_actions_variable.welcome\n}}")
    project.apply()

    assert not held.writes()
    assert project.noted("holds") == ["github_actions_variable.welcome"]


def test_held_object_can_be_destroyed(project, held):
    project.run("destroy", "-auto-approve")

    assert not held.variables.rows
    assert project.noted("holds") == []


def test_tofu_reads_a_state_with_a_hold(project, held):
    project.tofu("init")

    assert project.tofu("state", "list").stdout.split() == [GREETING]


def test_accepted_hold_counts_as_no_change(project, held):
    project.write("settle.hcl", f'hold "accept" {{ addresses = [{GREETING}] }}')

    project.assert_at_rest()
    assert project.apply("-detailed-exitcode").is_settled
    assert not held.writes()


def test_exempt_object_is_written_every_time(project, shouting):
    project.write("settle.hcl", 'hold "exempt" { types = ["github_actions_*"] }')
    for _ in range(4):
        project.apply()

    assert len(shouting.writes()) == 4
    assert project.noted("holds") == []


def test_one_instance_in_a_module_is_held(project, github):
    github.labels.rewrite = lambda row: row | {"color": row["color"].lower()}
    project.write_module(
        "labels",
        """
        resource "github_issue_label" "label" {
          for_each   = { bug = "FF0000", idea = "00ff00" }
          repository = "app"
          name       = each.key
          color      = each.value
        }
        """,
    )
    project.configure('module "labels" { source = "./labels" }')
    project.apply()

    assert_becomes_held(project, github, 'module.labels.github_issue_label.label["bug"]', "color")
    assert project.noted("holds") == ['module.labels.github_issue_label.label["bug"]']


def test_difference_that_would_replace_is_held_after_two_writes(project, github):
    github.keys.rewrite = lambda row: row | {"title": row["title"].strip()}
    project.configure("""
        resource "github_repository_deploy_key" "ci" {
          repository = "app"
          title      = "ci "
          key        = "ssh-ed25519 AAAA"
        }
    """)

    assert project.apply().warnings.names("github_repository_deploy_key.ci", "title", "pending")
    assert project.apply().warnings.names("github_repository_deploy_key.ci", "title", "held")
    project.apply()
    assert len(github.writes("POST")) == 2


def reads_after_the_providers_own(api):
    """Picks the reads of verification, after a create and the one read that belongs to it."""
    return lambda request: sum(it.method == "GET" and "GREETING" in it.path for it in api.log) > 1


def test_object_that_is_gone_at_verification_is_pending(project, github):
    github.faults.append(refuse(error(404, "Not Found"), reads_after_the_providers_own(github)))
    project.configure(CONFIGURATION)

    assert project.apply("-detailed-exitcode", code=2).warnings.names(GREETING, "pending")
    assert len(github.writes()) == 1
    assert project.noted("holds") == []


def test_failed_read_leaves_an_object_unverified(project, github):
    github.faults.append(refuse(error(403, "Forbidden"), reads_after_the_providers_own(github)))
    project.configure(CONFIGURATION)

    result = project.apply()
    assert result.warnings.names(GREETING, "unverified")
    assert not result.is_settled


def test_timestamp_trigger_fires_once_in_every_apply(project, rest):
    project.configure("""
        resource "null_resource" "always" {
          triggers = { time = timestamp() }
        }

        # Tells the server of every replacement.
        resource "restapi_object" "witness" {
          path = "/objects"
          data = jsonencode({ id = "witness", instance = null_resource.always.id })
        }

        output "instance" { value = null_resource.always.id }
    """)

    for applies in (1, 2, 3):
        assert project.apply().is_settled
        assert len({write.json["instance"] for write in rest.writes()}) == len(rest.writes()) == applies
        assert rest.values("instance") == {"witness": project.output("instance")}
