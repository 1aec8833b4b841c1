"""Certificates of every sort, made with the `openssl` command."""

import functools
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

AUTHORITY = "basicConstraints=critical,CA:TRUE"
LOOPBACK = "subjectAltName=IP:127.0.0.1,DNS:localhost"
PAST, FUTURE = ("20010101000000Z", "20020101000000Z"), ("20990101000000Z", "21000101000000Z")
# Only `openssl ca` takes dates in every release.
_CA_SETTINGS = """
[ca]
default_ca = own
[own]
database = index
new_certs_dir = .
rand_serial = yes
copy_extensions = copyall
policy = names
[names]
commonName = supplied
"""


def openssl(*arguments: str | Path, folder: Path | None = None) -> bytes:
    done = subprocess.run(["openssl", *arguments], cwd=folder, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def _version_1_flags() -> list[str]:
    """Before OpenSSL 3.2, it is enough to leave out all extensions."""
    usage = subprocess.run(["openssl", "req", "-help"], capture_output=True, text=True, check=False)
    return ["-x509v1"] if "-x509v1" in usage.stdout + usage.stderr else []


@dataclass(frozen=True)
class Certificate:
    path: Path
    key: Path
    issuer: "Certificate | None"

    @property
    def pem(self) -> str:
        return self.path.read_text()

    @property
    def chain(self) -> str:
        """Without the root, as a server sends it."""
        return self.pem + (self.issuer.chain if self.issuer and self.issuer.issuer else "")


@dataclass(frozen=True)
class Maker:
    folder: Path

    def __call__(
        self,
        *extensions: str,
        by: Certificate | None = None,
        name: str = "",
        key: str | Path = "P-256",
        digest: str = "sha256",
        dates: Sequence[str] = (),
    ) -> Certificate:
        """Without extensions it has version 1, and without `by` it signs itself."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        made = Certificate(folder / "certificate.pem", key if isinstance(key, Path) else folder / "key.pem", by)
        if isinstance(key, str):
            curve = ["EC", "-pkeyopt", f"ec_paramgen_curve:{key}"]
            openssl("genpkey", "-algorithm", *(curve if key.startswith("P-") else [key]), "-out", made.key)
        (folder / "settings").write_text(_CA_SETTINGS)
        (folder / "index").touch()
        request: list[str | Path] = ["req", "-new", "-config", "settings", "-key", made.key]
        request += ["-subj", f"/CN={name or folder.name}", *(part for it in extensions for part in ("-addext", it))]
        signer: list[str | Path]
        if dates:
            openssl(*request, "-out", "request", folder=folder)
            signer = ["-cert", by.path, "-keyfile", by.key] if by else ["-selfsign", "-keyfile", made.key]
            signer += ["-md", digest, "-startdate", dates[0], "-enddate", dates[1], "-in", "request", "-notext"]
            openssl("ca", "-batch", "-config", "settings", *signer, "-out", made.path, folder=folder)
        else:
            signer = ["-CA", by.path, "-CAkey", by.key] if by else []
            signer += [] if extensions else _version_1_flags()
            signer += [] if digest == "sha256" else [f"-{digest}"]
            openssl(*request, "-x509", *signer, "-out", made.path, folder=folder)
        assert extensions or b"Version: 1 " in openssl("x509", "-text", "-in", made.path)
        return made
