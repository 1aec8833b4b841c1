"""An OCI registry that can be pulled from, after the distribution specification and Docker's token protocol."""

import base64
import hashlib
import json
import secrets
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl

from mocks.server import Mock, Reply, Request

INDEX, IMAGE = "application/vnd.oci.image.index.v1+json", "application/vnd.oci.image.manifest.v1+json"
MODULE, PROVIDER = "application/vnd.opentofu.modulepkg", "application/vnd.opentofu.provider"
TAGS_TO_A_PAGE = 2


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def basic(user: str, password: str = "hush") -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def _error(status: int, code: str, **headers: str) -> Reply:
    return Reply(status, {"errors": [{"code": code, "message": code.lower().replace("_", " ")}]}, headers=headers)


class OciRegistry(Mock):
    """`challenge` is `Basic`, `Bearer` or none. Every user has the password `hush`, and is noted in `users`."""

    def __init__(self) -> None:
        super().__init__()
        self.challenge = ""
        self.is_public = False
        self.uses_of_a_token = 1000
        self.blobs_at = ""  # Another server, to which downloads are redirected.
        self.blobs: dict[str, bytes] = {}
        self.manifests: dict[str, dict[str, bytes]] = {}  # By repository, then by tag or digest.
        self.users: dict[str, set[str]] = {}  # By repository.
        self.tokens: dict[str, tuple[str, str, int]] = {}  # The user, the scope and the uses left.
        self.route("(?:GET|POST) /token", self._issue)
        self.route("GET /v2/", lambda request: self._guarded(request, "", lambda: Reply(200, {})))
        self.route("(?:GET|HEAD) /v2/(.+)/(tags|manifests|blobs)/([^/]+)", self._pull)

    @property
    def host(self) -> str:
        return self.url.partition("//")[2]

    def push(self, repository: str, tag: str | None, manifest: Mapping[str, Any]) -> dict[str, Any]:
        """Returns its descriptor."""
        content = json.dumps({"schemaVersion": 2, **manifest}).encode()
        self.manifests.setdefault(repository, {}).update(
            dict.fromkeys({tag or digest_of(content), digest_of(content)}, content)
        )
        kinds = {name: manifest[name] for name in ("mediaType", "artifactType")}
        return kinds | {"digest": digest_of(content), "size": len(content)}

    def push_zip(self, repository: str, tag: str | None, archive: bytes, kind: str = MODULE) -> dict[str, Any]:
        layers = [self._blob(b"notes", "text/plain"), self._blob(archive, "archive/zip")]
        config = self._blob(b"{}", "application/vnd.oci.empty.v1+json")
        return self.push(
            repository, tag, {"mediaType": IMAGE, "artifactType": kind, "config": config, "layers": layers}
        )

    def push_provider(self, repository: str, tag: str, archives: Mapping[str, bytes]) -> None:
        targets = [
            self.push_zip(repository, None, archive, f"{PROVIDER}-target")
            | {"platform": dict(zip(("os", "architecture"), platform.split("_"), strict=True))}
            for platform, archive in archives.items()
        ]
        self.push(repository, tag, {"mediaType": INDEX, "artifactType": PROVIDER, "manifests": targets})

    def _blob(self, content: bytes, media_type: str) -> dict[str, Any]:
        self.blobs[digest_of(content)] = content
        return {"mediaType": media_type, "digest": digest_of(content), "size": len(content)}

    def _issue(self, request: Request) -> Reply:
        form = dict(parse_qsl(request.body.decode())) or request.query
        if request.method == "POST":
            is_valid = form["grant_type"] == "refresh_token" and form["refresh_token"] == "renewal"
            user = "renewed" if is_valid else None
        else:
            user = _user(request) if request.header("Authorization") or not self.is_public else "anonymous"
        if user is None or form["service"] != "the registry":
            return _error(401, "UNAUTHORIZED")
        token = secrets.token_hex(8)
        self.tokens[token] = (user, form.get("scope", ""), self.uses_of_a_token)
        return Reply(200, {"access_token" if request.method == "POST" else "token": token})

    def _guarded(self, request: Request, repository: str, answer: Callable[[], Reply]) -> Reply:
        scope, user = f"repository:{repository}:pull" if repository else "", _user(request)
        challenge = 'Basic realm="the registry"'
        if self.challenge == "Bearer":
            token = request.header("Authorization").removeprefix("Bearer ")
            owner, allowed, uses = self.tokens.get(token, ("", "", 0))
            self.tokens[token] = (owner, allowed, uses - 1)
            user = owner if uses > 0 and scope in allowed else None
            challenge = f'Bearer realm="{self.url}/token",service="the registry"' + (scope and f',scope="{scope}"')
        if self.challenge and user is None:
            return _error(401, "UNAUTHORIZED", **{"WWW-Authenticate": challenge})
        if repository and user:
            self.users.setdefault(repository, set()).add(user)
        return answer()

    def _pull(self, request: Request, repository: str, kind: str, reference: str) -> Reply:
        def answer() -> Reply:
            if repository not in self.manifests:
                return _error(404, "NAME_UNKNOWN")
            if kind == "tags":
                return self._tags(repository, request.query.get("last", ""))
            if kind == "blobs" and self.blobs_at:
                return Reply(307, headers={"Location": f"{self.blobs_at}/{reference}"})
            if kind == "blobs":
                return Reply(200, self.blobs[reference], "application/octet-stream")
            content = self.manifests[repository].get(reference)
            if content is None or (media_type := json.loads(content)["mediaType"]) not in request.header("Accept"):
                return _error(404, "MANIFEST_UNKNOWN")
            return Reply(200, content, media_type, {"Docker-Content-Digest": digest_of(content)})

        return self._guarded(request, repository, answer)

    def _tags(self, repository: str, last: str) -> Reply:
        tags = sorted(tag for tag in self.manifests[repository] if ":" not in tag and tag > last)
        page = tags[:TAGS_TO_A_PAGE]
        link = {"Link": f'</v2/{repository}/tags/list?last={page[-1]}>; rel="next"'} if page != tags else {}
        return Reply(200, {"name": repository, "tags": page}, headers=link)


def _user(request: Request) -> str | None:
    scheme, _, encoded = request.header("Authorization").partition(" ")
    user, _, password = base64.b64decode(encoded if scheme == "Basic" else "").decode().partition(":")
    return user if password == "hush" else None
