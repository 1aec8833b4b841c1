"""The Secret that holds an object's state."""

import json
from pathlib import Path

import pytest

from mocks.faults import Stall
from support.github_kinds import KEY, VARIABLE, credentials, deploy_key, existing_variable, variable
from support.managed import CREATE_PENDING, EXTERNAL_NAME, RETRY, secret_data

VERSION_1, VERSION_2, VERSION_3 = (
    json.loads((Path(__file__).parent / "fixtures" / f"state-secret-v{version}.json").read_text())
    for version in (1, 2, 3)
)


def store(estate, managed, **changes):
    collection, _, name = estate.state_path(managed).rpartition("/")
    secret = {"metadata": VERSION_1["metadata"] | {"name": name}, "stringData": VERSION_1["stringData"] | changes}
    estate.cluster.request("POST", collection, secret)


def restored(estate, kind, managed):
    """As a backup brings it back: with another uid, and so without its state."""
    backup = managed.read()
    estate.cluster.request("PATCH", managed.path, {"metadata": {"finalizers": []}})
    managed.delete()
    metadata = {key: backup["metadata"][key] for key in ("name", "annotations", "finalizers")}
    return estate.submit(kind, metadata, backup["spec"])


@pytest.mark.parametrize("stored", [VERSION_1, VERSION_2, VERSION_3], ids=["1", "2", "3"])
def test_each_version_opens_with_its_hold_and_its_memory(estate, github, stored):
    """It was stored for a variable that the API would not change, after one use of the retry annotation."""
    existing_variable(github, "SIZE", "theirs")
    size = variable(estate, "size", "ours", annotations={RETRY: "1"})
    store(estate, size, **stored["stringData"])
    operator = estate.start()

    size.wait_for("Held", "spec.forProvider.value")
    operator.wait_for_passes()
    assert size.annotations[EXTERNAL_NAME] == "app:SIZE"
    assert not github.writes()

    size.delete().wait_until_gone()
    assert github.variables.values() == {}


def test_version_3_knows_its_account(estate, github):
    estate.put_secret("default", credentials=json.dumps(credentials(github, owner="other")))
    size = variable(estate, "size")
    store(estate, size, **VERSION_3["stringData"])
    estate.start()
    size.wait_for("WrongAccount", "acme", "other")
    assert not github.writes()


def test_error_text_of_version_1_is_dropped(estate, github):
    existing_variable(github, "SIZE", "theirs")
    size = variable(estate, "size", "ours", annotations={RETRY: "1"})
    store(estate, size, memory=json.dumps(json.loads(VERSION_1["stringData"]["memory"]) | {"failure": "key=hunter2"}))
    estate.start().wait_for_passes()

    assert "hunter2" not in str(secret_data(estate.cluster.find(estate.state_path(size))))
    assert size.reason() == "Held"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        pytest.param({"memory": '{"version": 99, "history": "of another shape"}'}, "newer", id="newer"),
        pytest.param({"state": VERSION_1["stringData"]["state"][:-40]}, "Secret", id="cut-short"),
    ],
)
def test_state_that_cannot_be_read_stops_every_write(estate, github, changes, cause):
    size = variable(estate, "size")
    store(estate, size, **changes)
    before = estate.cluster.find(estate.state_path(size))
    estate.start()

    size.wait_for("ReconcileError", f"settle-{size.uid}", cause)
    assert not github.writes()
    assert estate.cluster.find(estate.state_path(size)) == before


def test_tofu_reads_the_state(estate, project):
    estate.start()
    size = variable(estate, "size").settled()
    secret = estate.cluster.find(estate.state_path(size))

    assert secret["metadata"]["labels"] == {"settle/state": "true"}
    project.state_file.write_text(secret_data(secret)["state"])
    assert project.tofu("state", "list").stdout == "github_actions_variable.this\n"


def test_result_that_cannot_be_stored_is_kept_until_it_can(estate, github):
    namespaces, namespace = "/api/v1/namespaces", {"metadata": {"name": "fleeting"}}
    estate.expected_refusals = {("create", "secrets")}
    estate.cluster.request("POST", namespaces, namespace)
    github.faults.append(stall := Stall())
    operator = estate.start("-namespace=fleeting", "-leader-election=false")
    key = deploy_key(estate, "ci")

    stall.wait_until_reached()
    estate.cluster.request("DELETE", f"{namespaces}/fleeting")
    estate.cluster.request("PUT", f"{namespaces}/fleeting/finalize", namespace)
    key.wait_until(lambda: not estate.cluster.find(f"{namespaces}/fleeting"), "has no namespace for its state")
    stall.release()
    key.wait_for("ReconcileError", "cannot store the state")
    assert EXTERNAL_NAME in key.annotations
    operator.wait_for_passes(1)

    estate.cluster.request("POST", namespaces, namespace)
    assert key.settled().annotations[EXTERNAL_NAME] == f"app:{github.keys.rows[0]['id']}"
    assert len(github.writes()) == 1


def test_restored_object_finds_its_external_object_by_name(estate, github):
    operator = estate.start()
    key = deploy_key(estate, "ci").settled()
    operator.stop()

    key = restored(estate, KEY, key)
    estate.start()
    key.settled()
    assert len(github.writes()) == 1


def test_restored_object_keeps_its_name_and_not_its_id_as_the_default(estate, github, project):
    project.write("settle.hcl", 'kind "github_actions_variable" { name_argument = "variable_name" }')
    operator = estate.start()
    size = estate.create(VARIABLE, "size", {"repository": "app", "value": "one"}).settled()
    operator.stop()

    size = restored(estate, VARIABLE, size)
    estate.start()
    size.settled()
    github.variables.rows.clear()
    size.wait_until(lambda: github.variables.rows, "is created again")
    assert github.variables.values() == {"size": "one"}


def test_restored_password_is_not_made_up(random_estate):
    """Its `id` is the word "none", which its importer would take for the password."""
    estate, target = random_estate, {"name": "login", "namespace": "default"}
    operator = estate.start()
    password = estate.create("Password", "db", {"length": 4}, writeConnectionSecretToRef=target).settled()
    operator.stop()
    estate.cluster.request("DELETE", "/api/v1/namespaces/default/secrets/login")

    password = restored(estate, "Password", password)
    estate.start()
    password.wait_for("InDoubt", "state Secret")
    assert not estate.secret("login")

    password.annotate(CREATE_PENDING, None)
    password.settled()
    assert estate.secret("login")["attribute.result"] != "none"


def test_object_that_never_reached_the_provider_leaves_no_state(estate):
    estate.start()
    size = variable(estate, "size", None, annotations={RETRY: "1"})

    size.wait_for("ReconcileError", "value", "required")
    size.delete().wait_until_gone()
    assert not estate.cluster.find(estate.state_path(size))
