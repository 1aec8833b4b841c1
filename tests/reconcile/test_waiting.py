"""What a loop leaves for a person, while the rest goes on."""

import pytest

from mocks.faults import first, mentions, refuse
from mocks.server import error
from reconcile.loops import OFTEN, Loop, methods
from support.configurations import COMMIT, VERSION_FILE, stored_variables, variable, variables

KEY = "github_repository_deploy_key.ci"
VALUE = 'variable "value" { default = "one" }\n'
BYSTANDER = VALUE + variable("bystander", "var.value")


def deploy_key(title):
    """A new title forces its replacement."""
    return f"""
        resource "github_repository_deploy_key" "ci" {{
          repository = "app"
          title      = {title}
          key        = "ssh-ed25519 AAAA"
        }}
    """


def waits(loop):
    """Every notice of a wait, so that one that is repeated shows."""
    return sorted((it["address"], it["action"], it["reason"]) for it in loop.entries("waiting to"))


@pytest.fixture
def destructive(project, github):
    """An edit that replaces, deletes and forgets, with a dependant of the replacement and an unrelated update."""
    kept = BYSTANDER + deploy_key("var.value") + variable("key_id", f"{KEY}.id")
    project.configure(kept + variable("deleted", '"1"') + variable("forgotten", '"1"'))
    project.apply()
    project.write(
        "main.tf", kept + "removed {\nfrom = github_actions_variable.forgotten\nlifecycle { destroy = false }\n}"
    )
    project.set(value="two")
    github.log.clear()


def test_destruction_waits_for_a_person_and_the_rest_goes_on(project, github, destructive):
    addresses = project.addresses()
    loop = Loop(project, OFTEN)
    loop.wait_for_total(2, outcome="unsettled")
    state = project.state_file.read_bytes()
    loop.wait_for_passes()

    assert [write.json["name"] for write in github.writes()] == ["BYSTANDER"]
    assert waits(loop) == [
        ("github_actions_variable.deleted", "delete", "approval"),
        ("github_actions_variable.forgotten", "forget", "approval"),
        ("github_actions_variable.key_id", "update", "dependency"),
        (KEY, "replace", "approval"),
    ]
    assert loop.entries(address=KEY)[0]["attributes"] == "title"
    assert len(loop.entries(level="WARN")) == 4
    assert loop.metric("unsettled_objects", reason="approval") == 3
    assert (project.addresses(), project.state_file.read_bytes()) == (addresses, state)

    project.run("apply", "-auto-approve", "-lock-timeout=3m")
    loop.wait_for_passes(1, outcome="settled")
    assert loop.metric("unsettled_objects") == 0


def test_allow_destroy_does_it_all(project, github, destructive):
    loop = Loop(project, OFTEN, "-allow-destroy")
    loop.wait_for_total(2, outcome="settled")

    [key] = github.keys.rows
    assert key["title"] == "two"
    assert github.variables.values() == {"BYSTANDER": "two", "KEY_ID": f"app:{key['id']}", "FORGOTTEN": "1"}
    assert [loop.metric("writes_total", action=it) for it in ["create", "update", "delete", "forget"]] == [1, 2, 2, 1]
    assert waits(loop) == []


def test_empty_folder_destroys_nothing(project):
    project.configure('resource "terraform_data" "kept" {}')
    loop = Loop(project, OFTEN, "-allow-destroy")
    loop.wait_for_total(1, outcome="settled")

    (project.folder / "main.tf").unlink()
    loop.wait_for("no configuration files", level="ERROR")

    assert project.addresses() == ["terraform_data.kept"]


def test_lost_state_does_not_create_everything_again(project):
    project.configure('resource "terraform_data" "once" {}')
    loop = Loop(project, "-interval=1h")
    loop.wait_for_total(1, outcome="settled")

    away = project.state_file.rename(project.folder / "away")
    project.write("more.tf", "# An edit, for a second pass.")
    loop.wait_for("state is gone", level="ERROR")
    loop.wait_for_total(2, outcome="failed")
    away.replace(project.state_file)
    loop.wait_for_total(2, outcome="settled")

    assert loop.metric("writes_total") == 1


def test_other_instances_of_a_shrinking_block_are_updated(project, github):
    project.configure(variables(3))
    project.apply()
    project.write("main.tf", variables(2))
    project.set(value="two")

    loop = Loop(project, OFTEN)
    loop.wait_for_total(2, outcome="unsettled")

    assert github.variables.values() == stored_variables(2, "two") | {"SETTING_2": "one"}
    assert waits(loop) == [("github_actions_variable.setting[2]", "delete", "approval")]


def test_trigger_waits_with_the_replacement_that_it_asks_for(project, github):
    trigger = "lifecycle { replace_triggered_by = [github_actions_variable.trigger] }"
    project.configure(BYSTANDER + variable("trigger", "var.value") + variable("triggered", '"1"', trigger))
    project.apply()
    project.set(value="two")

    loop = Loop(project, OFTEN)
    loop.wait_for_total(2, outcome="unsettled")
    loop.stop()

    assert github.variables.values() == {"BYSTANDER": "two", "TRIGGER": "one", "TRIGGERED": "1"}
    assert "github_actions_variable.triggered" in loop.entries(reason="dependency")[0]["message"]
    project.apply()
    assert len(github.writes("DELETE")) == 1


def test_renamed_block_does_not_create_its_object_twice(project, github):
    project.configure(variable("old", '"1"'))
    project.apply()
    project.write("main.tf", variable("old", '"1"').replace('"old"', '"new"'))

    loop = Loop(project, OFTEN)
    loop.wait_for_total(2, outcome="unsettled")

    assert waits(loop) == [
        ("github_actions_variable.new", "create", "dependency"),
        ("github_actions_variable.old", "delete", "approval"),
    ]
    assert len(github.writes()) == 1


def test_moves_and_imports_go_on_beside_a_replacement_that_waits(project, github):
    project.configure(VALUE + deploy_key("var.value").replace('"ci"', '"old"') + variable("found", '"1"'))
    project.apply()
    project.run("state", "rm", "github_actions_variable.found")
    project.write("main.tf", BYSTANDER + deploy_key('"new"') + variable("found", '"1"'))
    project.write("moved.tf", f"moved {{\nfrom = github_repository_deploy_key.old\nto = {KEY}\n}}")
    project.write("import.tf", 'import {\nto = github_actions_variable.found\nid = "app:FOUND"\n}')
    github.log.clear()

    loop = Loop(project, OFTEN)
    loop.wait_for_total(3, outcome="unsettled")

    assert project.addresses() == ["github_actions_variable.bystander", "github_actions_variable.found", KEY]
    assert methods(github.writes()) == ["POST"]
    assert waits(loop) == [(KEY, "replace", "approval")]
    assert (len(loop.entries(message="moved")), len(loop.entries(message="imported"))) == (1, 1)


@pytest.mark.parametrize(("flags", "deletions"), [([], 0), (["-allow-destroy"], 1)])
def test_further_round_obeys_the_same_rule(project, github, flags, deletions):
    """The commit changes although the provider plans it as unchanged, so only a second round sees its dependants."""
    project.configure(VERSION_FILE + variable("commit", COMMIT) + deploy_key(COMMIT))
    project.apply()
    project.set(release="2.0")

    loop = Loop(project, "-interval=1h", *flags)
    loop.wait_for_total(1)

    assert github.variables.values() == {"COMMIT": github.commits[-1].sha}
    assert len(github.writes("DELETE")) == deletions
    assert waits(loop) == [(KEY, "replace", "approval")] * (1 - deletions)


def test_deferred_block_is_created_while_a_deletion_waits(project):
    project.write("settle.hcl", "allow_deferral = true")
    project.configure('resource "terraform_data" "old" {}')
    project.apply()
    project.write(
        "main.tf",
        """
        resource "terraform_data" "size" { input = 2 }
        resource "terraform_data" "item" { count = terraform_data.size.output }
        """,
    )

    loop = Loop(project, "-interval=1h")
    loop.wait_for_total(1)

    assert [it.partition(".")[2] for it in project.addresses()] == ["item[0]", "item[1]", "old", "size"]


def test_object_in_doubt_waits_for_a_person(project, rest):
    unanswered = 'restapi_object.order["unanswered"]'
    rest.faults.append(refuse(error(500, "Internal Server Error"), first(1, mentions("unanswered"))))
    project.configure("""
        resource "restapi_object" "order" {
          for_each                = toset(["answered", "unanswered"])
          path                    = "/objects"
          data                    = jsonencode({ name = each.key })
          ignore_server_additions = true
        }
    """)
    loop = Loop(project, OFTEN, "-allow-destroy")
    loop.wait_for_total(3, outcome="unsettled")

    assert len(rest.writes(containing="unanswered")) == 1
    assert waits(loop) == [(unanswered, "create", "in_doubt")]
    assert loop.metric("unsettled_objects", reason="in_doubt") == 1

    project.run("status", "-clear", unanswered, "-lock-timeout=3m")
    loop.wait_until_settled(lambda: len(rest.objects) == 2)


def test_failed_write_of_a_type_that_acts_waits_for_an_edit(project, github):
    project.write("settle.hcl", 'type "github_actions_variable" { acts = true }')
    github.faults.append(refuse(error(429, "Too Many Requests"), first(1)))
    project.configure(variables(1))
    loop = Loop(project, OFTEN)
    loop.wait_for("waiting to", address="github_actions_variable.setting[0]")
    loop.wait_for_passes()

    assert len(github.writes()) == 1

    project.set(value="two")
    loop.wait_until_settled(lambda: github.variables.values() == {"SETTING_0": "two"})


def test_held_object_is_left_alone_until_its_hold_ends(project, github):
    github.variables.rewrite = lambda row: row | {"value": row["value"].upper()}
    project.configure(variables(1))
    loop = Loop(project, OFTEN)
    loop.wait_for("is held")
    loop.wait_for_passes(5)

    assert methods(github.writes()) == ["POST", "PATCH"]
    assert len(loop.entries("is held")) == 1
    assert loop.metric("unsettled_objects", reason="held") == 1

    project.set(value="ONE")
    loop.wait_for_passes(1, outcome="settled")
    assert (project.noted("holds"), len(github.writes())) == ([], 2)


def test_change_whose_action_has_gone_before_it_is_not_tried_again(project, toy):
    project.configure("""
        action "toy_ping" "it" {
          config {
            message = "it"
            fail    = "error"
          }
        }
        resource "toy_thing" "it" {
          name = "one"
          lifecycle {
            action_trigger {
              events  = [before_create]
              actions = [action.toy_ping.it]
            }
          }
        }
    """)
    loop = Loop(project, OFTEN)
    loop.wait_for("waiting to", address="toy_thing.it")
    loop.wait_for_passes()

    assert toy.events() == ["ping it"]
