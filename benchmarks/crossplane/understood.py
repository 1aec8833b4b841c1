"""How many of a provider's examples `settle operator check` understands."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from support import tools

from .admission import refusal
from .checkout import Checkout, documents, fields, group_of, manifests_in, scope_of

LEAST_SHARE = 0.95
REWRITTEN = "cluster examples rewritten as namespaced"


@dataclass(frozen=True)
class Verdict:
    file: Path
    problem: str | None  # settle's
    refusal: str | None  # The CRD's


Rows = dict[str, list[Verdict]]


def as_namespaced(document: Any) -> Any:
    document = deepcopy(document)
    document["apiVersion"] = document["apiVersion"].replace(".upbound.io/", ".m.upbound.io/")
    document["metadata"]["namespace"] = "default"
    spec = document.get("spec", {})
    spec.pop("deletionPolicy", None)
    for name, value in fields(spec):
        if name == "providerConfigRef":
            value["kind"] = "ClusterProviderConfig"
        elif name.endswith(("SecretRef", "SecretToRef")):
            value.pop("namespace", None)
    return document


def judge(checkout: Checkout, source: str, scopes: list[str], rewrites: bool) -> Rows:
    """With `rewrites`, the cluster-scoped examples also stand in for namespaced ones."""
    examples = [
        (scope_of(document), file.relative_to(checkout.example_folder), document)
        for file in manifests_in(checkout.example_folder)
        for document in filter(checkout.owns, documents(file.read_text()))
    ]
    rewritten = [(REWRITTEN, file, as_namespaced(it)) for row, file, it in examples if rewrites and row == "cluster"]
    with TemporaryDirectory(prefix="settle-examples-") as scratch:
        extra = Path(scratch) / "rewritten.yaml"
        extra.write_text("".join(f"---\n{json.dumps(document)}\n" for _, _, document in rewritten))
        lines = _check(source, [checkout.crd_folder, checkout.example_folder, extra], scratch)
    rows: Rows = {row: [] for row in scopes + [REWRITTEN] * ("namespaced" in scopes)}
    for (row, file, document), line in zip(examples + rewritten, lines, strict=True):
        assert line["object"].startswith(f"{document['kind']}.{group_of(document)}/"), f"{line} is not about {file}"
        if row in rows:
            rows[row].append(Verdict(file, line["problem"], refusal(checkout.crd_of(document), document)))
    return {f"{source}, {row}": verdicts for row, verdicts in rows.items() if verdicts}


def _check(source: str, paths: list[Path], folder: str) -> list[Any]:
    argv = [str(tools.settle()), "operator", "check", "-json", f"-provider={source}", *map(str, paths)]
    result = subprocess.run(argv, cwd=folder, env=tools.environment(), capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1) or not result.stdout:
        sys.exit(f"`settle operator check` failed:\n{result.stderr}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def report(rows: Rows) -> bool:
    """Returns whether every share is high enough."""
    is_met = True
    print("| Examples | Understood, of all | Of those that their CRD admits |\n| --- | --- | --- |")
    for row, verdicts in rows.items():
        admitted = [it for it in verdicts if not it.refusal]
        is_missed = _understood(admitted) < LEAST_SHARE * len(admitted)
        is_met &= not is_missed
        print(f"| {row} | {_share(verdicts)} | {_share(admitted)}{f' (under {LEAST_SHARE:.0%})' * is_missed} |")
    for row, verdicts in rows.items():
        causes = defaultdict(list)
        for verdict in verdicts:
            if verdict.problem:
                causes[_cause(verdict.problem, verdict.refusal)].append(verdict)
        if causes:
            print(f"\nNot understood in {row}:\n")
        for cause, alike in sorted(causes.items(), key=lambda it: -len(it[1])):
            print(f"- {len(alike)}: {cause}")
            for detail in dict.fromkeys(f"{it.file}: {it.refusal or it.problem}" for it in alike):
                print(f"  - {detail}")
    return is_met


def _understood(verdicts: list[Verdict]) -> int:
    return sum(not it.problem for it in verdicts)


def _share(verdicts: list[Verdict]) -> str:
    return f"{_understood(verdicts)} of {len(verdicts)} ({_understood(verdicts) / (len(verdicts) or 1):.1%})"


def _cause(problem: str, refused: str | None) -> str:
    """Without the names, so that like causes are the same."""
    if refused:
        return f"its CRD refuses it ({refused.partition(':')[0]})"
    return re.sub(r"`[^`]*`|\"[^\"]*\"|\w+(\.[\w\[\]]+)+", "…", problem.splitlines()[0])
