"""Credentials that run out between the plan and the end of the apply."""

import subprocess

from mocks.faults import refuse
from mocks.github_app import GitHubApp
from mocks.rest import Rest
from mocks.server import Reply, error
from support.configurations import stored_variables, variables


class SearchableRest(Rest):
    """Its provider tries the credentials when it is configured."""

    def __init__(self):
        super().__init__()
        self.objects["seed"] = {"id": "seed"}
        self.route("GET /objects", lambda request: Reply(200, list(self.objects.values())))

    def provider_settings(self):
        return super().provider_settings() + '\ntest_path = "/objects/seed"'


def test_token_that_expires_at_the_prompt_is_fetched_again(project):
    api = project.serve(GitHubApp())
    subprocess.run(["openssl", "genrsa", "-traditional", "-out", project.folder / "key.pem", "2048"], check=True)
    project.configure(variables(1))
    project.apply()

    running = project.start("apply", "-var=value=two")
    running.wait_for_output("Enter a value")
    api.expire_tokens()

    assert project.finish(running, answer="yes\n").is_settled
    assert api.variables.values() == stored_variables(1, "two")


def test_refused_provider_fails_the_apply_although_a_check_met_it_first(project):
    api = project.serve(SearchableRest())
    project.configure("""
        variable "things" { default = 1 }

        resource "restapi_object" "thing" {
          count = var.things
          path  = "/objects"
          data  = jsonencode({ id = "thing" })
        }

        # Holds the thing's delete back, so that the check is the first to need the provider.
        resource "time_sleep" "user" {
          count            = var.things
          destroy_duration = "1s"
          depends_on       = [restapi_object.thing]
        }

        check "health" {
          data "restapi_object" "seed" {
            path         = "/objects"
            search_key   = "id"
            search_value = "seed"
          }

          assert {
            condition     = data.restapi_object.seed.id == "seed"
            error_message = "The seed is missing."
          }
        }
    """)
    project.apply()
    project.save_plan(things=0)
    api.faults.append(refuse(error(401, "token has expired"), lambda request: True))

    result = project.run("apply", "saved.plan", code=1)
    assert result.errors.names("token has expired")
    assert "restapi_object.thing[0]" in project.addresses()
    assert result.is_unsettled


def test_lease_is_renewed_while_writes_take_every_slot(project, toy):
    project.configure("""
        ephemeral "toy_lease" "login" {}

        provider "toy" {}

        provider "toy" {
          alias = "user"
          label = ephemeral.toy_lease.login.token
        }

        resource "toy_thing" "slow" {
          provider = toy.user
          count    = 4
          name     = "slow"
          fault    = "await_renewals"
        }
    """)

    assert project.apply("-parallelism=2").is_settled
    assert toy.names() == ["slow"] * 4
    assert toy.events().count("open") == toy.events().count("close")
