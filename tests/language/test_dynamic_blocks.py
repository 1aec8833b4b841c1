"""The content of a dynamic block is checked only as far as it is generated."""

import pytest

REQUEST = """
    variable "names" {{ default = [] }}

    resource "tls_private_key" "key" {{ algorithm = "ED25519" }}
    resource "terraform_data" "other" {{}}

    resource "tls_cert_request" "request" {{
      private_key_pem = tls_private_key.key.private_key_pem
      dynamic "subject" {{
        for_each = {for_each}
        content {{
          {content}
        }}
      }}
    }}
"""
CONTENT_LINE = 11
STALE = ["local.gone", "var.gone", "module.gone.name", "terraform_data.gone.id", "terraform_data.other.gone", "gone()"]


@pytest.mark.parametrize("name", STALE)
def test_stale_name_counts_once_there_is_an_element(project, name):
    project.configure(REQUEST.format(for_each="var.names", content=f"common_name = {name}"))

    project.run("validate")
    assert project.apply().is_settled
    assert project.plan(names=["a"], code=1).errors.blames("main.tf", CONTENT_LINE)


def test_fallback_does_not_hide_a_stale_name_in_an_element(project):
    project.configure(REQUEST.format(for_each="[1]", content='common_name = try(local.gone, "a")'))

    assert project.run("validate", code=1).errors.names("gone")


@pytest.mark.parametrize(("for_each", "code"), [("[]", 0), ("var.names", 1), ("[1]", 1)])
@pytest.mark.parametrize("content", ["gone = 1", "gone {}"])
def test_content_must_fit_the_schema_unless_it_is_known_to_be_unused(project, for_each, content, code):
    project.configure(REQUEST.format(for_each=for_each, content=content))

    project.run("validate", code=code)
    project.tofu("init")
    project.tofu("validate", code=code)


def test_unused_content_still_makes_a_dependency(project):
    project.configure(REQUEST.format(for_each="[]", content='common_name = "${local.gone}${terraform_data.other.id}"'))
    project.apply()

    [request] = (it for it in project.run("state", "pull").json["resources"] if it["name"] == "request")
    assert request["instances"][0]["dependencies"] == ["terraform_data.other", "tls_private_key.key"]


def test_unused_content_in_a_provider_block(project):
    project.configure("""
        provider "tls" {
          dynamic "proxy" {
            for_each = []
            content { url = local.gone }
          }
        }
        resource "tls_private_key" "key" { algorithm = "ED25519" }
    """)

    assert project.apply().is_settled


def test_override_replaces_a_dynamic_block_with_its_stale_names(project):
    project.write("override.tf", 'resource "tls_cert_request" "request" {\nsubject { common_name = "a" }\n}')
    project.configure(REQUEST.format(for_each="local.gone", content="common_name = local.gone"))

    assert project.apply().is_settled


def test_provider_function_in_for_each(project):
    project.require("hashicorp/time")
    year = '[provider::time::rfc3339_parse("2020-01-01T00:00:00Z").year]'
    project.configure(REQUEST.format(for_each=year, content="common_name = subject.value"))
    project.write("output.tf", 'output "name" { value = tls_cert_request.request.subject[0].common_name }')
    project.apply()

    assert project.output("name") == "2020"
