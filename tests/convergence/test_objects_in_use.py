"""A delete that meets a conflict gets the long budget only if this run removed a user of the object."""

import pytest

from mocks.faults import first, method, refuse
from mocks.server import error

SUBNETS = """
    resource "restapi_object" "subnets" {
      path = "/objects"
      data = jsonencode({ id = "subnets" })
    }
"""
DATABASE = """
    resource "restapi_object" "database" {
      path = "/objects"
      data = jsonencode({ id = "database", subnets = restapi_object.subnets.id })
    }
"""


@pytest.fixture(autouse=True)
def budgets_far_apart(project):
    """No test outlasts the long budget, and the others allow one retry."""
    project.write("settle.hcl", 'budgets {\nretry = "1h"\nunknown_outcome = "1ms"\nlag = "1ms"\n}')


def test_delete_gives_up_on_an_object_that_something_else_uses(project, rest):
    project.configure(SUBNETS)
    project.apply()
    rest.faults.append(refuse(error(409, "DeleteConflict: subnets is in use"), method("DELETE")))

    result = project.run("destroy", "-auto-approve", code=1)
    assert len(rest.writes("DELETE")) <= 15
    assert result.errors.names("DeleteConflict")
    assert project.addresses() == ["restapi_object.subnets"]
    assert result.is_unsettled


def test_delete_waits_for_an_object_whose_user_was_just_deleted(project, rest):
    project.configure(SUBNETS + DATABASE)
    project.apply()
    in_use = error(400, "DependencyViolation: subnets is in use by a dependent object")
    rest.faults.append(refuse(in_use, first(3, lambda request: request.is_write and "subnets" in request.path)))

    result = project.run("destroy", "-auto-approve")
    assert rest.objects == {}
    assert [request.status for request in rest.writes("DELETE")] == [200, 400, 400, 400, 200]
    assert result.is_settled
