"""A real sshd of the tests' own, on loopback.

It runs as the tests' user, or as `nobody` for root. nss_wrapper shows it one account, with that user's id, a password
and a scratch home, so the machine's accounts play no part.
"""

import os
import pwd
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import tools
from .processes import wait_until

USER, PASSWORD = "deploy", "correct-horse"


def program(name: str) -> Path:
    return (tools.folder() / "openssh" / "bin").resolve() / name


class Key:
    def __init__(self, path: Path, kind: str = "ed25519", *flags: str) -> None:
        self.path = path
        _keygen("-t", kind, "-N", "", "-C", path.name, "-f", str(path), *flags)

    @property
    def private(self) -> str:
        return self.path.read_text()

    @property
    def public(self) -> str:
        return Path(f"{self.path}.pub").read_text()

    def certify(self, key: "Key", *flags: str) -> Path:
        _keygen("-s", str(self.path), "-I", "test", *flags, f"{key.path}.pub")
        return Path(f"{key.path}-cert.pub")


def _keygen(*arguments: str) -> None:
    subprocess.run([program("ssh-keygen"), "-q", *arguments], check=True, env={}, stdin=subprocess.DEVNULL)


class Sshd:
    """Its port and keys are there before it starts."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir()
        self.host_keys = {kind: Key(folder / kind, kind) for kind in ("ed25519", "ecdsa")}
        self.key = Key(folder / "user")
        self.authorize(self.key.public)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port: int = listener.getsockname()[1]
        self._process: subprocess.Popen[Any] | None = None

    @property
    def log(self) -> str:
        path = self.folder / "log"
        return path.read_text() if path.exists() else ""

    def authorize(self, public_key: str) -> None:
        """In place of any other."""
        (self.folder / "authorized_keys").write_text(public_key)

    def start(self, *settings: str) -> None:
        process: dict[str, Any] = {}
        uid, gid = os.geteuid(), os.getegid()
        if uid == 0:
            # As root, sshd would need an account and a folder of the machine's.
            nobody = pwd.getpwnam("nobody")
            uid, gid = nobody.pw_uid, nobody.pw_gid
            process = {"user": uid, "group": gid, "extra_groups": []}
        digest = subprocess.check_output(["openssl", "passwd", "-5", PASSWORD], text=True).strip()
        (self.folder / "passwd").write_text(f"{USER}:{digest}:{uid}:{gid}::{self.home}:/bin/sh\n")
        (self.folder / "group").write_text(f"{USER}:x:{gid}:\n")
        (self.folder / "config").write_text("\n".join([*settings, *self._settings(), ""]))
        for path in (self.folder, *self.folder.rglob("*")):
            os.chown(path, uid, gid)
        environment = {
            "LD_PRELOAD": str(program("sshd").parents[1] / "lib" / "libnss_wrapper.so"),
            "NSS_WRAPPER_PASSWD": str(self.folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(self.folder / "group"),
        }
        argv: list[str | Path] = [program("sshd"), "-D", "-f", self.folder / "config", "-E", self.folder / "log"]
        self._process = started = subprocess.Popen(argv, cwd=self.folder, env=environment, umask=0o022, **process)
        wait_until(lambda: started.poll() is not None or "Server listening" in self.log, "sshd starts")
        assert started.poll() is None, self.log

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _settings(self) -> Sequence[str]:
        return [
            f"ListenAddress 127.0.0.1:{self.port}",
            *(f"HostKey {key.path}" for key in self.host_keys.values()),
            f"AuthorizedKeysFile {self.folder}/authorized_keys",
            f"SetEnv PATH={program('scp').parent}:/usr/bin:/bin",
            "PidFile none",
            "StrictModes no",
            "PerSourcePenalties no",
            "LogLevel VERBOSE",
        ]


@contextmanager
def prepared() -> Iterator[Sshd]:
    with tempfile.TemporaryDirectory(prefix="settle-sshd-") as scratch:
        server = Sshd(Path(scratch))
        try:
            yield server
        finally:
            server.stop()
            print(server.log)  # pytest shows this when a test fails.


@contextmanager
def agent(keys: Sequence[Key]) -> Iterator[str]:
    """The socket of a new agent that holds these keys."""
    with tempfile.TemporaryDirectory(prefix="settle-agent-") as scratch:
        path = Path(scratch) / "socket"
        with subprocess.Popen([program("ssh-agent"), "-D", "-a", path], env={}, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout and process.stdout.readline(), "the agent did not start"
                adding: list[str | Path] = [program("ssh-add"), "-q", *(key.path for key in keys)]
                subprocess.run(adding, env={"SSH_AUTH_SOCK": str(path)}, check=True)
                yield str(path)
            finally:
                process.terminate()
