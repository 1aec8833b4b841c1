"""Adoption, and credentials that lead elsewhere, with settle's own CRDs."""

import json
import re
from pathlib import Path

from mocks.github import GitHub
from support.github_kinds import LABEL, VARIABLE, credentials, deploy_key, existing_variable, variable
from support.managed import ACCEPT_ABSENCE, ACCEPT_ACCOUNT, EXTERNAL_NAME


def test_id_that_is_not_found_is_not_created(estate, github):
    estate.start()
    key = deploy_key(estate, "ci", annotations={EXTERNAL_NAME: "app:404"})
    key.wait_for("NotFound", "app:404")
    assert not github.writes()

    key.annotate(EXTERNAL_NAME, None)
    key.settled()
    assert len(github.keys.rows) == 1


def test_name_that_the_spec_gives_is_created(estate, github):
    estate.start()
    size = variable(estate, "size", annotations={EXTERNAL_NAME: "app:SIZE"}).settled()
    github.variables.rows.clear()
    size.wait_until(lambda: github.variables.rows, "is created again")
    assert size.settled().annotations[EXTERNAL_NAME] == "app:SIZE"


def test_omitted_value_stays_until_the_manifest_has_set_it(estate, github):
    fields = {"repository": "app", "name": "bug", "color": "ff0000"}
    estate.start()
    first = estate.create(LABEL, "first", fields | {"description": "theirs"}, deletionPolicy="Orphan").settled()
    first.delete().wait_until_gone()

    label = estate.create(LABEL, "bug", fields | {"color": "00ff00"}, {EXTERNAL_NAME: "app:bug"}).settled()
    assert (github.labels.rows[0]["description"], github.labels.rows[0]["color"]) == ("theirs", "00ff00")
    label.edit(description="theirs")
    label.settled().edit(description=None)
    label.settled()
    assert not github.labels.rows[0]["description"]


def test_object_keeps_its_name_when_its_kind_gains_a_name_argument(estate, github, project):
    project.write("settle.hcl", 'kind "github_actions_variable" { name_argument = "variable_name" }')
    existing_variable(github, "SIZE", "one")
    unfit = estate.create(VARIABLE, "no.such-name", {"repository": "app", "value": "one"})
    collection, _, name = estate.state_path(unfit).rpartition("/")
    stored = json.loads((Path(__file__).parent / "fixtures" / "state-secret-v2.json").read_text())["stringData"]
    estate.cluster.request("POST", collection, {"metadata": {"name": name}, "stringData": stored})
    estate.start()
    unfit.settled()
    assert not github.writes()


def test_another_owner_stops_the_object(estate, github):
    estate.start()
    size = variable(estate, "size").settled()
    estate.put_secret("default", credentials=json.dumps(credentials(github, owner="other")))
    size.wait_for("WrongAccount", "acme", "other", ACCEPT_ACCOUNT)
    assert not [request for request in github.log if "/repos/other/" in request.path]

    estate.put_secret("default", credentials=json.dumps(credentials(github)))
    size.settled()
    assert len(github.writes()) == 1


def test_absence_under_new_credentials_is_not_believed(estate, github, project):
    other = project.start_server(GitHub())
    estate.start()
    key = deploy_key(estate, "ci").settled()
    name = key.annotations[EXTERNAL_NAME]
    estate.put_secret("default", credentials=json.dumps(credentials(other)))
    key.wait_for("NotFound", "credentials changed")
    estate.put_secret("default", credentials=json.dumps(credentials(github, token="second-token")))
    assert key.settled().annotations[EXTERNAL_NAME] == name
    assert not other.writes()

    # It has been seen with the second token, so that is believed.
    github.keys.rows.clear()
    key.wait_until(lambda: github.keys.rows, "is created again")
    key.settled()

    estate.put_secret("default", credentials=json.dumps(credentials(other)))
    key.wait_for("NotFound")
    token = re.search(rf"{ACCEPT_ABSENCE} to (\w+)", key.delete().wait_for("NotFound", "let this object go"))[1]
    key.annotate(ACCEPT_ABSENCE, token)
    key.wait_until_gone()
    assert len(github.keys.rows) == 1


def test_connection_secret_loses_no_key(estate):
    estate.start()
    key = deploy_key(estate, "ci", writeConnectionSecretToRef={"name": "key", "namespace": "default"}).settled()
    path = "/api/v1/namespaces/default/secrets/key"
    estate.cluster.request("PATCH", path, {"stringData": {"password": "only copy", "attribute.id": "wrong"}})
    expected = {"password": "only copy", "attribute.id": key.annotations[EXTERNAL_NAME]}
    key.wait_until(lambda: estate.secret("key") == expected, "has its Secret set right")
