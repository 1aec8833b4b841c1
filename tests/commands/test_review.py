"""Summaries that need a provider or a browser. `crates/settle-cli/tests/causes` has the other cases."""

import json
import shutil

from support.browser import ENTER, browsing
from support.configurations import variable

MARKUP = '</script><img src=x onerror="document.title=1"><!--'


def test_drift_stands_apart_and_a_saved_plan_needs_no_state_or_api(project, github):
    project.configure(variable("edited", "var.text") + variable("drifted", '"same"') + 'variable "text" {}')
    project.apply(text="one")
    next(row for row in github.variables.rows if row["value"] == "same")["value"] = "by hand"

    summary = project.plan("-summary", "-out=saved.plan", code=2, text="two").stdout
    edits, drift = summary.split("\nDrift\n")
    assert 'terraform.tfvars.json:1: var.text = "two"' in edits and "drifted" not in edits
    assert '"by hand" -> "same"' in drift and ".edited" not in drift
    assert "Refreshing" not in summary and summary.count("Plan: 0 to add, 2 to change, 0 to destroy.") == 1

    shutil.move(project.state_file, project.folder / "moved.tfstate")
    (project.folder / "terraform.tfvars.json").unlink()
    github.log.clear()
    assert project.run("show", "-summary", "saved.plan").stdout in summary
    answer = project.run("why", "-json", "github_actions_variable.edited", "saved.plan").json
    [cause], [changed] = answer["causes"], answer["objects"]
    assert (cause["kind"], cause["sure"], cause["places"][0]["source"]) == ("edit", True, "terraform.tfvars.json")
    assert [(it["path"], it["after"], it["cause"]) for it in changed["reasons"]] == [("value", '"two"', cause["id"])]
    assert not github.log
    assert project.run("show", "-markdown", "moved.tfstate", code=1).errors.names("saved plan")
    assert project.run("show", "-summary", "-json", "saved.plan", code=1).errors.names("summary", "json")


def test_default_tags_and_nested_blocks_lead_to_their_lines(project, aws):
    provider = (project.folder / "aws.tf").read_text().rstrip().removesuffix("}")
    project.write("aws.tf", provider + "default_tags { tags = { Owner = var.owner } }\n}")
    project.configure(
        """
        variable "owner" {}
        variable "ports" { type = list(number) }
        variable "description" {}
        resource "aws_security_group" "web" {
          description = var.description
          dynamic "egress" {
            for_each = []
            content {
              from_port = 0
              to_port   = 0
              protocol  = "-1"
            }
          }
          tags = { Name = "web" }
          dynamic "ingress" {
            for_each = var.ports
            content {
              from_port   = ingress.value
              to_port     = ingress.value
              protocol    = "tcp"
              cidr_blocks = ["10.0.0.0/16"]
            }
          }
        }
        """
    )
    project.apply(owner="ann", ports=[22, 80], description="old")
    project.set(owner="bob", ports=[22, 443], description="new")

    causes = project.run("why", "-json", "aws_security_group.web").json["causes"]
    # `egress` turns unknown in the replacement, which is no edit.
    expected = ['var.description = "new"', 'var.owner = "bob"', "var.ports[1] = 443"]
    assert sorted(place["text"] for cause in causes for place in cause["places"]) == expected


def test_page_in_a_browser(project):
    project.write_module("app", 'variable "env" {}\nresource "terraform_data" "web" {\ncount = 250\ninput = var.env\n}')
    project.configure(
        """
        variable "env" {}
        variable "markup" {}
        variable "token" { sensitive = true }
        module "app" {
          source = "./app"
          env    = var.env
        }
        resource "terraform_data" "db" { triggers_replace = var.token }
        resource "terraform_data" "client" { input = terraform_data.db.id }
        resource "terraform_data" "odd" {
          for_each = toset([var.markup])
          input    = var.markup
        }
        """
    )
    project.apply(env="dev", markup="plain", token="hunter1")
    project.plan("-summary", "-out=saved.plan", code=2, env="prod", markup=MARKUP, token="hunter2")
    page = project.run("show", "-html", "-show-sensitive", "saved.plan").stdout
    assert "hunter" not in page
    project.write("plan.html", page)

    with browsing() as browser:

        def listed() -> list[str]:
            return browser.texts("#objects .address")

        browser.open(project.folder / "plan.html")
        assert browser.texts("h1") == ["Plan: 2 to add, 251 to change, 2 to destroy."]
        assert listed()[:2] == ['terraform_data.odd["plain"]', "terraform_data.db"]
        assert len(listed()) == 200
        browser.click("#more")
        assert len(listed()) == 254

        browser.press("/onerror")
        assert listed() == [f"terraform_data.odd[{json.dumps(MARKUP)}]"]
        assert browser.evaluate("document.images.length") == 0

        browser.click("#clear")
        browser.click('#action option[value="change"]')
        browser.click('#module option[value="."]')
        assert listed() == ["terraform_data.client"]

        browser.click("#clear")
        browser.click("#graph [aria-label*='var.token'] text")
        assert listed() == ["terraform_data.db", "terraform_data.client"]
        assert (len(browser.texts("#graph g")), len(browser.texts("#graph path"))) == (3, 2)
        browser.evaluate("document.querySelector('#graph [data-block$=db]').focus()")
        browser.press(ENTER)
        assert listed() == ["terraform_data.db"]
        assert "(sensitive value) # forces replacement" in browser.texts("#objects pre")[0]

        # The page's own style is allowed, and any other script is not.
        assert browser.evaluate("getComputedStyle(document.querySelector('#filters')).display") == "flex"
        browser.evaluate("document.body.appendChild(document.createElement('script')).append('document.title = 1')")
        assert browser.evaluate("document.title").startswith("Plan:")
