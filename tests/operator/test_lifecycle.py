"""An object's life under Crossplane's conventions."""

import pytest

from mocks.faults import Stall, first, method, refuse
from mocks.server import error
from support.github_kinds import LABEL, VARIABLE, deploy_key, existing_variable, variable
from support.managed import (
    APPROVE,
    CREATE_FAILED,
    CREATE_PENDING,
    CREATE_SUCCEEDED,
    EXTERNAL_NAME,
    FINALIZER,
    PAUSED,
    RETRY,
)


def test_object_is_created_updated_set_right_and_deleted(estate, github):
    estate.start()
    size = variable(estate, "size", "small").settled()
    assert github.variables.values() == {"SIZE": "small"}
    assert size.annotations[EXTERNAL_NAME] == size.status["atProvider"]["id"] == "app:SIZE"
    assert CREATE_SUCCEEDED in size.annotations
    assert (size.reason("Ready"), size.reason("Synced")) == ("Available", "ReconcileSuccess")
    heading, row = (line.split() for line in estate.cluster.kubectl("get", VARIABLE.lower()).splitlines())
    assert dict(zip(heading, row, strict=True)).items() >= {("READY", "True"), ("EXTERNAL-NAME", "app:SIZE")}

    size.edit(value="large")
    assert size.settled().status["observedGeneration"] == 2
    assert github.variables.values() == {"SIZE": "large"}
    assert size.status["atProvider"]["value"] == "large"

    github.variables.rows[0]["value"] = "set by hand"
    size.wait_until(lambda: github.variables.values() == {"SIZE": "large"}, "is set right")

    size.delete().wait_until_gone()
    assert github.variables.values() == {}
    assert [write.method for write in github.writes()] == ["POST", "PATCH", "PATCH", "DELETE"]
    for deed in ("Created", "Updated", "Deleted"):
        assert size.wait_for_event(f"{deed}ExternalResource")["type"] == "Normal"
    size.wait_until(lambda: not estate.cluster.find(estate.state_path(size)), "has no state left")


def test_intent_is_in_the_cluster_before_the_create_is_sent(estate, github):
    github.faults.append(stall := Stall())
    estate.start()
    size = variable(estate, "size")

    stall.wait_until_reached()
    assert size.finalizers == [FINALIZER]
    assert CREATE_PENDING in size.annotations and CREATE_SUCCEEDED not in size.annotations
    stall.release()
    assert size.settled().annotations[CREATE_SUCCEEDED] >= size.annotations[CREATE_PENDING]


def test_refused_create_is_reported_and_tried_again(estate, github):
    github.faults.append(refuse(error(422, "the repository is archived")))
    estate.start()
    size = variable(estate, "size")

    size.wait_for("ReconcileError", "the repository is archived")
    assert CREATE_FAILED in size.annotations
    assert size.reason("Ready") != "Available"
    assert size.wait_for_event("ReconcileError")["type"] == "Warning"

    github.faults.clear()
    size.settled()
    assert github.variables.values() == {"SIZE": "one"}


def test_refused_delete_keeps_the_finalizer(estate, github):
    github.faults.append(refuse(error(403, "the variable is protected"), method("DELETE")))
    estate.start()
    size = variable(estate, "size").settled()

    size.delete().wait_for("ReconcileError", "the variable is protected")
    assert size.reason("Ready") == "Deleting"

    github.faults.clear()
    size.wait_until_gone()
    assert github.variables.values() == {}


def test_object_deleted_during_its_create_leaves_nothing(estate, github):
    github.faults.append(stall := Stall(first(1)))
    estate.start()
    size = variable(estate, "size")

    stall.wait_until_reached()
    size.delete()
    stall.release()
    size.wait_until_gone()
    assert github.variables.values() == {}


def test_object_deleted_between_two_refusals_is_in_no_doubt(estate, github):
    github.faults += [stall := Stall(first(1)), refuse(error(429, "Too Many Requests"))]
    estate.start()
    key = deploy_key(estate, "ci")
    stall.wait_until_reached()
    key.delete()
    stall.release()
    key.wait_until_gone()
    assert not github.keys.rows


def test_init_provider_counts_only_at_creation(estate, github):
    operator = estate.start()
    fields = {"repository": "app", "name": "bug", "color": "ff0000"}
    label = estate.create(LABEL, "bug", fields, initProvider={"description": "first", "color": "000000"}).settled()
    assert (github.labels.rows[0]["description"], github.labels.rows[0]["color"]) == ("first", "ff0000")

    github.labels.rows[0]["description"] = "set by hand"
    label.change(initProvider={"description": "second"})
    label.settled()
    operator.wait_for_passes()
    assert len(github.writes()) == 1

    label.edit(color="00ff00")
    label.settled()
    assert (github.labels.rows[0]["description"], github.labels.rows[0]["color"]) == ("set by hand", "00ff00")


def test_external_name_adopts(estate, github):
    existing_variable(github, "SAME", "one")
    existing_variable(github, "OTHER", "by hand")
    estate.start()

    same = variable(estate, "same", annotations={EXTERNAL_NAME: "app:SAME"}).settled()
    variable(estate, "other", annotations={EXTERNAL_NAME: "app:OTHER"}).settled()
    same.wait_for_event("AdoptedExternalResource")
    assert github.variables.values() == {"SAME": "one", "OTHER": "one"}
    assert [write.method for write in github.writes()] == ["PATCH"]

    same.delete().wait_until_gone()
    assert github.variables.values() == {"OTHER": "one"}


def test_name_argument_defaults_to_the_name(estate, github, project):
    project.write("settle.hcl", 'kind "github_actions_variable" { name_argument = "variable_name" }')
    operator = estate.start()

    estate.create(VARIABLE, "size", {"repository": "app", "value": "one"}).settled()
    operator.wait_for_passes()
    assert github.variables.values() == {"size": "one"}
    assert len(github.writes()) == 1


def test_create_that_fails_half_way_is_kept_on_request(estate, github):
    github.faults.append(refuse(error(403, "no reading"), lambda request: "/keys/" in request.path))
    estate.start()
    key = deploy_key(estate, "ci")
    key.wait_for("ReconcileError", "no reading")

    github.faults.clear()
    key.wait_for("ReplacementRequired", RETRY, "no reading")
    assert key.reason("Ready") == "Unavailable"
    key.annotate(RETRY, "keep")
    key.settled()
    assert len(github.writes()) == 1


def test_existing_object_is_not_taken_over_unasked(estate, github):
    existing_variable(github, "SIZE", "by hand")
    estate.start()
    size = variable(estate, "size")

    size.wait_for("ReconcileError", EXTERNAL_NAME)
    size.delete().wait_until_gone()
    assert github.variables.values() == {"SIZE": "by hand"}


def test_observe_policy_only_reads(estate, github):
    row = existing_variable(github, "SIZE", "by hand")
    estate.start()
    size = estate.create(VARIABLE, "size", {}, {EXTERNAL_NAME: "app:SIZE"}, managementPolicies=["Observe"]).settled()
    missing = variable(estate, "missing", annotations={EXTERNAL_NAME: "app:MISSING"}, managementPolicies=["Observe"])
    assert size.status["atProvider"]["value"] == "by hand"
    missing.wait_for("ReconcileError")

    row["value"] = "changed"
    size.wait_until(lambda: size.status["atProvider"]["value"] == "changed", "shows the change")
    size.delete().wait_until_gone()
    missing.delete().wait_until_gone()
    assert not github.writes()


def test_policies_without_update_leave_a_difference(estate, github):
    operator = estate.start()
    size = variable(estate, "size", managementPolicies=["Observe", "Create", "Delete"]).settled()

    size.edit(value="two")
    size.wait_until(size.reason, "has had a pass")
    operator.wait_for_passes()
    assert github.variables.values() == {"SIZE": "one"}

    size.change(managementPolicies=["*"])
    size.settled()
    assert github.variables.values() == {"SIZE": "two"}


def test_either_policy_keeps_the_external_object(estate, github):
    estate.start()
    orphan = variable(estate, "orphan", deletionPolicy="Orphan")
    kept = variable(estate, "kept", managementPolicies=["Observe", "Create", "Update", "LateInitialize"])

    for managed in (orphan, kept):
        managed.settled().delete().wait_until_gone()
        managed.wait_for_event("ReleasedExternalResource")
    assert github.variables.values() == {"ORPHAN": "one", "KEPT": "one"}


@pytest.mark.parametrize(
    "pause",
    [
        pytest.param(lambda it, is_on: it.annotate(PAUSED, "true" if is_on else None), id="annotation"),
        pytest.param(lambda it, is_on: it.change(managementPolicies=[] if is_on else ["*"]), id="policies"),
    ],
)
def test_paused_object_is_neither_written_nor_deleted(estate, github, pause):
    operator = estate.start()
    size = variable(estate, "size").settled()
    variable(estate, "bystander").settled()

    pause(size, True)
    size.edit(value="two")
    size.delete().wait_for("ReconcilePaused")
    operator.wait_for_passes()
    assert github.variables.values() == {"SIZE": "one", "BYSTANDER": "one"}

    pause(size, False)
    size.wait_until_gone()
    assert github.variables.values() == {"BYSTANDER": "one"}


def test_external_name_follows_an_update_that_changes_the_id(estate, github):
    estate.start()
    label = estate.create(LABEL, "bug", {"repository": "app", "name": "bug", "color": "ff0000"}).settled()

    label.edit(name="defect")
    assert label.settled().annotations[EXTERNAL_NAME] == "app:defect"
    assert [write.method for write in github.writes()] == ["POST", "PATCH"]


def test_mistaken_external_name_keeps_the_managed_object(estate, github):
    estate.start()
    size = variable(estate, "size").settled()

    size.annotate(EXTERNAL_NAME, "app:TYPO")
    size.wait_for("ReconcileError", "app:TYPO")
    size.annotate(EXTERNAL_NAME, None)
    assert size.settled().annotations[EXTERNAL_NAME] == "app:SIZE"
    assert len(github.writes()) == 1


def test_replacement_waits_for_its_own_approval(estate, github):
    operator = estate.start()
    size = variable(estate, "size").settled()

    def ask_for(name):
        size.edit(variableName=name)
        size.wait_for("ReplacementRequired", "spec.forProvider.variableName", APPROVE)
        assert size.status["replacement"]["attributes"] == ["spec.forProvider.variableName"]
        return size.status["replacement"]["token"]

    outdated, token = ask_for("WIDTH"), ask_for("HEIGHT")
    size.annotate(APPROVE, outdated)
    operator.wait_for_passes()
    assert github.variables.values() == {"SIZE": "one"}
    assert size.reason("Ready") == "Available"

    size.annotate(APPROVE, token)
    assert "replacement" not in size.settled().status
    assert github.variables.values() == {"HEIGHT": "one"}
    assert size.annotations[EXTERNAL_NAME] == "app:HEIGHT"

    assert ask_for("SIZE") != token
    assert github.variables.values() == {"HEIGHT": "one"}
