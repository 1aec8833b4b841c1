"""Replacements that may not be needed: for a value that turns out the same, and for a taint."""

import time

import pytest

from mocks.faults import method, refuse
from mocks.server import error
from support.configurations import deploy_key, variable

PARENT, CHILD = "github_repository_deploy_key.parent", "github_repository_deploy_key.child"
# An update of the variable puts off the read of the file.
DEFERRED_TITLE = (
    'variable "release" { default = "1" }\n'
    + variable("release", "var.release")
    + """
        data "local_file" "title" {
          filename   = "title.txt"
          depends_on = [github_actions_variable.release]
        }
    """
)
TITLE = "data.local_file.title.content"


def key_writes(github, since):
    writes = [it for it in github.writes()[since:] if "/keys" in it.path]
    return [it.path.rpartition("/")[2] if it.method == "DELETE" else it.json["title"] for it in writes]


@pytest.fixture
def chain(project, github):
    def start(extra=""):
        project.require("hashicorp/local")
        project.write("title.txt", "old")
        project.configure(
            DEFERRED_TITLE + deploy_key("parent", TITLE, extra) + deploy_key("child", f"{PARENT}.id", extra)
        )
        project.apply()
        return len(github.writes())

    return start


@pytest.mark.parametrize(
    ("extra", "order"),
    [
        ("", ["1002", "1001", "new", "app:1003"]),
        ("lifecycle { create_before_destroy = true }", ["new", "app:1003", "1002", "1001"]),
    ],
    ids=["delete first", "create first"],
)
def test_chain_is_kept_while_the_value_stays_and_else_replaced_in_order(project, github, chain, extra, order):
    start = chain(extra)

    project.save_plan(release="2")
    assert project.run("show", "saved.plan").stdout.names("2 to add", "2 to destroy", "it is kept if")
    result = project.run("apply", "saved.plan")
    assert result.is_settled
    assert result.warnings.names(PARENT, CHILD, "not replaced")
    assert result.stdout.names("0 added", "1 changed", "0 destroyed")
    assert key_writes(github, start) == []

    project.write("title.txt", "new")
    assert project.apply(release="3").is_settled
    assert key_writes(github, start) == order
    project.assert_at_rest()


def test_failed_deletion_of_a_dependant_keeps_its_parent(project, github, chain):
    chain()
    github.faults.append(refuse(error(403, "denied"), method("DELETE")))
    project.write("title.txt", "new")

    result = project.apply(code=1, release="2")
    assert result.stdout.names(f"{CHILD} failed", f"skipped: {PARENT}")
    assert len(github.writes("DELETE")) == 1
    github.faults.clear()
    assert project.apply().is_settled


def test_update_that_a_dependant_is_in_the_way_of_is_sent_again_after_its_deletion(project, github, chain):
    start = chain()
    github.faults.append(refuse(error(422, "no"), lambda request: request.method == "PATCH" and bool(github.keys.rows)))

    assert project.apply(release="2").is_settled
    assert key_writes(github, start) == ["1002", "1001", "old", "app:1003"]


def test_name_is_freed_for_the_object_that_takes_it(project, github):
    def slow_update(request, proceed):
        time.sleep(1 if request.method == "PATCH" and request.path.endswith("/SLOW") else 0)
        return proceed(request)

    def named(block, index, extra=""):
        return variable(block, '"on"', extra).replace(f'"{block.upper()}"', f'split(",", {TITLE})[{index}]')

    project.require("hashicorp/local")
    project.write("title.txt", "BLUE,GREEN")
    second = named("second", 1, "depends_on = [github_actions_variable.slow]")
    project.configure(DEFERRED_TITLE + named("first", 0) + second + variable("slow", "var.release"))
    project.apply()
    github.faults.append(slow_update)
    project.write("title.txt", "GREEN,RED")

    assert project.apply(release="2").is_settled
    assert sorted(github.variables.values()) == ["GREEN", "RED", "RELEASE", "SLOW"]


def test_dependant_waits_for_a_provider_that_its_parent_configures(project, github):
    settings = github.provider_settings().replace('"unused"', f"{PARENT}.repository")
    project.require("hashicorp/local")
    project.write("inner.tf", f'provider "github" {{\nalias = "inner"\n{settings}\n}}')
    project.write("title.txt", "old")
    child = deploy_key("child", f"{PARENT}.id", "provider = github.inner")
    project.configure(DEFERRED_TITLE + deploy_key("parent", TITLE) + child)
    project.apply()
    project.write("title.txt", "new")

    assert project.apply(release="2").is_settled
    assert [row["title"] for row in github.keys.rows] == ["new", "app:1003"]


def test_child_of_a_replaced_parent_is_replaced_although_the_id_stays(project, github):
    project.configure(variable("parent", '"on"') + deploy_key("child", "github_actions_variable.parent.id"))
    project.apply()

    assert project.apply("-replace=github_actions_variable.parent").stdout.names("2 added", "2 destroyed")
    assert [write.method for write in github.writes()[2:]] == ["DELETE", "DELETE", "POST", "POST"]


def test_trigger_fires_for_a_resource_but_not_for_a_read_that_was_only_put_off(project, github):
    project.require("hashicorp/local")
    project.write("title.txt", "old")
    project.configure(f"""{DEFERRED_TITLE}
        resource "terraform_data" "source" {{ input = {{ release = var.release, name = "app" }} }}
        resource "terraform_data" "by_resource" {{ triggers_replace = terraform_data.source.output.name }}
        resource "terraform_data" "by_read" {{ triggers_replace = {TITLE} }}
        output "ids" {{ value = [terraform_data.by_resource.id, terraform_data.by_read.id] }}
    """)
    project.apply()
    before = project.output("ids")

    project.apply(release="2")
    assert [old == new for old, new in zip(before, project.output("ids"), strict=True)] == [False, True]


def test_tainted_object_that_reads_back_whole_is_replaced_with_an_offer(project, github):
    project.configure(variable("whole", '"on"') + variable("broken", '"on"'))
    project.apply()
    project.run("taint", "github_actions_variable.broken")
    next(row for row in github.variables.rows if row["name"] == "BROKEN")["value"] = "off"
    assert "untaint" not in project.plan(code=2).output

    project.run("taint", "github_actions_variable.whole")
    result = project.apply()
    assert result.stdout.count("untaint") == 1
    assert result.stdout.names("2 added", "2 destroyed")
