"""An object of one of the operator's kinds, as its user sees it through the API server."""

import json
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .cluster import POLL_SECONDS, Cluster
from .processes import wait_until
from .result import Text

FINALIZER = "finalizer.managedresource.crossplane.io"
EXTERNAL_NAME = "crossplane.io/external-name"
PAUSED = "crossplane.io/paused"
CREATE_PENDING = "crossplane.io/external-create-pending"
CREATE_SUCCEEDED = "crossplane.io/external-create-succeeded"
CREATE_FAILED = "crossplane.io/external-create-failed"
APPROVE = "settle/approve-replacement"
ACCEPT_ABSENCE = "settle/accept-absence"
ACCEPT_ACCOUNT = "settle/accept-account"
ACCEPT_REMOVAL = "settle/accept-removal"
RETRY = "settle/retry"


def current_condition(document: Any, name: str) -> Any:
    """Empty unless the condition is about the spec as it is now."""
    generation = document["metadata"]["generation"]
    conditions = document.get("status", {}).get("conditions", [])
    return next((it for it in conditions if (it["type"], it.get("observedGeneration")) == (name, generation)), {})


def is_settled(document: Any) -> bool:
    return all(current_condition(document, name).get("status") == "True" for name in ("Ready", "Synced"))


def secret_data(secret: Any) -> dict[str, str]:
    return {key: b64decode(value).decode() for key, value in secret.get("data", {}).items()}


@dataclass(frozen=True)
class Managed:
    cluster: Cluster
    path: str
    uid: str
    check_operators: Callable[[], None]  # Fails if waiting is of no use.

    def read(self) -> Any:
        return self.cluster.request("GET", self.path)

    @property
    def status(self) -> Any:
        return self.read().get("status", {})

    @property
    def annotations(self) -> dict[str, str]:
        return dict(self.read()["metadata"].get("annotations", {}))

    @property
    def finalizers(self) -> list[str]:
        return list(self.read()["metadata"].get("finalizers", []))

    @property
    def exists(self) -> bool:
        return self.cluster.find(self.path) is not None

    def reason(self, condition: str = "Synced") -> str | None:
        reason: str | None = current_condition(self.read(), condition).get("reason")
        return reason

    def events(self) -> list[Any]:
        path = f"/apis/events.k8s.io/v1/events?fieldSelector=regarding.uid={self.uid}"
        return list(self.cluster.request("GET", path)["items"])

    def change(self, **spec: object) -> None:
        self.cluster.request("PATCH", self.path, {"spec": spec})

    def edit(self, **for_provider: object) -> None:
        self.change(forProvider=for_provider)

    def annotate(self, name: str, value: str | None) -> None:
        """None removes it."""
        self.cluster.request("PATCH", self.path, {"metadata": {"annotations": {name: value}}})

    def label(self, name: str, value: str) -> None:
        self.cluster.request("PATCH", self.path, {"metadata": {"labels": {name: value}}})

    def delete(self) -> "Managed":
        self.cluster.request("DELETE", self.path)
        return self

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        def is_met() -> object:
            self.check_operators()
            return condition()

        try:
            wait_until(is_met, f"{self.path} {what}", POLL_SECONDS)
        except TimeoutError as error:
            error.add_note(json.dumps((self.cluster.find(self.path) or {}).get("status"), indent=2))
            raise

    def settled(self) -> "Managed":
        """Waits until it is Ready and Synced."""
        self.wait_until(lambda: is_settled(self.read()), "is Ready and Synced")
        return self

    def wait_for(self, reason: str, *naming: str) -> Text:
        """Waits until `Synced` has this reason, with a message that names all of `naming`."""
        message = Text()

        def has_reason() -> bool:
            nonlocal message
            condition = current_condition(self.read(), "Synced")
            message = Text(condition.get("message", ""))
            return condition.get("reason") == reason and message.names(*naming)

        self.wait_until(has_reason, f"is {reason} {naming}")
        return message

    def wait_for_event(self, reason: str) -> Any:
        self.wait_until(lambda: any(event["reason"] == reason for event in self.events()), f"has the event {reason}")
        return next(event for event in self.events() if event["reason"] == reason)

    def wait_until_gone(self) -> None:
        self.wait_until(lambda: not self.exists, "is gone")
