"""What a test makes is destroyed, or else named and saved."""

import json
import signal

import pytest

from mocks.faults import Stall, first, mentions, method, refuse
from mocks.server import error
from support.suites import FILE, block, messages, run, statuses

PROTECTED = block("lifecycle", "prevent_destroy = true")


def thing(name, *more):
    return block(
        f'resource "restapi_object" "{name}"', 'path = "/objects"', f'data = jsonencode({{ id = "{name}" }})', *more
    )


def saved(project, name="errored_test.tfstate"):
    return [resource["name"] for resource in json.loads((project.folder / name).read_text())["resources"]]


def deleted(rest):
    return [request.path.rpartition("/")[2] for request in rest.writes() if request.method == "DELETE"]


@pytest.fixture(autouse=True)
def _suite(project, rest):
    project.write_module("setup", thing("base"))
    provider = block('provider "restapi"', rest.provider_settings())
    project.write(FILE, provider + run("setup", block("module", 'source = "./setup"')) + run("main") + run("last"))
    project.configure(thing("top"))


def test_states_go_in_reverse_and_throttling_is_waited_out(project, rest):
    rest.faults.append(refuse(error(429, "Too Many Requests"), first(2, method("DELETE"))))

    project.run("test")

    assert not rest.objects
    assert deleted(rest)[-2:] == ["top", "base"]
    assert not list(project.folder.glob("errored*")) + list(project.folder.glob(".terraform/tests/*"))


def test_what_cannot_be_destroyed_is_named_and_saved_and_never_overwritten(project, rest):
    rest.faults.append(refuse(error(403, "Forbidden"), method("DELETE")))

    result = project.run("test", "-json", "-junit-xml=report.xml", code=1)

    assert set(statuses(result).values()) == {"pass"}
    left = [message["test_cleanup"] for message in messages(result, "test_cleanup")]
    assert [(it["failed_resources"], it["state_file"]) for it in left] == [
        ([{"instance": "restapi_object.top"}], "errored_test.tfstate"),
        ([{"instance": "restapi_object.base"}], "errored_test.2.tfstate"),
    ]
    assert (project.folder / "errored_test.tfstate").stat().st_mode & 0o777 == 0o600
    assert "restapi_object.top" in (project.folder / "report.xml").read_text()
    rest.faults.clear()
    project.run("destroy", "-auto-approve", "-state=errored_test.tfstate")
    project.tofu("destroy", "-auto-approve", "-state=errored_test.2.tfstate")
    assert not rest.objects


def test_object_that_cannot_be_read_is_still_destroyed(project, rest):
    project.write(FILE, run("main"))
    rest.faults.append(refuse(error(403, "Forbidden"), lambda request: request.method == "GET" and rest.objects))

    project.run("test")

    assert not rest.objects


def test_interrupt_finishes_the_run_skips_the_rest_and_cleans_up(project, rest):
    rest.faults.append(stall := Stall(first(1, mentions("top"))))
    running = project.start("test", "-json")
    stall.wait_until_reached()

    running.send_to_group(signal.SIGINT)
    running.wait_for_output("Interrupt")
    stall.release()

    assert statuses(project.finish(running, code=1)) == {"setup": "pass", "main": "pass", "last": "skip"}
    assert not rest.objects


def test_next_suite_names_and_saves_what_a_killed_one_left(project, rest):
    rest.faults.append(stall := Stall(first(1, mentions("top"))))
    running = project.start("test")
    stall.wait_until_reached()
    project.write("idle.tftest.hcl", "")
    assert "killed" not in project.run("test", "-filter=idle.tftest.hcl").output

    running.kill()
    stall.release()

    assert project.run("test", "-filter=idle.tftest.hcl").stderr.names(
        "killed", "restapi_object.base", "restapi_object.top"
    )
    assert ["base"] in (saved(project), saved(project, "errored_test.2.tfstate"))
    assert "killed" not in project.run("test", "-filter=idle.tftest.hcl").output


def test_prevent_destroy_spares_only_what_the_test_did_not_create(project, rest):
    project.write(FILE, run("main"))
    project.write("main.tf", thing("top", PROTECTED))
    project.run("test")
    assert not rest.objects

    rest.objects["top"] = {"id": "top"}
    project.write("other.tf", thing("other"))
    project.write("import.tf", block("import", "to = restapi_object.top", 'id = "/objects/top"'))
    assert project.run("test", code=1).errors.names("prevent_destroy")
    assert list(rest.objects) == ["top"]


def test_file_that_the_run_has_removed_does_not_stop_the_clean_up(project, rest):
    project.write(FILE, run("main"))
    project.write("input", "text")
    removal = block('provisioner "local-exec"', 'command = "rm input"')
    project.write("main.tf", thing("top") + block('resource "terraform_data" "it"', 'input = file("input")', removal))

    project.run("test")

    assert not rest.objects


def test_real_object_that_a_later_run_overrides_is_named(project, rest):
    project.write(FILE, run("real") + run("fake", block("override_resource", "target = restapi_object.top")))

    assert project.run("test").stderr.names("restapi_object.top", "errored_test.tfstate")
    assert saved(project) == ["top"]
    project.run("destroy", "-auto-approve", "-state=errored_test.tfstate")
    assert not rest.objects
