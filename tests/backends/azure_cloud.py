"""Azure behind a proxy: its logins and Resource Manager as Microsoft documents them, and Blob Storage on Azurite.

A token reads `WAY@RESOURCE`, so a test can tell how it was got.
"""

import base64
import hashlib
import json
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding

from backends.relay import Relay, Verbatim
from mocks.server import Mock, Reply, Request, error
from support import azurite
from support.certificates import LOOPBACK, Certificate, Maker
from support.project import Project

TENANT = "11111111-1111-4111-8111-111111111111"
CLIENT = "22222222-2222-4222-8222-222222222222"
SUBSCRIPTION = "33333333-3333-4333-8333-333333333333"
SECRET = "a+secret&more=~"
JOB_TOKEN = "the-job-s-own-token"
HOST_SECRET = "known-only-on-this-host"
STORAGE = "https://storage.azure.com"
USUAL_HOST = f"{azurite.ACCOUNT}.blob.core.windows.net"
ZONE_HOST = f"{azurite.ACCOUNT}.z7.blob.storage.azure.net"
HOSTS = [
    *(USUAL_HOST, ZONE_HOST, "login.microsoftonline.com", "management.azure.com", "*.vault.azure.net"),
    *("*.blob.core.chinacloudapi.cn", "login.chinacloudapi.cn", "management.chinacloudapi.cn"),
    *("*.blob.core.usgovcloudapi.net", "login.microsoftonline.us", "management.usgovcloudapi.net"),
    *("*.blob.own.test", "*.own.test", "*.managedhsm.azure.net"),
]
AZ = f"""#!/bin/sh
echo "$*" >>"$(dirname "$0")/calls"
[ -z "$AZ_REFUSAL" ] || {{ echo "ERROR: $AZ_REFUSAL" >&2; exit 1; }}
[ "$2" != show ] || exec echo '{{"id": "{SUBSCRIPTION}", "tenantId": "{TENANT}"}}'
case $* in *--tenant*--subscription* | *--subscription*--tenant*) echo "ERROR: only one of them" >&2; exit 1 ;; esac
case $* in *"--subscription unknown"*) echo "ERROR: no such subscription" >&2; exit 1 ;; esac
tenant={TENANT}
while [ $# != 0 ]; do
  case $1 in --scope | --resource) resource=${{2%/.default}} ;; --tenant) tenant=$2 ;; esac
  shift
done
printf '{{"accessToken": "cli@%s", "tenant": "%s", "expiresOn": "2099-01-01 00:00:00.000000"}}' "$resource" "$tenant"
"""


def site_certificate(folder: Path) -> Certificate:
    return Maker(folder)(",DNS:".join([LOOPBACK, *HOSTS]))


def storage_error(status: int, code: str, more: str = "") -> Reply:
    text = f"\ufeff<Error><Code>{code}</Code><Message>Refused.\nRequestId:1</Message>{more}</Error>"
    return Reply(status, text.encode(), "application/xml", {"x-ms-error-code": code})


def decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


class Azure(Relay):
    def __init__(self, storage: str, certificate: Certificate) -> None:
        super().__init__(f"http://{storage}", certificate)
        self._trusted = certificate.path
        self.ways: list[str] = []  # Of each token that a service accepted.
        self.id_tokens = {"given-id-token": "oidc"}  # Those that the application trusts, and their ways.
        self.certificate: Certificate | None = None  # The application's.
        self.lifetime = 3599
        self.blob_host = USUAL_HOST
        self.arc_key: Path | None = None
        account = rf"/subscriptions/{SUBSCRIPTION}/resourceGroups/team \(1\)/providers/Microsoft.Storage"
        account += f"/storageAccounts/{azurite.ACCOUNT}"
        self.route(r"GET /([^/]+)/v2.0/.well-known/openid-configuration", self._describe_tenant)
        self.route(r"GET /common/discovery/instance", self._describe_instance)
        self.route(r"POST /([^/]+)/oauth2/v2.0/token", self._log_in)
        self.route(r"GET /actions", self._give_actions_token)
        self.route(r"POST /pipelines", self._give_pipeline_token)
        self.route(r"(?:GET|POST) /identity/(\w+)", self._give_managed_token)
        self.route(r"GET /metadata/endpoints", self._describe_cloud)
        self.route(f"GET {account}", self._describe_account)
        self.route(f"POST {account}/listKeys", self._list_keys)

    @property
    def environment(self) -> dict[str, str]:
        proxy = f"http://{self.host}"
        return {"HTTPS_PROXY": proxy, "HTTP_PROXY": proxy, "SSL_CERT_FILE": str(self._trusted)}

    def asked(self, ending: str) -> list[Request]:
        return [request for request in self.log if request.path.endswith(ending)]

    def accepts(self, request: Request, resource: str) -> bool:
        way, _, audience = request.headers.get("authorization", "").removeprefix("Bearer ").partition("@")
        is_right = audience.rstrip("/") == resource
        self.ways += [way] if is_right else []
        return is_right

    def _dispatch(self, request: Request) -> Reply:
        assert isinstance(request, Verbatim)
        if ".blob." not in request.headers["host"]:
            return Mock._dispatch(self, request)
        if request.headers.get("authorization", "").startswith("Bearer "):
            if not self.accepts(request, STORAGE):
                return storage_error(401, "InvalidAuthenticationInfo")
            headers = {name: value for name, value in request.headers.items() if name != "authorization"}
            target = f"{request.target}{'&' if request.query else '?'}{azurite.signature()}"
            request = replace(request, headers=headers, target=target)
        return super()._dispatch(request)

    def _describe_instance(self, request: Request) -> Reply:
        address = f"https://login.own.test/{TENANT}/v2.0/.well-known/openid-configuration"
        return Reply(200, {"tenant_discovery_endpoint": address})

    def _describe_tenant(self, request: Request, tenant: str) -> Reply:
        base = f"https://{request.headers['host']}/{tenant}"
        endpoints = {f"{name}_endpoint": f"{base}/oauth2/v2.0/{name}" for name in ("token", "authorization")}
        return Reply(200, endpoints | {"issuer": f"{base}/v2.0"})

    def _log_in(self, request: Request, tenant: str) -> Reply:
        form = dict(parse_qsl(request.body.decode()))
        assert request.headers["content-type"].startswith("application/x-www-form-urlencoded")
        assert form["grant_type"] == "client_credentials"
        if assertion := form.get("client_assertion"):
            assert form["client_assertion_type"] == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
            way = self._check_signed(request, assertion) if "." in assertion else self.id_tokens.get(assertion)
        else:
            way = "secret" if form["client_secret"] == SECRET else None
        if not way or (tenant, form["client_id"]) != (TENANT, CLIENT):
            description = "AADSTS7000215: The credential is not valid.\r\nTrace ID: 1\r\nTimestamp: now"
            return Reply(401, {"error": "invalid_client", "error_description": description, "error_codes": [7000215]})
        [scope] = [scope for scope in form["scope"].split() if scope.endswith("/.default")]
        token = f"{way}@{scope.removesuffix('/.default')}"
        return Reply(200, {"token_type": "Bearer", "expires_in": self.lifetime, "access_token": token})

    def _check_signed(self, request: Request, assertion: str) -> str:
        assert self.certificate
        known = x509.load_pem_x509_certificate(self.certificate.path.read_bytes())
        signed, _, signature = assertion.rpartition(".")
        header, claims = (json.loads(decode(part)) for part in signed.split("."))
        assert header["alg"] == "PS256"
        assert decode(header["x5t#S256"]) == hashlib.sha256(known.public_bytes(Encoding.DER)).digest()
        key = known.public_key()
        assert isinstance(key, rsa.RSAPublicKey)
        key.verify(decode(signature), signed.encode(), padding.PSS(padding.MGF1(SHA256()), padding.PSS.AUTO), SHA256())
        assert claims["aud"] == f"https://{request.headers['host']}{request.path}"
        assert claims["iss"] == claims["sub"] == CLIENT and claims["jti"]
        assert claims["nbf"] <= time.time() < claims["exp"]
        return "certificate"

    def _give_actions_token(self, request: Request) -> Reply:
        if request.headers["authorization"] != f"Bearer {JOB_TOKEN}":
            return error(401, "Bad credentials")
        assert request.query["api-version"] == "2.0"
        token = f"actions-token-for-{request.query['audience']}"
        self.id_tokens[token] = "actions"
        return Reply(200, {"value": token})

    def _give_pipeline_token(self, request: Request) -> Reply:
        assert request.headers["authorization"] == f"Bearer {JOB_TOKEN}" and request.headers["content-length"] == "0"
        assert request.query == {"api-version": "7.1", "serviceConnectionId": "connection"}
        self.id_tokens["pipeline-token"] = "pipeline"
        return Reply(200, {"oidcToken": "pipeline-token"})

    def _give_managed_token(self, request: Request, host: str) -> Reply:
        version, header, value = {
            "instance": ("2018-02-01", "metadata", "true"),
            "app_service": ("2019-08-01", "x-identity-header", HOST_SECRET),
            "service_fabric": ("2019-07-01-preview", "secret", HOST_SECRET),
            "machine_learning": ("2017-09-01", "secret", HOST_SECRET),
            "cloud_shell": (None, "metadata", "true"),
            "arc": ("2020-06-01", "metadata", "true"),
        }[host]
        fields = dict(parse_qsl(request.body.decode())) if host == "cloud_shell" else request.query
        assert (fields.get("api-version"), request.headers.get(header)) == (version, value)
        if host == "arc" and request.headers.get("authorization") != f"Basic {HOST_SECRET}":
            return Reply(401, headers={"WWW-Authenticate": f"Basic realm={self.arc_key}"})
        is_assigned = fields.get("clientid" if host == "machine_learning" else "client_id") == CLIENT
        token = f"{host}{'-assigned' if is_assigned else ''}@{fields['resource']}"
        expiry = str(int(time.time()) + self.lifetime)
        return Reply(200, {"access_token": token, "expires_on": expiry, "token_type": "Bearer"})

    def _describe_cloud(self, request: Request) -> Reply:
        login = {"loginEndpoint": "https://login.own.test", "audiences": ["https://management.core.own.test/"]}
        services = {"resourceManager": "https://management.own.test/", "suffixes": {"storage": "own.test"}}
        return Reply(200, {"name": "Own", "authentication": login} | services)

    def _manage(self, request: Request, answer: object) -> Reply:
        assert request.query["api-version"]
        resource = (
            request.headers["host"].replace("management.", "management.core.").replace("azure.com", "windows.net")
        )
        if not self.accepts(request, f"https://{resource}"):
            return Reply(401, {"error": {"code": "InvalidAuthenticationTokenAudience", "message": "Not for me."}})
        return Reply(200, answer)

    def _describe_account(self, request: Request) -> Reply:
        return self._manage(request, {"properties": {"primaryEndpoints": {"blob": f"https://{self.blob_host}/"}}})

    def _list_keys(self, request: Request) -> Reply:
        assert request.headers["content-length"] == "0"
        return self._manage(request, {"keys": [{"keyName": "key1", "value": azurite.KEY, "permissions": "FULL"}]})


def install_az(project: Project) -> Path:
    """An `az` that is logged in, and older than 2.54. Returns the file of its calls."""
    project.write("programs/az", AZ)
    (project.folder / "programs/az").chmod(0o755)
    project.environment["PATH"] = f"{project.folder / 'programs'}:{project.environment['PATH']}"
    return project.folder / "programs/calls"
