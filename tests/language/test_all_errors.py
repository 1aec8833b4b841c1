"""One `validate` lists every error that tofu lists, and none that follows from another."""


def blamed(result):
    errors = (it["range"] for it in result.json["diagnostics"] if it["severity"] == "error")
    return sorted((place["filename"], place["start"]["line"]) for place in errors)


def marked(project, *files):
    lines = ((name, enumerate((project.folder / name).read_text().splitlines(), 1)) for name in files)
    return sorted((name, number) for name, numbered in lines for number, line in numbered if "# wrong" in line)


def test_errors_of_every_kind_come_together(project):
    project.write(
        "m/main.tf",
        """
        variable "needed" {}
        output "a" { value = var.gone } # wrong
        output "b" { value = upper([]) } # wrong
        """,
    )
    project.configure("""
        locals {
          undeclared = [
            local.gone, # wrong
            var.gone,   # wrong
          ]
          failing = {
            a = upper([])    # wrong
            b = "${lower({})}-a" # wrong
            c = true ? 1 : upper([])
            d = try(upper([]), 1)
          }
        }

        resource "random_string" "schema" { # wrong
          lenght  = 1         # wrong
          special = upper([]) # wrong
        }

        resource "random_string" "refused" {
          count  = "many" # wrong
          length = -1     # wrong
          lifecycle {
            ignore_changes = [
              gone, # wrong
              lost, # wrong
            ]
            precondition {
              condition     = path.module != ""
              error_message = upper([]) # wrong
            }
          }
        }

        resource "random_thing" "unknown" {} # wrong

        module "m" {
          source = "./m"
          needed = 1
        }
    """)

    ours = blamed(project.run("validate", "-json", code=1))
    assert set(ours) == set(marked(project, "main.tf", "m/main.tf"))
    project.tofu("init")
    assert set(blamed(project.tofu("validate", "-json", code=1))) == set(ours)


def test_what_uses_a_faulty_value_shows_only_its_own_errors(project):
    project.write("m/main.tf", 'variable "needed" {}\noutput "a" { value = [var.needed.a, var.gone] } # wrong')
    project.configure("""
        locals { broken = upper([]) } # wrong

        resource "random_thing" "unknown" {} # wrong

        resource "random_string" "user" {
          count  = length(local.broken)
          length = random_thing.unknown.size
          upper  = module.first[0].a
          lower  = [] # wrong
        }

        module "first" { # wrong
          source = "./m"
          count  = local.gone # wrong
        }

        module "second" {
          source = "./m"
          needed = local.broken
        }
    """)

    assert blamed(project.run("validate", "-json", code=1)) == marked(project, "main.tf", "m/main.tf")


def test_provider_settings_are_checked_beside_other_errors(project):
    project.configure("""
        provider "tls" {
          proxy { url = "ftp://127.0.0.1" } # wrong
        }
        resource "tls_private_key" "key" { algorithm = "ED25519" }
        output "a" { value = local.gone } # wrong
    """)

    assert blamed(project.run("validate", "-json", code=1)) == marked(project, "main.tf")
