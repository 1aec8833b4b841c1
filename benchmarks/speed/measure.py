"""Runs one command, and finds what it cost."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from .results import BenchmarkError, Cost

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


class MemoryWatcher(threading.Thread):
    """The kernel's peak at exit would include the providers', so this reads the engine's own while it lives."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self._status = Path(f"/proc/{pid}/status")
        self._done = threading.Event()
        self.peak_mb = 0.0

    def run(self) -> None:
        while not self._done.wait(0.01):
            for line in self._status.read_text().splitlines():
                if line.startswith("VmHWM"):
                    self.peak_mb = int(line.split()[1]) / 1024

    def finish(self) -> None:
        self._done.set()
        self.join()


def measure(command: Sequence[str], folder: Path, environment: Mapping[str, str], must_print: str = "") -> Cost:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        memory = MemoryWatcher(process.pid)
        memory.start()
        try:
            # WNOWAIT leaves /proc readable, where a process's own CPU stands apart from its children's.
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            wall = time.perf_counter() - started
            stat = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
        finally:
            memory.finish()
            # After Ctrl-C too: the engine still writes to its folder while it stops.
            process.wait()
        log.seek(0)
        output = log.read()
    if process.returncode != 0:
        raise BenchmarkError(f"`{' '.join(command)}` exited with {process.returncode}:\n{output[-2000:]}")
    if must_print not in output:
        raise BenchmarkError(f"`{' '.join(command)}` did not print `{must_print}`:\n{output[-2000:]}")
    user, system, child_user, child_system = (int(ticks) for ticks in stat[11:15])
    return Cost(
        wall=round(wall, 4),
        engine_cpu=(user + system) / TICKS_PER_SECOND,
        provider_cpu=(child_user + child_system) / TICKS_PER_SECOND,
        engine_mb=round(memory.peak_mb, 1),
    )
