"""The toy provider's answers.

- `toy_thing` has a `name`, and a `fault` from `Fault`. Like some Kubernetes types it never tells its identity, plans
  one of nulls, and fails an update that sends that back. Only its list tells identities, and only an identity imports
  it. Its `nickname` is deprecated. Validation warns of the name `doubtful`, and refuses `forbidden`.
- The action `toy_ping` is described in `ping`, and the list `toy_thing` in `listing`.
- The ephemeral `toy_lease` has a `token`, and keeps asking to be renewed.
- `label()` returns the provider's `label`. So does `is_LABEL()`, which only a configured process lists.
- With `TOY_VERBOSE` set, it also records `configure with GOGC=VALUE` and `validate NAME`.
"""

import json
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path

from . import listing, ping
from .cloud import Cloud
from .messages import (
    FUNCTION_OF_NOTHING,
    OPTIONAL,
    STRING,
    UNKNOWN,
    about,
    attribute,
    error,
    identity,
    pack,
    schema,
    timestamp,
    unpack,
    warning,
)
from .wire import Fields, decode, field, map_entry

LEASE_SECONDS = 0.5
PATIENCE_SECONDS = 30
IMPORT_IDENTITY, READ_IDENTITY, APPLY_IDENTITY, PLAN_IDENTITY = 4, 6, 7, 8  # Its field in each request.
GENERATES_CONFIG = OPTIONAL_FOR_IMPORT = field(4, 1)
NICKNAME = attribute("nickname", OPTIONAL, deprecation="Use name instead.")


class Fault(StrEnum):
    GARBLE = "garble"  # A write works, and its answer does not fit the schema.
    GARBLE_AND_THROTTLE = "garble_and_throttle"  # The same, beside a 429 about a later call.
    IGNORE_DELETE = "ignore_delete"  # A delete reports success, and deletes nothing.
    ECHO = "echo"  # A read gives back what it was sent, whether the object exists or not.
    UNREADABLE = "unreadable"  # A read fails.
    AWAIT_RENEWALS = "await_renewals"  # A write lasts until a lease has been renewed twice.


class Provider:
    def __init__(self) -> None:
        self._cloud = Cloud(Path.cwd())
        self._label: str | None = None
        self._is_stopped = threading.Event()

    def calls(self) -> dict[str, Callable[[Fields], bytes]]:
        return {
            "GetProviderSchema": self._describe,
            "GetResourceIdentitySchemas": self._describe_identities,
            "ValidateProviderConfig": _say_nothing,
            "ValidateResourceConfig": self._validate,
            "ValidateEphemeralResourceConfig": _say_nothing,
            "ValidateActionConfig": ping.validate,
            "ValidateListResourceConfig": listing.validate,
            "ConfigureProvider": self._configure,
            "StopProvider": self._stop,
            "GetFunctions": self._list_functions,
            "CallFunction": self._call_function,
            "UpgradeResourceState": self._upgrade,
            "ImportResourceState": self._import,
            "ReadResource": self._read,
            "PlanResourceChange": self._plan,
            "ApplyResourceChange": self._apply,
            "OpenEphemeralResource": self._open_lease,
            "RenewEphemeralResource": self._renew_lease,
            "CloseEphemeralResource": self._close_lease,
            "PlanAction": _say_nothing,
            "GenerateResourceConfig": self._generate_config,
        }

    def streams(self) -> dict[str, Callable[[Fields], Iterator[bytes]]]:
        return {
            "InvokeAction": lambda request: ping.invoke(request, self._cloud, self._is_stopped),
            "ListResource": lambda request: listing.find(request, self._cloud),
        }

    def _describe(self, request: Fields) -> bytes:
        return (
            field(1, schema(optional=["label"]))
            + map_entry(2, "toy_thing", schema(NICKNAME, optional=["name", "fault"], computed=["id"]))
            + field(6, GENERATES_CONFIG)
            + map_entry(7, "label", FUNCTION_OF_NOTHING)
            + map_entry(8, "toy_lease", schema(computed=["token"]))
            + map_entry(9, "toy_thing", listing.SCHEMA)
            + map_entry(11, "toy_ping", field(1, ping.SCHEMA))
        )

    def _describe_identities(self, request: Fields) -> bytes:
        return map_entry(1, "toy_thing", field(2, field(1, "id") + field(2, STRING) + OPTIONAL_FOR_IMPORT))

    def _configure(self, request: Fields) -> bytes:
        label = unpack(request[2])["label"]
        self._label = label if isinstance(label, str) else None
        self._record_if_verbose(f"configure with GOGC={os.environ.get('GOGC', '')}")
        return b""

    def _validate(self, request: Fields) -> bytes:
        if not isinstance(name := unpack(request[2])["name"], str):
            return b""
        self._record_if_verbose(f"validate {name}")
        remarks = {"doubtful": warning("that name is doubtful"), "forbidden": error("that name is forbidden")}
        return field(1, remarks[name] + about("name")) if name in remarks else b""

    def _record_if_verbose(self, event: str) -> None:
        if "TOY_VERBOSE" in os.environ:
            self._cloud.record(event)

    def _stop(self, request: Fields) -> bytes:
        self._is_stopped.set()
        return b""

    def _function_names(self) -> list[str]:
        return ["label", f"is_{self._label}"] if self._label else ["label"]

    def _list_functions(self, request: Fields) -> bytes:
        return b"".join(map_entry(1, name, FUNCTION_OF_NOTHING) for name in self._function_names())

    def _call_function(self, request: Fields) -> bytes:
        if (name := request[1].decode()) not in self._function_names():
            return field(2, field(1, f"this process has no function {name}"))
        return field(1, pack(self._label or "unconfigured"))

    def _upgrade(self, request: Fields) -> bytes:
        return field(1, pack(json.loads(decode(request[3])[1])))

    def _import(self, request: Fields) -> bytes:
        if (key := _identified(request, IMPORT_IDENTITY)) is None:
            return field(2, error("resource toy_thing doesn't support import"))
        stub = {"id": key, "name": None, "nickname": None, "fault": None}
        return field(1, field(1, "toy_thing") + field(2, pack(stub)) + field(4, identity(key)))

    def _generate_config(self, request: Fields) -> bytes:
        return field(1, pack(unpack(request[2]) | {"id": None, "nickname": None}))

    def _read(self, request: Fields) -> bytes:
        known = unpack(request[2])
        thing = known if known["fault"] == Fault.ECHO else self._cloud.read(known["id"])
        if thing and thing["fault"] == Fault.UNREADABLE:
            return field(2, error("reading is not allowed"))
        return field(1, pack(thing)) + _kept_identity(5, _identified(request, READ_IDENTITY))

    def _plan(self, request: Fields) -> bytes:
        proposed = unpack(request[3])
        planned = proposed and proposed | {"id": proposed["id"] or UNKNOWN}
        return field(1, pack(planned)) + field(7, identity(_identified(request, PLAN_IDENTITY)))

    def _apply(self, request: Fields) -> bytes:
        prior, planned = unpack(request[2]), unpack(request[3])
        if planned is None:
            self._cloud.record("delete")
            if prior["fault"] != Fault.IGNORE_DELETE:
                self._cloud.delete(prior["id"])
            return field(1, pack(None))

        key = _identified(request, APPLY_IDENTITY)
        if prior and APPLY_IDENTITY in request and key is None:
            return field(1, pack(prior)) + field(3, error("Unexpected Identity Change"))

        self._cloud.record("write")
        thing = planned | {"id": prior["id"] if prior else uuid.uuid4().hex}
        self._cloud.write(thing["id"], thing)
        garbled = field(1, pack(thing | {"name": ["not", "a", "string"]}))
        match thing["fault"]:
            case Fault.GARBLE:
                return garbled
            case Fault.GARBLE_AND_THROTTLE:
                return garbled + field(3, error("tagging: 429 Too Many Requests"))
            case Fault.AWAIT_RENEWALS if not self._sees_two_renewals():
                return field(1, pack(thing)) + field(3, error("the lease ran out"))
        return field(1, pack(thing)) + _kept_identity(5, key)

    def _sees_two_renewals(self) -> bool:
        start, deadline = len(self._cloud.events()), time.monotonic() + PATIENCE_SECONDS
        while self._cloud.events()[start:].count("renew") < 2:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def _open_lease(self, request: Fields) -> bytes:
        self._cloud.record("open")
        return field(2, timestamp(LEASE_SECONDS)) + field(3, pack({"token": "leased"})) + field(4, "private")

    def _renew_lease(self, request: Fields) -> bytes:
        self._cloud.record("renew")
        return field(2, timestamp(LEASE_SECONDS)) + field(3, "private")

    def _close_lease(self, request: Fields) -> bytes:
        self._cloud.record("close")
        return b""


def _identified(request: Fields, number: int) -> str | None:
    sent = decode(request.get(number, b""))
    key: str | None = (unpack(sent[1]) or {}).get("id") if sent else None
    return key


def _kept_identity(number: int, key: str | None) -> bytes:
    return field(number, identity(key)) if key else b""


def _say_nothing(request: Fields) -> bytes:
    return b""
