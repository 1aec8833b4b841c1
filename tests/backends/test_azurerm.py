"""What is particular to the `azurerm` backend: metadata, leases, snapshots, listings and the record."""

import base64
import hashlib
import json
import signal
import threading
from dataclasses import replace

import pytest

from backends.azure_cloud import storage_error
from backends.relay import HANG_UP
from backends.stores import lock_id
from mocks.faults import first, method, refuse, spoil_reply
from mocks.server import Reply
from support import tools
from support.processes import wait_until

NOTE = """
    variable "text" { default = "first" }
    resource "terraform_data" "note" { input = var.text }
    output "text" { value = terraform_data.note.output }
"""
QUESTION = "Only 'yes'"
OWN_KEY = base64.b64encode(bytes(range(32))).decode()


@pytest.fixture
def blob(project, azurerm):
    """The target of a state that has been applied once."""
    azurerm.having(key="state").declare(project)
    project.configure(NOTE)
    project.apply()
    return f"{azurerm.arguments['container_name']}/state"


def calls(comp):
    return lambda request: request.query.get("comp") == comp


def is_free(azurite, blob):
    return azurite.send("HEAD", blob)[0]["x-ms-lease-status"] == "unlocked"


def kill_while_locked(project, engine):
    holder = project.start("apply", "-var=text=held", engine=engine)
    holder.wait_for_output(QUESTION)
    holder.send(signal.SIGKILL)
    project.finish(holder, code=-signal.SIGKILL)
    return lock_id(project.plan(code=1).errors)


def test_metadata_of_others_outlasts_locks_and_writes(project, azurite, blob):
    # The service sorts these otherwise than ASCII does, which a signature must follow.
    theirs = {"x-ms-meta-a_b": "one", "x-ms-meta-a1": "two", "x-ms-meta-team": "three"}
    azurite.send("PUT", f"{blob}?comp=metadata", theirs)
    project.apply(text="second")
    project.apply("-lock=false", text="third")
    headers, content = azurite.send("GET", blob)
    assert {name: value for name, value in headers.items() if name.startswith("x-ms-meta-")} == theirs
    assert headers["content-type"] == "application/json" and b"third" in content


def test_each_engine_lifts_the_lock_of_the_other(project, azurite, blob):
    project.tofu("force-unlock", "-force", kill_while_locked(project, tools.settle()))
    stuck = kill_while_locked(project, tools.tofu())
    another = "00000000-0000-4000-8000-000000000000"
    assert project.run("force-unlock", "-force", another, code=1).errors.names(stuck)
    project.run("force-unlock", "-force", stuck)
    assert is_free(azurite, blob)
    assert project.run("force-unlock", "-force", stuck, code=1).errors.names("no lock")


def test_run_whose_lease_was_broken_does_not_write(project, azurite, blob):
    holder = project.start("apply", "-var=text=late")
    holder.wait_for_output(QUESTION)
    azurite.send("PUT", f"{blob}?comp=lease", {"x-ms-lease-action": "break", "x-ms-lease-break-period": "0"})
    assert project.finish(holder, code=1, answer="yes\n").errors.names("lifted", "errored.tfstate")
    assert b"late" not in azurite.send("GET", blob)[1]


def test_lease_is_given_back_if_its_holder_cannot_be_named(project, azure, azurite, blob):
    azure.faults.append(refuse(storage_error(403, "AuthorizationPermissionMismatch"), calls("metadata")))
    assert project.plan(code=1).errors.names("cannot lock", "Storage Blob Data Contributor")
    assert is_free(azurite, blob)


def test_lease_that_may_be_left_is_named(project, azure, azurite, blob):
    project.environment["ARM_TIMEOUT_SECONDS"] = "3"
    ended = threading.Event()

    def fall_silent(request, proceed):
        if request.headers.get("x-ms-lease-action") != "acquire":
            return storage_error(400, "InvalidInput")
        proceed(request)
        ended.wait()
        return HANG_UP

    azure.faults.append(fall_silent)
    errors = project.plan(code=1).errors
    ended.set()
    azure.faults.clear()
    assert errors.names("3 s")
    wait_until(lambda: not is_free(azurite, blob), "the lease is granted")
    project.environment["ARM_TIMEOUT_SECONDS"] = "0"
    project.run("force-unlock", "-force", lock_id(errors))
    assert is_free(azurite, blob)


def test_blob_that_appears_meanwhile_is_not_emptied_for_a_lease(project, azure, azurite, blob):
    azure.faults.append(refuse(storage_error(404, "BlobNotFound"), first(1, calls("lease"))))
    azure.log.clear()
    project.assert_at_rest()
    assert [it.status for it in azure.log if "if-none-match" in it.headers] == [409]


@pytest.mark.parametrize("reply", [Reply(404), Reply(200), storage_error(404, "ContainerNotFound")])
def test_only_a_missing_blob_is_an_empty_state(project, azure, blob, reply):
    azure.faults.append(refuse(reply, method("GET")))
    project.run("state", "pull", code=1)
    project.run("workspace", "list", code=1)


def test_write_that_the_service_does_not_confirm_is_not_saved(project, azure, blob):
    azure.faults.append(spoil_reply(Reply(200, b"welcome"), lambda request: bool(request.body)))
    assert project.apply(text="second", code=1).errors.names("errored.tfstate")


def test_snapshot_keeps_the_state_from_before_each_run(project, azure, azurite, azurerm):
    azurerm.having(key="state", snapshot=True).declare(project)
    project.configure(NOTE)
    project.run("workspace", "new", "blue")
    project.apply()
    project.assert_at_rest()
    project.apply(text="second")
    project.apply("-lock=false", text="third")

    container = azurerm.arguments["container_name"]
    listing = azurite.send("GET", f"{container}?restype=container&comp=list&include=snapshots")[1].decode()
    times = sorted(part.partition("<")[0] for part in listing.split("<Snapshot>")[1:])
    kept = [json.loads(azurite.send("GET", f"{container}/stateenv:blue?snapshot={time}")[1]) for time in times]
    assert [state["outputs"].get("text", {}).get("value") for state in kept[:3]] == [None, "first", "second"]
    project.run("workspace", "select", "default")
    assert project.run("workspace", "delete", "-force", "blue", code=1).errors.names("snapshots")


def test_workspaces_come_in_pages(project, azure, azurite, blob):
    for name in ["env:a", "env:b%26c", "env:d/e", "env:f", "-other"]:
        azurite.send("PUT", blob + name, {"x-ms-blob-type": "BlockBlob"})

    def in_twos(request, proceed):
        headers = {name: value for name, value in request.headers.items() if name != "authorization"}
        headers["authorization"] = "Bearer pager@https://storage.azure.com"
        return proceed(replace(request, headers=headers, target=f"{request.target}&maxresults=2"))

    azure.faults.append(in_twos)
    assert project.run("workspace", "list").stdout.split() == ["*", "default", "a", "b&c", "f"]


def test_large_state_moves_in_and_out(project, azurerm):
    project.write("large", "x" * 4_500_000)
    project.configure('output "text" { value = file("large") }')
    project.apply()
    azurerm.declare(project)
    project.run("init", "-force-copy")
    assert len(project.tofu("output", "-raw", "text").stdout) == 4_500_000
    project.write("backend.tf", "")
    project.run("init", "-force-copy")
    assert len(json.loads(project.state_file.read_text())["outputs"]["text"]["value"]) == 4_500_000


def test_key_and_scope_go_with_every_call_that_takes_them(project, azure, azurerm, blob):
    def named(header):
        azure.log.clear()
        project.run("init", "-reconfigure")
        project.apply(text=header)
        return {(it.method, it.query.get("comp"), it.headers[header]) for it in azure.log if header in it.headers}

    changes = [("PUT", None), ("PUT", "metadata"), ("PUT", "snapshot")]
    azurerm.having(key="state", snapshot=True, encryption_scope="team").declare(project)
    assert named("x-ms-encryption-scope") == {(*call, "team") for call in changes}
    azurerm.having(key="state", snapshot=True, customer_provided_key=OWN_KEY).declare(project)
    digest = base64.b64encode(hashlib.sha256(bytes(range(32))).digest()).decode()
    assert named("x-ms-encryption-key-sha256") == {
        (*call, digest) for call in [*changes, ("GET", None), ("HEAD", None)]
    }

    echo = f"<AuthenticationErrorDetail>x-ms-encryption-key:{OWN_KEY}</AuthenticationErrorDetail>"
    azure.faults.append(refuse(storage_error(403, "AuthenticationFailed", echo), method("GET")))
    errors = project.run("state", "pull", code=1).errors
    assert errors.names("AuthenticationFailed", "Refused") and OWN_KEY not in errors


@pytest.mark.parametrize(
    ("given", "absent"),
    [
        ({"encryption_scope": "team"}, ["lookup_blob_endpoint", "ado_pipeline_service_connection_id"]),
        ({"lookup_blob_endpoint": False}, ["timeout_seconds", "encryption_scope", "ado_service_connection_id"]),
    ],
)
def test_record_is_for_the_engine_that_has_the_arguments(project, azurerm, given, absent):
    azurerm.having(**given).declare(project)
    project.configure(NOTE)
    recorded = json.loads((project.folder / ".terraform/terraform.tfstate").read_text())["backend"]["config"]
    assert given.items() <= recorded.items() and not recorded.keys() & set(absent)
    project.plan(code=2)


def test_record_of_terraform_outlasts_init(project, azurerm):
    azurerm.declare(project)
    project.write("backend.tf", 'terraform {\nbackend "azurerm" {}\n}')
    flags = [f"-backend-config={name}={'false' if it is False else it}" for name, it in azurerm.arguments.items()]
    project.run("init", *flags)
    path = project.folder / ".terraform/terraform.tfstate"
    record = json.loads(path.read_text())
    # As terraform 1.15.5 writes it.
    del record["backend"]["config"]["timeout_seconds"]
    record["backend"]["config"] |= {"ado_pipeline_service_connection_id": None, "lookup_blob_endpoint": None}
    record["backend"]["hash"] = 750355294
    path.write_text(json.dumps(record))
    project.run("init", *flags)
    assert json.loads(path.read_text()) == record


def test_mistakes_are_named_before_anything_is_sent(project, azure, azurerm):
    project.write("main.tf", NOTE)
    for given, named in [
        ({"storage_account_name": "elsewhere.test/"}, "storage_account_name"),
        ({"container_name": "a--b"}, "container_name"),
        ({"key": ".."}, "key"),
        ({"access_key": "not base64!"}, "access_key"),
        ({"access_key": None}, "use_azuread_auth"),
        ({"lookup_blob_endpoint": True}, "resource_group_name"),
        ({"environment": "german"}, "usgovernment"),
        ({"metadata_host": "https://management.own.test"}, "metadata_host"),
        ({"timeout_seconds": -1}, "timeout_seconds"),
        ({"customer_provided_key": "c2hvcnQ="}, "32 bytes"),
        ({"customer_provided_key": OWN_KEY, "encryption_scope": "team"}, "encryption_scope"),
    ]:
        azurerm.having(**given).declare(project)
        assert project.run("init", code=1).errors.names(named)
    assert azure.log == []
