"""Files that the two engines would run differently."""

import pytest

from support.suites import FILE, assert_ends, block, claim, run

SETUP = block("module", 'source = "./setup"')
KEYS = block('resource "tls_private_key" "it"', "count = 2", 'algorithm = "RSA"')
DISTINCT = 'mock_provider "tls" {}\n' + run("it", claim("tls_private_key.it[0].id != tls_private_key.it[1].id"))
ON_DISK = block('resource "local_file" "it"', 'filename = "made"', 'content = "text"')


@pytest.mark.parametrize("name", [FILE, "main.tofutest.hcl"])
def test_secret_of_an_earlier_run_stays_hidden_in_an_assertion(project, name):
    project.write("setup/main.tf", block('output "key"', 'value = "hunter${1 + 2}"', "sensitive = true"))
    project.write(name, run("setup", SETUP) + run("main", claim('run.setup.key == "other"')))
    project.configure("")

    assert "hunter3" not in project.run("test", code=1).output


def test_mock_reaches_a_module_with_an_empty_provider_block(project):
    project.write("old/main.tf", 'provider "local" {}\n' + ON_DISK + 'output "id" { value = local_file.it.id }')
    project.write("main.tf", 'module "old" { source = "./old" }')
    mock = block('mock_provider "local"', block('mock_resource "local_file"', 'defaults = { id = "mocked" }'))
    project.write(FILE, mock + run("it", claim('module.old.id == "mocked"')))

    assert_ends(project, it="pass")


def test_objects_that_are_only_in_the_state_leave_the_other_reading_its_turn(project):
    project.write("main.tf", KEYS + 'resource "random_pet" "it" {}')
    project.write(FILE, DISTINCT)

    assert_ends(project, as_in_tofu=False, it="pass")


def test_failure_after_a_real_write_says_how_to_choose_the_reading(project):
    project.write(FILE, DISTINCT)
    project.configure(KEYS + ON_DISK)

    assert project.run("test", code=1).warnings.names("OpenTofu", "test {}")
    project.write(FILE, "test {}\n" + DISTINCT)
    project.run("test")


def test_run_builds_on_the_file_s_value_and_not_on_that_of_production(project):
    project.write("terraform.tfvars", 'name = "prod"')
    project.write("main.tf", 'variable "name" {}\nvariable "full" {}\n' + ON_DISK.replace('"made"', "var.full"))
    claims = block("variables", 'full = "${var.name}-x"'), claim('local_file.it.filename == "test-x"')
    project.write(FILE, block("variables", 'name = "test"') + run("it", *claims))

    assert_ends(project, as_in_tofu=False, it="pass")
    assert "test {}" in assert_ends(project, "-var=name=flag", it="fail").stdout


def test_run_does_not_pass_by_a_mix_of_both(project):
    project.write("main.tf", 'variable "texts" { type = list(string) }')
    given, converted = claim("var.texts == [1]"), claim('var.texts[0] == "1"')
    runs = run("given", given) + run("mixed", given, converted)
    project.write(FILE, block("variables", "texts = [1]") + runs)

    assert_ends(project, given="pass", mixed="fail")


def test_empty_state_key_is_that_of_the_root_module(project):
    for folder in (".", "setup"):
        project.write(
            f"{folder}/main.tf", 'resource "terraform_data" "it" {}\noutput "id" { value = terraform_data.it.id }'
        )
    project.write(FILE, run("first") + run("second", SETUP, 'state_key = ""', claim("output.id == run.first.id")))

    assert_ends(project, as_in_tofu=False, first="pass", second="pass")


def test_variables_may_use_the_time_of_the_plan(project):
    project.write("main.tf", 'variable "at" {}')
    project.write(FILE, run("it", "command = plan", block("variables", "at = plantimestamp()")))

    assert_ends(project, it="pass")
