"""`why`, the summary and `show` across stacks."""

import shutil
from pathlib import Path

import pytest

from support.stacks import output, relay, write_chain, write_stack

FIXTURES = Path(__file__).parent / "fixtures"
EDIT = "network/main.tf:8"


@pytest.fixture
def edited(project):
    write_chain(project)
    write_stack(project, "apart", relay("1"))
    project.apply("-all")
    write_chain(project, "10.9.0.0/16")
    project.run("plan", "-all", "-out=all.plan")


@pytest.mark.parametrize("source", ["-all", "all.plan"])
def test_why_leads_to_the_edit_two_stacks_upstream(project, edited, source):
    words = [source, "app:terraform_data.it"]
    assert project.run("why", *words).stdout.names(EDIT, "follows data:terraform_data.it.output", "app/states.tf:5")

    answer = project.run("why", "-json", *words).json
    assert [it["address"] for it in answer["objects"]] == [
        f"{it}:terraform_data.it" for it in ("network", "data", "app")
    ]
    [cause] = answer["causes"]
    assert cause["description"].startswith(EDIT)
    assert project.run("why", source, "ap:terraform_data.it", code=1).errors.names("app")


def test_summary_has_one_cause_for_all_that_follows_from_it(project, edited):
    for words in (["plan", "-all", "-summary"], ["show", "-summary", "all.plan"], ["show", "-markdown", "all.plan"]):
        summary = project.run(*words).stdout
        assert summary.names(EDIT, "app:terraform_data.it", "3 to change")
        assert summary.count("Plan:") == 1 and " 2. " not in summary and "**2.**" not in summary
    assert "data:terraform_data.it" in project.run("show", "-html", "all.plan").stdout


def test_edit_of_a_shared_module_is_one_cause_and_a_secret_stays_hidden(project):
    for name in ("one", "two"):
        write_stack(project, name, 'module "it" { source = "../modules/it" }')
    write_stack(
        project, "vault", 'variable "key" { sensitive = true }\noutput "key" {\nvalue = var.key\nsensitive = true\n}'
    )
    write_stack(
        project, "user", 'resource "terraform_data" "it" { triggers_replace = sensitive(local.vault.key) }', ["vault"]
    )
    project.write("modules/it/main.tf", relay('"old"'))
    project.apply("-all", "-var=key=hunter1")
    project.write("modules/it/main.tf", relay('"new"'))

    summary = project.run("plan", "-all", "-summary", "-var=key=hunter2").stdout
    assert summary.count("modules/it/main.tf:2") == 1 and summary.names("one:module.it.terraform_data.it", "-var")
    for words in (["plan", "-all"], ["why", "-all", "user"]):
        assert "hunter" not in project.run(*words, "-var=key=hunter2").output + summary


def test_json_has_every_change_where_a_policy_looks_for_it(project, edited):
    plan = project.run("show", "-json", "all.plan").json

    updates = [it["stack"] for it in plan["resource_changes"] if it["change"]["actions"] == ["update"]]
    assert updates == ["network", "data", "app"]
    assert plan["stacks"]["app"]["preview"] and not plan["stacks"]["network"]["preview"]
    assert plan["stacks"]["network"]["plan"]["output_changes"]["value"]["before"] == "10.0.0.0/16"


def test_plan_of_format_1_is_shown_and_applied(project):
    """Never record this fixture again: it stands for the plans that users have saved."""
    shutil.copy(FIXTURES / "format-1/all.plan", project.folder)
    for name in ("network", "data", "app"):
        (project.folder / name).mkdir()
        shutil.copy(FIXTURES / f"format-1/{name}.json", project.folder / name / "terraform.tfstate")

    assert project.run("show", "all.plan").stdout.names("0 to add, 3 to change")
    assert project.run("apply", "all.plan").is_settled
    assert output(project, "app") == "app on db in 10.9.0.0/16"


def test_damaged_plan_is_named(project, edited):
    saved = project.folder / "all.plan"
    saved.write_bytes(saved.read_bytes()[:200])

    assert project.run("apply", "all.plan", code=1).errors.names("all.plan", "damaged")
