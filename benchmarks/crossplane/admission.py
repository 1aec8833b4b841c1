"""Whether an object fits its CRD, judged without settle.

This is the structural part of what an API server checks for `kubectl apply`. Patterns, bounds and CEL rules are left
out, so a doubtful object counts as admitted.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from .checkout import Crd, version_of

TYPES = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
}
_schemas = cache(Crd.schemas)


def refusal(crd: Crd | None, document: Any) -> str | None:
    if crd is None:
        return "no such kind"
    if (schema := _schemas(crd).get(version_of(document))) is None:
        return "no such version"
    body = {name: value for name, value in document.items() if name not in ("metadata", "status")}
    return next(_misfits(schema, body, ""), None)


def _misfits(schema: Any, value: Any, path: str) -> Iterator[str]:
    if value is None:  # The server drops it.
        return
    if "type" in schema and type(value) not in TYPES[schema["type"]]:
        yield f"wrong type: {path} is not of type {schema['type']}"
    elif value not in schema.get("enum", [value]):
        yield f"value not allowed: {path}"
    elif isinstance(value, list):
        for item in value:
            yield from _misfits(schema.get("items", {}), item, f"{path}[]")
    elif isinstance(value, dict):
        known, prefix = schema.get("properties", {}), f"{path}." if path else ""
        for name in schema.get("required", []):
            if value.get(name) is None and "default" not in known[name]:
                yield f"missing field: {prefix}{name}"
        for name, inner in value.items():
            if (inner_schema := known.get(name, schema.get("additionalProperties"))) is not None:
                yield from _misfits(inner_schema, inner, f"{prefix}{name}")
            elif not schema.get("x-kubernetes-preserve-unknown-fields"):
                yield f"unknown field: {prefix}{name}"
