"""Where a controller would write for ever, the operator comes to rest and names the cause."""

import json

from mocks.faults import Stall, first, method, refuse, spoil_reply
from mocks.server import error
from support.github_kinds import FILE, LABEL, VARIABLE, deploy_key, variable
from support.managed import CREATE_PENDING, EXTERNAL_NAME, RETRY

SETTINGS = {"repository": "app", "branch": "main", "file": "settings.yaml", "overwriteOnCreate": True}


def test_one_edit_to_a_file_makes_one_commit(estate, github):
    """Crossplane copied the first commit's message into the spec, and then pushed an empty commit at every pass."""
    operator = estate.start()
    settings = estate.create(FILE, "settings", SETTINGS | {"content": "colour: red\n"}).settled()
    assert settings.status["atProvider"]["commitMessage"] == "Add settings.yaml"

    settings.edit(content="colour: blue\n")
    settings.settled()
    operator.wait_for_passes(5)
    assert [commit.content for commit in github.commits] == [b"colour: red\n", b"colour: blue\n"]
    assert settings.read()["spec"]["forProvider"] == SETTINGS | {"content": "colour: blue\n"}


def test_spec_that_crossplane_left_behind_is_held(estate, github):
    operator = estate.start()
    fields = SETTINGS | {"content": "colour: red\n", "commitMessage": "Add settings.yaml"}
    settings = estate.create(FILE, "settings", fields).settled()

    settings.edit(content="colour: blue\n")
    settings.wait_for("Held", "spec.forProvider.commitMessage", "Update settings.yaml")
    assert settings.wait_for_event("Held")["type"] == "Warning"
    operator.stop()
    estate.start().wait_for_passes()
    assert len(github.commits) == 3
    assert (settings.reason("Ready"), settings.reason("Synced")) == ("Available", "Held")

    settings.annotate(RETRY, "1")
    settings.wait_until(lambda: len(github.commits) > 3, "is written again")
    settings.wait_for("Held")
    estate.operators[-1].wait_for_passes()
    assert len(github.commits) <= 5

    settings.edit(commitMessage=None)
    settings.settled()


def test_outside_writer_opens_the_breaker(estate, github):
    operator = estate.start()
    label = estate.create(LABEL, "bug", {"repository": "app", "name": "bug", "color": "ff0000"}).settled()
    (row,) = github.labels.rows

    def undo():
        # Once the write has been read back, so that it counts as a success.
        operator.wait_for_passes(1, kind=LABEL, reason="ReconcileSuccess")
        row["color"] = "000000"

    for _ in range(3):
        undo()
        label.wait_until(lambda: row["color"] == "ff0000", "is set right")
    undo()
    label.wait_for("BreakerOpen", "spec.forProvider.color")
    variable(estate, "bystander").settled()

    operator.stop()
    estate.start().wait_for_passes(kind=LABEL)
    assert len(github.writes("PATCH")) == 3
    assert (label.reason(), row["color"]) == ("BreakerOpen", "000000")

    label.annotate(RETRY, "now")
    label.settled()
    assert (len(github.writes("PATCH")), row["color"]) == (4, "ff0000")


def test_outside_writer_that_is_quicker_than_the_read_back_gets_two_writes(estate, github):
    operator = estate.start()
    size = variable(estate, "size", "ours").settled()

    github.variables.rewrite = lambda row: row | {"value": "theirs"}
    github.variables.rows[0]["value"] = "theirs"
    size.wait_for("Held", "spec.forProvider.value", "ours", "theirs")
    operator.wait_for_passes()
    assert len(github.writes("PATCH")) == 2


def test_edits_spend_the_budget(estate, github, project):
    project.write("settle.hcl", 'loop {\n object_writes = 2\n write_window = "10h"\n}')
    operator = estate.start()
    size = variable(estate, "size").settled()

    size.edit(value="two")
    size.settled().edit(value="three")
    size.wait_for("OverBudget")
    variable(estate, "bystander").settled()
    operator.wait_for_passes()
    assert github.variables.values() == {"SIZE": "two", "BYSTANDER": "one"}


def test_rivals_are_named_and_not_written(estate, github):
    operator = estate.start()
    ours = variable(estate, "size", "ours").settled()
    fields = {"repository": "app", "variableName": "SIZE", "value": "theirs"}
    theirs = estate.create(VARIABLE, "second", fields, {EXTERNAL_NAME: "app:SIZE"})

    theirs.wait_for("Rival", "size", "spec.forProvider.value")
    ours.wait_for("Rival", "second", "spec.forProvider.value")
    operator.wait_for_passes()
    assert len(github.writes()) == 1

    theirs.delete().wait_until_gone()
    ours.settled()
    assert github.variables.values() == {"SIZE": "ours"}
    assert len(github.writes()) == 1


def test_deleting_an_owner_leaves_the_object_to_a_rival_that_has_not_adopted_it(estate, github):
    estate.start()
    ours = variable(estate, "size", "ours").settled()
    theirs = estate.create(VARIABLE, "second", {"repository": "app", "variableName": "SIZE", "value": "theirs"})
    theirs.wait_for("Rival", "size")

    ours.delete().wait_until_gone()
    assert not github.writes("DELETE")


def test_objects_at_one_time_stay_within_the_budget_of_their_provider_config(estate, github, project):
    project.write("settle.hcl", 'loop {\n provider_writes = 2\n write_window = "10h"\n}')
    operator = estate.start()
    sizes = [variable(estate, f"size{number}").settled() for number in range(6)]
    operator.stop()
    for size in sizes:
        size.edit(value="two")

    estate.start()
    sizes[0].wait_until(lambda: [size.reason() for size in sizes].count("OverBudget") == 4, "and its peers wait")
    assert len(github.writes("PATCH")) <= 2


def test_doubt_is_not_ended_by_the_absence_of_another_id(estate, github):
    github.faults.append(stall := Stall())
    operator = estate.start("-leader-election=false")
    size = variable(estate, "size")
    stall.wait_until_reached()
    operator.kill()
    stall.release()

    size.edit(variableName="HEIGHT")
    estate.start("-leader-election=false")
    size.wait_for("InDoubt", "app:SIZE")
    assert "HEIGHT" not in github.variables.values()


def test_throttled_create_is_sent_again_within_the_pass(estate, github):
    github.faults.append(refuse(error(429, "Too Many Requests"), first(2)))
    estate.start()

    size = variable(estate, "size").settled()
    assert [write.status for write in github.writes()] == [429, 429, 201]
    assert not [event for event in size.events() if event["type"] == "Warning"]


def test_failed_write_of_a_type_that_acts_is_not_repeated(estate, github, project):
    project.write("settle.hcl", 'type "github_actions_variable" { acts = true }')
    github.faults.append(refuse(error(429, "Too Many Requests"), first(1)))
    operator = estate.start()
    size = variable(estate, "size")
    size.wait_for("ReconcileError", "429")
    operator.stop()
    estate.start().wait_for_passes(1)

    assert len(github.writes()) == 1
    size.annotate(RETRY, "1")
    size.settled()


def test_unanswered_create_is_in_doubt_until_it_is_adopted(estate, github):
    github.faults.append(spoil_reply(error(504, "Gateway Timeout"), first(1)))
    operator = estate.start()
    key = deploy_key(estate, "ci")

    key.wait_for("InDoubt", EXTERNAL_NAME, CREATE_PENDING)
    key.edit(readOnly=True)
    key.wait_for("InDoubt")
    operator.stop()
    estate.start().wait_for_passes(1)
    assert key.reason() == "InDoubt"
    (row,) = github.keys.rows

    key.annotate(EXTERNAL_NAME, f"app:{row['id']}")
    key.settled()
    assert len(github.writes()) == 1


def test_doubt_blocks_deletion_until_a_person_clears_it(estate, github):
    github.faults.append(refuse(error(504, "Gateway Timeout"), first(2, method("POST"))))
    estate.start()
    wanted, unwanted = deploy_key(estate, "wanted"), deploy_key(estate, "unwanted")
    wanted.wait_for("InDoubt")
    unwanted.wait_for("InDoubt")

    unwanted.delete().wait_for("InDoubt")
    unwanted.annotate(CREATE_PENDING, None)
    unwanted.wait_until_gone()

    wanted.annotate(CREATE_PENDING, None)
    wanted.settled()
    assert [row["title"] for row in github.keys.rows] == ["wanted"]


def test_default_of_the_server_holds_a_document(rest_estate, rest):
    """This provider speaks protocol 6."""
    rest.rewrite = lambda row: {"replication": False} | row
    operator = rest_estate.start()
    mirror = rest_estate.create("Object", "mirror", {"path": "/objects", "data": json.dumps({"id": "mirror"})})

    mirror.wait_for("Held", "spec.forProvider.data")
    operator.wait_for_passes()
    assert len(rest.writes()) == 2
