"""A PostgreSQL server of the tests' own, on loopback."""

import os
import pwd
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import tools
from .processes import wait_until

ADMIN, ADMIN_PASSWORD = "postgres", "admin-password"


@dataclass(frozen=True)
class Server:
    programs: Path
    port: int
    folder: Path  # It has the Unix socket.

    def provider_settings(self) -> str:
        return f"""
            host     = "127.0.0.1"
            port     = {self.port}
            username = "{ADMIN}"
            password = "{ADMIN_PASSWORD}"
            sslmode  = "disable"
        """

    def query(self, sql: str, database: str = "postgres") -> list[str]:
        result = self._psql(sql, database, ADMIN, ADMIN_PASSWORD)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    def accepts(self, user: str, password: str) -> bool:
        return self._psql("SELECT 1", "postgres", user, password).returncode == 0

    def _psql(self, sql: str, database: str, user: str, password: str) -> subprocess.CompletedProcess[str]:
        target = f"host=127.0.0.1 port={self.port} dbname={database} user={user} password={password}"
        argv = [str(self.programs / "psql"), "--no-psqlrc", "--tuples-only", "--no-align", "--command", sql, target]
        return subprocess.run(argv, env=tools.environment(), capture_output=True, text=True, check=False)


@contextmanager
def serving(files: dict[str, str] | None = None, **settings: str) -> Iterator[Server]:
    """`files` go into the data folder."""
    with tempfile.TemporaryDirectory(prefix="settle-postgresql-") as scratch:
        home, programs = Path(scratch), (tools.folder() / "postgresql" / "bin").resolve()
        process: dict[str, Any] = {"cwd": home, "env": {"LC_ALL": "C", "TZ": "UTC0"}}
        password_file = home / "password"
        password_file.write_text(ADMIN_PASSWORD)
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            process |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (home, password_file):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        setup = ["--username", ADMIN, "--pwfile", str(password_file), "--auth", "scram-sha-256", "--encoding", "UTF8"]
        subprocess.run([str(programs / "initdb"), "--no-sync", *setup, "data"], check=True, **process)
        for name, text in (files or {}).items():
            path = home / "data" / name
            path.write_text(text)
            path.chmod(0o600)
            os.chown(path, process.get("user", -1), -1)
        server = Server(programs, _free_port(), home)
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(server.port), "-k", scratch, "-F"]
        options += [f"--{name}={value}" for name, value in settings.items()]
        with subprocess.Popen([str(programs / "postgres"), *options], **process) as postgres:
            try:
                wait_until(lambda: postgres.poll() is not None or server.accepts(ADMIN, ADMIN_PASSWORD), "it starts")
                assert postgres.poll() is None, "PostgreSQL did not start"
                yield server
            finally:
                postgres.send_signal(signal.SIGQUIT)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
