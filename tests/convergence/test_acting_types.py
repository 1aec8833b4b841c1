"""Types that act when they are written or read. Their calls are never sent twice."""

import pytest

from mocks.aws_lambda import Lambda
from mocks.faults import overlap, spoil_reply
from mocks.rest import Rest
from mocks.server import error


def invocations(count):
    return f"""
        variable "step" {{ default = 1 }}

        resource "aws_lambda_invocation" "migrate" {{
          count           = {count}
          function_name   = "migrate"
          lifecycle_scope = "CRUD"
          input           = jsonencode({{ step = var.step }})
        }}
    """


@pytest.fixture(autouse=True)
def short_budgets(project):
    project.write("settle.hcl", 'budgets {\nretry = "2s"\nunknown_outcome = "2s"\n}')


@pytest.mark.parametrize("status", ["503 Service Unavailable", "429 Too Many Requests"])
def test_status_in_a_functions_own_error_does_not_run_it_again(project, status):
    api = project.serve(Lambda())
    api.function_error = f"sent the invoices; then the audit hook said: {status}"
    project.configure(invocations(1))

    result = project.apply(code=1)
    assert len(api.runs) == 1
    assert result.errors.names("audit hook")
    assert result.is_unsettled


def test_functions_that_fail_together_are_not_tried_alone(project):
    api = project.serve(Lambda())
    project.configure(invocations(2))
    project.apply()
    api.function_error = "KeyError: x"
    api.faults.append(overlap(2))

    result = project.apply(code=1, step=2)
    assert [run["step"] for run in api.runs] == [1, 1, 2, 2]
    assert result.is_unsettled


def test_data_source_that_posts_is_not_repeated_after_a_500(project):
    api = project.start_server(Rest())
    api.faults.append(spoil_reply(error(500, "oops")))
    project.configure(f"""
        data "http" "hook" {{
          url    = "{api.url}/objects"
          method = "POST"
        }}
    """)

    project.plan(code=1)
    assert len(api.objects) == 1
