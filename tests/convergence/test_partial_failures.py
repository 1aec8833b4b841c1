"""Errors that come after the API has taken a write."""

import pytest

from mocks.faults import first, global_revision, method, refuse, spoil_reply
from mocks.server import error
from support.configurations import VERSION_FILE, variables

OBJECTS = """
    variable "size" {}

    resource "restapi_object" "item" {
      count = 2
      path  = "/objects"
      data  = jsonencode({ id = "item-${count.index}", size = var.size })
    }
"""


def test_an_update_that_took_effect_still_fails_with_an_error_of_no_known_kind(project, rest):
    project.configure(OBJECTS)
    project.apply(size=1)
    rest.faults.append(spoil_reply(error(422, "the rollout is unhealthy"), method("PUT")))
    # This makes the two updates overlap, so that each is due a lone retry.
    rest.faults.insert(0, global_revision(lambda seen: error(422, "the rollout is unhealthy"), first(2)))

    assert "the rollout is unhealthy" in project.apply(code=1, size=2).errors


@pytest.mark.parametrize(("spoilt", "code"), [(1, 0), (1000, 1)], ids=["once", "always"])
def test_an_update_that_took_effect_without_an_answer_is_done_only_if_a_repeat_succeeds(project, github, spoilt, code):
    project.write("settle.hcl", 'budgets { unknown_outcome = "1s" }')
    project.configure(variables(1))
    project.apply()
    github.faults.append(spoil_reply(error(502, "Bad Gateway"), first(spoilt)))

    assert project.apply(value="two", code=code).is_settled == (code == 0)
    assert len(github.writes("PATCH")) >= 2


def test_a_commit_that_was_made_without_an_answer_is_not_made_again(project, github):
    project.configure(VERSION_FILE)
    project.apply()
    github.faults.append(spoil_reply(error(502, "Bad Gateway"), first(1, method("PUT"))))

    assert project.apply(code=1, release="2.0").errors.names("502", "history")
    assert len(github.commits) == 2


def test_a_document_that_reads_back_in_other_formatting_does_not_stop_a_retry(project, rest):
    project.configure(OBJECTS)
    project.apply(size=1)
    rest.faults.append(spoil_reply(error(502, "Bad Gateway"), first(2)))

    project.apply(size=2)
    project.assert_at_rest()


def test_a_create_that_fails_in_its_providers_wait_is_in_doubt(project, rest):
    project.configure(OBJECTS)
    rest.faults.append(refuse(error(409, "waiting for the item create: another operation is in progress")))

    project.apply(code=1, size=1)
    assert len(rest.writes()) == 2
    assert project.noted("doubts") == ["restapi_object.item[0]", "restapi_object.item[1]"]
