"""Creates that got no usable answer, and may have made an object."""

import json
from urllib.parse import quote

import pytest

from mocks.aws import NO_RETRIES, Aws
from mocks.server import Reply
from support.configurations import variable


class EchoingSecretsManager(Aws):
    """Fails every call, and quotes the secret: for one of them in a form that no filter knows."""

    more_settings = NO_RETRIES

    def __init__(self):
        super().__init__()
        self.route("POST /", self._fail)

    def _fail(self, request):
        secret = request.json.get("SecretString", "")
        quoted = quote(secret) if request.json["SecretId"] == "escaped" else secret
        return Reply(500, {"__type": "InternalServiceError", "message": f"cannot store {quoted}"})


@pytest.fixture(autouse=True)
def short_budgets(project):
    project.write("settle.hcl", 'budgets {\nretry = "2s"\nunknown_outcome = "1s"\nlook_up = "1s"\n}')


def test_lost_create_with_an_assigned_id_is_not_sent_again(project, github):
    github.keys.lag = 1
    project.configure("""
        resource "github_repository_deploy_key" "ci" {
          repository = "app"
          title      = "ci"
          key        = "ssh-ed25519 AAAA"
        }
    """)

    result = project.apply(code=1)
    assert len(github.keys.rows) == 1
    assert result.is_unsettled
    assert project.noted("doubts") == ["github_repository_deploy_key.ci"]

    assert project.apply(code=1).errors.names("github_repository_deploy_key.ci")
    assert len(github.keys.rows) == 1


@pytest.mark.parametrize("fault", ["garble", "garble_and_throttle"])
def test_create_with_an_unreadable_answer_is_not_sent_again(project, toy, fault):
    project.configure(f"""
        resource "toy_thing" "a" {{
          name  = "a"
          fault = "{fault}"
        }}
    """)

    result = project.apply(code=1)
    assert toy.names() == ["a"]
    assert result.is_unsettled
    assert project.noted("doubts") == ["toy_thing.a"]


def test_doubt_stores_no_write_only_value_that_the_error_quotes(project):
    api = project.serve(EchoingSecretsManager())
    project.environment["TF_VAR_password"] = "ephemeral@canary"
    secrets = {"ephemeral": "var.password", "escaped": "var.password", "literal": '"literal-canary"'}
    for name, secret in secrets.items():
        project.write(
            f"{name}.tf",
            f"""
            resource "aws_secretsmanager_secret_version" "{name}" {{
              secret_id                = "{name}"
              secret_string_wo         = {secret}
              secret_string_wo_version = 1
            }}
            """,
        )
    project.configure('variable "password" { ephemeral = true }')

    result = project.apply(code=1)
    assert len(api.writes(containing="canary")) == len(secrets)
    assert not [path for path in project.folder.glob("*terraform.tfstate*") if b"canary" in path.read_bytes()]
    assert result.is_unsettled
    assert project.noted("doubts") == [f"aws_secretsmanager_secret_version.{name}" for name in secrets]


def test_absence_is_not_proved_by_a_provider_whose_settings_are_unknown(project, github):
    address = "github_actions_variable.lost"
    doubt = {"since": "2026-01-01T00:00:00Z", "cause": "queued", "id": "app:LOST"}
    project.state_file.write_text(json.dumps({"version": 4, "settle": {"version": 2, "doubts": {address: doubt}}}))
    project.configure(variable("lost", '"text"') + 'resource "terraform_data" "switch" { input = false }')
    assert "in doubt" not in project.plan(code=2).output

    project.write("override.tf", 'provider "github" { insecure = terraform_data.switch.output }')
    assert project.plan(code=2).warnings.names(address, "in doubt")


def test_create_named_ahead_is_no_doubt_if_the_state_has_an_object_under_its_id(project, github):
    address = "github_actions_variable.kept"
    project.configure(variable("kept", '"text"'))
    project.apply()
    state = json.loads(project.state_file.read_text())

    for sure_id, remaining in (("app:OTHER", [address]), ("app:KEPT", [])):
        doubt = {"since": "2026-01-01T00:00:00Z", "cause": "queued", "id": sure_id}
        project.state_file.write_text(json.dumps(state | {"settle": {"version": 2, "doubts": {address: doubt}}}))
        project.apply()
        assert project.noted("doubts") == remaining
