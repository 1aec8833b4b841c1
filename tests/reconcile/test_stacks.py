"""`reconcile -all`."""

import json
import shutil

from reconcile.loops import OFTEN, SELDOM, Loop
from support.configurations import variable
from support.stacks import relay, write_chain, write_stack


def stored(project, stack):
    state = project.folder / stack / "terraform.tfstate"
    text = state.read_text() if state.exists() else ""
    return json.loads(text)["outputs"].get("value", {}).get("value") if text else None


def test_passes_keep_the_order_and_an_edit_travels_downstream_at_once(project):
    write_chain(project)
    loop = Loop(project, "-all", SELDOM)
    loop.wait_for_total(1, folder="app", outcome="settled")
    assert loop.metric("passes_total", outcome="failed") == 0

    write_chain(project, "10.9.0.0/16")
    loop.wait_until(lambda: stored(project, "app") == "app on db in 10.9.0.0/16", "the edit has arrived")
    loop.stop()


def test_failure_holds_back_only_what_follows_it_until_it_is_mended(project):
    write_chain(project)
    write_stack(project, "network", relay("var.undeclared"))
    write_stack(project, "free", relay("1"))
    loop = Loop(project, "-all", SELDOM)
    loop.wait_for_total(1, folder="free", outcome="settled")
    assert "network" in loop.wait_for("follows", folder="data")["message"]

    write_chain(project)
    loop.wait_for_total(1, folder="app", outcome="settled")
    loop.stop()


def test_stacks_come_and_go_and_their_settings_are_followed(project):
    sized = 'variable "size" { default = 1 }\n' + relay("var.size")
    write_stack(project, "first", sized)
    write_stack(project, "leaving", relay("1"))
    loop = Loop(project, "-all", OFTEN)
    loop.wait_for_total(1, folder="leaving", outcome="settled")

    project.write("large.tfvars", "size = 9")
    project.write("settle.hcl", 'stack "first" { var_files = ["../large.tfvars"] }\nstack "leaving" { exclude = true }')
    loop.wait_for("stopped", folder="leaving")
    write_stack(project, ".draft", relay("local.first.value"), reads=["first"])
    shutil.move(project.folder / ".draft", project.folder / "second")
    loop.wait_until(lambda: stored(project, "second") == 9, "the new stack has the new size")
    loop.wait_until(lambda: loop.page("/readyz")[0] == 200, "it is ready")
    loop.stop()


def test_rivals_in_two_stacks_do_not_write_for_ever(project, github):
    for name in ("one", "two"):
        write_stack(project, name, variable("shared", f'"{name}"'))
    project.run("init", "-all")
    loop = Loop(project, "-all", OFTEN)
    for name in ("one", "two"):
        loop.wait_for_total(1, folder=name, outcome="failed")

    assert loop.wait_for("one:github_actions_variable.shared")
    assert len(github.writes()) == 1
    loop.stop()


def test_follower_that_gives_up_its_claim_frees_the_stack_before_it(project, github):
    write_stack(project, "net", variable("shared", '"net"') + relay("1"))
    write_stack(project, "app", variable("shared", '"app"'), ["net"])
    project.run("init", "-all")
    loop = Loop(project, "-all", OFTEN)
    loop.wait_for_total(1, folder="net", outcome="failed")

    write_stack(project, "app", variable("own", '"app"'), ["net"])
    loop.wait_until(lambda: github.variables.values() == {"SHARED": "net", "OWN": "app"}, "both go on")
    loop.stop()


def test_object_that_moves_to_a_follower_is_not_deleted(project, github):
    write_stack(project, "net", variable("moving", '"here"') + relay("1"))
    write_stack(project, "app", relay("1"), ["net"])
    project.run("init", "-all")
    project.apply("-all")
    write_stack(project, "net", relay("1"))
    adoption = 'import {\nto = github_actions_variable.moving\nid = "app:MOVING"\n}'
    write_stack(project, "app", variable("moving", '"here"') + adoption, ["net"])
    project.run("init", "-all")
    github.log.clear()

    loop = Loop(project, "-all", "-allow-destroy", OFTEN)
    for name in ("net", "app"):
        loop.wait_for_total(1, folder=name, outcome="settled")
    loop.stop()
    assert not github.writes()
    project.plan("-all", code=0)


def test_folder_that_comes_back_without_its_state_creates_nothing(project):
    for name in ("staying", "app"):
        write_stack(project, name, relay("1"))
    loop = Loop(project, "-all", OFTEN)
    loop.wait_for_total(1, folder="app", outcome="settled")
    shutil.move(project.folder / "app", project.folder / ".away")
    loop.wait_for("stopped", folder="app")

    write_stack(project, "app", relay("1"))
    loop.wait_for("state is gone", folder="app")
    loop.stop()
    assert not stored(project, "app")


def test_stack_behind_one_that_is_never_idle_has_its_passes(project):
    write_stack(project, "a", relay("uuid()"))
    slow = 'triggers_replace = local.a.value\nprovisioner "local-exec" { command = "sleep 0.3" }'
    write_stack(project, "b", relay("1", slow), ["a"])
    write_stack(project, "c", relay("local.b.value"), ["b"])
    project.write("settle.hcl", "loop {\nobject_writes = 10000\nprovider_writes = 10000\n}")
    loop = Loop(project, "-all", "-allow-destroy", OFTEN)

    loop.wait_for_total(2, folder="c", outcome="settled")
    loop.stop()
