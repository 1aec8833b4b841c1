"""`-target`, `-exclude` and `-replace` with an address that matches nothing."""

import pytest

MAIN = """
    variable "sites" { default = ["east", "west"] }
    resource "terraform_data" "server" { count = 2 }
    resource "terraform_data" "database" {}
    resource "terraform_data" "spare" { count = 0 }
    module "site" {
      source   = "./site"
      for_each = toset(var.sites)
    }
    module "unused" {
      source = "./site"
      count  = 0
    }
"""
UNMATCHED = "matches nothing"


@pytest.fixture
def applied(project):
    project.write_module("site", 'resource "terraform_data" "disk" {}')
    project.configure(MAIN)
    project.apply()
    return project


@pytest.mark.parametrize(
    ("flag", "suggested"),
    [
        ("-replace=terraform_data.server", ["terraform_data.server[0]", "terraform_data.server[1]"]),
        ("-replace=terraform_data.database[0]", ["terraform_data.database"]),
        ("-target=terraform_data.databse", ["terraform_data.database"]),
        ("-target=terraform_data.server[2]", ["terraform_data.server[0]", "terraform_data.server[1]"]),
        ('-target=module.site["esat"]', ['module.site["east"]']),
        ('-exclude=module.stie["west"]', ['module.site["west"]']),
        ("-target=terraform_data.disk", [f'module.site["{it}"].terraform_data.disk' for it in ("east", "west")]),
        ("-target=terraform_data.spare", []),
        ("-exclude=terraform_data.elephant", []),
    ],
)
def test_a_warning_lists_the_near_addresses(applied, flag, suggested):
    warnings = applied.plan(flag, code=0).warnings

    assert warnings.names(f"{flag} {UNMATCHED}")
    assert [it.partition("'")[0] for it in warnings.split("='")[1:]] == suggested


def test_few_addresses_are_listed(project):
    project.configure('resource "terraform_data" "many" { count = 50 }')

    warnings = project.plan("-replace=terraform_data.many", code=2).warnings
    assert warnings.count("terraform_data.many[") == 5
    assert warnings.names("45 more")


@pytest.mark.parametrize(
    "address",
    ["terraform_data.databse", "terraform_data.server[2]", 'module.site["esat"]', "module.site.terraform_data.disk"],
)
def test_a_mistyped_exclusion_stops_a_destroy(applied, address):
    before = applied.addresses()

    assert applied.plan("-destroy", f"-exclude={address}", code=1).errors.names(address, UNMATCHED)
    assert applied.run("destroy", "-auto-approve", f"-exclude={address}", code=1).errors.names(address)
    assert applied.addresses() == before


def test_a_mistyped_target_destroys_nothing(applied):
    assert applied.plan("-destroy", '-target=module.site["esat"]', code=0).warnings.names('module.site["east"]')


@pytest.mark.parametrize("mode", [[], ["-destroy"]])
@pytest.mark.parametrize("address", ["terraform_data.spare", "module.unused", 'module.site["north"]'])
def test_what_is_declared_may_be_excluded_without_having_objects(applied, address, mode):
    applied.set(sites=["east", "west", "north"])

    assert UNMATCHED not in applied.run("plan", *mode, f"-exclude={address}").output


def test_an_object_without_a_block_matches(applied):
    assert UNMATCHED not in applied.apply('-target=module.site["west"]', sites=["east"]).output


def test_both_ends_of_a_move_match(applied):
    move = "moved {\nfrom = terraform_data.database\nto = terraform_data.store\n}\n"
    applied.configure(MAIN.replace('"database"', '"store"') + move)

    assert applied.plan("-destroy", "-exclude=terraform_data.database", code=1).errors.names("terraform_data.store")
    assert UNMATCHED not in applied.apply("-target=terraform_data.database", "-target=terraform_data.store").output


def test_a_deferred_block_may_have_any_key(project):
    project.configure("""
        resource "terraform_data" "names" { input = ["a", "b"] }
        resource "terraform_data" "each" { for_each = toset(terraform_data.names.output) }
    """)

    assert UNMATCHED not in project.apply("-allow-deferral", '-target=terraform_data.each["a"]').output
    assert project.addresses() == ['terraform_data.each["a"]', "terraform_data.names"]


def test_import_raises_no_alarm(project):
    project.configure('resource "terraform_data" "server" { count = 2 }')

    assert UNMATCHED not in project.run("import", "terraform_data.server[1]", "id").output


def test_a_block_without_objects_is_suggested(project):
    project.write_module("site", 'resource "terraform_data" "disk" {}')
    project.configure(MAIN)

    warnings = project.plan('-target=module.site["east"].terraform_data.dsik', code=0).warnings
    assert warnings.names('module.site["east"].terraform_data.disk')
