"""What a module's author or a provider has deprecated."""

import re
import subprocess

import pytest

LIBRARY = """
    variable "old" {
      default    = 1
      deprecated = "set new"
    }
    output "old" {
      value      = "o"
      deprecated = "read new"
    }
    output "new" { value = "n" }
"""


def warned_places(result):
    return {(file, int(line)) for file, line in re.findall(r"([\w./]+\.tf)(?::| line )(\d+)", result.warnings)}


def test_each_way_to_name_a_deprecated_output_warns(project):
    project.write_module("library", LIBRARY)
    project.configure("""
        output "plain" { value = module.one.old }
        output "bracket" { value = module.one["old"] }
        output "splat" { value = module.many[*].old }
        output "index" { value = module.many[0].old }
        output "keyed" { value = module.keyed[lower("OLD")].old }
        output "current" { value = [module.one.new, module.many[*].new, module.keyed["old"].new] }

        module "one" { source = "./library" }
        module "many" {
          source = "./library"
          count  = 1
        }
        module "keyed" {
          source   = "./library"
          for_each = { old = 1 }
        }
    """)

    flags = ("plan", "-consolidate-warnings=false")
    expected = {("main.tf", line) for line in range(1, 6)}
    assert warned_places(project.run(*flags)) == warned_places(project.tofu(*flags)) == expected
    applied = project.apply()
    assert applied.is_settled
    assert applied.warnings.names("old", "module.one", "read new")


@pytest.mark.parametrize(("scope", "count"), [("all", 7), ("local", 4), ("none", 1)])
def test_scope_hides_the_warnings_that_tofu_hides(project, scope, count):
    caller = 'module "inner" {\nsource = "./library"\nold = 2\n}\noutput "passed" { value = module.inner.old }\n'
    project.write_module("library", LIBRARY)
    project.write_module("package/library", LIBRARY)
    project.write_module("package", caller + LIBRARY)
    for command in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *command]
        subprocess.run(git, cwd=project.folder / "package", env=project.environment, check=True, capture_output=True)
    fetched = f'module "fetched" {{\nsource = "git::file://{project.folder}/package"\nold = 2\n}}\n'
    project.configure(caller + fetched + 'output "fetched" { value = module.fetched.old }\n')
    project.write("variables.tf", 'variable "old" { deprecated = "set new" }')

    flags = ("plan", "-consolidate-warnings=false", "-var=old=2", f"-deprecation=module:{scope}")
    places = warned_places(project.run(*flags))
    assert len(places) == count
    assert places == warned_places(project.tofu(*flags))


def test_module_that_is_passed_on_warns_where_the_output_is_used(project):
    project.write_module("library", LIBRARY)
    project.write_module("user", 'variable "given" {}\noutput "read" { value = var.given.old }')
    project.configure("""
        output "local" { value = local.whole.old }
        output "loop" { value = [for each in module.many : each.old] }
        output "stored" { value = module.one }
        resource "terraform_data" "each" {
          input    = each.value.old
          for_each = module.many
        }
        output "current" { value = [local.whole.new, [for each in module.many : each.new]] }

        locals { whole = module.one }
        module "one" { source = "./library" }
        module "many" {
          source   = "./library"
          for_each = { a = 1 }
        }
        module "user" {
          source = "./user"
          given  = local.whole
        }
    """)

    expected = {("main.tf", 1), ("main.tf", 2), ("main.tf", 3), ("main.tf", 5), ("user/main.tf", 2)}
    for command in ("validate", "plan"):
        assert warned_places(project.run(command, "-consolidate-warnings=false")) == expected


def test_call_hides_the_deprecations_within_it_but_not_its_own(project):
    project.write_module("library", LIBRARY)
    inner = 'module "inner" {\nsource = "../library"\nold = 2\n}\noutput "passed" { value = module.inner.old }\n'
    project.write_module("package", inner + LIBRARY)
    project.configure('module "package" {\nsource = "./package"\nold = 2\nignore_nested_deprecations = true\n}')

    assert warned_places(project.run("plan", "-consolidate-warnings=false")) == {("main.tf", 3)}


def test_reference_to_an_attribute_that_the_provider_has_deprecated_warns(project):
    project.configure("""
        output "direct" { value = random_string.many[0].number }
        output "splat" { value = random_string.many[*].number }
        output "passed" { value = local.first.number }
        output "current" { value = local.first.numeric }

        locals { first = random_string.many[0] }
        resource "random_string" "many" {
          count  = 1
          length = 4
        }
    """)

    result = project.run("plan", "-consolidate-warnings=false")
    assert warned_places(result) == {("main.tf", 1), ("main.tf", 2), ("main.tf", 3)}
    assert result.warnings.names("number", "random_string")
    assert not project.run("plan", "-deprecation=module:none").warnings
