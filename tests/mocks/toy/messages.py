"""The parts that the plugin protocol's requests and replies are made of."""

import time
from collections.abc import Sequence
from typing import Any

import msgpack

from .wire import decode, field

UNKNOWN = msgpack.ExtType(0, b"\0")
STRING = '"string"'
FUNCTION_OF_NOTHING = field(3, field(1, STRING))  # No parameters, and a string as the result.
REQUIRED, OPTIONAL, COMPUTED, DEPRECATED, WRITE_ONLY, DEPRECATION_MESSAGE = 4, 5, 6, 9, 11, 12


def pack(value: object) -> bytes:
    return field(1, msgpack.packb(value))


def unpack(dynamic_value: bytes) -> Any:
    return msgpack.unpackb(decode(dynamic_value)[1])


def error(summary: str) -> bytes:
    return field(1, 1) + field(2, summary)


def warning(summary: str) -> bytes:
    return field(1, 2) + field(2, summary)


def about(argument: str) -> bytes:
    """What an error or a warning is joined with to point at an argument."""
    return field(4, field(1, field(1, argument)))


def timestamp(seconds_from_now: float) -> bytes:
    seconds, fraction = divmod(time.time() + seconds_from_now, 1)
    return field(1, int(seconds)) + field(2, int(fraction * 1e9))


def identity(key: str | None) -> bytes:
    return field(1, pack({"id": key}))


def attribute(name: str, *flags: int, deprecation: str = "") -> bytes:
    """Every attribute is a string."""
    notice = field(DEPRECATED, 1) + field(DEPRECATION_MESSAGE, deprecation) if deprecation else b""
    return field(2, field(1, name) + field(2, STRING) + b"".join(field(flag, 1) for flag in flags) + notice)


def schema(*special: bytes, optional: Sequence[str] = (), computed: Sequence[str] = ()) -> bytes:
    plain = [attribute(name, OPTIONAL) for name in optional] + [attribute(name, COMPUTED) for name in computed]
    return field(2, b"".join([*special, *plain]))
