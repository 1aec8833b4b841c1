"""An output's `type`. The expected values are those of Terraform 1.15."""

import pytest

TYPED = """
    output "service" {
      type  = object({ name = string, port = optional(number, 80) })
      value = { name = 1, extra = true }
    }
"""
SERVICE = ["object", {"service": ["object", {"name": "string", "port": "number"}]}]


def stored(project, name):
    output = project.run("output", "-json").json[name]
    return output["type"], output["value"]


def test_value_is_converted_and_gets_its_defaults(project):
    project.configure(TYPED + 'output "ports" {\ntype = set(number)\nvalue = ["80", 80, 443]\n}')
    project.apply()

    assert project.output("service") == {"name": "1", "port": 80}
    assert stored(project, "ports") == (["set", "number"], [80, 443])
    project.plan(code=0)


def test_override_changes_the_type(project):
    project.write("override.tf", 'output "a" { type = string }')
    project.configure('output "a" {\ntype = number\nvalue = 1\n}')
    project.apply()

    assert stored(project, "a") == ("string", "1")


@pytest.mark.parametrize(
    ("repetition", "expected"),
    [
        ("count = 0", (["list", SERVICE], [])),
        ("for_each = {}", (["map", SERVICE], {})),
        ("count = 1", (["list", SERVICE], [{"service": {"name": "1", "port": 80}}])),
    ],
)
def test_instances_of_a_typed_module_form_a_collection(project, repetition, expected):
    project.write("m/main.tf", TYPED)
    project.configure(f'module "m" {{\nsource = "./m"\n{repetition}\n}}\noutput "all" {{ value = module.m }}')
    project.apply()

    assert stored(project, "all") == expected


def test_validation_knows_the_type_of_a_modules_output(project):
    project.write("m/main.tf", TYPED)
    project.configure('module "m" { source = "./m" }\noutput "a" { value = module.m.service.extra }')

    assert project.run("validate", code=1).errors.blames("main.tf", 2)


def test_mark_survives_the_conversion(project):
    project.configure('output "a" {\ntype = list(string)\nvalue = [sensitive(1)]\n}')

    assert project.plan(code=1).errors.names("sensitive")


def test_mismatch_does_not_show_a_secret_key(project):
    project.configure("""
        variable "key" { sensitive = true }
        output "a" {
          type      = map(number)
          value     = { (var.key) = "many" }
          sensitive = true
        }
    """)

    result = project.plan(key="hunter2", code=1)
    assert result.errors.blames("main.tf", 4)
    assert "hunter2" not in result.output
