"""`prevent_destroy` from expressions and `destroy = false`, as OpenTofu 1.12 documents them."""

import json

import pytest

from support.project import actions
from support.suites import block

SPARED = "destroy = false"


def thing(*lifecycle, meta=""):
    return block('resource "toy_thing" "it"', meta, 'name = "one"', block("lifecycle", *lifecycle))


def test_prevent_destroy_follows_a_variable_into_a_module(project, toy):
    project.write_module("db", 'variable "guard" {}\nlocals { on = var.guard }\n' + thing("prevent_destroy = local.on"))
    project.configure('variable "guard" {}\n' + block('module "db"', 'source = "./db"', "guard = var.guard"))
    project.apply(guard=True)

    for flag in ("-destroy", "-replace=module.db.toy_thing.it"):
        assert project.apply(flag, code=1).errors.names("module.db.toy_thing.it", "prevent_destroy")
    project.apply("-destroy", guard=False)
    assert not toy.names()


def test_protection_that_is_not_known_holds(project, toy):
    guard = 'resource "terraform_data" "guard" { input = var.text }\nvariable "text" {}\n'
    project.configure(guard + thing('prevent_destroy = terraform_data.guard.output == "on"'))
    project.apply(text="off")

    assert project.apply("-replace=toy_thing.it", code=1, text="later").errors.names("not known")
    project.apply("-destroy")
    assert not toy.names()


@pytest.mark.parametrize("value", ["count.index == 0", "sensitive(true)", '"maybe"'])
def test_unfit_protection_fails_validation(project, toy, value):
    project.configure(thing(f"prevent_destroy = {value}", meta="count = 1"))

    assert project.run("validate", code=1).errors.blames("main.tf", 5)


def test_replacement_forgets_the_old_object(project, toy):
    project.configure(thing(SPARED, "prevent_destroy = true", "create_before_destroy = true"))
    project.apply()

    assert actions(project.save_plan("-replace=toy_thing.it")) == {"toy_thing.it": "forget create"}
    assert project.run("apply", "saved.plan").stdout.names("1 added", "0 destroyed", "1 forgotten")
    assert toy.events() == ["write", "write"]
    project.assert_at_rest()


@pytest.mark.parametrize(("flags", "code"), [([], 1), (["-suppress-forget-errors"], 0)])
def test_destroy_forgets_and_says_so(project, toy, flags, code):
    project.configure(thing(SPARED) + 'resource "toy_thing" "other" { name = "two" }')
    project.apply()

    project.run("destroy", "-auto-approve", *flags, code=code)

    assert toy.names() == ["one"]
    assert not project.addresses()


def test_state_remembers_it_until_the_configuration_says_otherwise(project, toy):
    project.configure(thing())
    project.apply()
    project.write("main.tf", thing(SPARED))
    project.apply()
    assert json.loads(project.state_file.read_text())["resources"][0]["instances"][0]["skip_destroy"] is True

    def planned(text, *flags):
        project.write("main.tf", text)
        (action,) = actions(project.save_plan(*flags)).values()
        return action

    assert planned("") == planned("", "-destroy") == planned(thing(meta="count = 0")) == "forget"
    assert planned(block("removed", "from = toy_thing.it", block("lifecycle", "destroy = true"))) == "delete"
    assert planned(thing(), "-destroy") == "delete"
    project.apply()
    assert planned("") == "delete"
