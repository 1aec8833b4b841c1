"""The smaller commands, and what the environment changes about them."""

import json
import os
import pty
import subprocess

from support import tools
from support.configurations import variable

ONE = 'resource "terraform_data" "a" { input = 1 }\n'


def test_the_console_answers_as_tofu_does(stack):
    entries = 'local.label\nvar.password\n{\n  a = "("\n}\ntype({ a = [1], b = toset(["x"]) })\nmodule.child[0].text\n'
    theirs = stack.finish(stack.start("console", engine=tools.tofu()), answer=entries)
    assert stack.run("console", answer=entries).stdout == theirs.stdout
    failed = stack.run("console", answer="1\nvar.nope\n2\n", code=1)
    assert failed.stdout == "1\n" and failed.errors.names("nope")


def test_the_graph_follows_references_into_modules(stack):
    assert '"module.child.terraform_data.inner" -> "local_file.replaced";' in stack.run("graph").stdout


def test_refresh_records_drift_and_writes_nothing(stack):
    assert 'label = "stage 1"' in stack.run("refresh").stdout
    assert "local_file.drifting" not in stack.addresses() and not (stack.folder / "drifting.txt").exists()


def test_edits_of_the_state_print_the_same_and_leave_backups(stack):
    original = stack.state_file.read_text()
    edits = (["mv", "local_file.replaced", "local_file.other"], ["rm", "terraform_data.counted[0]"], ["list"])
    ours = [sorted(stack.run("state", *edit).stdout.splitlines()) for edit in edits]
    backups = sorted(stack.folder.glob("terraform.tfstate.*.backup"))
    assert [json.loads(it.read_text())["serial"] - json.loads(original)["serial"] for it in backups] == [0, 1]
    stack.state_file.write_text(original)
    assert ours == [sorted(stack.tofu("state", *edit).stdout.splitlines()) for edit in edits]


def test_a_provider_is_replaced_even_by_its_twin_on_the_other_registry(stack):
    for old, new in (("hashicorp/local", "registry.terraform.io/hashicorp/local"), ("hashicorp/local", "acme/local")):
        stack.run("state", "replace-provider", old, new, answer="no\n", code=1)
        assert new not in stack.state_file.read_text()
        stack.run("state", "replace-provider", "-auto-approve", old, new)
        assert new in stack.state_file.read_text()


def test_a_push_must_follow_from_the_current_state(project):
    project.write("main.tf", ONE)
    project.apply()
    old = project.run("state", "pull").stdout
    project.write("main.tf", ONE + 'resource "terraform_data" "b" {}')
    project.apply()
    assert project.run("state", "push", "-", answer=old, code=1).errors.names("serial")
    foreign = json.dumps(json.loads(old) | {"lineage": "other"})
    assert project.run("state", "push", "-", answer=foreign, code=1).errors.names("lineage")
    assert project.run("state", "push", "-force", "-", code=1).errors.names("empty")
    project.run("state", "push", "-force", "-", answer=foreign)
    assert project.tofu("state", "pull").json["lineage"] == "other" and project.addresses() == ["terraform_data.a"]


def test_sensitive_values_are_shown_only_on_request(stack):
    for command in (["show"], ["output"], ["plan", "-destroy"]):
        assert "hunter2" in stack.run(*command, "-show-sensitive").stdout
    assert "hunter2" not in stack.run("output").stdout
    hidden, shown = (
        stack.run("state", "show", "module.child[0].local_sensitive_file.inner", *flags).stdout
        for flags in ([], ["-show-sensitive"])
    )
    assert "fixed" in shown and "fixed" not in hidden


def test_an_output_can_be_read_before_the_first_apply(project):
    result = project.run("output", "-raw", "id")
    assert result.stdout == "" and result.warnings.names("no outputs")


def test_drift_is_shown_where_other_changes_follow_from_it(project, github):
    watched = variable("watched", '"remote"')
    project.configure(watched + 'output "value" { value = github_actions_variable.watched.value }')
    project.apply()
    project.state_file.write_text(project.state_file.read_text().replace('"remote"', '"stale"'))
    assert "github_actions_variable.watched has changed" in project.plan(code=2).stdout
    project.write("main.tf", watched)
    assert "has changed" not in project.plan(code=2).stdout


def test_the_environment_of_a_pipeline(project):
    project.write("main.tf", ONE + 'resource "terraform_data" "b" {}')
    project.write("targets", "# Only this one.\nterraform_data.a\n")
    project.environment |= {"TF_LOG": "info", "TF_LOG_PATH": "log", "TF_IN_AUTOMATION": "1", "TF_CLI_ARGS": "-concise"}
    assert "settle apply" not in project.run("plan", "-out=saved.plan", "-target-file=targets").stdout
    assert "Creating" not in project.run("apply", "saved.plan").stdout
    log = (project.folder / "log").read_text()
    assert "[INFO] terraform_data.a: Creation complete" in log and "terraform_data.b" not in log


def test_completions_work_in_bash(project):
    (project.folder / "settle").symlink_to(tools.settle())
    project.environment |= {"PATH": f"{project.folder}:{project.environment['PATH']}", "TERM": "dumb"}
    typed = 'eval "$(settle completions bash)"\nsettle works\tsel\t-or\tblue\nsettle vers\t-js\t>version.json\nexit\n'
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal, "rb") as screen:
        keys.write(typed.encode())
        shell = ["bash", "--norc", "-i"]
        environment = project.environment | {"HISTFILE": "/dev/null"}
        subprocess.run(shell, stdin=screen, cwd=project.folder, env=environment, start_new_session=True, timeout=120)
    assert project.run("workspace", "show").stdout == "blue\n"
    assert "terraform_version" in json.loads((project.folder / "version.json").read_text())
