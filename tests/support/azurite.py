"""Azurite, Microsoft's emulator of Blob Storage, in a process of its own."""

import base64
import hmac
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from urllib.parse import urlencode

from . import tools
from .processes import wait_until

ACCOUNT = "states"
KEY = base64.b64encode(b"the key of an account on loopback").decode()


def signature(permissions: str = "rwdlac") -> str:
    """A SAS token for the whole account."""
    fields = {"sp": permissions, "ss": "b", "srt": "sco", "st": "", "se": "2099-01-01T00:00:00Z", "sip": "", "spr": ""}
    fields["sv"] = "2019-12-12"
    text = "\n".join([ACCOUNT, *fields.values(), ""])
    fields["sig"] = base64.b64encode(hmac.digest(base64.b64decode(KEY), text.encode(), "sha256")).decode()
    return urlencode({name: value for name, value in fields.items() if value})


@dataclass(frozen=True)
class Azurite:
    host: str

    def send(self, method: str, target: str, headers: dict[str, str] | None = None) -> tuple[HTTPMessage, bytes]:
        with closing(HTTPConnection(self.host)) as connection:
            connection.request(
                method, f"/{ACCOUNT}/{target}{'&' if '?' in target else '?'}{signature()}", b"", headers or {}
            )
            response = connection.getresponse()
            assert response.status < 300, response.read()
            return response.headers, response.read()


@contextmanager
def serving() -> Iterator[Azurite]:
    folder = tools.folder() / "azurite"
    argv = [str(folder / "bin/node"), str(folder / "node_modules/azurite/dist/src/blob/main.js")]
    argv += ["--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--disableTelemetry", "--silent"]
    # Without `--loose` it refuses a customer's key, which it now passes over.
    argv += ["--skipApiVersionCheck", "--loose"]
    environment = tools.environment() | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch) / "log"
        with log.open("w") as out, subprocess.Popen(argv, cwd=scratch, env=environment, stdout=out) as server:
            try:
                announcement = re.compile(r"listens on http://(\S+)\n")
                wait_until(lambda: server.poll() is not None or announcement.search(log.read_text()), "Azurite starts")
                found = announcement.search(log.read_text())
                assert found, log.read_text()
                yield Azurite(found[1])
            finally:
                server.kill()
