"""A failed write is a failure, whatever a read shows afterwards."""

import re

from mocks.aws import action_of
from mocks.aws_lambda import Lambda
from mocks.cognito import Cognito
from mocks.faults import first, refuse
from mocks.server import Reply

THROTTLED = Reply(400, {"__type": "TooManyRequestsException", "message": "Rate exceeded"})
DENIED = Reply(403, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", "text/xml")


def test_failed_rollout_is_not_done_although_it_reads_back_right(project):
    api = project.serve(Lambda())
    project.write("settle.hcl", 'budgets { unknown_outcome = "2s" }')
    project.configure("""
        variable "mode" { default = "one" }

        resource "aws_lambda_function" "app" {
          function_name = "app"
          role          = "arn:aws:iam::123456789012:role/app"
          package_type  = "Image"
          image_uri     = "registry.invalid/app:1"
          description   = var.mode
        }

        resource "terraform_data" "cut_over" {
          triggers_replace = aws_lambda_function.app.description
          provisioner "local-exec" { command = "echo ${var.mode} >live" }
        }
    """)
    project.apply()
    api.rollout_error = "InternalError"

    result = project.apply(code=1, mode="two")
    assert (project.folder / "live").read_text() == "one\n"
    assert result.errors.names("aws_lambda_function.app", "InternalError")
    assert result.is_unsettled


def test_what_a_failed_update_did_is_kept_so_that_it_can_be_undone(project, aws):
    def groups():
        listing = aws.call("iam", Action="ListGroupsForUser", UserName="alice", Version="2010-05-08")
        return re.findall(r"<GroupName>(\w+)<", listing)

    project.configure("""
        variable "groups" { type = list(string) }

        resource "aws_iam_user" "alice" { name = "alice" }

        resource "aws_iam_group" "all" {
          for_each = toset(["staff", "admins", "billing"])
          name     = each.key
        }

        resource "aws_iam_user_group_membership" "alice" {
          user       = aws_iam_user.alice.name
          groups     = var.groups
          depends_on = [aws_iam_group.all]
        }
    """)
    project.apply(groups=["staff"])
    aws.faults.append(refuse(DENIED, lambda request: b"AddUserToGroup" in request.body and len(groups()) > 1))
    failed = project.apply(code=1, groups=["staff", "admins", "billing"])
    assert len(groups()) == 2
    aws.faults.clear()

    reverted = project.apply(groups=["staff"])
    assert groups() == ["staff"]
    assert failed.is_unsettled and reverted.is_settled


def test_create_that_failed_half_way_is_made_again(project):
    api = project.serve(Cognito())
    api.faults.append(refuse(THROTTLED, first(1, lambda request: action_of(request) == "AdminSetUserPassword")))
    project.configure("""
        resource "aws_cognito_user" "alice" {
          user_pool_id = "us-east-1_pool"
          username     = "alice"
          password     = "Correct-horse-1"
        }
    """)

    assert project.try_apply().code == 1 or api.password
    assert project.apply().is_settled
    assert api.password == "Correct-horse-1"
