"""An apply goes on with what its plan knew of a module's outputs, as in tofu."""

import pytest

from support.suites import FILE, assert_ends, block, claim, run

GIVEN = """
variable "input" {
  nullable = false
  default  = {}
}
output "is_given" { value = var.input != {} }
"""
LATE_NULL = """
resource "terraform_data" "late" {}
module "it" {
  source = "./it"
  input  = terraform_data.late.id == "" ? "text" : null
}
"""
USER = """
resource "terraform_data" "user" { input = module.it.is_given }
output "used" { value = terraform_data.user.output }
"""


@pytest.fixture(autouse=True)
def _module(project):
    project.write_module("it", GIVEN)


def test_users_of_an_output_that_turns_out_otherwise_are_corrected(project):
    project.configure(LATE_NULL + USER)

    result = project.apply()

    assert result.is_settled
    assert result.output.names("module.it.is_given", "another value")
    assert project.output("used") is False
    project.assert_at_rest()


def test_deletion_that_follows_from_it_is_pending(project):
    project.configure(LATE_NULL + block('resource "terraform_data" "extra"', "count = module.it.is_given ? 1 : 0"))

    assert project.apply().output.names("terraform_data.extra[0] is pending")
    assert "terraform_data.extra[0]" in project.addresses()


def test_output_that_nothing_uses_gets_its_final_value(project):
    project.configure(LATE_NULL + 'output "is_given" { value = module.it.is_given }')

    assert project.apply().is_settled
    project.assert_at_rest()


def test_file_that_changes_meanwhile_is_not_written_unshown(project):
    project.write("text", "old")
    project.write_module("it", 'variable "input" {}\noutput "is_given" { value = [file("text"), var.input][0] }')
    rewrite = block('provisioner "local-exec"', 'command = "printf new > text"')
    project.configure(LATE_NULL.replace("{}", "{\n" + rewrite + "}") + USER)

    result = project.apply()

    assert result.is_unsettled
    assert result.output.names("module.it.is_given", "text has changed")
    assert project.output("used") == "old"


def test_assertions_see_the_planned_value(project):
    project.write("main.tf", LATE_NULL + USER)
    project.write(FILE, run("it", claim("module.it.is_given && output.used")))

    assert_ends(project, it="pass")
