"""Answers that are believed only after another read: gone, deleted, and written without harm to a neighbour."""

from mocks.faults import first, refuse
from mocks.server import NOT_FOUND

DEPLOY_KEY = """
    resource "github_repository_deploy_key" "ci" {
      repository = "app"
      title      = "ci"
      key        = "ssh-ed25519 AAAA"
    }
"""


def test_old_object_is_gone_only_once_a_second_read_agrees(project, github):
    project.configure(DEPLOY_KEY)
    project.tofu("apply", "-auto-approve")  # So that settle has no note of a recent create.
    github.faults.append(refuse(NOT_FOUND, first(1, lambda request: "/keys/" in request.path)))

    assert project.apply().is_settled
    assert [request for request in github.log if "/keys/" in request.path and request.status == 404]
    assert len(github.keys.rows) == 1
    project.assert_at_rest()

    github.keys.rows.clear()
    assert project.apply().is_settled
    assert len(github.keys.rows) == 1


def test_object_that_outlives_two_deletes_stays_in_the_state(project, toy):
    project.write("settle.hcl", 'budgets {\nlag = "1s"\nlook_up = "1s"\n}')
    project.configure("""
        resource "toy_thing" "plain" { name = "plain" }

        resource "toy_thing" "stubborn" {
          name  = "stubborn"
          fault = "ignore_delete"
        }
    """)
    project.apply()
    project.write("main.tf", "")

    result = project.try_apply()
    assert toy.names() == ["stubborn"]
    assert result.is_unsettled
    assert project.addresses() == ["toy_thing.stubborn"]
    assert toy.events().count("delete") == 3


def test_write_that_unsettles_its_neighbour_is_not_settled(project, aws):
    project.configure("""
        resource "aws_security_group" "web" {
          name = "web"

          ingress {
            from_port   = 443
            to_port     = 443
            protocol    = "tcp"
            cidr_blocks = ["10.1.0.0/16"]
          }
        }
    """)
    project.apply()
    project.write(
        "rule.tf",
        """
        resource "aws_vpc_security_group_ingress_rule" "extra" {
          security_group_id = aws_security_group.web.id
          ip_protocol       = "tcp"
          from_port         = 8080
          to_port           = 8080
          cidr_ipv4         = "10.2.0.0/16"
        }
        """,
    )

    result = project.try_apply()
    project.plan(code=2)
    assert result.is_unsettled
