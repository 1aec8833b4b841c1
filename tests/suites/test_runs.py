"""Runs, their variables and modules, assertions and expected failures."""

import json

import pytest

from support.suites import FILE, assert_ends, block, claim, run

MODULE = """
variable "size" {
  type    = number
  default = 1
  validation {
    condition     = var.size > 0
    error_message = "Too small."
  }
}
resource "terraform_data" "disk" {
  count = 2
  input = var.size
  lifecycle {
    precondition {
      condition     = var.size < 100 || count.index == 0
      error_message = "Too large."
    }
  }
}
locals { doubled = var.size * 2 }
output "size" { value = terraform_data.disk[0].output }
check "odd" {
  assert {
    condition     = var.size != 8
    error_message = "Not eight."
  }
}
"""
PLAN = "command = plan"


def size(value):
    return block("variables", f"size = {value}")


def module(source):
    return block("module", f'source = "{source}"')


@pytest.fixture(autouse=True)
def _module(project):
    project.write("main.tf", MODULE)


def test_false_claim_fails_its_run_and_an_error_skips_the_rest(project):
    project.write(
        FILE,
        run("holds", size(3), claim("output.size == 3 && local.doubled == 6"))
        + run("is_false", claim("output.size == 3"))
        + run("goes_on", PLAN, claim("terraform_data.disk[1].output == 1"))
        + run("is_unknown", PLAN, size(2), claim("terraform_data.disk[0].output == 2"))
        + run("is_skipped"),
    )

    assert_ends(project, holds="pass", is_false="fail", goes_on="pass", is_unknown="error", is_skipped="skip")
    assert project.run("test", code=1).stdout.names("2 passed, 2 failed, 1 skipped")
    assert not project.state_file.exists()


def test_output_that_a_plan_does_not_know_is_null_as_in_tofu(project):
    runs = run("holds", PLAN, claim("output.size != 2")) + run("is_false", PLAN, claim("output.size == 1"))
    project.write(FILE, runs)

    assert "not known" in assert_ends(project, holds="pass", is_false="fail").stdout
    project.write(FILE, "test {}\n" + runs)
    assert_ends(project, as_in_tofu=False, holds="error", is_false="skip")


def test_values_come_from_the_run_the_file_the_test_folder_and_the_flags_in_that_order(project):
    names = ["of_run", "of_file", "of_folder", "of_flag", "of_root"]
    project.write("more.tf", "".join(f'variable "{name}" {{}}\n' for name in names))
    project.write("terraform.tfvars", "".join(f'{name} = "root"\n' for name in names))
    project.write("tests/terraform.tfvars", "".join(f'{name} = "folder"\n' for name in names[:3]))
    project.write(
        FILE,
        block("variables", 'of_run = "file"', 'of_file = "file"', 'only_here = "kept"')
        + run(
            "ranks",
            block("variables", 'of_run = "run"'),
            *(claim(f'var.{name} == "{name[3:]}"') for name in names),
            claim('var.only_here == "kept"'),
        ),
    )

    assert_ends(project, *(f"-var={name}=flag" for name in names[:4]), "-var=undeclared=1", ranks="pass")


@pytest.mark.parametrize(
    ("value", "expected", "end"),
    [
        (0, "var.size", "pass"),
        (100, "terraform_data.disk", "pass"),
        (100, "terraform_data.disk[1]", "pass"),
        (100, "terraform_data.disk[0]", "error"),
        (8, "check.odd", "pass"),
        (8, "", "error"),
        (1, "var.size", "error"),
        (1, "local.doubled", "error"),
    ],
)
def test_expected_failure_must_happen_and_no_other_may(project, value, expected, end):
    project.write(FILE, run("it", PLAN, size(value), f"expect_failures = [{expected}]"))

    assert_ends(project, it=end)


def test_failure_in_the_plan_leaves_nothing_to_apply_unless_it_is_a_check(project):
    project.write(
        FILE,
        run("check", size(8), "expect_failures = [check.odd]", claim("output.size == 8"))
        + run("variable", size(0), "expect_failures = [var.size]"),
    )

    assert_ends(project, check="pass", variable="error")
    assert project.run("test", code=1).errors.names("command = plan")


def test_check_that_a_plan_cannot_decide_counts_as_failed(project):
    project.write("late.tf", block('check "late"', claim('terraform_data.disk[0].id != ""')))
    project.write(FILE, run("expected", PLAN, "expect_failures = [check.late]") + run("unexpected", PLAN))

    assert_ends(project, expected="pass", unexpected="error")


def test_plan_options(project):
    project.write("other.tf", 'resource "terraform_data" "other" { count = 1 }')
    project.write("ids.tf", 'output "id" { value = terraform_data.disk[0].id }\nvariable "id" { default = "" }')
    project.write(
        FILE,
        run("part", block("plan_options", "target = [terraform_data.disk]"), claim("length(terraform_data.other) == 0"))
        + run("first")
        + run(
            "replaced",
            block("variables", "id = run.first.id"),
            block("plan_options", "replace = [terraform_data.disk[0]]"),
            claim("output.id != var.id"),
        )
        + run("refreshed", size(5), block("plan_options", "mode = refresh-only"), claim("output.size == 1")),
    )

    assert_ends(project, part="pass", first="pass", replaced="pass", refreshed="pass")


def test_other_module_has_its_own_state_and_feeds_later_runs(project):
    project.write("tests/setup/main.tf", 'resource "random_integer" "n" {\nmin = 7\nmax = 7\n}\n')
    project.write("tests/setup/outputs.tf", 'output "n" { value = random_integer.n.result }')
    project.write(
        FILE,
        run("setup", module("./tests/setup"), claim('path.module == "tests/setup"'))
        + run("main", size("run.setup.n"), claim("output.size == 7"))
        + run("again", PLAN, module("./tests/../tests/setup"), claim("random_integer.n.result == 7")),
    )

    assert_ends(project, setup="pass", main="pass", again="pass")


def test_either_engine_s_view_of_a_variable_satisfies_a_claim(project):
    project.write("list.tf", 'variable "zones" { type = list(string) }')
    zones = block("variables", 'zones = ["a"]')
    project.write(FILE, zones + run("as_given", claim('var.zones == ["a"]')))
    assert_ends(project, as_given="pass")

    project.write(FILE, zones + run("converted", claim('var.zones == tolist(["a"])')))
    assert_ends(project, as_in_tofu=False, converted="pass")


def test_variables_of_a_file_see_each_other_and_earlier_runs(project):
    project.environment["TF_VAR_factors"] = "[2, 3]"
    project.write(
        FILE,
        block('variable "factors"', "type = list(number)")
        + block("variables", "base = var.factors[1]", "size = var.base * 2", "later = run.first.size")
        + run("first", claim("output.size == 6"))
        + run("planned", PLAN, size("var.later + 1"), claim("local.doubled == 14"))
        + run("unknown", size("run.planned.size")),
    )

    assert_ends(project, as_in_tofu=False, first="pass", planned="pass", unknown="error")


def test_runs_with_their_own_states_go_side_by_side_and_fail_alone(project):
    meet = "touch ${var.own}; timeout 60 sh -c 'until [ -e ${var.other} ]; do sleep 0.05; done'"
    provisioner = block('provisioner "local-exec"', f'command = "{meet}"')
    meeting = block('resource "terraform_data" "meet"', provisioner)
    project.write("meet/main.tf", 'variable "own" {}\nvariable "other" {}\n' + meeting)

    def meets(own, other):
        variables = block("variables", f'own = "{own}"', f'other = "{other}"')
        return run(own, f'state_key = "{own}"', module("./meet"), variables)

    project.write(
        FILE,
        block("test", "parallel = true")
        + run("broken", size(0))
        + run("same_state")
        + meets("left", "right")
        + meets("right", "left")
        + run("alone", "parallel = false", 'state_key = "alone"'),
    )

    ends = {"broken": "error", "same_state": "skip", "left": "pass", "right": "pass", "alone": "skip"}
    assert_ends(project, as_in_tofu=False, **ends)


def test_parallel_runs_take_turns_under_a_cap(project):
    alone = block('provisioner "local-exec"', 'command = "mkdir busy && sleep 0.2 && rmdir busy"')
    project.write("main.tf", block('resource "terraform_data" "it"', alone))
    project.write(FILE, block("test", "parallel = true") + "".join(run(it, f'state_key = "{it}"') for it in "abc"))

    assert_ends(project, "-run-parallelism=1", as_in_tofu=False, a="pass", b="pass", c="pass")


def test_files_are_found_by_name_and_chosen_by_flags(project):
    project.write("top.tftest.hcl", "\ufeff" + run("top").replace("\n", "\r\n").rstrip())
    project.write("tests/twin.tftest.hcl", run("hidden"))
    project.write("tests/twin.tofutest.hcl", run("twin"))
    claims = {"condition": "${output.size == 1}", "error_message": "No."}
    project.write("tests/data.tftest.json", json.dumps({"run": {"json": {"command": "apply", "assert": [claims]}}}))
    project.write("elsewhere/a.tftest.hcl", run("elsewhere"))

    assert_ends(project, top="pass", twin="pass", json="pass")
    assert_ends(project, "-test-directory=elsewhere", top="pass", elsewhere="pass")
    assert_ends(project, "-filter=tests/twin.tofutest.hcl", twin="pass")
    assert project.run("test", "-filter=twin.tofutest.hcl").warnings.names("no test file")


def test_settled_fails_a_run_with_a_perpetual_diff(project, rest):
    rest.rewrite = lambda row: row | {"colour": row["colour"].upper()}
    arguments = ['path = "/objects"', 'data = jsonencode({ id = "a", colour = var.colour })']
    project.write("main.tf", 'variable "colour" {}\n' + block('resource "restapi_object" "it"', *arguments))
    project.write(FILE, "".join(run(it.lower(), block("variables", f'colour = "{it}"')) for it in ("RED", "blue")))

    assert_ends(project, red="pass", blue="pass")
    assert_ends(project, "-settled", as_in_tofu=False, red="pass", blue="fail")
    assert project.run("test", "-settled", code=1).errors.names("restapi_object.it", "not settled")
    assert not rest.objects
