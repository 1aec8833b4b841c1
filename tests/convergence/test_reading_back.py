"""Answers that are believed only after another read: gone, deleted, and written without harm to a neighbour."""

import pytest

from mocks.faults import first, method, refuse
from mocks.server import NOT_FOUND, Reply
from support.configurations import variable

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


def order(more=""):
    return f"""
        resource "restapi_object" "order" {{
          path                    = "/objects"
          data                    = jsonencode({{ size = 1 }})
          ignore_server_additions = true
          {more}
        }}
    """


def test_object_that_reads_without_its_id_is_read_again(project, rest):
    project.configure(order())
    project.tofu("apply", "-auto-approve")
    rest.faults.append(refuse(NOT_FOUND, first(1, method("GET"))))
    project.write("main.tf", "")

    assert project.apply().is_settled
    assert rest.objects == {}


def test_object_that_steers_its_own_deletion_is_deleted_once(project, rest):
    project.configure(order('destroy_path = "/objects/{id}/release"'))
    project.apply()
    rest.faults.append(refuse(Reply(200, {}), method("DELETE")))

    assert project.run("destroy", "-auto-approve").is_settled
    assert (len(rest.writes("DELETE")), project.addresses()) == (1, [])


STUBBORN = 'resource "toy_thing" "a" {\nname = "old"\nfault = "ignore_delete"\n}\n'


@pytest.fixture
def stubborn(project, toy):
    project.write("settle.hcl", 'budgets { look_up = "1s" }')
    project.configure(STUBBORN)
    project.apply()


def test_object_that_outlives_its_replacement_is_set_aside(project, toy, stubborn):
    project.write("main.tf", 'resource "toy_thing" "a" { name = "new" }')

    assert project.apply("-replace=toy_thing.a", code=1).is_unsettled
    assert (toy.names(), toy.events().count("delete")) == (["new", "old"], 2)
    assert "deposed" in project.state_file.read_text()


def test_delete_is_not_repeated_after_a_write_that_could_have_made_the_object(project, toy, stubborn):
    project.write(
        "main.tf", 'resource "toy_thing" "a" {\nname = "new"\nprovisioner "local-exec" { command = "true" }\n}'
    )

    result = project.apply("-replace=toy_thing.a", "-detailed-exitcode", code=2)
    assert result.warnings.names("toy_thing.a", "unverified")
    assert (toy.names(), toy.events().count("delete")) == (["new", "old"], 1)


ON_DESTROY = """
    resource "terraform_data" "hook" {
      count = %d

      provisioner "local-exec" {
        when    = destroy
        command = "true"
      }
    }
"""


def test_delete_is_not_repeated_after_a_provisioner_of_a_later_delete(project, toy, stubborn):
    thing = 'resource "toy_thing" "a" {\nname = "old"\nfault = "ignore_delete"\ndepends_on = [terraform_data.hook]\n}'
    project.write("main.tf", ON_DESTROY % 1 + thing)
    project.apply()
    project.write("main.tf", ON_DESTROY % 0)

    assert project.apply("-detailed-exitcode", code=2).warnings.names("toy_thing.a", "unverified")
    assert toy.events().count("delete") == 1


def test_delete_is_not_repeated_after_a_type_that_acts(project, toy, stubborn):
    project.write("settle.hcl", 'budgets { look_up = "1s" }\ntype "terraform_data" { acts = true }')
    project.write("main.tf", STUBBORN + 'resource "terraform_data" "job" { input = toy_thing.a.id }')

    result = project.apply("-replace=toy_thing.a", "-detailed-exitcode", code=2)
    assert result.warnings.names("toy_thing.a", "unverified")
    assert toy.events().count("delete") == 1


def test_read_that_only_echoes_the_state_does_not_fail_a_destroy(project, toy):
    project.write("settle.hcl", 'budgets { look_up = "1s" }')
    project.configure('resource "toy_thing" "a" {\nname = "a"\nfault = "echo"\n}')
    project.apply()

    assert project.run("destroy", "-auto-approve").warnings.names("toy_thing.a", "unverified")
    assert (toy.names(), project.addresses()) == ([], [])


@pytest.mark.parametrize("is_in_the_table", [True, False])
def test_setting_that_reads_its_parent_does_not_fail_its_removal(project, aws, is_in_the_table):
    if not is_in_the_table:
        project.write("settle.hcl", 'budgets { look_up = "1s" }\ntype "aws_kms_key_policy" { outlives_delete = false }')
    project.configure('resource "aws_kms_key" "app" {}')
    project.write(
        "policy.tf",
        """
        resource "aws_kms_key_policy" "app" {
          key_id                             = aws_kms_key.app.id
          policy                             = aws_kms_key.app.policy
          bypass_policy_lockout_safety_check = true
        }
        """,
    )
    project.apply()
    project.write("policy.tf", "")

    assert project.apply().is_settled == is_in_the_table
    assert project.addresses() == ["aws_kms_key.app"]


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


def test_write_that_unsettles_its_neighbour_is_not_settled(project, github):
    def undo_parent(request, proceed):
        if request.method == "POST":
            github.variables.rows[0]["value"] = "undone"
        return proceed(request)

    project.configure(variable("parent", '"on"'))
    project.apply()
    project.write("child.tf", variable("child", "github_actions_variable.parent.id"))
    github.faults.append(undo_parent)

    result = project.apply()
    assert result.is_unsettled
    assert result.warnings.names("github_actions_variable.parent", "value", "github_actions_variable.child")


def test_key_that_is_only_in_the_state_is_not_looked_for_after_its_deletion(project):
    project.configure('resource "tls_private_key" "it" { algorithm = "ED25519" }')
    project.apply()

    assert project.apply("-destroy").is_settled
