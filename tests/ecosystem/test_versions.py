"""The releases that a module may ask for, and those that settle names to others."""

import json

import pytest

from support import tools

OUTPUT = 'output "a" { value = "one" }\n'


def pin(constraint: str) -> str:
    return f'terraform {{ required_version = "{constraint}" }}\n'


@pytest.mark.parametrize("constraint", ["~> 1.15.0", "~> 1.12.1"])
def test_a_pin_to_either_engine_runs_without_a_word(project, constraint):
    project.write("main.tf", pin(constraint) + OUTPUT)
    assert not project.apply().warnings


def test_pins_to_older_releases_get_one_note_that_stays_out_of_data(project):
    project.write("a/main.tf", pin("~> 0.13"))
    project.write("b/main.tofu", pin("< 1.12"))
    project.write("main.tf", pin("= 1.5.7") + OUTPUT + 'module "a" { source = "./a" }\nmodule "b" { source = "./b" }')
    for command in (["init"], ["validate"], ["plan", "-out=saved.plan"], ["apply", "saved.plan"]):
        assert project.run(*command).output.count("older release") == 1, command
    project.run("plan", "-out=saved.plan")
    for command in (["output", "-json"], ["show", "-json"], ["show", "-json", "saved.plan"], ["state", "pull"]):
        result = project.run(*command)
        assert result.json and result.stderr.count("older release") == 1, command
    assert project.run("output", "-raw", "a").stdout == "one"
    assert project.run("validate", "-json").json["warning_count"] == 1
    project.run("plan", "-out=saved.plan")
    for command in (["plan", "-json"], ["apply", "-json", "saved.plan"]):
        assert [json.loads(it)["type"] for it in project.run(*command).stdout.splitlines()].count("diagnostic") == 1


def test_a_later_release_is_refused_with_what_settle_speaks(project):
    project.write("main.tf", pin(">= 1.16"))
    assert project.run("plan", code=1).errors.names("Terraform 1.15", "OpenTofu 1.12")
    project.write("main.tofu", pin(">= 1.13"))
    errors = project.run("plan", code=1).errors
    assert errors.blames("main.tofu", 1) and errors.names("OpenTofu 1.12") and not errors.names("Terraform 1.15")


def test_an_older_tofu_takes_over_the_state(project):
    project.write("main.tf", 'resource "terraform_data" "a" {}')
    project.apply()
    assert json.loads(project.state_file.read_text())["terraform_version"].startswith("1.12.")
    project.tofu("plan", "-detailed-exitcode")


@pytest.mark.parametrize(("name", "series"), [("settle", "1.12."), ("tofu", "1.12."), ("terraform", "1.15.")])
def test_the_version_is_that_of_the_engine_whose_name_settle_has(project, name, series):
    link = project.folder / name
    link.symlink_to(tools.settle())
    version = project.finish(project.start("version", "-json", engine=link)).json["terraform_version"]
    assert version.startswith(series)
    assert project.finish(project.start("-version", engine=link)).stdout.splitlines()[0].endswith(f" v{version}")
