"""Runs one command, and finds what it cost."""

import os
import subprocess
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from .processes import Sampler, adopting_orphans, stat
from .results import BenchmarkError, Cost


def measure(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    must_print: str = "",
    engines: Collection[Path] = (),
) -> Cost:
    """What the command starts counts as a provider, unless it runs one of `engines`."""
    with tempfile.TemporaryFile("w+", errors="replace") as log, adopting_orphans() as descendants:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        sampler = Sampler(process.pid, descendants, engines)
        sampler.start()
        try:
            # WNOWAIT leaves /proc readable, where a process's own CPU stands apart from its children's.
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            wall = time.perf_counter() - started
            at_exit = stat(process.pid)
        finally:
            sampler.finish()
            # After Ctrl-C too: the engine still writes to its folder while it stops.
            process.wait()
        descendants_cpu = at_exit.children_cpu + descendants.wait_for_orphans()
        log.seek(0)
        output = log.read()
    if process.returncode != 0:
        raise BenchmarkError(f"`{' '.join(command)}` exited with {process.returncode}:\n{output[-2000:]}")
    if must_print not in output:
        raise BenchmarkError(f"`{' '.join(command)}` did not print `{must_print}`:\n{output[-2000:]}")
    inner_engine_cpu = sum(sampler.inner_engine_cpu.values())
    return Cost(
        wall=round(wall, 4),
        engine_cpu=round(at_exit.own_cpu + inner_engine_cpu, 2),
        provider_cpu=round(descendants_cpu - inner_engine_cpu, 2),
        engine_mb=round(sampler.engine_mb, 1),
        total_mb=round(sampler.total_mb, 1),
    )
