"""The services that give out tokens: OAuth, the token exchange, impersonation and the metadata server."""

import json
import secrets
import tempfile
import time
from base64 import b64decode, urlsafe_b64decode
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from mocks.server import Reply, Request, Row
from support.certificates import openssl

from .server import CLIENT_CERTIFICATE, GoogleServer, refusal

SCOPES = "https://www.googleapis.com/auth/"
ANY_SERVICE = f"{SCOPES}cloud-platform"
ACCOUNTS = "projects/-/serviceAccounts/"
AUDIENCE = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/ci"
TOKEN_TYPE = "urn:ietf:params:oauth:token-type:"
CLIENT = {"client_id": "gcloud", "client_secret": "client-secret"}
UNAUTHENTICATED = refusal(401, "Invalid Credentials")


@dataclass(frozen=True)
class Grant:
    who: str  # With ` > ` before each account that is impersonated.
    scopes: tuple[str, ...] = (ANY_SERVICE,)


def _denial(description: str) -> Reply:
    return Reply(400, {"error": "invalid_grant", "error_description": description})


def _claims(token: str) -> Row:
    return dict(json.loads(urlsafe_b64decode(token.split(".")[1] + "==")))


class Logins:
    """A refresh token or a proof of identity is `secret-of-NAME`, and logs in as NAME."""

    def __init__(self, server: GoogleServer, key: Path) -> None:
        self.key = key  # Of every service account.
        self.tokens = {"given-token": Grant("given")}
        self.life_seconds = 3600
        self.has_machine_account = False
        self._spent: set[str] = set()
        server.route("POST /token", self._oauth)
        server.route("POST /v1/oauthtoken", self._workforce_refresh)
        server.route("POST /v1/token", self._exchange)
        server.route(f"POST /v1/{ACCOUNTS}(.*):generateAccessToken", self._impersonate)
        server.route("GET /computeMetadata/v1/(.*)", self._metadata)

    def caller(self, authorization: str, *scopes: str) -> str | None:
        """Who it is, if the token is current and has one of the scopes."""
        token = authorization.removeprefix("Bearer ")
        grant = self._signed(token) if token.count(".") == 2 else self.tokens.get(token)
        return grant.who if grant and {ANY_SERVICE, *(SCOPES + it for it in scopes)} & {*grant.scopes} else None

    def _issue(self, who: str, *scopes: str) -> str:
        token = f"issued-{secrets.token_hex(8)}"
        self.tokens[token] = Grant(who, scopes or (ANY_SERVICE,))
        return token

    def _token(self, who: str, *scopes: str, **more: str) -> Reply:
        fields = {"access_token": self._issue(who, *scopes), "token_type": "Bearer", "expires_in": self.life_seconds}
        return Reply(200, fields | more, headers={"Metadata-Flavor": "Google"})

    def _signed(self, token: str) -> Grant | None:
        message, _, signature = token.rpartition(".")
        claims = _claims(token)
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_text(message)
            is_genuine = openssl("dgst", "-sha256", "-sign", self.key, file.name) == urlsafe_b64decode(signature + "==")
        is_current = claims["iat"] <= time.time() < claims["exp"]
        return (
            Grant(claims["iss"], tuple(claims.get("scope", ANY_SERVICE).split())) if is_genuine and is_current else None
        )

    def _oauth(self, request: Request) -> Reply:
        assert request.headers["host"] == "oauth2.googleapis.com"
        form = dict(parse_qsl(request.body.decode()))
        if form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer":
            assert _claims(form["assertion"])["aud"] == "https://oauth2.googleapis.com/token"
            grant = self._signed(form["assertion"])
            return self._token(grant.who, *grant.scopes) if grant else _denial("Invalid JWT Signature.")
        assert form["grant_type"] == "refresh_token" and CLIENT.items() <= form.items()
        who = form["refresh_token"].partition("secret-of-")[2]
        return self._token(who) if who else _denial("Token has been expired or revoked.")

    def _workforce_refresh(self, request: Request) -> Reply:
        """Each refresh token serves once."""
        assert request.headers["host"] == "sts.googleapis.com"
        assert b64decode(request.headers["authorization"].removeprefix("Basic ")).decode() == ":".join(CLIENT.values())
        token = dict(parse_qsl(request.body.decode()))["refresh_token"]
        if token in self._spent:
            return _denial("The refresh token has been replaced.")
        self._spent.add(token)
        return self._token(token.partition("secret-of-")[2], refresh_token=f"next-{token}")

    def _exchange(self, request: Request) -> Reply:
        assert request.headers["host"].startswith("sts.")
        form = dict(parse_qsl(request.body.decode()))
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:token-exchange"
        assert form["requested_token_type"] == f"{TOKEN_TYPE}access_token"
        proof, kind = form["subject_token"], form["subject_token_type"].rpartition(":")[2]
        if kind == "aws4_request":
            headers = {it["key"].lower(): it["value"] for it in json.loads(unquote(proof))["headers"]}
            assert headers["x-goog-cloud-target-resource"] == form["audience"]
            key_id, _, region, *_ = headers["authorization"].partition("Credential=")[2].split("/")
            who = f"{key_id} in {region}"
        elif kind == "mtls":
            chain = json.loads(proof)
            assert chain[0] == request.headers[CLIENT_CERTIFICATE]
            who = f"chain of {len(chain)}"
        elif proof == proof.strip() and proof.startswith("secret-of-"):
            who = proof.removeprefix("secret-of-")
        else:
            return _denial("Unable to parse the ID Token.")
        if "options" in form:
            who += f" for {json.loads(form['options'])['userProject']}"
        return self._token(who, *form["scope"].split(), issued_token_type=f"{TOKEN_TYPE}access_token")

    def _impersonate(self, request: Request, account: str) -> Reply:
        assert request.headers["host"].startswith("iamcredentials.")
        if not (who := self.caller(request.headers.get("authorization", ""), "iam")):
            return UNAUTHENTICATED
        if account.startswith("forbidden@"):
            return refusal(403, "Permission 'iam.serviceAccounts.getAccessToken' denied on resource.")
        asked: Row = request.json
        delegates = asked.get("delegates") or []
        assert all(name.startswith(ACCOUNTS) for name in delegates)
        chain = " > ".join([who, *(name.removeprefix(ACCOUNTS) for name in delegates), account])
        end = time.time() + min(self.life_seconds, int(asked["lifetime"].removesuffix("s")))
        expiry = datetime.fromtimestamp(end, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return Reply(200, {"accessToken": self._issue(chain, *asked["scope"]), "expireTime": expiry})

    def _metadata(self, request: Request, path: str) -> Reply:
        assert request.headers["metadata-flavor"] == "Google"
        if path == "instance/service-accounts/default/token" and self.has_machine_account:
            return self._token("machine")
        return Reply(404, b"Not Found", "text/plain")
