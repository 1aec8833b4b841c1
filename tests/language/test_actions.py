"""`action` blocks, their triggers and `-invoke`. The expected values are those of Terraform 1.15."""

import json

import pytest

from support.suites import block


def ping(name, message=None, *arguments, meta=""):
    config = block("config", f"message = {message or json.dumps(name)}", *arguments)
    return block(f'action "toy_ping" "{name}"', meta, config)


def trigger(events, *actions, condition="true"):
    listed = ", ".join(f"action.toy_ping.{name}" for name in actions)
    return block("action_trigger", f"events = [{events}]", f"actions = [{listed}]", f"condition = {condition}")


def thing(name, *triggers, meta="", value='"one"'):
    return block(f'resource "toy_thing" "{name}"', meta, f"name = {value}", block("lifecycle", *triggers))


def test_actions_go_in_order_around_their_change_and_only_then(project, toy):
    triggers = [
        trigger("after_create, after_update", "own", "last"),
        trigger("before_create", "first"),
        trigger("after_create", "first", condition='var.name == "never"'),
        trigger("after_create", "first", condition="null"),
    ]
    own = ping("own", '"made ${toy_thing.it.name}"')
    project.configure(
        'variable "name" {}\n' + thing("it", *triggers, value="var.name") + own + ping("first") + ping("last")
    )

    result = project.apply(name="one")
    assert result.stdout.names("Actions: 3 to invoke", "sending first", "Actions: 3 invoked")
    assert result.is_settled
    assert toy.events() == ["ping first", "write", "ping made one", "ping last"]

    project.assert_at_rest()
    project.apply(name="two")
    project.apply("-destroy")
    assert toy.events()[4:] == ["write", "ping made two", "ping last", "delete"]


def test_instances_in_modules_pick_their_own_action_and_the_state_names_none(project, toy):
    keyed = ping("keyed", '"${var.side}${count.index}"', meta="count = 2")
    things = thing("it", trigger("after_create", "keyed[count.index]"), meta="count = 2")
    project.write_module("team", 'variable "side" {}\n' + keyed + things)
    call = block('module "team"', 'source = "./team"', 'for_each = toset(["a", "b"])', "side = each.key")
    project.configure(call + block('resource "toy_thing" "last"', "depends_on = [module.team]"))

    project.apply()

    assert sorted(it for it in toy.events() if it != "write") == ["ping a0", "ping a1", "ping b0", "ping b1"]
    assert toy.events()[-1] == "write"
    assert "action" not in project.state_file.read_text()


@pytest.mark.parametrize("failure", ["error", "throttle", "crash", "silence"])
def test_failed_action_is_never_repeated(project, toy, failure):
    project.configure(
        thing("it", trigger("after_create", "bad", "next")) + ping("bad", None, f'fail = "{failure}"') + ping("next")
    )

    result = project.apply(code=1)

    assert result.errors.names("action.toy_ping.bad", "-invoke")
    assert result.stdout.names("action.toy_ping.bad failed", "skipped: action.toy_ping.next")
    project.assert_at_rest()
    assert toy.events() == ["write", "ping bad"]


def test_failed_action_keeps_the_change_after_it_from_being_made(project, toy):
    project.configure(thing("it", trigger("before_create", "bad")) + ping("bad", None, 'fail = "error"'))

    assert project.apply(code=1).stdout.names("skipped: toy_thing.it")
    assert toy.events() == ["ping bad"]


def test_invoke_runs_one_action_and_changes_nothing(project, toy):
    project.configure('variable "name" {}\n' + thing("it", value="var.name") + ping("it", "toy_thing.it.name"))
    assert project.apply("-invoke=action.toy_ping.it", code=1, name="one").errors.names("apply that object first")
    project.apply()

    assert project.apply("-invoke=action.toy_ping.it", name="two").stdout.names("0 changed", "Actions: 1 invoked")
    assert toy.events() == ["write", "ping one"]
    assert project.apply("-invoke=action.toy_ping.other", code=1).errors.names("action.toy_ping.other")
    assert project.run("apply", "-invoke=toy_thing.it", code=1).stderr.names("action.TYPE.NAME")


def test_saved_plan_invokes_once_and_keeps_no_secret(project, toy):
    project.environment["TF_VAR_token"] = "hunter2"
    token = block('variable "token"', "ephemeral = true")
    project.configure(token + ping("it", None, "secret = var.token", meta='for_each = toset(["a"])'))

    (invocation,) = project.save_plan("-invoke=action.toy_ping.it")["action_invocations"]
    assert (invocation["address"], invocation["invoke_action_trigger"]) == ('action.toy_ping.it["a"]', {})
    assert "hunter2" not in (project.folder / "saved.plan").read_text()
    lines = project.run("apply", "-json", "saved.plan").stdout.splitlines()

    kinds = [kind for kind in (json.loads(line)["type"] for line in lines) if "action" in kind]
    assert kinds == [
        "planned_action_invocation",
        "action_start",
        "action_progress",
        "action_progress",
        "action_complete",
    ]
    assert toy.events() == ["ping it with hunter2"]


def test_target_brings_what_its_actions_need_and_an_exclusion_of_that_is_refused(project, toy):
    needy = thing("needy", trigger("after_create", "needs")) + ping("needs", "toy_thing.other.id") + thing("other")
    project.configure(
        thing("it", trigger("after_create", "it")) + ping("it", "local.text") + 'locals { text = "x" }\n' + needy
    )

    assert project.apply("-exclude=toy_thing.other", code=1).errors.names("action.toy_ping.needs")
    project.apply("-target=toy_thing.it")
    assert toy.events() == ["write", "ping x"]
    project.apply("-target=toy_thing.needy")
    assert [event.split()[0] for event in toy.events()[2:]] == ["write", "write", "ping"]


@pytest.mark.parametrize(
    ("message", "replaced", "events"),
    [
        (None, "it", "ping delete write"),
        (None, "base", "ping delete delete write write"),
        ("toy_thing.base.id", "base", "delete delete write ping write"),
    ],
)
def test_action_before_a_replacement_goes_ahead_of_the_deletion_if_it_can(project, toy, message, replaced, events):
    bound = thing("it", trigger("before_create", "it"), "replace_triggered_by = [toy_thing.base]")
    project.configure(thing("base") + bound + ping("it", message))
    project.apply()

    project.apply(f"-replace=toy_thing.{replaced}")

    assert [event.split()[0] for event in toy.events()[3:]] == events.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (thing("it", trigger("after_create", "missing")), ["action.toy_ping.missing"]),
        (thing("it", trigger("after_destroy", "it")) + ping("it"), ["after_destroy"]),
        (thing("it", trigger("after_create", "it[1]")) + ping("it", meta="count = 1"), ["it[1]"]),
        (thing("it", trigger("before_create", "it")) + ping("it", "toy_thing.it.id"), ["before_create"]),
        (thing("it", trigger("after_create", "it", condition='toy_thing.it.id != ""')) + ping("it"), ["known"]),
        (ping("it", None, 'fail = "gently"'), ["gently"]),
    ],
)
def test_mistakes_are_named_before_any_call(project, toy, text, words):
    project.configure(thing("other"))
    project.write("more.tf", text)

    assert project.apply(code=1).errors.names(*words)
    assert not toy.events()


def test_mocked_provider_invokes_nothing(project, toy):
    project.write("main.tftest.hcl", 'mock_provider "toy" {}\nrun "it" {}')
    project.configure(thing("it", trigger("after_create", "it")) + ping("it"))

    assert project.run("test").stdout.names("1 passed")
    assert not toy.events()
