"""`-state-out` and `-backup`: a state that is read from one file and saved in another."""

import json
import signal

import pytest

from support.processes import wait_until

OUT = "-state-out=out"
CONFIGURATION = """
    variable "text" { default = "one" }
    variable "stalls" { default = false }
    resource "terraform_data" "kept" { input = var.text }

    resource "terraform_data" "early" {
      count = var.stalls ? 1 : 0
      provisioner "local-exec" { command = "echo made >> early" }
    }

    resource "terraform_data" "late" {
      count      = var.stalls ? 1 : 0
      depends_on = [terraform_data.early]
      provisioner "local-exec" { command = "touch stalled; [ -e go ] || sleep 170" }
    }
"""


@pytest.fixture
def applied(project):
    """No test may change the input."""
    project.write("main.tf", CONFIGURATION)
    project.apply()
    before = project.state_file.read_bytes()
    yield project
    assert project.state_file.read_bytes() == before


def instances(project, file):
    state = json.loads((project.folder / file).read_text())
    return {resource["name"]: instance for resource in state["resources"] for instance in resource["instances"]}


def text_in(project, file):
    return instances(project, file)["kept"]["attributes"]["input"]["value"]


def files(project):
    return {path.name for path in project.folder.iterdir()} - {"main.tf", "terraform.tfvars.json", "terraform.tfstate"}


def stall(project, *flags):
    project.set(stalls=True)
    (project.folder / "stalled").unlink(missing_ok=True)
    running = project.start("apply", "-auto-approve", *flags)
    wait_until((project.folder / "stalled").exists, "the apply stalls")
    return running


def kill(project, running):
    running.send_to_group(signal.SIGKILL)
    project.finish(running, code=-signal.SIGKILL)


@pytest.mark.parametrize("engine", ["run", "tofu"])
def test_same_files_are_left_as_by_tofu(applied, engine):
    def run(*arguments):
        getattr(applied, engine)(*arguments)

    run("plan", OUT, "-backup=unused")
    assert not files(applied)

    run("apply", "-auto-approve", OUT, "-var=text=two")
    assert files(applied) == {"out"}

    run("apply", "-auto-approve", OUT, "-var=text=three")
    assert (text_in(applied, "out"), text_in(applied, "out.backup")) == ("three", "two")

    run("taint", OUT, "-backup=chosen", "terraform_data.kept")
    assert (text_in(applied, "out"), text_in(applied, "chosen")) == ("one", "three")

    run("untaint", "-state=out", "-state-out=untainted", "terraform_data.kept")
    assert [instances(applied, file)["kept"].get("status") for file in ("out", "untainted")] == ["tainted", None]

    run("destroy", "-auto-approve", "-state=untainted", "-backup=-")
    assert not instances(applied, "untainted")
    assert files(applied) == {"out", "out.backup", "chosen", "untainted"}


@pytest.mark.parametrize("command", [("apply", "-auto-approve"), ("refresh",)])
def test_output_is_written_although_nothing_changes(applied, command):
    applied.run(*command, "-state-out=new/out")
    assert instances(applied, "new/out") == instances(applied, "terraform.tfstate")


def test_import_and_a_saved_plan_go_to_the_output(applied):
    applied.run("import", OUT, "-var=stalls=true", "terraform_data.early[0]", "id")
    assert set(instances(applied, "out")) == {"kept", "early"}

    applied.save_plan(text="two")
    assert applied.run("apply", OUT, "saved.plan").warnings.names("out", "later")
    assert set(instances(applied, "out")) == {"kept"}
    assert text_in(applied, "out") == "two"


def test_only_the_output_is_locked(applied):
    running = stall(applied, OUT)
    applied.run("plan")
    assert applied.apply(OUT, code=1).errors.names("out", "locked")
    assert applied.tofu("plan", "-state=out", code=1).errors.names("lock")
    kill(applied, running)


def test_killed_apply_goes_on_from_its_journal_whatever_comes_between(applied):
    kill(applied, stall(applied, OUT))
    assert applied.plan(OUT, code=2).warnings.names("interrupted", "out")
    applied.run("apply", OUT, answer="no\n", code=1)
    kill(applied, stall(applied, OUT))
    (applied.folder / "go").touch()

    assert applied.apply(OUT).is_settled
    assert (applied.folder / "early").read_text() == "made\n"
    assert set(instances(applied, "out")) == {"kept", "early", "late"}
    assert "out.journal" not in files(applied)
    applied.tofu("plan", "-state=out", "-detailed-exitcode")


def test_journal_of_a_run_from_another_input_is_left_alone(applied):
    kill(applied, stall(applied, OUT))
    (applied.folder / "go").touch()

    assert applied.apply(OUT, "-state=other", code=1).errors.names("out", "interrupted")
    assert applied.apply("-state=out").is_settled
    assert (applied.folder / "early").read_text() == "made\n"


def test_killed_apply_goes_on_after_its_output_is_copied_over_its_input(applied):
    source, output = applied.folder / "in", applied.folder / "out"
    kill(applied, stall(applied, "-state=in", OUT))
    output.rename(source)
    assert applied.apply("-state=in", OUT, code=1).errors.names("out", "moved")

    output.write_bytes(source.read_bytes())
    kill(applied, stall(applied, "-state=in", OUT))
    (applied.folder / "go").touch()
    assert applied.apply("-state=in", OUT).is_settled
    assert (applied.folder / "early").read_text() == "made\n"


def test_one_new_state_does_not_take_the_objects_of_another(applied):
    kill(applied, stall(applied, "-state=first", OUT))
    (applied.folder / "go").touch()
    assert applied.apply("-state=second", OUT, code=1).errors.names("out", "interrupted")


def test_journal_whose_output_is_gone_names_its_objects_and_keeps_the_input(applied):
    kill(applied, stall(applied, OUT))
    (applied.folder / "out").unlink()

    assert applied.run("refresh", OUT).warnings.names("terraform_data.early[0]")
    assert instances(applied, "out")["kept"] == instances(applied, "terraform.tfstate")["kept"]


def test_what_a_killed_run_left_beside_the_input_goes_to_the_output(applied):
    kill(applied, stall(applied, "-state=in"))
    before = [(applied.folder / name).read_bytes() for name in ("in", "in.journal")]
    (applied.folder / "go").touch()

    assert applied.apply("-state=in", OUT).is_settled
    assert (applied.folder / "early").read_text() == "made\n"
    assert [(applied.folder / name).read_bytes() for name in ("in", "in.journal")] == before


def test_no_state_and_no_other_file_is_overwritten(applied):
    for backup in ("./terraform.tfstate", "out"):
        assert applied.apply(OUT, f"-backup={backup}", code=1).errors.names("backup")
    assert applied.apply("-state-out=main.tf", code=1).errors.names("main.tf")

    applied.apply(OUT, text="two")
    applied.apply("-state=out", "-state-out=./out", text="three")
    applied.apply("-state=out.backup", OUT, text="four")
    (kept,) = applied.folder.glob("out.*.backup")
    assert [text_in(applied, file) for file in ("out.backup", kept, "out")] == ["two", "three", "four"]
