"""A registry of providers and modules on the loopback address, after the published protocols."""

import hashlib
import io
import json
import ssl
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from installing.keys import SigningKey
from support import tools


@dataclass
class Page:
    body: bytes = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    has_length: bool = True


def json_page(document: object) -> Page:
    return Page(json.dumps(document).encode(), headers={"Content-Type": "application/json"})


def zipped(files: Mapping[str, str | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100755 << 16
            archive.writestr(entry, content)
    return buffer.getvalue()


def null_provider() -> Path:
    return next((tools.folder() / "mirror/registry.opentofu.org/hashicorp/null").glob("*/*/terraform-provider-*"))


class Server(ThreadingHTTPServer):
    """Serves `pages` by path over HTTPS, or HTTP without a certificate. It first answers with the path's `failures`."""

    def __init__(self, certificate: tuple[Path, Path] | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*certificate)
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"https://{self.host}" if certificate else f"http://{self.host}"
        self.pages: dict[str, Page] = {}
        self.failures: dict[str, list[int]] = {}
        self.requests: list[tuple[str, str | None]] = []

    def amend(self, path: str, **fields: object) -> None:
        self.pages[path] = json_page(json.loads(self.pages[path].body) | fields)

    def count(self, ending: str) -> int:
        return sum(path.endswith(ending) for path, _ in self.requests)

    def authorizations(self, start: str = "/") -> set[str | None]:
        return {authorization for path, authorization in self.requests if path.startswith(start)}


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        self.server.requests.append((path, ", ".join(self.headers.get_all("Authorization", [])) or None))
        failures = self.server.failures.get(path)
        page = Page(status=failures.pop()) if failures else self.server.pages.get(path, Page(status=404))
        self.send_response(page.status)
        length = {"Content-Length": str(len(page.body))} if page.has_length else {}
        for name, value in (page.headers | length).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(page.body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Registry(Server):
    OTHER_PLATFORM = "freebsd_arm"

    def __init__(self, certificate: tuple[Path, Path], key: SigningKey) -> None:
        super().__init__(certificate)
        self.key, self.platform = key, null_provider().parent.name
        services = {"providers.v1": "/providers/", "modules.v1": f"{self.url}/modules/", "login.v1": {}}
        self.pages["/.well-known/terraform.json"] = json_page(services)
        self._versions: dict[str, list[object]] = {}

    def archive_path(self, version: str, platform: str | None = None) -> str:
        return f"/files/terraform-provider-null_{version}_{platform or self.platform}.zip"

    def release_path(self, version: str) -> str:
        return f"/providers/hashicorp/null/{version}/download/{self.platform.replace('_', '/')}"

    def publish_provider(self, version: str, executable: bytes = b"", has_key: bool = True) -> None:
        """A release of `hashicorp/null` for two platforms."""
        digests = {}
        for platform in (self.platform, self.OTHER_PLATFORM):
            content = platform == self.platform and executable
            archive = zipped({f"terraform-provider-null_v{version}": content or platform + version, "LICENSE": ""})
            self.pages[self.archive_path(version, platform)] = Page(archive)
            digests[platform] = hashlib.sha256(archive).hexdigest()
        names = {platform: Path(self.archive_path(version, platform)).name for platform in digests}
        sums = "".join(f"{digest}  {names[platform]}\n" for platform, digest in digests.items()).encode()
        self.pages[f"/files/{version}.sums"] = Page(sums)
        self.pages[f"/files/{version}.sig"] = Page(self.key.sign(sums))
        keys = [{"key_id": self.key.id.hex().upper(), "ascii_armor": self.key.armor}] if has_key else []
        for platform, digest in digests.items():
            system, processor = platform.split("_")
            release = {"protocols": ["5.0"], "os": system, "arch": processor, "filename": names[platform]}
            self.pages[f"/providers/hashicorp/null/{version}/download/{system}/{processor}"] = json_page(
                release
                | {"shasum": digest, "signing_keys": {"gpg_public_keys": keys}}
                | {"download_url": self.url + self.archive_path(version, platform)}
                | {"shasums_url": f"/files/{version}.sums", "shasums_signature_url": f"/files/{version}.sig"}
            )
        platforms = [dict(zip(("os", "arch"), platform.split("_"), strict=True)) for platform in digests]
        versions = self._versions.setdefault("hashicorp/null", [])
        versions.append({"version": version, "protocols": ["5.0"], "platforms": platforms})
        self.pages["/providers/hashicorp/null/versions"] = json_page({"versions": versions})

    def publish_module(self, version: str, location: str, in_header: bool = False) -> None:
        """A release of `acme/net/any`."""
        versions = self._versions.setdefault("acme/net/any", [])
        versions.append({"version": version})
        self.pages["/modules/acme/net/any/versions"] = json_page({"modules": [{"versions": versions}]})
        page = Page(status=204, headers={"X-Terraform-Get": location})
        self.pages[f"/modules/acme/net/any/{version}/download"] = (
            page if in_header else json_page({"location": location})
        )
