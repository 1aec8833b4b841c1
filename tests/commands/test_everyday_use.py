"""Approval, variables, and the commands that only read."""

import json

import pytest

GREETING = """
    variable "name" { type = string }

    resource "terraform_data" "greeting" { input = "Hello, ${var.name}" }

    output "greeting" { value = terraform_data.greeting.output }
"""


@pytest.fixture(autouse=True)
def greeting(project):
    project.write("main.tf", GREETING)


@pytest.mark.parametrize(("answer", "code"), [("yes\n", 0), ("y\n", 1), ("no\n", 1), ("", 1)])
def test_only_yes_approves(project, answer, code):
    result = project.run("apply", "-var", "name=Ada", answer=answer, code=code)

    assert result.stdout.names("terraform_data.greeting", "1 to add")
    assert project.addresses() == ([] if code else ["terraform_data.greeting"])


def test_destroy_asks_too(project):
    project.apply(name="Ada")

    project.run("destroy", answer="no\n", code=1)
    assert project.addresses() == ["terraform_data.greeting"]
    project.run("destroy", answer="yes\n")
    assert project.addresses() == []


def test_without_input_nothing_is_asked(project):
    assert project.run("plan", "-input=false", answer="Ada\n", code=1).errors.names("name")
    assert project.run("apply", "-input=false", "-var=name=Ada", answer="yes\n", code=1).errors.names("auto-approve")


def test_missing_variable_is_asked_for(project):
    project.run("apply", answer="Ada\nyes\n")

    assert project.output("greeting") == "Hello, Ada"


def test_each_source_of_variables_overrides_the_one_before(project):
    def greeted(*flags):
        project.apply(*flags)
        return project.output("greeting").removeprefix("Hello, ")

    project.environment["TF_VAR_name"] = "environment"
    assert greeted() == "environment"
    project.write("terraform.tfvars", 'name = "tfvars"')
    assert greeted() == "tfvars"
    project.write("z.auto.tfvars.json", '{"name": "auto"}')
    assert greeted() == "auto"
    project.write("chosen.tfvars", 'name = "file"')
    assert greeted("-var", "name=flag", "-var-file=chosen.tfvars") == "file"
    assert greeted("-var-file", "chosen.tfvars", "-var=name=flag") == "flag"


def test_plan_tells_by_its_exit_code_and_writes_no_state(project):
    project.plan(code=2, name="Ada")
    assert not project.state_file.exists()

    project.apply("-detailed-exitcode")
    assert project.plan(code=0).stdout.names("No changes")
    assert project.plan("-destroy", code=2).stdout.names("1 to destroy")


def test_views_of_the_state_agree(project):
    project.write("secret.tf", 'output "secret" {\n  value = "hunter2"\n  sensitive = true\n}')
    project.apply(name="Ada")

    listed = project.run("output").stdout
    assert 'greeting = "Hello, Ada"' in listed and "hunter2" not in listed
    assert project.run("output", "-raw", "greeting").stdout == "Hello, Ada"
    assert project.run("output", "missing", code=1).errors.names("missing")
    assert project.run("show").stdout.names("terraform_data.greeting", "Hello, Ada")
    [resource] = project.run("show", "-json").json["values"]["root_module"]["resources"]
    assert resource["values"]["output"] == "Hello, Ada"
    assert project.run("state", "pull").json == json.loads(project.state_file.read_text())


def test_chdir_works_in_another_folder(project):
    project.write("stack/main.tf", GREETING)

    project.run("-chdir=stack", "apply", "-auto-approve", "-var=name=Ada")
    assert (project.folder / "stack/terraform.tfstate").exists()
    assert not project.state_file.exists()


def test_validate_needs_no_values(project):
    assert project.run("validate", "-json").json["valid"]

    project.write("wrong.tf", 'output "wrong" { value = var.missing }')
    [diagnostic] = project.run("validate", "-json", code=1).json["diagnostics"]
    assert diagnostic["range"]["filename"] == "wrong.tf"


def test_version_names_settle_and_the_language(project):
    assert project.run("version").stdout.names("settle")
    assert project.run("version", "-json").json["terraform_version"].startswith("1.12.")
