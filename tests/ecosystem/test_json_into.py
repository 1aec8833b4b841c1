"""`-json-into`, and `-json` on the commands that only have messages to print."""

import json
import re
from typing import Any

import pytest

from support.configurations import COMMIT, VERSION_FILE, variable

INTO = "-json-into=out.json"
CONFIGURATION = """
    resource "terraform_data" "a" { input = "one" }
    resource "terraform_data" "b" { input = sensitive("hunter2") }
    output "a" { value = terraform_data.a.output }
    check "never" {
      assert {
        condition     = terraform_data.a.input == "two"
        error_message = "It is not two."
      }
    }
"""
BUILT_IN = "terraform.io/builtin/terraform"


@pytest.fixture
def applied(project):
    project.write("main.tf", CONFIGURATION)
    project.apply()
    return project


def written(project) -> str:
    return (project.folder / "out.json").read_text()


def messages(text: str) -> list[Any]:
    return [json.loads(line) | {"@timestamp": None} for line in text.splitlines()]


def without_chance(text: str) -> list[str]:
    """The lines in no order, without ids and times."""
    chance = r'[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:.]+Z|\b\d+m?s\b|"elapsed_seconds":\d+'
    return sorted(re.sub(chance, "", text).splitlines())


@pytest.mark.parametrize(
    "command",
    [
        "init",
        "get",
        "validate",
        "plan -replace=terraform_data.a -out=other.plan",
        "apply -auto-approve -replace=terraform_data.a",
        "apply saved.plan",
        "destroy -auto-approve",
        "refresh",
        "output",
        "output a",
        "show",
        "show saved.plan",
        "status",
        "taint terraform_data.a",
        "providers lock",
        "providers mirror packages",
        "state list",
        "state show terraform_data.a",
        "state mv terraform_data.a terraform_data.c",
        "state rm terraform_data.a",
        "state push terraform.tfstate",
        f"state replace-provider -auto-approve {BUILT_IN} acme/other",
        "workspace list",
        "workspace select default",
    ],
)
def test_people_get_the_usual_and_the_file_gets_what_json_prints(applied, command):
    applied.run("plan", "-replace=terraform_data.a", "-out=saved.plan")
    state = applied.state_file.read_text()

    def run(*flags: str):
        applied.state_file.write_text(state)
        return applied.run(*command.split(), *flags)

    usual, as_json, both = run(), run("-json"), run(INTO)
    assert without_chance(both.output) == without_chance(usual.output)
    assert without_chance(written(applied)) == without_chance(as_json.stdout) != []
    assert (applied.folder / "out.json").stat().st_mode & 0o777 == 0o600


def test_a_person_is_asked_and_the_file_has_neither_prompts_nor_secrets(project):
    project.write("main.tf", CONFIGURATION + 'variable "name" {}')
    result = project.run("apply", INTO, "-show-sensitive", answer="me\nyes\n")
    assert result.stdout.count("Enter a value") == 2 and "hunter2" in result.stdout
    stream = messages(written(project))
    assert stream[0]["type"] == "version" and stream[-1]["outcome"]["settled"]
    assert "output" not in {it["type"] for it in stream} and "hunter2" not in written(project)


def test_a_further_round_goes_to_both(project, github):
    project.configure(VERSION_FILE + variable("commit", COMMIT))
    project.apply()
    assert project.apply(INTO, release="2.0").stdout.names("Round 2")
    (further,) = (it["round"] for it in messages(written(project)) if it["type"] == "settle_round")
    assert further["approved"]


@pytest.mark.parametrize("command", ["plan", "import terraform_data.c x", "untaint terraform_data.a", "force-unlock x"])
def test_errors_go_to_both(project, command):
    project.write("main.tf", "locals { a = = }")
    assert project.run(*command.split(), INTO, code=1).errors.blames("main.tf", 1)
    assert messages(written(project)) == messages(project.run(*command.split(), "-json", code=1).stdout)
    assert messages(written(project))[-1]["diagnostic"]["range"]["filename"] == "main.tf"


def test_listings_have_the_members_of_opentofu(applied):
    def stream(command: str) -> list[Any]:
        return messages(applied.run(*command.split(), "-json").stdout)[1:]

    listed = [(it["type"], it["@message"]) for it in stream("state list")]
    assert listed == [("resource_address", "terraform_data.a"), ("resource_address", "terraform_data.b")]
    (shown,) = stream("state show terraform_data.a")
    assert [it["address"] for it in shown["values"]["root_module"]["resources"]] == ["terraform_data.a"]
    replaced = stream(f"state replace-provider -auto-approve {BUILT_IN} acme/other")[0]
    assert (replaced["type"], replaced["from"], len(replaced["resources"])) == ("replace_provider", BUILT_IN, 2)
    assert "blue" in stream("workspace new blue")[0]["@message"]
    (spaces,) = stream("workspace list")
    assert (spaces["workspaces"], spaces["current_workspace"]) == (["default", "blue"], "blue")
    stream("workspace select default")
    assert "Deleted" in stream("workspace delete blue")[0]["@message"]


def test_the_results_of_tests_go_to_both(project):
    project.write("main.tf", 'output "a" { value = 1 }')
    project.write("a.tftest.hcl", 'run "one" {\nassert {\ncondition = output.a == 2\nerror_message = "No."\n}\n}')
    assert project.run("test", INTO, code=1).output == project.run("test", code=1).output
    assert without_chance(written(project)) == without_chance(project.run("test", "-json", code=1).stdout)


def test_the_console_writes_its_answers(applied):
    assert applied.run("console", INTO, "-lock=false", "-lock-timeout=1s", answer="1 + 1\n").stdout == "2\n"
    assert [it["@message"] for it in messages(written(applied)) if it["type"] == "output"] == ["2"]


def test_the_path_starts_from_the_folder_of_chdir_and_the_file_is_replaced(project):
    project.write("sub/main.tf", "locals {}")
    project.write("sub/out.json", "old " * 1000)
    project.run("-chdir=sub", "validate", INTO)
    assert json.loads((project.folder / "sub/out.json").read_text())["valid"]


def test_a_file_that_cannot_be_made_stops_the_command_before_it_acts(project):
    project.write("main.tf", CONFIGURATION)
    assert project.apply("-json-into=missing/out.json", code=1).errors.names("missing/out.json")
    assert project.apply(INTO, "-json", code=1).errors.names("-json-into")
    assert not project.state_file.exists()
    project.apply("-json-into=")


def test_a_full_disk_ends_no_apply_but_fails_a_document(project):
    project.write("main.tf", CONFIGURATION)
    assert project.apply("-json-into=/dev/full").warnings.names("cut short")
    assert project.run("output", "-json-into=/dev/full", code=1).errors.names("cut short")
