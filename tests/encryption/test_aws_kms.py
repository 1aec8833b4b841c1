"""The `aws_kms` key provider, on moto."""

import json
from collections.abc import Iterator
from urllib.parse import parse_qs

import pytest

from encryption.steps import SECRET, check_sharing, encrypt, keyed, target
from mocks.faults import first, refuse
from mocks.moto_front import MotoFront
from mocks.server import Reply, Request
from support import moto, tunnels
from support.project import Project


@pytest.fixture(scope="module")
def moto_url() -> Iterator[str]:
    with moto.serving() as url:
        yield url


@pytest.fixture
def kms(project: Project, moto_url: str) -> MotoFront:
    front = project.start_server(MotoFront(moto_url))
    project.environment |= {"AWS_ENDPOINT_URL": front.url, "HTTPS_PROXY": front.url, "HTTP_PROXY": front.url}
    project.environment |= {"AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "unused", "AWS_REGION": "us-east-1"}
    return front


def new_key(kms: MotoFront) -> str:
    headers = {
        "Authorization": "AWS4-HMAC-SHA256 Credential=unused/20260101/us-east-1/kms/aws4_request",
        "Content-Type": "application/x-amz-json-1.1",
        "X-Amz-Target": "TrentService.CreateKey",
    }
    reply = kms.answer(Request("POST", "/", {}, headers, b"{}"))
    kms.log.clear()
    assert isinstance(reply.body, bytes)
    return str(json.loads(reply.body)["KeyMetadata"]["Arn"])


def action_of(request: Request) -> str:
    return request.headers["x-amz-target"].removeprefix("TrentService.")


def method(key: str, more: str = "", spec: str = "AES_256") -> str:
    return keyed("aws_kms", f'kms_key_id = "{key}"\nkey_spec = "{spec}"\n{more}')


def test_the_engines_share_a_state(project: Project, kms: MotoFront) -> None:
    check_sharing(project, method(new_key(kms)))


def test_every_request_names_the_key_and_throttling_is_outlasted(project: Project, kms: MotoFront) -> None:
    key = new_key(kms)
    encrypt(project, method(key, spec="AES_128"), target())
    kms.faults.append(refuse(Reply(400, {"__type": "ThrottlingException"}), first(1)))
    project.apply()
    assert project.output("kept") == f"{SECRET}-0"
    asked = [(action_of(it), it.json["KeyId"], it.json.get("KeySpec")) for it in kms.log]
    assert asked == [("GenerateDataKey", key, "AES_128")] * 2 + [("Decrypt", key, None)]


def test_a_role_is_assumed_at_the_endpoint_of_the_block(project: Project, kms: MotoFront) -> None:
    sts = project.start_server(MotoFront(kms.moto_url))
    login = f"""
        access_key          = "given"
        secret_key          = "unused"
        allowed_account_ids = ["123456789012"]
        assume_role = {{
          role_arn = "arn:aws:iam::123456789012:role/keys"
          tags     = {{ team = "a" }}
        }}
        endpoints {{ sts = "{sts.url}" }}
    """
    encrypt(project, method(new_key(kms), login), target())
    project.apply()
    form = parse_qs(sts.log[0].body.decode())
    assert form["Action"] == ["AssumeRole"] and form["Tags.member.1.Key"] == ["team"]
    assert "Credential=given/" in sts.log[0].headers["authorization"]
    assert [action_of(it) for it in kms.log if "Credential=ASIA" in it.headers["authorization"]] == ["GenerateDataKey"]


def test_govcloud_has_a_fips_host_of_its_own(project: Project, kms: MotoFront) -> None:
    del project.environment["AWS_ENDPOINT_URL"]
    settings = """
        region                      = "us-gov-west-1"
        use_fips_endpoint           = true
        skip_credentials_validation = true
        skip_requesting_account_id  = true
        max_retries                 = 1
    """
    encrypt(project, method("alias/any", settings), target())
    # It lets nobody through without a login.
    with tunnels.serving(0) as tunnel:
        project.environment["HTTPS_PROXY"] = f"http://127.0.0.1:{tunnel.port}"
        project.apply(code=1)
    assert set(tunnel.asked_for) == {"kms-fips.us-gov-west-1.amazonaws.com:443"}


def test_a_failure_names_its_cause(project: Project, kms: MotoFront) -> None:
    encrypt(project, method("alias/absent"), target())
    assert project.apply(code=1).errors.names("key_provider.aws_kms.main", "NotFoundException")
    encrypt(project, method("alias/absent", spec="AES_512"), target())
    assert project.apply(code=1).errors.names("key_spec", "AES_256")
    del project.environment["AWS_REGION"]
    encrypt(project, method("alias/absent"), target())
    errors = project.apply(code=1).errors
    assert errors.names("region", "AWS_REGION") and "-backend-config" not in errors
    assert not project.state_file.exists() or project.state_file.read_text() == ""
