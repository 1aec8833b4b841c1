"""Bad input gets an error that says where, exit code 1, and no change to the state."""

import json

import pytest


@pytest.fixture(autouse=True)
def applied(project):
    project.write("main.tf", 'resource "terraform_data" "kept" { input = "one" }')
    project.apply()
    # If anything went on in spite of the error, this change would show in the state.
    project.write("main.tf", 'resource "terraform_data" "kept" { input = "two" }')


def refusal(project, *arguments):
    before = project.state_file.read_bytes()
    errors = project.run(*(arguments or ("apply", "-auto-approve")), code=1).errors
    assert project.state_file.read_bytes() == before
    return errors


@pytest.mark.parametrize(
    ("text", "named"),
    [
        pytest.param('resource "terraform_data" "bad" { input = = 1 }', [], id="syntax"),
        pytest.param('resource "terraform_data" "bad" { input = "open }', [], id="open string"),
        pytest.param('resource "terraform_data" "bad" { inptu = 1 }', ["inptu"], id="unknown argument"),
        pytest.param('resource "terraform_dat" "bad" {}', ["terraform_dat"], id="unknown type"),
        pytest.param('resource "terraform_data" "kept" {}', ["kept"], id="duplicate"),
        pytest.param('output "bad" { value = local.missing }', ["missing"], id="unknown name"),
        pytest.param('output "bad" { value = uper("a") }', ["uper"], id="unknown function"),
        pytest.param('output "bad" { value = "a" + 1 }', [], id="wrong type"),
        pytest.param('module "bad" { source = "./missing" }', ["missing"], id="missing module"),
        pytest.param('terraform { required_version = ">= 2.0" }', [], id="required version"),
    ],
)
def test_mistake_is_shown_at_its_line(project, text, named):
    project.write("bad.tf", f"# A mistake follows.\n\n{text}\n")

    errors = refusal(project)
    assert errors.blames("bad.tf", 3)
    assert errors.names(*named)


def test_validate_refuses_only_a_backend_that_no_engine_has(project):
    project.write("backend.tf", 'terraform {\nbackend "gsc" {}\n}')
    assert refusal(project, "validate").blames("backend.tf", 2)
    for kind in ("gcs", "s3"):
        project.write("backend.tf", f'terraform {{\nbackend "{kind}" {{}}\n}}')
        project.run("validate")


def test_cycle_names_its_members(project):
    project.write(
        "cycle.tf",
        """
        resource "terraform_data" "hen" { input = local.egg }
        locals { egg = terraform_data.hen.id }
        """,
    )

    assert refusal(project).names("terraform_data.hen", "local.egg")


def test_provider_that_is_not_installed_asks_for_init(project):
    project.write("null.tf", 'resource "null_resource" "new" {}')

    assert refusal(project).names("hashicorp/null", "init")


def test_provider_that_the_mirror_lacks_fails_init(project):
    project.require("acme/missing")

    assert refusal(project, "init").names("acme/missing")


def test_file_that_is_not_text(project):
    (project.folder / "bad.tf").write_bytes(b"\xff\xfe\x00\x01")

    assert refusal(project).names("bad.tf")


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("-auto-aprove", "auto-aprove"),
        ("-parallelism=0", "parallelism"),
        ("-target=no address", "target"),
        ("-var=undeclared=1", "undeclared"),
        ("-var-file=missing.tfvars", "missing.tfvars"),
    ],
)
def test_bad_flag(project, flag, named):
    assert refusal(project, "apply", "-auto-approve", flag).names(named)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda text: text[: len(text) // 2], id="cut short"),
        pytest.param(lambda text: f"<<<<<<< HEAD\n{text}", id="merge conflict"),
        pytest.param(lambda text: "[]", id="no object"),
        pytest.param(lambda text: json.dumps(json.loads(text) | {"version": 5}), id="newer version"),
        pytest.param(lambda text: json.dumps(json.loads(text) | {"resources": [{"mode": 1}]}), id="wrong shape"),
    ],
)
def test_damaged_state(project, damage):
    project.state_file.write_text(damage(project.state_file.read_text()))

    assert refusal(project).names("terraform.tfstate")
    assert refusal(project, "state", "list").names("terraform.tfstate")
