"""Finds in moto's record of requests whether a plan refreshed every object. An engine's output is only its word."""

import json
from base64 import b64decode
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .results import BenchmarkError

# What the requests of an object's read hold, where its `id` would also be found in those of another object.
MARKS = {
    "aws_db_subnet_group": ["DBSubnetGroupName={id}"],
    "aws_elasticache_subnet_group": ["CacheSubnetGroupName={id}"],
    "aws_iam_role": ["Action=GetRole&RoleName={id}"],
    "aws_iam_role_policy": ["PolicyName={name}"] * 2,  # One is from the read of its role.
    "aws_redshift_subnet_group": ["ClusterSubnetGroupName={id}"],
    "aws_route": ["{route_table_id}"],
}


def objects(states: Iterable[Path]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The type and attributes of each managed instance."""
    for state in states:
        for resource in json.loads(state.read_text())["resources"]:
            if resource["mode"] == "managed":
                yield from ((resource["type"], instance["attributes"]) for instance in resource["instances"])


def check(states: Iterable[Path], record: Path) -> None:
    """Objects with one mark, such as a table and its routes, need a request each."""
    requests = [text_of(line) for line in record.read_text().splitlines()]
    needed: Counter[str] = Counter()
    for type_name, attributes in objects(states):
        for template in MARKS.get(type_name, ["{id}"]):
            mark = template.format_map(attributes)
            needed[mark] += 1
            if sum(mark in request for request in requests) < needed[mark]:
                raise BenchmarkError(f"a plan did not refresh the {type_name} `{attributes['id']}`")


def text_of(line: str) -> str:
    request = json.loads(line)
    body = b64decode(request["body"]).decode(errors="replace") if request["body_encoded"] else request["body"]
    return unquote(f"{request['url']} {body}")
