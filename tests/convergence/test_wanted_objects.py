"""No delete hits an object that the configuration still wants."""

import time
from dataclasses import replace

import pytest

from mocks.rest import Rest
from mocks.server import error
from support.configurations import variable
from support.project import actions

SCRIPT = "restapi_object.script"


def script(name="script", extra=""):
    return f"""
        variable "release" {{ default = "first" }}
        variable "path" {{ default = "/objects" }}

        resource "restapi_object" "{name}" {{
          path = var.path
          data = jsonencode({{ id = "startup", release = var.release }})
          {extra}
        }}
    """


CREATE_FIRST = "lifecycle { create_before_destroy = true }"


@pytest.fixture
def upsert(rest):
    def overwrite(request, proceed):
        if request.method == "POST" and request.path == "/objects":
            rest.objects.pop(request.json["id"], None)
        return proceed(request)

    rest.faults.append(overwrite)
    return rest


@pytest.mark.parametrize(
    ("extra", "release"),
    [("", "second"), ("", "first"), ("ignore_all_server_changes = true", "second")],
    ids=["edited", "equal", "argument not read back"],
)
def test_successor_that_overwrites_its_predecessor_is_not_deleted(project, upsert, extra, release):
    project.configure(script(extra=f"{CREATE_FIRST}\n{extra}"))
    project.apply()

    result = project.apply(f"-replace={SCRIPT}", release=release)
    assert result.is_settled
    assert result.warnings.names(SCRIPT, "not deleted")
    assert result.stdout.names("1 added", "0 destroyed", "1 forgotten")
    assert upsert.values("release") == {"startup": release}
    project.assert_at_rest()


@pytest.mark.parametrize("extra", ["", CREATE_FIRST], ids=["plain", "create first"])
@pytest.mark.parametrize("release", ['"second"', "terraform_data.release.output"], ids=["known", "unknown"])
def test_renamed_and_edited_block_keeps_its_object(project, upsert, extra, release):
    def slow_delete(request, proceed):
        time.sleep(0.3 if request.method == "DELETE" else 0)
        return proceed(request)

    project.configure(script("old", extra))
    project.apply()
    upsert.faults.append(slow_delete)
    source = 'resource "terraform_data" "release" { input = "second" }'
    project.write("main.tf", script("new", extra).replace("= var.release", f"= {release}") + source)

    assert project.apply().is_settled
    assert upsert.values("release") == {"startup": "second"}


def test_namesake_under_another_path_is_deleted(project, rest):
    other = Rest()
    rest.route(r"\w+ /others(.*)", lambda request, tail: other.answer(replace(request, path=f"/objects{tail}")))
    project.configure(script(extra=CREATE_FIRST))
    project.apply()

    assert project.apply(f"-replace={SCRIPT}", path="/others").is_settled
    assert (list(rest.objects), list(other.objects)) == ([], ["startup"])


def test_namesake_outside_the_targets_does_not_fail_a_delete(project, rest):
    other = Rest()
    rest.route(r"\w+ /others(.*)", lambda request, tail: other.answer(replace(request, path=f"/objects{tail}")))
    project.configure(script(extra="for_each = toset(var.path)").replace("= var.path", "= each.key"))
    project.apply(path=["/objects", "/others"])

    project.apply(f'-target={SCRIPT}["/objects"]', path=["/others"])
    assert (list(rest.objects), list(other.objects)) == ([], ["startup"])


def test_object_that_two_addresses_share_can_be_replaced(project, github):
    first = variable("first", '"on"')
    project.configure(first)
    project.apply()
    adoption = 'import {\nto = github_actions_variable.second\nid = "app:FIRST"\n}'
    project.write("second.tf", first.replace('"first"', '"second"') + adoption)
    project.apply()

    assert project.apply("-replace=github_actions_variable.first").stdout.names("1 added", "1 destroyed")


def test_delete_that_no_read_could_warn_of_fails_the_apply_and_names_both(project, upsert):
    upsert.faults.insert(0, lambda request, proceed: proceed(replace(request, path=request.path.removeprefix("/v2"))))
    user = 'resource "terraform_data" "user" { input = restapi_object.old.path }'
    project.configure(script("old", CREATE_FIRST) + user)
    project.apply()
    project.write("main.tf", (project.folder / "main.tf").read_text().replace("old", "new"))

    assert project.apply(code=1, path="/v2/objects").errors.names("restapi_object.old", "restapi_object.new")


def test_object_is_not_deleted_while_its_namesake_cannot_be_read(project, upsert):
    def deny_reads_after_create(request, proceed):
        is_denied = request.method == "GET" and len(upsert.writes("POST")) > 1
        return error(403, "denied") if is_denied else proceed(request)

    project.configure(script(extra=CREATE_FIRST))
    project.apply()
    upsert.faults.append(deny_reads_after_create)

    assert project.apply(f"-replace={SCRIPT}", code=1).errors.names(SCRIPT, "not deleted")
    upsert.faults.pop()
    assert sorted(actions(project.save_plan()).values()) == ["forget"]
    assert not upsert.writes("DELETE")


def test_id_that_was_unknown_in_the_plan_is_compared_by_its_template(project, github):
    project.configure(f"""
        resource "terraform_data" "name" {{ input = "bug" }}

        resource "github_issue_label" "it" {{
          repository = "app"
          name       = terraform_data.name.output
          color      = "ff0000"
          {CREATE_FIRST}
        }}
    """)
    project.apply()

    assert project.apply("-replace=terraform_data.name", "-replace=github_issue_label.it").is_settled
    assert not github.writes("DELETE")
    assert list(github.labels.values()) == ["bug"]
