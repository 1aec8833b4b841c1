"""S3, the lock table and the sources of credentials in one server. Unlike moto, it checks signatures and the clock."""

import hashlib
import hmac
import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, quote, unquote
from xml.sax.saxutils import escape

from backends.stores import Store

BUCKET = "states"
SECRET = "s3c#r;e=t:/+"  # Of every key. It has each mark that means something in a shared file.
FAR_OFF = "2099-01-01T00:00:00Z"
SIGNATURE = re.compile(r"Credential=([^/]*)/(\S*), ?SignedHeaders=(\S*), ?Signature=(\w*)")


@dataclass(frozen=True)
class Answer:
    status: int
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)


def xml(name: str, text: str = "", **children: str) -> str:
    return f"<{name}>{text}{''.join(xml(*child) for child in children.items())}</{name}>"


def refusal(status: int, code: str) -> Answer:
    return Answer(status, xml("Error", Code=code, Message="refused"))


def table_refusal(code: str) -> Answer:
    return Answer(400, json.dumps({"__type": f"com.amazonaws.dynamodb.v20120810#{code}"}))


def keys_as_json(name: str, token_name: str = "Token") -> str:
    keys = {"AccessKeyId": name, "SecretAccessKey": SECRET, token_name: "token", "Expiration": FAR_OFF}
    return json.dumps({"Version": 1, "Code": "Success"} | keys)


@dataclass(frozen=True)
class Call:
    method: str
    host: str
    path: str  # As it was on the wire.
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes

    @property
    def summary(self) -> str:
        """Such as `PUT /states/key`, `GET /states?list` and `PutItem states/key-md5`."""
        if target := self.headers.get("x-amz-target"):
            request = json.loads(self.body)
            return f"{target.partition('.')[2]} {(request.get('Key') or request['Item'])['LockID']['S']}"
        return f"{self.method} {self.path}{'?list' if 'list-type' in self.query else ''}"

    @property
    def signer(self) -> str:
        found = SIGNATURE.search(self.headers.get("authorization", ""))
        return found[1] if found else ""

    def is_signed(self) -> bool:
        if not (found := SIGNATURE.search(self.headers.get("authorization", ""))):
            return False
        _, scope, names, signature = found.groups()
        query = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(self.query.items()))
        headers = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
        payload = self.headers.get("x-amz-content-sha256") or hashlib.sha256(self.body).hexdigest()
        request = "\n".join([self.method, self.path, query, headers, names, payload]).encode()
        text = "\n".join(["AWS4-HMAC-SHA256", self.headers["x-amz-date"], scope, hashlib.sha256(request).hexdigest()])
        digest = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), text]:
            digest = hmac.digest(digest, part.encode(), "sha256")
        return digest.hex() == signature


class StrictAws(ThreadingHTTPServer):
    """The name of a key tells where it came from: the role `b`, assumed with the key `a`, has the key `a+b`.

    It also answers as a proxy, for any host.
    """

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects: dict[str, str] = {}
        self.items: dict[str, Any] = {}
        self.calls: list[Call] = []
        self.overrides: dict[str, Answer] = {}  # By a pattern for the summary of a call.
        self.next_only: dict[str, Answer] = {}  # The same, for one call.
        self.clock_offset = 0
        self.guard = threading.Lock()

    @property
    def store(self) -> Store:
        place = {"bucket": BUCKET, "key": "state", "region": "us-east-1", "use_path_style": True}
        # A request that missed its endpoint ends here too.
        proxies = dict.fromkeys(["http_proxy", "https_proxy"], self.url)
        endpoints = dict.fromkeys(["s3", "dynamodb", "sts", "iam"], self.url)
        login = {"access_key": "block", "secret_key": SECRET, "skip_credentials_validation": True}
        return Store("s3", place | proxies | login | {"endpoints": endpoints})

    def answer(self, call: Call) -> Answer:
        self.calls.append(call)
        for pattern, answer in (self.next_only | self.overrides).items():
            if re.fullmatch(pattern, call.summary):
                self.next_only.pop(pattern, None)
                return answer
        if credentials := self._unsigned(call):
            return credentials
        if not call.is_signed():
            return refusal(403, "SignatureDoesNotMatch")
        if abs(datetime.fromisoformat(call.headers["x-amz-date"]).timestamp() - time.time() - self.clock_offset) > 900:
            return refusal(403, "RequestTimeTooSkewed")
        if "x-amz-target" in call.headers:
            action, _, name = call.summary.partition(" ")
            return self._table(action, name, json.loads(call.body))
        if call.method == "POST":
            return _role("AssumeRole", call.signer, dict(parse_qsl(call.body.decode())))
        return self._listing(call.query) if "list-type" in call.query else self._object(call)

    def _unsigned(self, call: Call) -> Answer | None:
        if b"Action=AssumeRoleWithWebIdentity" in call.body:
            form = dict(parse_qsl(call.body.decode()))
            return _role(form["Action"], form["WebIdentityToken"], form)
        roles = "GET /latest/meta-data/iam/security-credentials/"
        single_sign_on = {
            "accessKeyId": f"{call.headers.get('x-amz-sso_bearer_token')}+{call.query.get('role_name')}",
            "secretAccessKey": SECRET,
            "sessionToken": "token",
            "expiration": 4_000_000_000_000,
        }
        return {
            "GET /container": Answer(200, keys_as_json("container")),
            "GET /federation/credentials": Answer(200, json.dumps({"roleCredentials": single_sign_on})),
            "PUT /latest/api/token": Answer(200, "v2", {"x-aws-ec2-metadata-token-ttl-seconds": "300"}),
            roles: Answer(200, "node"),
            f"{roles}node": Answer(200, keys_as_json(f"instance-{call.headers.get('x-aws-ec2-metadata-token', 'v1')}")),
        }.get(call.summary)

    def _object(self, call: Call) -> Answer:
        key = unquote(call.path).removeprefix(f"/{BUCKET}").removeprefix("/")
        if call.method == "PUT":
            if "if-none-match" in call.headers and key in self.objects:
                return refusal(412, "PreconditionFailed")
            self.objects[key] = call.body.decode()
            return Answer(200)
        if call.method == "DELETE":
            self.objects.pop(key, None)
            return Answer(204)
        return Answer(200, self.objects[key]) if key in self.objects else refusal(404, "NoSuchKey")

    def _listing(self, query: dict[str, str]) -> Answer:
        """One key a page."""
        keys = sorted(key for key in self.objects if key.startswith(query.get("prefix", "")))
        start = int(query.get("continuation-token", 0))
        page = "".join(xml("Contents", Key=escape(key)) for key in keys[start : start + 1])
        more = json.dumps(start + 1 < len(keys))
        return Answer(200, xml("ListBucketResult", page, IsTruncated=more, NextContinuationToken=str(start + 1)))

    def _table(self, action: str, name: str, request: Any) -> Answer:
        item = self.items.get(name)
        if action == "GetItem":
            return Answer(200, json.dumps({"Item": item} if item else {}))
        if "ConditionExpression" in request:
            expected = list(request.get("ExpressionAttributeValues", {}).values())
            if expected != ([item["Info"]] if item else []):
                return table_refusal("ConditionalCheckFailedException")
        if action == "PutItem":
            self.items[name] = request["Item"]
        else:
            self.items.pop(name, None)
        return Answer(200, "{}")


def _role(action: str, caller: str, form: dict[str, str]) -> Answer:
    name = "+".join(filter(None, [caller, form["RoleArn"].rpartition("/")[2], form.get("ExternalId")]))
    keys = xml("Credentials", AccessKeyId=name, SecretAccessKey=SECRET, SessionToken="token", Expiration=FAR_OFF)
    return Answer(200, xml(f"{action}Response", xml(f"{action}Result", keys)))


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # Head and body go in one write: the AWS SDK for Go can hang up between the two, and then repeats its request.
    wbufsize = -1
    server: StrictAws

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def respond(self) -> None:
        path, _, query = re.sub(r"^http://[^/]*", "", self.path).partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        call = Call(self.command, headers["host"], path, dict(parse_qsl(query, keep_blank_values=True)), headers, body)
        with self.server.guard:
            answer = self.server.answer(call)
        date = self.date_time_string(time.time() + self.server.clock_offset)
        self.send_response_only(answer.status)
        for name, value in (answer.headers | {"Date": date, "Content-Length": str(len(answer.body.encode()))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.body.encode())

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_CONNECT = respond

    def log_message(self, format: str, *args: object) -> None:
        pass
