"""Starts a command, and watches it and its plugins."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from .result import Result

# Only there to end a hang.
PATIENCE_SECONDS = 180


def wait_until(condition: Callable[[], object], what: str, pause_seconds: float = 0.01) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(pause_seconds)


def _state_and_parent(pid: int) -> tuple[str, int]:
    with suppress(OSError, ValueError):
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return state, int(parent)
    return "X", 0


def is_running(pid: int) -> bool:
    return _state_and_parent(pid)[0] not in "XZ"


def _read(file: IO[bytes]) -> str:
    # Without moving the offset, which the writer shares.
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


class Running:
    """A command in a session of its own. Its input is a pipe that stays open until `finish`."""

    def __init__(self, argv: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
        self._command = " ".join([Path(argv[0]).name, *argv[1:]])
        self._stdout, self._stderr = TemporaryFile(), TemporaryFile()  # noqa: SIM115 (`close` closes them)
        self._process = subprocess.Popen(
            argv,
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=self._stdout,
            stderr=self._stderr,
            start_new_session=True,
        )

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def output(self) -> str:
        """So far."""
        return _read(self._stdout) + _read(self._stderr)

    def wait_for_output(self, text: str) -> None:
        def has_printed() -> bool:
            has_ended = self._process.poll() is not None
            output = _read(self._stdout) + _read(self._stderr)
            assert text in output or not has_ended, f"{self._command} ended without {text!r}:\n{output}"
            return text in output

        wait_until(has_printed, f"{self._command} prints {text!r}")

    def type(self, text: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(text.encode())
        self._process.stdin.flush()

    def children(self) -> list[int]:
        pids = (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())
        return [pid for pid in pids if _state_and_parent(pid)[1] == self._process.pid]

    def send(self, number: signal.Signals) -> None:
        self._process.send_signal(number)

    def send_to_group(self, number: signal.Signals) -> None:
        """As a terminal does for Ctrl-C."""
        os.killpg(self._process.pid, number)

    def finish(self, answer: str = "") -> Result:
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(answer.encode(), PATIENCE_SECONDS)
        self.kill()
        return Result.of(self._command, self._process.returncode, _read(self._stdout), _read(self._stderr))

    def close(self) -> None:
        self.kill()
        self._stdout.close()
        self._stderr.close()

    def kill(self) -> None:
        if self._process.poll() is None:
            self.send_to_group(signal.SIGKILL)
            self._process.wait()
