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


def test_delete_gives_up_on_an_object_that_something_else_uses(project, rest):
    project.write("settle.hcl", 'budgets { retry = "1h" }')
    project.configure(SUBNETS)
    project.apply()
    rest.faults.append(refuse(error(409, "DeleteConflict: subnets is in use"), method("DELETE")))

    result = project.run("destroy", "-auto-approve", code=1)
    assert len(rest.writes("DELETE")) <= 15
    assert result.errors.names("DeleteConflict")
    assert project.addresses() == ["restapi_object.subnets"]
    assert result.is_unsettled


@pytest.mark.parametrize(
    ("in_use", "budget"),
    [
        (error(409, "DeleteConflict: subnets is in use"), "retry"),
        (error(422, "subnets is still attached"), "lag"),
        (error(409, "BucketNotEmpty"), "lag"),  # The dependant's type ends in `_object`.
    ],
    ids=["conflict", "lag", "emptied bucket"],
)
def test_delete_waits_for_an_object_whose_user_was_just_deleted(project, rest, in_use, budget):
    project.write("settle.hcl", f'budgets {{ {budget} = "1h" }}')
    project.configure(SUBNETS + DATABASE)
    project.apply()
    rest.faults.append(refuse(in_use, first(3, lambda request: request.is_write and "subnets" in request.path)))

    result = project.run("destroy", "-auto-approve")
    assert rest.objects == {}
    assert [request.status for request in rest.writes("DELETE")] == [200, *[in_use.status] * 3, 200]
    assert result.is_settled
