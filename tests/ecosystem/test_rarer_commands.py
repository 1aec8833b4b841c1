"""What editors, diagrams and shells ask for, and commands on a module in another folder."""

import json
import re
import subprocess

from support import tools

CHAIN = """
    variable "text" { default = "one" }
    locals { shouted = upper(var.text) }
    resource "terraform_data" "first" { input = local.shouted }
    resource "terraform_data" "still" {}

    resource "terraform_data" "second" {
      count            = 1
      triggers_replace = terraform_data.first.output
    }
"""


def arrows(result, marked=""):
    found = re.findall(rf'"(.*)" -> "(.*?)"{marked}', result.stdout.replace("terraform_data.", ""))
    return {f"{later} > {earlier}" for later, earlier in found}


def test_functions_have_the_signatures_of_tofu(project):
    def signatures(run):
        document = run("metadata", "functions", "-json").stdout
        parsed = json.loads(document, object_hook=lambda it: {k: v for k, v in it.items() if k != "description"})
        assert parsed["format_version"] == "1.0"
        return parsed["function_signatures"]

    own = signatures(project.run)
    # Only Terraform has it.
    assert own.pop("convert") == own.pop("core::convert")
    assert own == signatures(project.tofu)


def test_graph_draws_declarations_an_apply_and_a_destroy(project):
    project.write("main.tf", CHAIN)
    project.write("gone.tf", 'resource "terraform_data" "gone" {}')
    project.apply()
    (project.folder / "gone.tf").unlink()
    project.save_plan(text="two")

    assert arrows(project.run("graph", "-module-depth=1")) == {"second > first"}
    declared = project.run("graph", "-type=plan")
    assert arrows(declared) >= {"second > first", "first > local.shouted", "local.shouted > var.text"}
    assert "terraform_data.gone (orphan)" in declared.stdout
    assert arrows(project.run("graph", "-type=plan-destroy")) == {"first (destroy) > second[0] (destroy)"}
    assert "label" not in project.run("graph", "-type=apply").stdout

    (project.folder / "main.tf").unlink()
    planned = project.run("graph", "-plan=saved.plan")
    assert arrows(planned) == {"first > second[0] (destroy)", "second[0] > first", "second[0] > second[0] (destroy)"}
    assert "gone (destroy)" in planned.stdout
    assert "still" not in planned.stdout


def test_graph_draws_every_cycle_and_nothing_between_them(project):
    project.write("main.tf", "locals {\na = local.b\nb = [local.a, local.c]\nc = local.d\nd = local.c\ne = local.a\n}")

    assert project.run("graph", "-type=plan", code=1).errors.names("cycle")
    red = arrows(project.run("graph", "-draw-cycles"), marked=r' \[color = "red"')
    assert red == {f"local.{later} > local.{earlier}" for later, earlier in ("ab", "ba", "cd", "dc")}


def test_console_sees_planned_values(project):
    project.write("main.tf", CHAIN)
    project.apply()
    project.set(text="two")
    question = "terraform_data.first.input\nterraform_data.second[0].id\n"

    assert project.run("console", answer=question).stdout.startswith('"ONE"\n"')
    assert project.run("console", "-plan", answer=question).stdout == '"TWO"\n(known after apply)\n'


def test_module_is_shown_as_by_tofu_with_nothing_installed(project):
    project.write(
        "lone/main.tf",
        """
        terraform {
          required_providers {
            random = { source = "hashicorp/random", version = ">= 3.0.0" }
            null   = { source = "hashicorp/null" }
          }
        }
        variable "release" { default = "1.0" }
        variable "names" { type = list(string) }
        provider "random" { alias = "other" }
        provider "aws" { region = "eu-west-1" }
        data "local_file" "read" { filename = "x" }

        module "network" {
          source     = "team/network/aws"
          version    = "~> ${var.release}"
          count      = 2
          names      = var.names
          depends_on = [random_id.name]
        }

        resource "random_id" "name" {
          provider    = random.other
          count       = 1
          byte_length = 4
          provisioner "local-exec" { command = "true" }
        }

        output "id" {
          value       = random_id.name
          description = "The name"
        }
        """,
    )

    own, theirs = (run("show", "-json", "-module=lone").json for run in (project.run, project.tofu))
    assert own == theirs
    assert project.run("show", "-json", "-module=missing", code=1).errors.names("missing")


def test_module_in_another_folder_uses_the_state_and_values_of_this_one(project):
    project.write("elsewhere/inner/main.tf", 'resource "terraform_data" "inner" {}')
    project.write("elsewhere/name.txt", "a")
    project.write(
        "elsewhere/main.tf",
        """
        variable "key" {}
        module "inner" { source = "./inner" }
        resource "terraform_data" "found" { for_each = toset(["${file("${path.module}/name.txt")}${var.key}"]) }
        """,
    )
    project.write("main.tf", "not valid")
    project.set(key="b")

    project.run("validate", "elsewhere")
    project.run("validate", str(project.folder / "elsewhere"))
    project.run("import", "-config=elsewhere", 'terraform_data.found["ab"]', "id")
    assert json.loads(project.state_file.read_text())["resources"][0]["instances"][0]["index_key"] == "ab"

    project.write("elsewhere/tests/a.tftest.hcl", "nonsense {}")
    assert project.run("validate", "elsewhere", code=1).errors.blames("elsewhere/tests/a.tftest.hcl", 1)
    project.write("elsewhere/inner/main.tf", 'output "x" { value = var.absent }')
    assert project.run("validate", "-no-tests", "elsewhere", code=1).errors.blames("elsewhere/inner/main.tf", 1)
    assert project.run("validate", "missing", code=1).errors.names("missing")


def test_completion_is_installed_once_and_removed_without_a_trace(project):
    project.environment["HOME"] = str(project.folder)
    assert project.run("-install-autocomplete", code=1).errors.names("settle completions")
    bash, zsh, fish = (project.folder / it for it in (".bashrc", ".zshrc", ".config/fish/completions/settle.fish"))
    (project.folder / "dotfile").write_bytes(b"# caf\xe9\r\nalias a=b")
    bash.symlink_to("dotfile")
    zsh.write_text("setopt autocd\n")
    fish.parent.parent.mkdir(parents=True)

    project.run("-install-autocomplete")
    installed = [file.read_bytes() for file in (bash, zsh, fish)]
    project.run("-install-autocomplete")
    assert [file.read_bytes() for file in (bash, zsh, fish)] == installed
    assert all(b"settle" in text for text in installed)
    shell = ["bash", "-c", ". ./.bashrc; complete -p settle"]
    assert b"-C 'settle'" in subprocess.check_output(shell, cwd=project.folder, env=project.environment)

    project.run("-uninstall-autocomplete")
    assert (bash.read_bytes(), zsh.read_text()) == (b"# caf\xe9\r\nalias a=b\n", "setopt autocd\n")
    assert bash.is_symlink()
    assert not fish.exists()


def test_each_shell_gets_the_file_that_a_release_ships(project):
    files = {"bash": "settle.bash", "zsh": "_settle", "fish": "settle.fish", "powershell": "settle.ps1"}
    for shell, file in files.items():
        shipped = tools.ROOT / "crates/settle-cli/completions" / file
        assert project.run("completions", shell).stdout == shipped.read_text()
