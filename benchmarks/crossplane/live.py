"""Runs examples side by side on a real API server and moto, and reports what became of their objects."""

import json
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from .checkout import Checkout
from .cloud import action_of
from .example import Example, examples_of
from .stage import say, staged, start_operator
from .trial import Outcome, try_out

FILES_AT_ONCE = 48
# Where the cluster-scoped examples keep their Secrets.
NAMESPACES = ("upbound-system", "crossplane-system")


def run(checkout: Checkout, source: str, services: list[str], scope: str, logs: Path | None) -> list[Outcome]:
    examples = examples_of(checkout, services, scope)
    # A selector's kind has to be installed even if no example has an object of it.
    groups = {crd.group for example in examples for crd in map(checkout.crd_of, example.objects) if crd}
    with staged(checkout) as stage:
        estate = stage.install(source, (crd for crd in checkout.crds.values() if crd.group in groups))
        for namespace in NAMESPACES:
            stage.add_namespace(namespace)
        operator = start_operator(estate, "1m").wait_until_leading()
        operator.wait_for_last_writes()  # They point the CRDs at its webhook.
        outcomes: list[Outcome] = []
        try:
            outcomes = _in_turns(examples, lambda example: try_out(stage, example, estate.check_operators))
        finally:
            if logs:
                logs.mkdir(parents=True, exist_ok=True)
                calls = (f"{it.status} {action_of(it)} {it.body.decode(errors='replace')}\n" for it in stage.cloud.log)
                objects = (json.dumps({"file": str(it.example.file), "object": it.document}) + "\n" for it in outcomes)
                (logs / f"{scope}-operator.log").write_text(operator.process.output)
                (logs / f"{scope}-aws.log").write_text("".join(calls))
                (logs / f"{scope}-objects.jsonl").write_text("".join(objects))
        return sorted(outcomes, key=lambda it: it.example.file)


def _in_turns(examples: list[Example], work: Callable[[Example], list[Outcome]]) -> list[Outcome]:
    """A file starts once no running file shares a name with it."""
    # EC2's files rarely have to take turns, so they fill the time that the others wait.
    waiting = sorted(examples, key=lambda it: it.service == "ec2")
    running: dict[Future[list[Outcome]], Example] = {}
    outcomes = []
    pool = ThreadPoolExecutor(FILES_AT_ONCE)
    try:
        while waiting or running:
            for example in list(waiting):
                if len(running) < FILES_AT_ONCE and not any(example.claims() & it.claims() for it in running.values()):
                    waiting.remove(example)
                    running[pool.submit(work, example)] = example
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                outcomes += future.result()
                say(f"{running.pop(future).file} is done, {len(waiting) + len(running)} to go.")
    finally:
        pool.shutdown(wait=False)  # After an interruption the others end with the servers.
    return outcomes


def report(scope: str, outcomes: list[Outcome]) -> None:
    print(f"\n| Live, {scope} | Objects | Ready and Synced | Of those, deleted again |\n| --- | --- | --- | --- |")
    services = defaultdict(list)
    for outcome in outcomes:
        services[outcome.example.service].append(outcome)
    for service, own in (services | {"all": outcomes}).items():
        ready = [it for it in own if not it.not_ready]
        print(f"| {service} | {len(own)} | {len(ready)} | {sum(not it.not_deleted for it in ready)} |")
    for service, own in services.items():
        causes = defaultdict(list)
        for it in own:
            for what, cause in (("not Ready", it.not_ready), ("not deleted", it.not_deleted)):
                if cause:
                    causes[f"{what}: {cause.sort}"].append(f"{it.example.file}: {it.title}: {cause.message}")
        if causes:
            print(f"\nIn {service}, {scope}:\n")
        for sort, details in sorted(causes.items(), key=lambda it: -len(it[1])):
            print(f"- {len(details)} {sort}", *details, sep="\n  - ")
