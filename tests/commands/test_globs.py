"""Globs in `-target` and `-exclude`. The crate `settle-address` has the table of what each form matches."""

import pytest

from support.project import actions

MAIN = """
    variable "envs" { default = ["prod-old", "prod-eu", "dev"] }
    variable "release" { default = 1 }

    resource "terraform_data" "zone" {
      for_each = toset(["main"])
      input    = var.release
    }
    resource "terraform_data" "cert" {
      for_each = toset(["*.example.com", "www.example.com"])
      input    = terraform_data.zone["main"].output
    }
    resource "terraform_data" "web" {
      for_each = toset(var.envs)
      input    = terraform_data.zone["main"].output
    }
    module "env" {
      source   = "./env"
      for_each = toset(var.envs)
    }
"""
PRODUCTION = ("prod-old", "prod-eu", "prod-new")
UNMATCHED = "matches nothing"


@pytest.fixture
def edited(project):
    """One key is only in the state and one only in the configuration, and a whole call is gone."""
    project.write_module("env", 'resource "terraform_data" "db" {}')
    project.write("gone.tf", 'module "app_gone" { source = "./env" }')
    project.configure(MAIN)
    project.apply()
    project.write("gone.tf", "")
    project.set(envs=["prod-eu", "prod-new", "dev"], release=2)
    return project


def planned(project, flag, addresses, *flags):
    return actions(project.save_plan(*flags, *(f"{flag}={it}" for it in addresses)))


def test_a_glob_plans_what_its_list_would(edited):
    databases = [f'module.env["{it}"].terraform_data.db' for it in (*PRODUCTION, "dev")]
    for glob, addresses in {
        "*.*[prod-*]": [f'terraform_data.web["{it}"]' for it in PRODUCTION],
        "module.*[prod-*]": [f'module.env["{it}"]' for it in PRODUCTION],
        "**.*.db": [*databases, "module.app_gone.terraform_data.db"],
    }.items():
        for flag, *flags in (["-target"], ["-exclude"], ["-target", "-destroy"], ["-exclude", "-destroy"]):
            expected = planned(edited, flag, addresses, *flags)
            assert expected
            assert planned(edited, flag, [glob], *flags) == expected


def test_a_saved_plan_keeps_its_globs(edited):
    edited.write("targets", "# Retired\nmodule.app_*\nmodule.env[*-new].*.*\n")
    before = set(edited.addresses())

    edited.save_plan("-target-file=targets")
    edited.run("apply", "-target-file=targets", "saved.plan")
    changed = before ^ set(edited.addresses())
    assert changed == {"module.app_gone.terraform_data.db", 'module.env["prod-new"].terraform_data.db'}


def test_a_glob_never_selects_more_than_it_says(edited):
    wildcard = 'terraform_data.cert["*.example.com"]'
    assert planned(edited, "-target", [wildcard], "-destroy") == {wildcard: "delete"}
    assert edited.plan("-destroy", "-target=terraform_data.cert[*.example.com]", code=1).stderr.names("quotes")

    assert edited.plan("-destroy", '-target=module.env["prod-*"]', code=0).warnings.names("module.env[prod-*]")
    for glob in ("*.db", "*.*[test-*]"):
        assert edited.plan("-destroy", f"-target={glob}", code=0).warnings.names(glob, UNMATCHED)
        assert edited.plan(f"-target={glob}", code=0).warnings.names(glob, UNMATCHED)
        assert edited.plan("-destroy", f"-exclude={glob}", code=1).errors.names(glob, UNMATCHED)
    edited.plan("-replace=terraform_data.web[*]", code=1)


def test_keys_that_only_the_plan_can_tell(project):
    project.configure("""
        resource "terraform_data" "names" { input = ["main", "prod-a", "dev"] }
        resource "terraform_data" "zone" { for_each = toset([terraform_data.names.input[0]]) }
        resource "terraform_data" "web" {
          for_each = toset(terraform_data.names.input)
          input    = terraform_data.zone["main"].id
        }
        resource "terraform_data" "late" { for_each = toset(["prod-${terraform_data.names.id}", "dev"]) }
    """)

    assert project.apply("-target=*.*[prod-*]", "-allow-deferral").is_settled
    late, *rest = project.addresses()
    assert late.startswith('terraform_data.late["prod-')
    assert rest == ["terraform_data.names", 'terraform_data.web["prod-a"]', 'terraform_data.zone["main"]']
