"""Cloud Storage: the emulator, behind what it lacks. That is logins, preconditions, pages and the caller's keys."""

import hashlib
import json
import uuid
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import quote, urlencode

from mocks.server import Reply, Request, Row

from .logins import UNAUTHENTICATED, Logins
from .server import GoogleServer, refusal

Route = Callable[..., Reply]
PAGE_SIZE = 2
SCOPES = ("devstorage.read_write", "devstorage.full_control")
NO_BUCKET = refusal(404, "The specified bucket does not exist.")


class Storage:
    """Has one bucket, which is new."""

    def __init__(self, server: GoogleServer, logins: Logins, emulator: str) -> None:
        self.bucket = f"bucket-{uuid.uuid4().hex}"
        self.emulator, self._logins = emulator, logins
        self.callers: list[tuple[str, str | None]] = []  # Each with the project that it is billed to.
        self.keys: dict[str, str | None] = {}  # By object: the digest of a supplied key, or the name of one in KMS.
        self._ask("POST", "/storage/v1/b", json.dumps({"name": self.bucket}).encode(), "application/json")
        # tofu downloads through the XML API, which is the last of these.
        routes: dict[str, Route] = {
            "GET /storage/v1/b/([^/]+)/o": self._list,
            "GET /storage/v1/b/([^/]+)/o/(.+)": self._get,
            "DELETE /storage/v1/b/([^/]+)/o/(.+)": self._delete,
            "POST /upload/storage/v1/b/([^/]+)/o": self._upload,
            "GET /(bucket-[^/]+)/(.+)": self._download,
        }
        for pattern, handler in routes.items():
            server.route(pattern, self._guarded(handler))

    def names(self) -> list[str]:
        return [item["name"] for item in self._json(self._objects())["items"]]

    def read(self, name: str) -> bytes:
        return self._ask("GET", self._objects(name, alt="media")).payload

    def write(self, name: str, content: bytes) -> None:
        reply = self._ask(
            "POST", f"/upload{self._objects()}{urlencode({'uploadType': 'media', 'name': name})}", content
        )
        assert reply.status == 200

    def generation(self, name: str) -> str:
        """0 if there is no such object."""
        return str(self._json(self._objects(name)).get("generation", 0))

    def _objects(self, name: str = "", /, **query: str) -> str:
        return f"/storage/v1/b/{self.bucket}/o{name and '/' + quote(name, safe='')}?{urlencode(query)}"

    def _ask(self, method: str, target: str, body: bytes | None = None, kind: str = "text/plain") -> Reply:
        with closing(HTTPConnection(self.emulator)) as connection:
            connection.request(method, target, body, {"Content-Type": kind})
            response = connection.getresponse()
            hashes = {name: value for name, value in response.getheaders() if name == "X-Goog-Hash"}
            return Reply(response.status, response.read(), response.getheader("Content-Type", ""), hashes)

    def _json(self, target: str) -> Row:
        return dict(json.loads(self._ask("GET", target).payload or b"{}"))

    def _guarded(self, handler: Route) -> Route:
        def answer(request: Request, bucket: str, *name: str) -> Reply:
            if not (who := self._logins.caller(request.headers.get("authorization", ""), *SCOPES)):
                return UNAUTHENTICATED
            self.callers.append((who, request.headers.get("x-goog-user-project")))
            return handler(request, *name) if bucket == self.bucket else NO_BUCKET

        return answer

    def _obstacle(self, request: Request, name: str) -> Reply | None:
        found = self.generation(name)
        if request.method != "POST" and (found == "0" or request.query.get("generation", found) != found):
            return refusal(404, f"No such object: {self.bucket}/{name}")
        if request.query.get("ifGenerationMatch", found) != found:
            return refusal(412, "At least one of the pre-conditions you specified did not hold.")
        return None

    def _list(self, request: Request) -> Reply:
        filters = {name: value for name, value in request.query.items() if name in ("prefix", "delimiter")}
        items = self._json(self._objects(**filters))["items"]
        start = int(request.query.get("pageToken", 0))
        end = start + min(PAGE_SIZE, int(request.query.get("maxResults", PAGE_SIZE)))
        page = {"kind": "storage#objects", "items": items[start:end], "nextPageToken": end < len(items) and str(end)}
        return Reply(200, {name: value for name, value in page.items() if value})

    def _get(self, request: Request, name: str) -> Reply:
        if request.query.get("alt") == "media":
            return self._download(request, name)
        return self._obstacle(request, name) or self._ask("GET", self._objects(name))

    def _download(self, request: Request, name: str) -> Reply:
        if obstacle := self._obstacle(request, name):
            return obstacle
        stored = self.keys.get(name) or ""
        if _supplied_key(request) != (None if stored.startswith("projects/") else stored or None):
            return refusal(400, "The target object is not encrypted by the customer-supplied encryption key given.")
        reply = self._ask("GET", self._objects(name, alt="media"))
        return replace(reply, headers={**reply.headers, "X-Goog-Generation": self.generation(name)})

    def _delete(self, request: Request, name: str) -> Reply:
        return self._obstacle(request, name) or replace(self._ask("DELETE", self._objects(name)), status=204)

    def _upload(self, request: Request) -> Reply:
        name = request.query["name"]
        if obstacle := self._obstacle(request, name):
            return obstacle
        self.keys[name] = _supplied_key(request) or request.query.get("kmsKeyName")
        target = f"/upload{self._objects()}{urlencode(request.query)}"
        return self._ask("POST", target, request.body, request.headers["content-type"])


def _supplied_key(request: Request) -> str | None:
    if not (key := request.headers.get("x-goog-encryption-key")):
        return None
    digest = b64encode(hashlib.sha256(b64decode(key)).digest()).decode()
    assert request.headers["x-goog-encryption-algorithm"] == "AES256"
    assert request.headers["x-goog-encryption-key-sha256"] == digest
    return digest
