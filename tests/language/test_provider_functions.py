"""A provider's function is called on the configuration that the call names."""

import pytest

PROVIDERS = """
    provider "toy" { label = "main" }

    provider "toy" {
      alias = "other"
      label = "other"
    }
"""


@pytest.fixture(autouse=True)
def providers(project, toy):
    project.write("providers.tf", PROVIDERS)


def test_function_sees_the_settings_of_its_alias(project, toy):
    project.configure("""
        resource "toy_thing" "first" { name = "first" }

        resource "toy_thing" "second" {
          name       = provider::toy::other::label()
          depends_on = [toy_thing.first]
        }

        output "label" { value = provider::toy::label() }
    """)

    assert project.apply().is_settled
    assert toy.names() == ["first", "other"]
    assert project.output("label") == "main"


def test_function_that_only_a_configured_provider_lists(project):
    project.configure('output "labels" { value = [provider::toy::is_main(), provider::toy::other::is_other()] }')

    project.run("validate")
    project.apply()
    assert project.output("labels") == ["main", "other"]


def test_function_that_only_another_alias_lists_is_an_error(project):
    project.configure('output "label" { value = provider::toy::is_other() }')

    assert project.plan(code=1).errors.names("is_other")


def test_function_follows_the_provider_that_a_module_is_given(project):
    project.write_module("child", 'output "labels" { value = [provider::toy::label(), provider::toy::is_other()] }')
    project.configure("""
        module "child" {
          source    = "./child"
          providers = { toy = toy.other }
        }

        output "labels" { value = module.child.labels }
    """)

    project.apply()
    assert project.output("labels") == ["other", "other"]


def test_function_has_one_value_in_the_plan_and_in_the_apply(project, toy):
    project.configure("""
        resource "toy_thing" "early" { name = provider::toy::label() }

        resource "toy_thing" "late" {
          name       = provider::toy::label()
          depends_on = [toy_thing.early]
        }
    """)

    plan = project.save_plan()
    assert [it["change"]["after"]["name"] for it in plan["resource_changes"]] == ["main", "main"]
    assert project.run("apply", "saved.plan").is_settled
    assert toy.names() == ["main", "main"]
    project.assert_at_rest()


def test_function_in_the_id_of_an_import(project):
    project.configure("""
        import {
          to = terraform_data.a
          id = provider::toy::other::label()
        }
        resource "terraform_data" "a" {}
        output "id" { value = terraform_data.a.id }
    """)
    project.apply()

    assert project.output("id") == "other"


def test_missing_function_stops_only_the_plan_that_calls_it(project):
    project.write("providers.tf", "")
    project.configure("""
        variable "n" { default = 0 }
        resource "toy_thing" "a" {
          count = var.n
          name  = provider::toy::gone()
        }
    """)

    project.plan(code=0)
    assert project.plan(n=1, code=1).errors.names("gone")
