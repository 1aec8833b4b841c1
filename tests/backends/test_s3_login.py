"""Credentials from `aws login`. tofu 1.11 does not read them, so the requests are those that Terraform 1.15 sends."""

import base64
import hashlib
import json
import time

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from backends.strict_aws import FAR_OFF, SECRET, Answer

SESSION = "arn:aws:iam::111122223333:user/me"
CACHE = f"{hashlib.sha256(SESSION.encode()).hexdigest()}.json"
LONG_AGO = "2020-01-01T00:00:00Z"
KEY = ec.generate_private_key(ec.SECP256R1())
RENEWAL = "POST /v1/token"


def keys(name):
    return {"accessKeyId": name, "secretAccessKey": SECRET, "sessionToken": "token"}


def log_in(project, expiry, folder="home/.aws/login/cache"):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    login = {"accessToken": keys("login") | {"accountId": "111122223333", "expiresAt": expiry}, "idToken": "id"}
    login |= {"refreshToken": "first", "clientId": "client", "dpopKey": KEY.private_bytes(*form).decode()}
    project.write(f"{folder}/{CACHE}", json.dumps(login))
    return project.folder / folder / CACHE


def decoded(part):
    return base64.urlsafe_b64decode(part + "==")


@pytest.fixture(autouse=True)
def profile(project, strict_aws):
    project.environment |= {"HOME": str(project.folder / "home"), "AWS_ENDPOINT_URL_SIGNIN": strict_aws.url}
    role = "[profile admin]\nrole_arn = arn:aws:iam::111122223333:role/admin\nsource_profile = default\n"
    project.write("home/.aws/config", f"[default]\nlogin_session = {SESSION}\nregion = us-east-1\n{role}")
    strict_aws.store.having(access_key=None, secret_key=None, skip_requesting_account_id=True).declare(project)


@pytest.mark.parametrize(("name", "signer"), [("default", "login"), ("admin", "login+admin")])
def test_a_fresh_login_is_used_as_it_is(project, strict_aws, name, signer):
    log_in(project, FAR_OFF, "elsewhere")
    project.environment |= {"AWS_LOGIN_CACHE_DIRECTORY": "elsewhere", "AWS_PROFILE": name}
    project.run("init")
    assert strict_aws.calls[-1].signer == signer
    assert RENEWAL not in [call.summary for call in strict_aws.calls]


def test_an_expired_login_is_renewed_once_and_put_back(project, strict_aws):
    cache = log_in(project, LONG_AGO)
    answer = {"accessToken": keys("renewed"), "expiresIn": 900, "refreshToken": "second", "tokenType": "aws_sigv4"}
    strict_aws.overrides[RENEWAL] = Answer(200, json.dumps(answer))
    project.run("init")
    project.run("init")
    assert strict_aws.calls[-1].signer == "renewed"
    (renewal,) = (call for call in strict_aws.calls if call.summary == RENEWAL)
    assert json.loads(renewal.body) == {"clientId": "client", "grantType": "refresh_token", "refreshToken": "first"}

    header, claims, signature = renewal.headers["dpop"].split(".")
    halves = (int.from_bytes(half) for half in (decoded(signature)[:32], decoded(signature)[32:]))
    signed = f"{header}.{claims}".encode()
    KEY.public_key().verify(utils.encode_dss_signature(*halves), signed, ec.ECDSA(hashes.SHA256()))
    header, claims, point = json.loads(decoded(header)), json.loads(decoded(claims)), KEY.public_key().public_numbers()
    assert (header["typ"], header["alg"]) == ("dpop+jwt", "ES256")
    assert [int.from_bytes(decoded(header["jwk"][it])) for it in "xy"] == [point.x, point.y]
    assert (claims["htm"], claims["htu"]) == ("POST", f"{strict_aws.url}/v1/token")
    assert claims["jti"] and claims["iat"] <= time.time()

    saved = json.loads(cache.read_text())
    assert (saved["refreshToken"], saved["idToken"], saved["accessToken"]["accountId"]) == (
        "second",
        "id",
        "111122223333",
    )
    assert cache.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("cached", [None, "[]", "{", '{"accessToken": 1}', "refused"])
def test_a_login_that_does_not_work_says_to_log_in_again(project, strict_aws, cached):
    cache = log_in(project, LONG_AGO)
    strict_aws.overrides[RENEWAL] = Answer(401, json.dumps({"error": "TOKEN_EXPIRED", "message": "expired"}))
    if cached is None:
        cache.unlink()
    elif cached != "refused":
        cache.write_text(cached)
    errors = project.run("init", code=1).errors
    assert errors.names("aws login") and SECRET not in errors
