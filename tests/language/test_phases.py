"""A mistake stops the same command as in tofu, and none before it."""

import pytest

PHASES = ["init", "validate", "plan"]
THING = 'resource "terraform_data" "a" {}\n'
POSITIVE = 'variable "n" {\nvalidation {\ncondition = var.n > 0\nerror_message = "too small"\n}\n}'
EXPECTS_ALIAS = "terraform {\nrequired_providers {\nnull = { configuration_aliases = [null.east] }\n}\n}\n"


def resource(*lines):
    return "\n".join(['resource "terraform_data" "b" {', *lines, "}\n"])


def call(*lines):
    return "\n".join(['module "m" {', 'source = "./m"', *lines, "}\n"])


# The first command that fails, the root module, and the module that it calls.
CASES = {
    "unknown module argument": ("validate", call("gone = 1"), ""),
    "missing module argument": ("validate", call(), POSITIVE),
    "invalid module argument": ("validate", call("count = 0", "n = 0"), POSITIVE),
    "ephemeral root output": ("validate", 'output "a" {\nvalue = 1\nephemeral = true\n}', ""),
    "undeclared alias": ("validate", 'resource "null_resource" "a" { provider = null.east }', ""),
    "alias from a caller": ("plan", EXPECTS_ALIAS + 'resource "null_resource" "a" { provider = null.east }', ""),
    "unused provider block": (None, 'provider "null" { gone = local.gone }', ""),
    "moved and declared": ("plan", THING + "moved {\nfrom = terraform_data.a\nto = terraform_data.b\n}", ""),
    "moved in no instance": (None, call("count = 0"), THING + "moved {\nfrom=terraform_data.a\nto=terraform_data.b\n}"),
    "removed and declared below": ("plan", call() + "removed { from = module.m.terraform_data.a }", THING),
    "removed in no instance": ("plan", call("count = 0"), THING + "removed { from = terraform_data.a }"),
    "null as a version": (None, "terraform { required_version = null }", ""),
    "self reference": ("plan", resource("input = terraform_data.b.id"), ""),
    "self reference in no instance": (None, resource("count = 0", "input = terraform_data.b[0].id"), ""),
    "depends on itself": (None, resource("depends_on = [terraform_data.b]"), ""),
    "undeclared trigger": ("plan", resource("lifecycle { replace_triggered_by = [terraform_data.gone] }"), ""),
    "trigger in no instance": (None, resource("count = 0", "lifecycle { replace_triggered_by = [a_b.gone] }"), ""),
    "enabled in no instance": (None, call("count = 0"), resource("lifecycle { enabled = local.gone }")),
    "enabled with a provider": ("init", call("lifecycle { enabled = true }"), 'provider "tls" {\nproxy {}\n}'),
    "import id": ("validate", THING + "import {\nto = terraform_data.a\nid = upper([])\n}", ""),
    "import of nothing": (None, THING + "import {\nfor_each = []\nto = terraform_data.a\nid = local.gone\n}", ""),
    "nested ignored path": (
        "validate",
        'resource "tls_cert_request" "a" {\nprivate_key_pem = ""\nlifecycle { ignore_changes = [subject[0].gone] }\n}',
        "",
    ),
    "nested attribute in no instance": (
        "validate",
        'resource "tls_cert_request" "a" {\ncount = 0\nprivate_key_pem = ""\n}\n'
        'output "a" { value = try(tls_cert_request.a[0].subject[0].gone, 1) }',
        "",
    ),
    "provider of an import": (
        "init",
        THING + 'import {\nto = terraform_data.a\nid = "a"\nprovider = terraform\n}',
        "",
    ),
    "data source of a check": (
        "validate",
        'check "c" {\ndata "null_data_source" "d" {}\n'
        'assert {\ncondition = data.null_data_source.d.id != ""\nerror_message = "no"\n}\n}\n'
        'output "a" { value = data.null_data_source.d.id }',
        "",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_first_command_to_fail(project, name):
    failing, root, child = CASES[name]
    project.write("main.tf", root)
    project.write("m/main.tf", child)

    for engine in (project.run, project.tofu):
        for phase in PHASES:
            engine(phase, code=int(phase == failing))
            if phase == failing:
                break


@pytest.mark.parametrize(
    "child",
    [
        resource() + "moved {\nfrom = terraform_data.b\nto = terraform_data.c\n}",
        resource() + "removed { from = terraform_data.b }",
        resource("input = terraform_data.b.id"),
        resource("lifecycle { replace_triggered_by = [terraform_data.gone] }"),
        resource("lifecycle { enabled = local.gone }"),
        resource() + 'resource "terraform_data" "new" { input = terraform_data.new.id }',
    ],
)
def test_mistake_that_stops_a_plan_stops_a_destroy(project, child):
    project.write("m/main.tf", resource())
    project.configure(call())
    project.apply()
    project.write("m/main.tf", child)

    for engine in (project.run, project.tofu):
        engine("destroy", "-auto-approve", code=1)
    assert project.addresses() == ["module.m.terraform_data.b"]


def test_state_can_be_read_and_edited_beside_a_wrong_call(project):
    project.write("m/main.tf", "")
    project.configure(THING + 'output "o" { value = 1 }')
    project.apply()
    project.configure(THING + call("gone = 1"))

    assert project.output("o") == 1
    project.run("state", "show", "terraform_data.a")
    project.run("taint", "terraform_data.a")
    project.plan(code=1)


def test_unused_provider_block_counts_once_the_state_needs_it(project):
    project.configure('resource "null_resource" "a" {}')
    project.apply()
    project.configure('provider "null" { gone = 1 }')

    project.run("validate")
    assert project.plan(code=1).errors.names("gone")


def test_validation_warns_of_what_only_a_plan_refuses(project):
    project.configure(resource("input = terraform_data.b.id"))

    assert project.run("validate").warnings.blames("main.tf", 2)


def test_trigger_on_no_attribute_fails_once_its_resource_changes(project):
    project.configure("""
        variable "n" { default = 1 }
        resource "terraform_data" "a" { input = var.n }
        resource "terraform_data" "b" {
          lifecycle { replace_triggered_by = [terraform_data.a.inptu] }
        }
    """)

    assert project.apply().warnings.names("inptu", "input")
    assert project.plan(n=2, code=1).errors.blames("main.tf", 4)


def test_source_follows_the_workspace_even_in_a_saved_plan(project):
    for name in ("default", "blue"):
        project.write(f"{name}/main.tf", f'output "name" {{ value = "{name}" }}')
    project.configure('module "m" { source = "./${terraform.workspace}" }\noutput "name" { value = module.m.name }')
    project.run("workspace", "new", "blue")

    project.run("plan", "-out=saved.plan")
    project.run("apply", "saved.plan")
    assert project.output("name") == "blue"
    project.run("workspace", "select", "default")
    assert project.run("show", "-json", "saved.plan").json["output_changes"]["name"]["after"] == "blue"
