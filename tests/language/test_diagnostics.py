"""What an error tells: the values involved and no secret, in characters that a terminal only shows."""

import json

import pytest

VARIABLES = """
variable "name" {
  type    = string
  default = "web"
}
variable "password" {
  default   = "hunter2"
  sensitive = true
}
"""
FAILS = 'condition = var.name == var.password\nerror_message = "No."'


def diagnostics(result):
    messages = map(json.loads, result.stdout.splitlines())
    return [message["diagnostic"] for message in messages if message["type"] == "diagnostic"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        pytest.param("locals { n = max(var.name, var.password) }", 1, id="call"),
        pytest.param('resource "terraform_data" "a" { for_each = [var.name, var.password] }', 1, id="for_each"),
        pytest.param(f'output "o" {{\nvalue = 1\nprecondition {{\n{FAILS}\n}}\n}}', 1, id="precondition"),
        pytest.param(f'check "c" {{\nassert {{\n{FAILS}\n}}\n}}', 0, id="assert"),
        pytest.param(
            f'resource "terraform_data" "a" {{\nlifecycle {{\npostcondition {{\n{FAILS}\n}}\n}}\n}}',
            1,
            id="postcondition",
        ),
    ],
)
def test_values_are_shown_and_secrets_are_not(project, text, code):
    project.write("variables.tf", VARIABLES)
    project.write("main.tf", text)

    shown = project.run("plan", code=code).output
    assert "var.name is " in shown
    assert "var.password has a sensitive value" in shown
    assert "hunter2" not in shown
    [diagnostic] = diagnostics(project.run("plan", "-json", code=code))
    assert [value["traversal"] for value in diagnostic["snippet"]["values"]] == ["var.name", "var.password"]


@pytest.mark.parametrize(
    ("mark", "statement"),
    [
        ("", 'is "hunter2"'),
        ("sensitive = true", "has a sensitive value"),
        ("ephemeral = true", "has an ephemeral value"),
    ],
)
def test_validation_shows_its_variable(project, mark, statement):
    rule = 'validation {\ncondition = var.v == "x"\nerror_message = "No."\n}'
    project.write("main.tf", f'variable "v" {{\n{mark}\n{rule}\n}}')

    [diagnostic] = diagnostics(project.run("plan", "-json", "-var=v=hunter2", code=1))
    assert diagnostic["snippet"]["values"] == [{"traversal": "var.v", "statement": statement}]


def test_missing_module_instance_or_output_fails_where_it_is(project):
    project.write("child/main.tf", 'output "id" { value = "found" }')
    project.write(
        "main.tf",
        """
        module "keyed" {
          source   = "./child"
          for_each = toset(["alpha", "beta"])
        }
        module "counted" {
          source = "./child"
          count  = 2
        }
        locals {
          found  = [module.keyed["alpha"].id, module.counted[1].id]
          missed = [can(module.keyed["alpah"].id), can(module.counted[2].id)]
        }
        output "all" { value = [local.found, local.missed] }
        """,
    )
    project.apply()
    assert project.output("all") == [["found", "found"], [False, False]]

    project.write("more.tf", 'output "wrong" { value = module.keyed["alpah"].id }')
    errors = project.plan(code=1).errors
    assert "module.keyed is object with 2 attributes" in errors
    assert "did you mean `alpha`?" in errors


def test_control_characters_are_made_visible(project):
    rule = 'condition = var.v == "" /* \x1b[2J\x07 */\nerror_message = "a${var.v}"'
    project.write("main.tf", f'variable "v" {{\nvalidation {{\n{rule}\n}}\n}}')

    errors = project.run("plan", "-var=v=\x1b[2J\x08\rb", code=1).errors
    assert "/* ␛[2J␇ */" in errors
    assert "a␛[2J␈␍b" in errors
    assert r'var.v is "\u001b[2J\u0008\rb"' in errors


def test_one_run_lists_the_mistakes_that_tofu_lists(project):
    project.write("a.tf", 'variable "a" {\n  bogus = 1\n}\nlocals {\n  x = 1 +\n  y "z"\n}\n')
    project.write("b.tf", 'variable "b" {\n  bogus = 1\n}\n')

    def places(result):
        return sorted({(it["range"]["filename"], it["range"]["start"]["line"]) for it in result.json["diagnostics"]})

    expected = [("a.tf", 2), ("a.tf", 5), ("a.tf", 6), ("b.tf", 2)]
    assert places(project.tofu("validate", "-json", code=1)) == expected
    assert places(project.run("validate", "-json", code=1)) == expected


@pytest.mark.parametrize(
    "text",
    [
        'resource "terraform_data" "a" { for_each = {} }\n'
        'import {\nfor_each = sensitive(jsondecode(file("in")))\n'
        "to = terraform_data.a[each.key]\nid = each.value + 1\n}",
        'variable "v" {\ntype = map(number)\nephemeral = true\n}',
    ],
)
def test_elements_and_keys_of_a_secret_stay_hidden(project, text):
    project.write("in", '{"hunter2": "hunter2"}')
    project.environment["TF_VAR_v"] = '{ hunter2 = "text" }'
    project.configure(text)

    assert "hunter2" not in project.plan(code=1).output
