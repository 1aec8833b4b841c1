"""Creates the objects of one example, waits for them, and deletes them again."""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from support.cluster import ApiError
from support.managed import CREATE_FAILED, CREATE_PENDING, CREATE_SUCCEEDED, current_condition, is_settled

from .checkout import version_of
from .cloud import CRASHES, LACKS
from .example import Example
from .stage import Stage

POLL_SECONDS = 2
# A failure that has stood this long is taken as final.
QUIET_SECONDS = 20
PATIENCE_SECONDS = 200
WAITS = "only waits for another that is listed"
UNFINISHED = "not finished in time"


@dataclass(frozen=True)
class Cause:
    sort: str
    message: str


@dataclass
class Outcome:
    example: Example
    title: str
    path: str = ""  # Empty unless the API server took it.
    document: Any = None  # As it was before the deletion.
    not_ready: Cause | None = None
    not_deleted: Cause | None = None


def try_out(stage: Stage, example: Example, check_operator: Callable[[], None]) -> list[Outcome]:
    """The outcomes are those of the provider's objects."""
    cluster, objects = stage.cluster, list(filter(stage.checkout.owns, example.objects))
    outcomes = [Outcome(example, f"{it['kind']}/{it['metadata']['name']}") for it in objects]
    if way_out := example.way_out():
        for outcome in outcomes:
            outcome.not_ready = Cause("left out", way_out)
        return outcomes
    if example.scope == "namespaced":
        stage.add_namespace(example.namespace)
    secrets = [_create_secret(stage, it) for it in example.objects if it["kind"] == "Secret"]
    for outcome, document in zip(outcomes, objects, strict=True):
        _create(stage, outcome, document)
    taken = {outcome.path: outcome for outcome in outcomes if outcome.path}

    def read() -> dict[str, Any]:
        check_operator()
        return {path: document for path in taken if (document := cluster.find(path))}

    documents, causes = _watch(read, is_settled)
    for path, document in documents.items():
        taken[path].document = document
        taken[path].not_ready = causes.get(path) and _with_first_error(stage, document, causes[path])
    for path in taken:
        cluster.request("DELETE", path)
    documents, causes = _watch(read, lambda _: False)
    for path, document in documents.items():
        taken[path].not_deleted = _with_first_error(stage, document, causes[path])
        with suppress(ApiError):  # It may have gone since.
            cluster.request("PATCH", path, {"metadata": {"finalizers": []}})
    # No garbage collector runs here, and a later file may publish its connection details under the same name.
    published = (it.get("spec", {}).get("writeConnectionSecretToRef", {}) for it in objects)
    secrets += [f"/api/v1/namespaces/{it['namespace']}/secrets/{it['name']}" for it in published if "namespace" in it]
    for path in filter(cluster.find, secrets):
        cluster.request("DELETE", path)
    return outcomes


def _create_secret(stage: Stage, document: Any) -> str:
    collection = f"/api/v1/namespaces/{document['metadata'].get('namespace', 'default')}/secrets"
    stage.cluster.request("POST", collection, document)
    return f"{collection}/{document['metadata']['name']}"


def _create(stage: Stage, outcome: Outcome, document: Any) -> None:
    message = "no CRD serves this kind and version"
    if crd := stage.checkout.crd_of(document):
        collection = crd.collection(version_of(document), outcome.example.namespace)
        try:
            stage.cluster.request("POST", f"{collection}?fieldValidation=Strict", document)
            outcome.path = f"{collection}/{document['metadata']['name']}"
            return
        except ApiError as error:
            message = message if error.status == 404 else json.loads(error.text)["message"]
    outcome.not_ready = Cause("the API server refuses it", message)


def _watch(
    read: Callable[[], dict[str, Any]], is_done: Callable[[Any], bool]
) -> tuple[dict[str, Any], dict[str, Cause]]:
    """Reads the objects until each is done or gone, or more waiting is of no use. Also says why the rest are not."""
    start = changed = time.monotonic()
    earlier = None
    while True:
        documents, now = read(), time.monotonic()
        causes = _causes({path: it for path, it in documents.items() if not is_done(it)})
        if (sorts := {path: cause.sort for path, cause in causes.items()}) != earlier:
            earlier, changed = sorts, now
        is_final = UNFINISHED not in sorts.values() and now - changed > QUIET_SECONDS
        if not causes or is_final or now - start > PATIENCE_SECONDS:
            return documents, causes
        time.sleep(POLL_SECONDS)


def _causes(open_documents: dict[str, Any]) -> dict[str, Cause]:
    """`Waiting` stays in the status during the write that follows it, so it only counts while its object is open."""
    titles = set()
    for document in open_documents.values():
        metadata = document["metadata"]
        titles.add("/".join(filter(None, (document["kind"], metadata.get("namespace"), metadata["name"]))))
    causes = {path: _cause(document) for path, document in open_documents.items()}
    for path, cause in causes.items():
        if cause.sort == WAITS and titles.isdisjoint(re.split(r"[ ,]+", cause.message)):
            causes[path] = Cause(UNFINISHED, f"its last message is out of date: {cause.message}")
    return causes


def _with_first_error(stage: Stage, document: Any, cause: Cause) -> Cause:
    """These conditions say what to do. What went wrong is in an event."""
    if not cause.sort.startswith(("InDoubt", "ReplacementRequired")):
        return cause
    path = f"/apis/events.k8s.io/v1/events?fieldSelector=regarding.uid={document['metadata']['uid']},type=Warning"
    events = stage.cluster.request("GET", path)["items"]
    note = " ".join(min(events, key=lambda it: it["eventTime"])["note"].split()) if events else cause.message
    if lack := _fault_of_moto(note):
        return Cause(lack.sort, f"{lack.message}, and it is {cause.sort}")
    return cause if note == cause.message else Cause(cause.sort, f"{cause.message} (first: {note})")


def _fault_of_moto(message: str) -> Cause | None:
    found = re.search(rf"({LACKS}|{CRASHES}) \w+", message)
    return Cause("moto lacks the call" if found[1] == LACKS else "moto crashes", found[0]) if found else None


def _cause(document: Any) -> Cause:
    synced, annotations = current_condition(document, "Synced"), document["metadata"].get("annotations", {})
    reason, message = synced.get("reason"), " ".join(synced.get("message", "").split())
    if lack := _fault_of_moto(message):
        return lack
    answered = max(annotations.get(CREATE_SUCCEEDED, ""), annotations.get(CREATE_FAILED, ""))
    if reason in (None, "Waiting") and annotations.get(CREATE_PENDING, "") > answered:
        return Cause(UNFINISHED, "the operator has not said how its create ended")
    if reason in (None, "ReconcileSuccess", "Pending"):
        return Cause(UNFINISHED, message or "the operator has not finished its pass")
    if reason == "Waiting":
        is_absent = "does not exist" in message or "matches its selector" in message
        return Cause("refers to an object that is not there" if is_absent else WAITS, message)
    is_ready = current_condition(document, "Ready").get("status") == "True"
    return Cause(f"{reason}{', though Ready' * is_ready}", message)
