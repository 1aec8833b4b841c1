"""What /proc says of a command's processes: their memory while they run, and the CPU time of those it leaves behind."""

import ctypes
import os
import re
import signal
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .results import BenchmarkError

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
PAGE_MB = os.sysconf("SC_PAGE_SIZE") / 2**20
PF_FORKNOEXEC = 0x40
PR_SET_CHILD_SUBREAPER = 36
SHORTEST_PAUSE_SECONDS = 0.01
SAMPLING_SHARE_OF_A_CORE = 0.02
STRAGGLER_SECONDS = 30.0

FileIdentity = tuple[int, int]


class Stat(NamedTuple):
    parent: int
    # Between `fork` and `exec` a process shows its parent's memory as its own.
    is_bare_fork: bool
    own_cpu: float
    # Of the children that it has waited for, with theirs.
    children_cpu: float


class Resident(NamedTuple):
    program: FileIdentity
    anonymous_mb: float
    files_mb: float


def stat(pid: int) -> Stat:
    fields = read(pid, "stat").rpartition(b")")[2].split()
    user, system, child_user, child_system = (int(ticks) for ticks in fields[11:15])
    return Stat(
        parent=int(fields[1]),
        is_bare_fork=bool(int(fields[6]) & PF_FORKNOEXEC),
        own_cpu=(user + system) / TICKS_PER_SECOND,
        children_cpu=(child_user + child_system) / TICKS_PER_SECOND,
    )


def resident(pid: int) -> Resident:
    """From the kernel's counters. PSS would cost a walk of the page tables, and depend on unrelated processes."""
    program = identity(Path(f"/proc/{pid}/exe"))
    pages, file_pages = (int(count) for count in read(pid, "statm").split()[1:3])
    return Resident(program, (pages - file_pages) * PAGE_MB, file_pages * PAGE_MB)


def together_mb(processes: Iterable[Resident]) -> float:
    """Processes of one executable share its pages, so those count once, as in the process that has the most."""
    anonymous = 0.0
    files: dict[FileIdentity, float] = {}
    for process in processes:
        anonymous += process.anonymous_mb
        files[process.program] = max(files.get(process.program, 0), process.files_mb)
    return anonymous + sum(files.values())


def high_water_mb(pid: int) -> float:
    found = re.search(rb"VmHWM:\s*(\d+)", read(pid, "status"))
    return int(found[1]) / 1024 if found else 0


def read(pid: int, name: str) -> bytes:
    return Path(f"/proc/{pid}/{name}").read_bytes()


def identity(file: Path) -> FileIdentity:
    found = file.stat()
    return found.st_dev, found.st_ino


def all_pids() -> set[int]:
    with os.scandir("/proc") as entries:
        return {int(entry.name) for entry in entries if entry.name.isdecimal()}


class Descendants:
    """The processes that start beneath this one from now on. An API that is already running is not among them."""

    def __init__(self) -> None:
        self._seen = all_pids()
        self._members: set[int] = set()

    def now(self) -> set[int]:
        living = all_pids()
        parents = {}
        for pid in sorted(living - self._seen):  # Parents first: if one has gone, its children have a new one.
            with suppress(OSError):
                parents[pid] = stat(pid).parent
        ancestors = self._members | {os.getpid()}
        while children := {pid for pid, parent in parents.items() if parent in ancestors} - self._members:
            self._members |= children
            ancestors = children
        self._seen = living
        self._members &= living
        return set(self._members)

    def wait_for_orphans(self) -> float:
        """Returns their CPU time, which no process of the command has counted."""
        cpu = 0.0
        deadline = time.monotonic() + STRAGGLER_SECONDS
        has_stragglers = False
        while orphans := self.now():
            for pid in orphans:
                # The others still have a parent, which passes their time on.
                with suppress(ChildProcessError):
                    ended, _, usage = os.wait4(pid, os.WNOHANG)
                    if ended:
                        cpu += usage.ru_utime + usage.ru_stime
                    elif time.monotonic() > deadline:
                        os.kill(pid, signal.SIGKILL)
                        has_stragglers = True
            time.sleep(SHORTEST_PAUSE_SECONDS)
        if has_stragglers:
            raise BenchmarkError("a command left a process running, which would take part in the next one")
        return cpu


@contextmanager
def adopting_orphans() -> Iterator[Descendants]:
    """Otherwise a provider that its engine does not wait for goes to `init`, and takes its CPU time along."""
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) != 0:
        raise BenchmarkError(f"cannot adopt a command's processes: {os.strerror(ctypes.get_errno())}")
    try:
        yield Descendants()
    finally:
        prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


class Sampler(threading.Thread):
    """Finds a command's peaks. Its first process, and any that runs one of `engines`, count as the engine."""

    def __init__(self, first: int, descendants: Descendants, engines: Collection[Path]) -> None:
        super().__init__(daemon=True)
        self._first = first
        self._descendants = descendants
        self._engines = {identity(program) for program in engines}
        self._done = threading.Event()
        self.engine_mb = 0.0
        self.total_mb = 0.0
        # By process, as last seen. The kernel gives it only in one sum with the providers'.
        self.inner_engine_cpu: dict[int, float] = {}

    def run(self) -> None:
        pause = SHORTEST_PAUSE_SECONDS
        while not self._done.wait(pause):
            before = time.thread_time()
            self._sample()
            pause = max(SHORTEST_PAUSE_SECONDS, (time.thread_time() - before) / SAMPLING_SHARE_OF_A_CORE)

    def finish(self) -> None:
        self._done.set()
        self.join()

    def _sample(self) -> None:
        everything, engines = [], []
        for pid in self._descendants.now():
            with suppress(OSError):  # It has just ended.
                status = stat(pid)
                if status.is_bare_fork:
                    continue
                memory = resident(pid)
                everything.append(memory)
                if pid == self._first:
                    engines.append(memory)
                elif memory.program in self._engines:
                    engines.append(memory)
                    self.inner_engine_cpu[pid] = status.own_cpu
        self.engine_mb = max(self.engine_mb, together_mb(engines), high_water_mb(self._first))
        self.total_mb = max(self.total_mb, together_mb(everything), self.engine_mb)
