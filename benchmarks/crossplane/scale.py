"""Lets the operator take over many of Crossplane's objects, then counts its writes while it is idle.

The objects are IAM users, groups, instance profiles and policies of both scopes, which exist in moto.
Exits with 1 if a target is missed. Set SETTLE_BINARY to measure another build than this checkout's release build.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from support.estate import Estate, Operator

from ..figures import Figure, cpu_seconds, memory_mb, positive, report
from . import legacy
from .checkout import Checkout
from .cloud import Cloud, action_of, is_write
from .stage import CONFIGS, Stage, say, staged, start_operator

MOST_MB = 300
GIVE_UP_SECONDS = 900


class Traffic:
    """The requests to AWS from now on."""

    def __init__(self, cloud: Cloud) -> None:
        self._log, self._seen = cloud.log, len(cloud.log)
        self._read: set[str] = set()
        self._writes: Counter[str] = Counter()

    def objects_read(self) -> int:
        self._catch_up()
        return len(self._read)

    def writes(self, name: str) -> Figure:
        self._catch_up()
        return Figure(name, str(dict(self._writes) or 0), "0", not self._writes)

    def _catch_up(self) -> None:
        for request in self._log[self._seen :]:
            self._seen += 1
            if is_write(request):
                self._writes[action_of(request)] += 1
            elif name := legacy.name_in(request):
                self._read.add(name)


def set_up(stage: Stage, source: str, count: int, most_crds: int | None) -> tuple[Estate, int]:
    """Also returns how many CRDs there are."""
    needed = [*(stage.checkout.crds[name] for name in CONFIGS), *legacy.crds_of(stage.checkout)]
    crds = list(dict.fromkeys([*needed, *stage.checkout.crds.values()]))[: most_crds and max(most_crds, len(needed))]
    # moto is filled while the API server takes the CRDs.
    for_aws, for_cluster = ThreadPoolExecutor(2), ThreadPoolExecutor(8)
    try:
        made = for_aws.map(partial(legacy.make_in_aws, stage), range(count))
        estate = stage.install(source, crds)
        for namespace in legacy.NAMESPACES:
            stage.add_namespace(namespace)
        list(for_cluster.map(partial(legacy.put_in_cluster, stage), made))
    finally:
        for pool in (for_aws, for_cluster):
            pool.shutdown(cancel_futures=True)
    say(f"{count} objects are as Crossplane leaves them.")
    return estate, len(crds)


def wait_for_all(estate: Estate, count: int, progress: Callable[[], int], what: str) -> int:
    """Returns how far it came."""
    start = told = time.monotonic()
    while (done := progress()) < count and time.monotonic() - start < GIVE_UP_SECONDS:
        if time.monotonic() - told > 30:
            told = time.monotonic()
            say(f"{done} objects are {what}.")
        time.sleep(1)
        estate.check_operators()
    return done


def take_over(stage: Stage, estate: Estate, count: int, interval: str) -> tuple[Operator, list[Figure]]:
    traffic, start = Traffic(stage.cloud), time.monotonic()
    operator = start_operator(estate, interval)
    # The metric counts the operator's own verdicts, not the conditions that Crossplane left.
    done = wait_for_all(estate, count, lambda: int(operator.metric("objects", reason="ReconcileSuccess")), "taken over")
    seconds, cpu = time.monotonic() - start, cpu_seconds(operator.process.pid)
    if done < count:
        print(operator.process.output[-4000:], file=sys.stderr)
    return operator, [
        Figure("Objects taken over", str(done), str(count), done == count),
        Figure("Time until then, from the operator's start", f"{seconds:.0f} s"),
        Figure("Operator's CPU time until then", f"{cpu:.0f} s"),
        Figure("Writes to the API server for each object", f"{operator.wait_for_last_writes() / count:.1f}"),
        traffic.writes("Writes to AWS during the takeover"),
    ]


def watch_idle(stage: Stage, estate: Estate, operator: Operator, count: int, least_seconds: int) -> list[Figure]:
    pid, traffic, earlier_writes = operator.process.pid, Traffic(stage.cloud), len(operator.writes())
    start, earlier_cpu, earlier_passes = time.monotonic(), cpu_seconds(pid), operator.metric("passes_total")
    read = wait_for_all(estate, count, traffic.objects_read, "read again")
    # The last passes need a moment to get from their read to any write.
    time.sleep(max(5, start + least_seconds - time.monotonic()))
    estate.check_operators()
    seconds, passes = time.monotonic() - start, operator.metric("passes_total") - earlier_passes
    cpu, peak, final = cpu_seconds(pid) - earlier_cpu, memory_mb(pid, "VmHWM"), memory_mb(pid)
    calls, providers = operator.calls(), operator.process.children()
    writes = Counter(f"{call.verb} {call.resource}" for call in operator.writes()[earlier_writes:])
    forbidden = Counter(f"{call.verb} {call.resource}" for call in calls if call.status == 403)
    synced = int(operator.metric("objects", reason="ReconcileSuccess"))
    return [
        Figure(f"Objects read again in {seconds:.0f} idle seconds", str(read), str(count), read == count),
        Figure("Passes in that time", f"{passes:.0f}"),
        Figure("Objects still Synced", str(synced), str(count), synced == count),
        Figure("Operator's CPU use while idle", f"{cpu / seconds:.1%} of a core"),
        Figure("Idle writes to the API server", str(dict(writes) or 0), "0", not writes),
        traffic.writes("Idle writes to AWS"),
        Figure("Requests that RBAC forbade", str(dict(forbidden) or 0), "0", not forbidden),
        Figure("Operator's peak memory", f"{peak:.0f} MB", f"under {MOST_MB} MB", peak < MOST_MB),
        Figure("Operator's memory at the end", f"{final:.0f} MB", f"under {MOST_MB} MB", final < MOST_MB),
        Figure("Provider processes", str(len(providers))),
        Figure("Their memory at the end", f"{sum(map(memory_mb, providers)):.0f} MB"),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark-crossplane", description=__doc__)
    parser.add_argument("aws", type=Checkout, metavar="AWS_CHECKOUT", help="of provider-upjet-aws")
    parser.add_argument("--objects", type=positive, default=10_000, metavar="COUNT", help="default: 10000")
    parser.add_argument("--crds", type=positive, metavar="COUNT", help="at least the 10 in use; default: all")
    parser.add_argument("--interval", default="3m", metavar="DURATION", help="the operator's; default: 3m")
    parser.add_argument(
        "--idle", type=positive, default=180, metavar="SECONDS", help="or until every object is read; default: 180"
    )
    parser.add_argument("--provider", default="hashicorp/aws", metavar="SOURCE[@VERSION]", help="default: %(default)s")
    arguments = parser.parse_args()
    if not all(name in arguments.aws.crds for name in CONFIGS):
        parser.error(f"{arguments.aws.folder} does not have the AWS provider's CRDs of both scopes")
    with staged(arguments.aws) as stage:
        estate, crds = set_up(stage, arguments.provider, arguments.objects, arguments.crds)
        operator, figures = take_over(stage, estate, arguments.objects, arguments.interval)
        if figures[0].is_met:
            say("All are taken over.")
            figures += watch_idle(stage, estate, operator, arguments.objects, arguments.idle)
    return report([Figure("CRDs installed", str(crds)), *figures])


if __name__ == "__main__":
    sys.exit(main())
