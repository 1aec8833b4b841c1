"""The list `toy_thing`.

It records the event `list`, and gives the things whose names start with `prefix`, by id, whatever the limit. `fail`
strikes after the first of them: `error` every time, and `throttle` or `crash` only in the first list of all.
"""

import os
from collections.abc import Iterator

from .cloud import Cloud
from .messages import error, identity, pack, schema, unpack
from .wire import Fields, field

SCHEMA = schema(optional=["prefix", "fail"])
WANTS_VALUES = 3  # Its field in the request.


def validate(request: Fields) -> bytes:
    fail = unpack(request[2])["fail"]
    is_invalid = isinstance(fail, str) and fail not in ("error", "throttle", "crash")
    return field(1, error(f"{fail} is not a way to fail")) if is_invalid else b""


def find(request: Fields, cloud: Cloud) -> Iterator[bytes]:
    config, is_first = unpack(request[2]), "list" not in cloud.events()
    cloud.record("list")
    for thing in cloud.things():
        name = thing["name"] or ""
        if not name.startswith(config["prefix"] or ""):
            continue
        value = field(3, pack(thing)) if WANTS_VALUES in request else b""
        yield field(1, identity(thing["id"])) + field(2, name) + value
        match config["fail"]:
            case "error":
                yield field(4, error("the list was lost"))
            case "throttle" if is_first:
                yield field(4, error("listing: 429 Too Many Requests"))
            case "crash" if is_first:
                os._exit(1)
