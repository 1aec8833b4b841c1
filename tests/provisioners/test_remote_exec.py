"""What `remote-exec` runs, what it shows, and how it ends."""

import json
import re
import signal

import pytest

from support.processes import is_running, wait_until
from support.provisioning import MARK, Expression, connection, literal, marks


@pytest.fixture(autouse=True)
def started(server):
    server.start()


def inline(*lines, more=""):
    return f'provisioner "remote-exec" {{\ninline = {literal(lines)}\n{more}\n}}\n'


def test_inline_is_one_script_on_a_terminal(either, server):
    lines = ["x=kept", "false", 'echo "$x $TERM $(stty size)"', "echo wörld >&2", 'cat "$0" > copy', "printf last"]
    output = either.apply(inline(*lines)).stdout

    assert "terraform_data.a: Provisioning with 'remote-exec'..." in output
    for line in ("Connected!", "kept xterm 80 40", "wörld", "last"):
        assert f"terraform_data.a (remote-exec): {line}\n" in output
    assert (server.home / "copy").read_text() == "\n".join(["#!/bin/sh", *lines, ""])
    (script,) = server.home.glob("script_*")
    assert re.fullmatch(r"script_\d+\.sh", script.name)
    assert script.read_text() == ""


def test_default_script_path(either, server):
    either.apply(inline('echo "$0" >> marks; rm "$0"; exit 1'), script_path=None, code=1)

    assert re.fullmatch(r"/tmp/terraform_\d+\.sh", *marks(server))


def test_scripts_run_in_order_up_to_a_failure(either, server):
    either.project.write("one.sh", "echo one >> marks")
    either.project.write("two.sh", '#!/bin/sh -e\necho two >> marks\n(exit 7)\necho "past the error" >> marks')
    result = either.apply(
        'provisioner "remote-exec" { script = "one.sh" }\n'
        'provisioner "remote-exec" { scripts = ["one.sh", "two.sh", "one.sh"] }\n' + MARK,
        code=1,
    )

    assert marks(server) == ["one", "one", "two"]
    assert result.errors.names("7")
    assert either.is_tainted
    assert sorted(bool(script.read_text()) for script in server.home.glob("script_*")) == [False, False, True]


@pytest.mark.parametrize(
    "argument", ['scripts = ["one.sh", "absent.sh"]', 'inline = ["touch marks", null]', 'inline = ["touch marks", ""]']
)
def test_nothing_runs_if_a_part_is_missing(either, server, argument):
    either.project.write("one.sh", "touch marks")
    either.apply(f'provisioner "remote-exec" {{ {argument} }}', code=1)

    assert list(server.home.iterdir()) == []


def test_failure_may_be_passed_over(either, server):
    either.apply(inline("exit 1", more="on_failure = continue") + MARK)

    assert marks(server) == ["ran"]
    assert not either.is_tainted


def test_script_is_not_run_again_after_the_connection_drops(either, server):
    # The shell that sshd starts may or may not stay between it and the script.
    kill_session = 'p=$PPID; grep -q sshd /proc/$p/comm || p=$(cut -d" " -f4 /proc/$p/stat); kill -9 $p'
    result = either.apply(inline("echo ran >> marks", kill_session, "sleep 5"), code=1)

    assert marks(server) == ["ran"]
    assert result.errors.names("exit status")
    assert either.is_tainted


def test_signal_is_a_failure(either):
    result = either.apply(inline("kill -TERM $$"), code=1)

    assert result.errors.names("TERM") or result.errors.names("143")


def test_output_streams_and_an_interrupt_hangs_up(settle, server):
    settle.configure(inline("echo $$ >> marks", "printf 'Password:'", "exec sleep 600"))
    running = settle.project.start("apply", "-auto-approve")
    running.wait_for_output("(remote-exec): Password:")
    running.send_to_group(signal.SIGINT)

    assert settle.project.finish(running, code=1).errors.names("interrupted")
    assert settle.is_tainted
    (pid,) = marks(server)
    wait_until(lambda: not is_running(int(pid)), "the script has ended")


def test_much_output_is_all_shown(settle):
    output = settle.apply(inline("seq 30000")).stdout

    assert re.findall(r"\(remote-exec\): (\d+)\n", output) == [str(number) for number in range(1, 30001)]


@pytest.mark.parametrize("mark", ["sensitive", "ephemeral"])
def test_output_is_suppressed_for_a_secret(either, server, mark):
    either.project.set(secret="hunter2")
    block = inline("SECRET", "exit 1").replace('"SECRET"', '"echo ${var.secret} | tee marks"')
    result = either.apply(block, f'variable "secret" {{ {mark} = true }}', code=1)

    assert marks(server) == ["hunter2"]
    assert "hunter2" not in result.output
    assert result.stdout.names("suppressed", mark)


def test_own_connection_overrides_the_resources(either, server):
    own = 'connection {\nuser = self.input\nscript_path = "./own.sh"\nhost_key = null\n}'
    provisioner = 'input = "deploy"\n' + inline('echo "$0" >> marks', more=own)
    either.apply(provisioner, user="someone-else", host_key="not a key")

    assert marks(server) == ["./own.sh"]


def test_connection_waits_for_what_it_refers_to(either, server):
    either.apply(
        beside='resource "terraform_data" "z" { input = "127.0.0.1" }', host=Expression("terraform_data.z.output")
    )

    assert marks(server) == ["ran"]


def test_destroy_provisioner(either, server):
    provisioner = 'input = "127.0.0.1"\n' + inline("echo ran >> marks; test -e allowed", more="when = destroy")
    either.apply(provisioner, host=Expression("self.output"))
    assert marks(server) == []

    either.run("destroy", "-auto-approve", code=1)
    assert either.project.addresses() == ["terraform_data.a"]
    (server.home / "allowed").touch()
    either.run("destroy", "-auto-approve")
    assert (marks(server), either.project.addresses()) == (["ran", "ran"], [])


@pytest.mark.parametrize("is_shared", [True, False])
def test_removed_block(settle, server, is_shared):
    settle.apply('input = "127.0.0.1"')
    block = connection(server, host=Expression("self.output"))
    provisioner = inline("echo ran >> marks", more="when = destroy\n" + ("" if is_shared else block))
    body = f"from = terraform_data.a\nlifecycle {{ destroy = true }}\n{block if is_shared else ''}{provisioner}"
    settle.project.write("main.tf", f"removed {{\n{body}}}")
    settle.project.apply()

    assert (marks(server), settle.project.addresses()) == (["ran"], [])


@pytest.mark.parametrize("path", ["it's a $script.sh", "~/x.sh", "-x.sh"])
def test_script_path_is_taken_as_written(settle, server, path):
    settle.apply(script_path=path)

    assert {it.name for it in server.home.iterdir()} == {"marks", path.removeprefix("~/")}


def test_windows_gets_no_shebang_and_no_terminal(either, server):
    script = server.home / "job.cmd"
    script.touch()
    script.chmod(0o777)
    lines = ['cat "$0" > copy', "test ! -t 1"]
    either.apply(inline(*lines), target_platform="windows", script_path=str(script))

    assert (server.home / "copy").read_text() == "\n".join([*lines, ""])


def test_json_names_the_kind(either):
    either.configure('provisioner "file" {\ncontent = "x"\ndestination = "x"\n}\n' + inline("echo hello"))
    either.run("plan", "-out=saved.plan")
    (resource,) = either.run("show", "-json", "saved.plan").json["configuration"]["root_module"]["resources"]
    messages = [json.loads(line) for line in either.run("apply", "-json", "saved.plan").stdout.splitlines()]
    hooks = [
        (it["type"], it["hook"]["provisioner"], it["hook"].get("output"))
        for it in messages
        if it["type"].startswith("provision_")
    ]

    assert resource["provisioners"] == [
        {"type": "file", "expressions": {"content": {"constant_value": "x"}, "destination": {"constant_value": "x"}}},
        {"type": "remote-exec", "expressions": {"inline": {"constant_value": ["echo hello"]}}},
    ]
    assert ("provision_progress", "remote-exec", "hello") in hooks
    assert [(kind, name) for kind, name, output in hooks if output is None and kind != "provision_progress"] == [
        ("provision_start", "file"),
        ("provision_complete", "file"),
        ("provision_start", "remote-exec"),
        ("provision_complete", "remote-exec"),
    ]
