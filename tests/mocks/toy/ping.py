"""The action `toy_ping`.

It records the event `ping MESSAGE`, or `ping MESSAGE with SECRET`, and reports `sending MESSAGE`. After `seconds`, it
reports `sent MESSAGE` and ends as `fail` says. A request to stop ends the wait with an error.
"""

import os
import threading
from collections.abc import Iterator

from .cloud import Cloud
from .messages import OPTIONAL, REQUIRED, WRITE_ONLY, attribute, error, schema, unpack
from .wire import Fields, field

SCHEMA = schema(attribute("message", REQUIRED), attribute("secret", OPTIONAL, WRITE_ONLY), optional=["fail", "seconds"])
ERRORS = {"error": "the ping was lost", "throttle": "pinging: 429 Too Many Requests"}
CRASH = "crash"  # The process dies.
SILENCE = "silence"  # The stream ends without an outcome.


def validate(request: Fields) -> bytes:
    fail = unpack(request[2])["fail"]
    is_invalid = isinstance(fail, str) and fail not in (*ERRORS, CRASH, SILENCE)
    return field(1, error(f"{fail} is not a way to fail")) if is_invalid else b""


def invoke(request: Fields, cloud: Cloud, is_stopped: threading.Event) -> Iterator[bytes]:
    config = unpack(request[2])
    message, secret, fail = config["message"], config["secret"], config["fail"]
    cloud.record(f"ping {message} with {secret}" if secret else f"ping {message}")
    yield field(1, field(1, f"sending {message}"))
    if config["seconds"] and is_stopped.wait(float(config["seconds"])):
        yield field(2, field(1, error("the ping was interrupted")))
        return
    yield field(1, field(1, f"sent {message}"))
    if fail == CRASH:
        os._exit(1)
    if fail != SILENCE:
        yield field(2, field(1, error(ERRORS[fail])) if fail else b"")
