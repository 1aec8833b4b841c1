"""What is no ground for a hold, and what a hold must not cover."""

import json
from itertools import count

from mocks.faults import refuse
from mocks.server import Reply
from support.configurations import variables


def test_two_writes_of_different_values_make_no_hold(project, github):
    project.configure(variables(1))
    project.apply(value="1")
    row = github.variables.rows[0]
    for value in ("2", "3"):
        # Every write works, but reads lag until the run is over.
        stale = Reply(200, dict(row))
        github.faults[:] = [refuse(stale, lambda request: not request.is_write and "SETTING" in request.path)]
        project.apply(value=value)
    github.faults.clear()
    project.assert_at_rest()
    row["value"] = "2"

    result = project.apply()
    assert row["value"] == "3"
    assert result.is_settled


def test_drift_beside_a_volatile_value_in_one_document_is_corrected(project, rest):
    request_ids = count()

    def stamp_reads(request, proceed):
        reply = proceed(request)
        is_read = reply.status == 200 and not request.is_write
        return Reply(200, reply.body | {"request_id": next(request_ids)}) if is_read else reply

    rest.faults.append(stamp_reads)
    project.configure("""
        resource "restapi_object" "account" {
          path = "/objects"
          data = jsonencode({ id = "account", admin = false })
        }
    """)
    project.apply()
    project.apply()
    rest.objects["account"]["admin"] = True

    project.apply()
    assert rest.values("admin") == {"account": False}


def test_renewal_that_the_provider_plans_is_never_held(project):
    project.configure("""
        resource "tls_private_key" "site" { algorithm = "ED25519" }

        # Always due for renewal.
        resource "tls_self_signed_cert" "site" {
          private_key_pem       = tls_private_key.site.private_key_pem
          validity_period_hours = 48
          early_renewal_hours   = 48
          allowed_uses          = ["server_auth"]
          subject { common_name = "example.test" }
        }

        output "serial" { value = tls_self_signed_cert.site.id }
    """)
    project.apply()
    expired = project.output("serial")
    # Stands in for the passing of time: the provider goes by this attribute.
    state = json.loads(project.state_file.read_text())
    certificate = next(it for it in state["resources"] if it["type"] == "tls_self_signed_cert")
    certificate["instances"][0]["attributes"]["validity_end_time"] = "2020-01-01T00:00:00Z"
    project.state_file.write_text(json.dumps(state))

    project.apply()
    assert project.output("serial") != expired
    assert project.noted("holds") == []
