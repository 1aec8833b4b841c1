"""Failed operations: which are tried again, and which are not."""

import pytest

from mocks.faults import OverlapMeter, first, global_revision, limit_concurrency, mentions, method, refuse, spoil_reply
from mocks.server import error
from support.configurations import stored_variables, variable, variables


def test_rate_limit_above_two_writes_at_a_time(project, github):
    github.faults.append(limit_concurrency(2, error(429, "Too Many Requests")))
    project.configure(variables(10))

    assert project.apply().is_settled
    assert github.variables.values() == stored_variables(10)
    assert 10 < len(github.writes()) <= 40
    project.assert_at_rest()


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (429, "Easy there"),
        (409, "Somebody else got in first"),
        (412, "Stale precondition"),
        (400, "RequestLimitExceeded: Request limit exceeded."),
        (400, "AnotherOperationInProgress: wait for it"),
        (422, "the object has been modified; please apply your changes to the latest version"),
    ],
)
def test_known_pushback_is_waited_out(project, github, status, message):
    github.faults.append(refuse(error(status, message), first(4)))
    project.configure(variables(2))

    result = project.apply()
    assert result.is_settled
    assert result.output.names("trying again")
    assert github.variables.values() == stored_variables(2)
    assert len(github.writes()) == 6


@pytest.mark.parametrize(("status", "message"), [(422, "ledger epoch {} went by"), (403, "lease {} is not yours")])
def test_race_in_unknown_words_is_cured_inside_modules(project, github, status, message):
    project.write_module(
        "team",
        """
        variable "name" {}
        variable "value" {}

        resource "github_actions_variable" "setting" {
          for_each      = toset(["A", "B"])
          repository    = "app"
          variable_name = "${var.name}_${each.key}"
          value         = var.value
        }
        """,
    )
    project.configure("""
        variable "value" {}

        module "team" {
          for_each = toset(["RED", "BLUE"])
          source   = "./team"
          name     = each.key
          value    = var.value
        }
    """)
    project.apply(value="one")
    github.faults.append(global_revision(lambda seen: error(status, message.format(seen))))

    assert project.apply(value="two").is_settled
    assert list(github.variables.values().values()) == ["two"] * 4

    project.run("destroy", "-auto-approve")
    assert not github.variables.rows


@pytest.mark.parametrize("verb", ["GET", "PATCH"])
def test_read_or_update_with_an_unknown_outcome_is_repeated(project, github, verb):
    project.configure(variables(1))
    project.apply()
    is_wanted = method(verb)
    github.faults.append(refuse(error(502, "Bad Gateway"), first(2, lambda it: is_wanted(it) and "SETTING" in it.path)))

    assert project.apply(value="two").is_settled
    assert github.variables.values() == stored_variables(1, "two")


def test_update_that_took_effect_before_it_failed_settles(project, github):
    project.configure(variables(1))
    project.apply()
    github.faults.append(spoil_reply(error(504, "Gateway Timeout"), first(1)))

    assert project.apply(value="two").is_settled
    assert github.variables.values() == stored_variables(1, "two")


def test_update_is_not_repeated_over_another_writers_value(project, github):
    def lose_to_another_writer(request, proceed):
        if not request.is_write:
            return proceed(request)
        github.variables.rows[0]["value"] = "theirs"
        return error(409, "Conflict")

    project.configure(variables(1))
    project.apply()
    github.faults.append(lose_to_another_writer)

    assert project.apply(code=1, value="two").errors.names("github_actions_variable.setting[0]", "value")
    assert len(github.writes("PATCH")) == 1


def test_lag_is_waited_out_only_behind_a_new_dependency(project, github):
    configuration = variable("role", '"admin"') + variable("grant", "github_actions_variable.role.value")
    lagging = error(400, "Invalid principal in policy")
    github.faults.append(refuse(lagging, first(2, mentions("GRANT"))))
    project.configure(configuration)
    assert project.apply().is_settled

    github.faults.append(refuse(lagging, mentions("LATER")))
    project.write("later.tf", variable("later", "github_actions_variable.role.value"))
    project.apply(code=1)
    assert len(github.writes(containing="LATER")) == 1


@pytest.mark.parametrize("message", ["that name is reserved", "revision 429 of host db:5030 is frozen"])
def test_permanent_error_is_not_hammered(project, rest, message):
    rest.faults.append(refuse(error(400, message), mentions("rejected")))
    project.configure("""
        resource "restapi_object" "item" {
          for_each = toset(["first", "second", "rejected"])
          path     = "/objects"
          data     = jsonencode({ id = each.key })
        }
    """)

    result = project.apply(code=1)
    assert result.errors.names(message, 'restapi_object.item["rejected"]')
    assert not result.is_settled
    assert len(rest.writes(containing="rejected")) <= 2
    assert project.addresses() == ['restapi_object.item["first"]', 'restapi_object.item["second"]']
    assert project.noted("doubts") == []


def test_object_that_exists_gets_an_import_block(project, github):
    github.variables.rows.append({"id": 1, "repository": "acme/app", "name": "SETTING_0", "value": "theirs"})
    project.configure(variables(1))

    assert project.apply(code=1).errors.names("import", "github_actions_variable.setting[0]", "app:SETTING_0")
    assert len(github.writes()) == 1
    assert project.addresses() == []


def test_retries_end_with_their_budget_and_other_work_goes_on(project, github):
    github.faults.append(refuse(error(429, "Too Many Requests"), mentions("STUCK")))
    project.write("settle.hcl", 'budgets { retry = "1s" }')
    project.configure(variable("stuck", '"one"') + variable("free", '"two"'))

    assert project.apply(code=1).errors.names("github_actions_variable.stuck", "429")
    assert len(github.writes(containing="STUCK")) >= 2
    assert github.variables.values() == {"FREE": "two"}


def test_without_converging_nothing_is_tried_again(project, github):
    github.faults.append(refuse(error(429, "Too Many Requests"), first(1)))
    project.configure(variables(1))

    project.apply("-converge=false", code=1)
    assert len(github.writes()) == 1


def test_own_rule_names_a_throttle(project, github):
    github.faults.append(refuse(error(400, "compaction in progress"), first(3)))
    project.write("settle.hcl", 'error "throttle" {\n  providers = ["github"]\n  text = ["compaction"]\n}')
    project.configure(variables(1))

    assert project.apply().is_settled


def test_own_rule_comes_before_a_built_in_one(project, github):
    github.faults.append(refuse(error(409, "this name is retired")))
    project.write("settle.hcl", 'error "permanent" { text = "retired" }')
    project.configure(variables(1))

    project.apply(code=1)
    assert len(github.writes()) == 1


@pytest.mark.parametrize(
    ("settings", "flags", "cap"),
    [
        ('provider "github" { concurrency = 1 }', [], 1),
        ('type "github_actions_*" { concurrency = 2 }', [], 2),
        ('provider "github" { concurrency = 5 }', ["-parallelism=2"], 2),
    ],
)
def test_caps_bound_the_writes_at_one_time(project, github, settings, flags, cap):
    github.faults.append(meter := OverlapMeter())
    project.write("settle.hcl", settings)
    project.configure(variables(6))

    project.apply(*flags)
    assert 1 <= meter.most <= cap


@pytest.mark.parametrize(
    "mistake",
    [
        'error "trottle" { text = "busy" }',
        'error "throttle" { regex = "(" }',
        'provider "github" { concurency = 1 }',
        'budgets { retry = "soon" }',
        'hold "accept" { addresses = = }',
    ],
)
def test_mistake_in_the_settings_stops_the_run_at_its_line(project, github, mistake):
    project.configure(variables(1))
    project.write("settle.hcl", f"allow_deferral = false\n\n{mistake}\n")

    assert project.apply(code=1).errors.blames("settle.hcl", 3)
    assert not github.writes()
