"""The parts that the plugin protocol's requests and replies are made of."""

import time
from collections.abc import Sequence
from typing import Any

import msgpack

from .wire import decode, field

UNKNOWN = msgpack.ExtType(0, b"\0")
STRING = '"string"'
FUNCTION_OF_NOTHING = field(3, field(1, STRING))  # No parameters, and a string as the result.
OPTIONAL, COMPUTED = 5, 6


def pack(value: object) -> bytes:
    return field(1, msgpack.packb(value))


def unpack(dynamic_value: bytes) -> Any:
    return msgpack.unpackb(decode(dynamic_value)[1])


def error(summary: str) -> bytes:
    return field(1, 1) + field(2, summary)


def timestamp(seconds_from_now: float) -> bytes:
    seconds, fraction = divmod(time.time() + seconds_from_now, 1)
    return field(1, int(seconds)) + field(2, int(fraction * 1e9))


def schema(optional: Sequence[str] = (), computed: Sequence[str] = ()) -> bytes:
    """Every attribute is a string."""
    flags = dict.fromkeys(optional, OPTIONAL) | dict.fromkeys(computed, COMPUTED)
    attributes = (field(2, field(1, name) + field(2, STRING) + field(flag, 1)) for name, flag in flags.items())
    return field(2, b"".join(attributes))
