"""Takes many objects to Ready with the operator, then counts its writes and samples its memory while it is idle.

The objects are `local_file`s, so that the provider's writes can be seen without asking the operator.
Exits with 1 if a target is missed. Set SETTLE_BINARY to measure another build than this checkout's release build.
"""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from support.cluster import serving
from support.estate import Estate, Operator, install
from support.managed import is_settled
from support.project import Project

from .figures import Figure, cpu_seconds, memory_mb, positive, report

KIND = "File"
MOST_SECONDS, MOST_MB, MOST_GROWTH = 60, 150, 0.05
GIVE_UP_SECONDS = 900
SAMPLES = 60


def submit(estate: Estate, count: int, folder: Path) -> None:
    def create(index: int) -> None:
        estate.create(KIND, f"file-{index}", {"filename": str(folder / str(index)), "content": f"number {index}\n"})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, range(count)))


def take_to_ready(estate: Estate, count: int, interval: str) -> tuple[Operator, list[Figure]]:
    def are_all_settled() -> bool:
        # Listing is costly, so it only confirms what the metric says.
        if operator.metric("objects", reason="ReconcileSuccess") < count:
            return False
        return all(map(is_settled, estate.cluster.request("GET", estate.installation.collections[KIND])["items"]))

    start = time.monotonic()
    operator = estate.start(interval=interval)
    while not are_all_settled():
        if time.monotonic() - start > GIVE_UP_SECONDS:
            sys.exit(f"The objects are not Ready after {GIVE_UP_SECONDS} s:\n{operator.process.output[-4000:]}")
        time.sleep(0.25)
    seconds = time.monotonic() - start
    return operator, [
        Figure(f"{count} objects to Ready", f"{seconds:.1f} s", f"under {MOST_SECONDS} s", seconds < MOST_SECONDS),
        Figure("Operator's CPU time until then", f"{cpu_seconds(operator.process.pid):.1f} s"),
    ]


def watch_idle(operator: Operator, count: int, seconds: float, folder: Path) -> list[Figure]:
    def stamps() -> set[tuple[str, int]]:
        return {(file.name, file.stat().st_ctime_ns) for file in folder.iterdir()}

    pid, earlier_writes, earlier_stamps = operator.process.pid, operator.wait_for_last_writes(), stamps()
    earlier_passes, earlier_cpu = operator.metric("passes_total"), cpu_seconds(pid)
    samples = []
    for _ in range(SAMPLES):
        time.sleep(seconds / SAMPLES)
        samples.append(memory_mb(pid))
    passes, cpu = operator.metric("passes_total") - earlier_passes, cpu_seconds(pid) - earlier_cpu
    writes = Counter(f"{call.verb} {call.resource}" for call in operator.writes()[earlier_writes:])
    rewritten = len({name for name, _ in stamps() ^ earlier_stamps})
    fifths = [median(samples[SAMPLES * part // 5 : SAMPLES * (part + 1) // 5]) for part in range(5)]
    growth, peak = fifths[-1] / fifths[1] - 1, memory_mb(pid, "VmHWM")
    return [
        Figure("Files made", str(len(earlier_stamps)), str(count), len(earlier_stamps) == count),
        Figure("Writes to the API server for each object", f"{earlier_writes / count:.1f}"),
        Figure(f"Passes in {seconds:.0f} idle seconds", f"{passes:.0f}", f"at least {count}", passes >= count),
        Figure("Operator's CPU use while idle", f"{cpu / seconds:.1%} of a core"),
        Figure("Idle writes to the provider", str(rewritten), "0", not rewritten),
        Figure("Idle writes to the API server", str(dict(writes) or 0), "0", not writes),
        Figure("Operator's peak memory", f"{peak:.0f} MB", f"under {MOST_MB} MB", peak < MOST_MB),
        Figure("Its memory in each fifth of the idle time", ", ".join(f"{mb:.1f}" for mb in fifths) + " MB"),
        Figure(
            "Growth from the second fifth to the last",
            f"{growth:+.1%}",
            f"under {MOST_GROWTH:.0%}",
            growth < MOST_GROWTH,
        ),
        Figure("Provider's memory at the end", f"{sum(map(memory_mb, operator.process.children())):.0f} MB"),
    ]


def measure(count: int, idle_seconds: float, interval: str) -> list[Figure]:
    with TemporaryDirectory(prefix="settle-operator-scale-") as scratch, ExitStack() as cleanup:
        servers, work, files = (Path(scratch) / name for name in ("cluster", "work", "files"))
        for folder in (servers, work, files):
            folder.mkdir()
        cluster, project = cleanup.enter_context(serving(servers)), Project(work, cleanup)
        for tuning in ("GOGC", "TF_DISABLE_PLUGIN_TLS"):
            del project.environment[tuning]
        estate = Estate(project, cluster, install(project, cluster, "hashicorp/local", "local_file"))
        estate.configure(None)
        submit(estate, count, files)
        operator, figures = take_to_ready(estate, count, interval)
        print(f"{figures[0].name} in {figures[0].value}. Idling for {idle_seconds:.0f} s.", file=sys.stderr)
        return figures + watch_idle(operator, count, idle_seconds, files)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark-operator", description=__doc__)
    parser.add_argument("--objects", type=positive, default=2000, metavar="COUNT", help="default: 2000")
    parser.add_argument("--idle", type=positive, default=600, metavar="SECONDS", help="default: 600")
    parser.add_argument("--interval", default="1m", metavar="DURATION", help="the operator's; default: 1m")
    arguments = parser.parse_args()
    return report(measure(arguments.objects, arguments.idle, arguments.interval))


if __name__ == "__main__":
    sys.exit(main())
