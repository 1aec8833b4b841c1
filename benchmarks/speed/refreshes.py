"""Finds in moto's record of requests whether a plan refreshed every object. An engine's output is only its word."""

import json
from base64 import b64decode
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .results import BenchmarkError

# The attribute that a read sends, where it is not `id`.
READ_BY = {"aws_iam_role_policy": "name", "aws_route": "route_table_id"}


def objects(states: Iterable[Path]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The type and attributes of each managed instance."""
    for state in states:
        for resource in json.loads(state.read_text())["resources"]:
            if resource["mode"] == "managed":
                yield from ((resource["type"], instance["attributes"]) for instance in resource["instances"])


def check(states: Iterable[Path], record: Path) -> None:
    requests = "\n".join(map(text_of, record.read_text().splitlines()))
    for type_name, attributes in objects(states):
        if (name := attributes[READ_BY.get(type_name, "id")]) not in requests:
            raise BenchmarkError(f"a plan did not refresh the {type_name} `{name}`")


def text_of(line: str) -> str:
    request = json.loads(line)
    body = b64decode(request["body"]).decode(errors="replace") if request["body_encoded"] else request["body"]
    return unquote(f"{request['url']} {body}")
