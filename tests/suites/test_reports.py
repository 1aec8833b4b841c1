"""What `test` prints, and what `init` and `validate` make of test files."""

from xml.etree import ElementTree

import pytest

from installing.steps import manifest
from support.suites import FILE, assert_ends, block, claim, messages, run

MODULE = """
variable "token" {
  default   = "hunter2"
  sensitive = true
}
resource "terraform_data" "it" { input = { name = "web", ports = [80, 443], zone = "a" } }
output "it" { value = terraform_data.it.output }
"""


@pytest.fixture(autouse=True)
def _module(project):
    project.write("main.tf", MODULE)


def test_false_equation_is_shown_as_a_diff(project):
    wrong = 'output.it.zone == "a" && output.it == { name = "web", ports = [80, 8443], zone = "a" }'
    project.write(FILE, run("values", claim(wrong)) + run("types", claim("tolist(output.it.ports) == [80, 443]")))

    shown = project.run("test", code=1).stderr

    assert shown.names("It is not so.", "- 443", "+ 8443", "only the type differs")
    assert "8443" in messages(project.run("test", "-json", code=1), "diagnostic")[0]["difference"]


def test_secrets_stay_hidden(project):
    claims = [claim('var.token == "other"'), claim("{ key = var.token } == { key = upper(var.token) }")]
    project.write(FILE, block("variables", 'token = "hunter${1 + 2}"') + run("it", *claims))

    for flags in (["-verbose", "-junit-xml=report.xml"], ["-json"]):
        assert "hunter3" not in project.run("test", *flags, code=1).output.lower()
    assert "hunter3" not in (project.folder / "report.xml").read_text().lower()


def test_messages_are_those_of_tofu(project):
    project.write(FILE, run("planned", "command = plan") + run("applied", claim('output.it.name == "db"')))

    ours, theirs = project.run("test", "-json", "-verbose", code=1), project.tofu("test", "-json", "-verbose", code=1)

    for kind in ("test_abstract", "test_file", "test_run", "test_summary"):
        own = [{key: it for key, it in message[kind].items() if key != "progress"} for message in messages(ours, kind)]
        assert own == [message[kind] for message in messages(theirs, kind)]
    for result in (ours, theirs):
        assert messages(result, "test_plan")[0]["test_plan"]["resource_changes"][0]["address"] == "terraform_data.it"
        assert (
            messages(result, "test_state")[0]["@testrun"] == messages(result, "diagnostic")[0]["@testrun"] == "applied"
        )
    assert project.run("test", "-verbose", code=1).stdout.names("will be created", "Outputs:")


def test_junit_report_has_a_case_for_each_run(project):
    failing = block("assert", 'condition = output.it.name == "db"', 'error_message = "<b> & \\u0001 ]]>"')
    project.write(FILE, run("good") + run("bad", failing) + run("broken", claim("output.none")) + run("later"))

    project.run("test", "-junit-xml=report.xml", code=1)

    (suite,) = ElementTree.parse(project.folder / "report.xml").getroot()
    assert suite.attrib == {"name": FILE, "tests": "4", "skipped": "1", "failures": "1", "errors": "1"}
    ends = {case.get("name"): [child.tag for child in case] for case in suite}
    assert ends == {"good": [], "bad": ["failure"], "broken": ["error"], "later": ["skipped"]}
    assert suite[1][0].get("message") == "<b> &  ]]>"


def test_init_installs_what_only_tests_need_as_tofu_does(project, tmp_path):
    (tmp_path / "remote").mkdir()
    (tmp_path / "remote" / "main.tf").write_text('resource "time_static" "now" {}')
    project.write("tests/setup/main.tf", f'module "inner" {{ source = "{tmp_path / "remote"}" }}')
    sources = {"local": "./tests/setup", "remote": tmp_path / "remote"}
    project.write(FILE, "".join(run(name, block("module", f'source = "{it}"')) for name, it in sources.items()))

    assert_ends(project, local="pass", remote="pass")
    ours, lock = manifest(project), (project.folder / ".terraform.lock.hcl").read_text()
    project.tofu("init", "-upgrade")

    assert manifest(project).keys() == ours.keys()
    assert "hashicorp/time" in lock
    assert project.run("providers").stdout.names("required by tests", "hashicorp/time")


@pytest.mark.parametrize(
    ("text", "blamed"),
    [
        (run("it", "command = destroy"), (FILE, 2)),
        (run("it", "expect_failures = [local.x]"), (FILE, 2)),
        (run("it", "providers = { null = null.missing }"), (FILE, 2)),
        (run("it", block("module", 'source = "./setup"')), ("setup/main.tf", 1)),
    ],
)
def test_validate_reads_test_files_and_their_modules(project, text, blamed):
    project.write("setup/main.tf", 'output "it" { value = local.missing }')
    project.write(FILE, text)

    assert project.run("validate", code=1).errors.blames(*blamed)
    project.run("validate", "-no-tests")
    project.run("plan")
