"""Creates that leave no object: look-ups, adoption and doubts."""

import pytest

from mocks.faults import Stall, first, mentions, refuse, spoil_reply
from mocks.server import Reply, error
from support.configurations import stored_variables, variable, variables

SETTING = "github_actions_variable.setting[0]"
SHORT_LOOK_UP = 'budgets { look_up = "1s" }\n'
NO_TEMPLATE = 'type "github_actions_variable" { id = null }\n'
ACKNOWLEDGED = Reply(201, {})
# The server assigns the ids, so no look-up can find these.
ORDERS = """
    resource "restapi_object" "order" {
      for_each                = toset(["answered", "unanswered"])
      path                    = "/objects"
      data                    = jsonencode({ name = each.key })
      ignore_server_additions = true
    }
"""
UNANSWERED = 'restapi_object.order["unanswered"]'


def test_object_that_shows_up_late_is_adopted(project, github):
    github.variables.lag = 3
    project.configure(variables(2))

    assert project.apply().is_settled
    assert github.variables.values() == stored_variables(2)
    assert len(github.writes()) == 2
    project.assert_at_rest()


def test_adopted_object_runs_its_provisioner_once(project, github):
    github.variables.lag = 2
    project.configure(variable("late", '"one"', 'provisioner "local-exec" { command = "echo ${self.id} >>log" }'))

    assert project.apply().is_settled
    assert (project.folder / "log").read_text() == "app:LATE\n"


def test_id_is_guessed_from_a_sibling(project, github):
    project.write("settle.hcl", NO_TEMPLATE)
    project.configure(variables(1))
    project.apply()
    github.variables.lag = 2
    project.write("main.tf", variables(2))

    assert project.apply().is_settled
    assert github.variables.values() == stored_variables(2)


def test_id_is_guessed_from_required_arguments(project, github):
    github.variables.lag = 2
    project.write("settle.hcl", NO_TEMPLATE)
    project.configure(variables(1))

    assert project.apply().is_settled
    assert github.variables.values() == stored_variables(1)


def test_object_with_other_values_is_not_adopted(project, github):
    github.variables.lag = 1
    github.variables.rewrite = lambda row: row | {"value": "theirs"}
    project.write("settle.hcl", SHORT_LOOK_UP)
    project.configure(variables(1))

    assert project.apply(code=1).errors.names(SETTING, "import")
    assert len(github.writes()) == 1
    assert project.addresses() == []


def test_lost_create_without_proof_of_absence_stops(project, github):
    github.faults.append(refuse(ACKNOWLEDGED, first(1)))
    project.write("settle.hcl", SHORT_LOOK_UP + NO_TEMPLATE)
    project.configure(variables(1))

    project.apply(code=1)
    assert len(github.writes()) == 1
    assert project.noted("doubts") == [SETTING]


@pytest.mark.parametrize(
    "choice", ['on_lost_create = "create_again"', 'type "github_*" { on_lost_create = "create_again" }']
)
def test_settings_can_allow_a_second_create_which_warns_of_an_orphan(project, github, choice):
    github.faults.append(refuse(ACKNOWLEDGED, first(1)))
    project.write("settle.hcl", SHORT_LOOK_UP + NO_TEMPLATE + choice)
    project.configure(variables(1))

    assert project.apply().warnings.names(SETTING, "orphan")
    assert github.variables.values() == stored_variables(1)


def test_create_that_is_always_lost_is_sent_twice(project, github):
    github.faults.append(refuse(ACKNOWLEDGED))
    project.write("settle.hcl", SHORT_LOOK_UP)
    project.configure(variables(1))

    assert project.apply(code=1).errors.names(SETTING)
    assert len(github.writes()) == 2


def test_without_converging_a_lost_create_fails_as_in_tofu(project, github):
    github.variables.lag = 1
    project.configure(variables(1))

    assert project.apply("-converge=false", code=1).errors.names(SETTING)
    assert project.addresses() == []


def test_new_object_that_reads_as_gone_is_read_again(project, github):
    project.configure(variables(1))
    project.apply()
    github.faults.append(refuse(error(404, "Not Found"), first(1, lambda request: "SETTING" in request.path)))

    project.assert_at_rest()


def test_unanswered_create_that_is_found_is_neither_adopted_nor_repeated(project, github):
    github.faults.append(spoil_reply(error(502, "Bad Gateway")))
    project.configure(variables(1))

    for _ in range(2):
        assert project.apply(code=1).errors.names("import", SETTING, "app:SETTING_0")
        assert len(github.writes()) == 1
        assert project.addresses() == []

    project.write("import.tf", f'import {{\n  to = {SETTING}\n  id = "app:SETTING_0"\n}}')
    assert project.apply().is_settled
    assert project.noted("doubts") == []


@pytest.mark.parametrize("status", [500, 503])
def test_unanswered_create_is_repeated_once_absence_is_proved(project, github, status):
    github.faults.append(refuse(error(status, "No luck"), first(1)))
    project.write("settle.hcl", SHORT_LOOK_UP)
    project.configure(variables(1))

    assert project.apply().is_settled
    assert github.variables.values() == stored_variables(1)


@pytest.mark.parametrize("ending", ["500", "504 with advice to retry", "timeout"])
def test_unanswered_create_without_a_sure_id_is_in_doubt(project, rest, ending):
    unanswered = mentions("unanswered")
    faults = {
        "500": spoil_reply(error(500, "Internal Server Error"), unanswered),
        "504 with advice to retry": spoil_reply(error(504, "Too busy, please try again"), unanswered),
        "timeout": Stall(unanswered),
    }
    rest.faults.append(faults[ending])
    if ending == "timeout":
        project.environment["REST_API_TIMEOUT"] = "6"
    project.configure(ORDERS)

    result = project.apply(code=1)
    assert result.errors.names(UNANSWERED)
    assert result.closing_line.names("1", "in doubt")
    assert sorted(rest.values("name").values()) == ["answered", "unanswered"]
    assert project.addresses() == ['restapi_object.order["answered"]']
    assert project.noted("doubts") == [UNANSWERED]


@pytest.fixture
def doubt(project, rest):
    rest.faults.append(refuse(error(500, "Internal Server Error"), first(1, mentions("unanswered"))))
    project.configure(ORDERS)
    project.apply(code=1)


def test_doubt_is_shown_beside_the_create_that_it_blocks(project, doubt):
    assert project.run("status").stdout.names(UNANSWERED, "in doubt")
    assert project.run("why", UNANSWERED).stdout.names("doubt")
    assert project.plan(code=2).output.names("doubt")


@pytest.mark.parametrize("command", [["-auto-approve"], ["saved.plan"]], ids=["auto-approve", "saved plan"])
def test_doubt_blocks_its_address_and_dependants_while_the_rest_goes_on(project, rest, doubt, command):
    project.write(
        "more.tf",
        f"""
        resource "terraform_data" "dependant" {{ input = {UNANSWERED}.id }}
        resource "terraform_data" "bystander" {{}}
        """,
    )
    project.save_plan()

    result = project.run("apply", *command, code=1)
    assert result.errors.names(UNANSWERED, "-retry-doubts")
    assert result.stdout.names(f"{UNANSWERED} is in doubt skipped: terraform_data.dependant")
    assert len(rest.writes(containing="unanswered")) == 1
    assert project.addresses() == ['restapi_object.order["answered"]', "terraform_data.bystander"]


@pytest.mark.parametrize(
    ("command", "answer"),
    [([], "yes\n"), (["-auto-approve", "-retry-doubts"], ""), (["-retry-doubts", "saved.plan"], "")],
    ids=["prompt", "flag", "flag with a saved plan"],
)
def test_person_lifts_a_doubt(project, rest, doubt, command, answer):
    project.save_plan()

    assert project.run("apply", *command, answer=answer).is_settled
    assert sorted(rest.values("name").values()) == ["answered", "unanswered"]
    assert project.noted("doubts") == []


def test_person_clears_a_doubt(project, doubt):
    assert project.run("status", "-clear=restapi_object.other", code=1).errors.names("restapi_object.other")
    project.run("status", f"-clear={UNANSWERED}")

    assert project.noted("doubts") == []
    assert not project.plan(code=2).output.names("doubt")


def test_doubt_is_not_passed_over_when_its_block_goes(project, doubt):
    project.write("main.tf", "")

    assert project.apply().output.names(UNANSWERED, "doubt")
