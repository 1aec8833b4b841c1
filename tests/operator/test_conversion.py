"""CRDs with several versions, whose conversion webhook went with Crossplane's pod."""

import base64
import json
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from http.client import HTTPSConnection
from typing import Any

import pytest

from support.cluster import POLL_SECONDS, ApiError, Cluster
from support.estate import Estate, Installation, Operator
from support.processes import wait_until
from support.project import Project
from support.result import Result

SOURCE, GROUP = "hashicorp/random", "random.random.upbound.io"
OLD, NEW = "v1alpha0", "v1alpha1"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
SHUFFLES = f"{CRDS}/shuffles.{GROUP}"
EARLIER, UNCONVERTED = "settle/earlier-conversion", "settle/unconverted"
TEXT = {"type": "string"}
ROLE = "test-conversion"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def block(**fields: object) -> dict[str, Any]:
    return {"type": "object", "properties": fields}


def version(name: str, fields: object, is_stored: bool) -> dict[str, Any]:
    status = block(atProvider=fields) | {"x-kubernetes-preserve-unknown-fields": True}
    schema = {"openAPIV3Schema": block(spec=block(forProvider=fields), status=status)}
    return {"name": name, "served": True, "storage": is_stored, "schema": schema, "subresources": {"status": {}}}


def versions(stored: str = NEW) -> list[Any]:
    old = block(seed=TEXT, gone=TEXT, deck={"type": "array", "items": block(suit=TEXT)})
    new = block(seed=TEXT, added=TEXT, deck=block(suit=TEXT))
    return [version(OLD, old, stored == OLD), version(NEW, new, stored == NEW)]


def dead_webhook() -> dict[str, Any]:
    client = {"url": f"https://127.0.0.1:{free_port()}/convert"}
    return {"strategy": "Webhook", "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]}}


def until_served(call: Callable[[], Any]) -> Any:
    """The API server takes a moment to act on a change to a CRD."""
    answers = []

    def succeeds() -> bool:
        with suppress(ApiError):
            answers.append(call())
        return bool(answers)

    wait_until(succeeds, "the API server serves the kind", POLL_SECONDS)
    return answers[0]


class Shuffles:
    """The kind `Shuffle`, with a CRD like upjet's. Its objects are paused, so that only conversions touch them."""

    def __init__(self, estate: Estate) -> None:
        self.estate, self.cluster, self.port = estate, estate.cluster, free_port()
        self.webhook = dead_webhook()

    def install(self, plural: str = "shuffles", stored: str = NEW, conversion: object = None) -> None:
        names = {"plural": plural, "kind": plural[:-1].capitalize()}
        spec = {"group": GROUP, "names": names, "scope": "Cluster", "versions": versions(stored)}
        body = {"metadata": {"name": f"{plural}.{GROUP}"}, "spec": spec | {"conversion": conversion}}
        self.cluster.request("POST", CRDS, body)

    def uninstall(self, plural: str = "shuffles") -> None:
        path = f"{CRDS}/{plural}.{GROUP}"
        if self.cluster.find(path):
            self.cluster.request("PATCH", path, {"spec": {"conversion": None}})
            self.cluster.request("DELETE", path)
            wait_until(lambda: not self.cluster.find(path), "the CRD is deleted", POLL_SECONDS)

    def start(self, *flags: str, port: int | None = None) -> Operator:
        listen, url = f"127.0.0.1:{port or self.port}", f"https://127.0.0.1:{self.port}"
        return self.estate.start(f"-conversion-listen={listen}", f"-conversion-url={url}", *flags)

    def serve(self) -> Operator:
        operator = self.start()
        operator.process.wait_for_output("the operator has started")
        return operator

    def conversion(self) -> Any:
        return self.cluster.find(SHUFFLES)["spec"]["conversion"]

    def wait_until_taken(self) -> None:
        wait_until(lambda: "/settle/" in json.dumps(self.conversion()), "the CRD is pointed at settle", POLL_SECONDS)

    def path(self, version: str, name: str = "") -> str:
        return f"/apis/{GROUP}/{version}/shuffles/{name}".rstrip("/")

    def manifest(self, version: str, name: str, fields: object) -> dict[str, Any]:
        metadata = {"name": name, "annotations": {"crossplane.io/paused": "true"}}
        spec = {"forProvider": fields}
        return {"apiVersion": f"{GROUP}/{version}", "kind": "Shuffle", "metadata": metadata, "spec": spec}

    def create(self, version: str, name: str, **fields: object) -> None:
        until_served(lambda: self.cluster.request("POST", self.path(version), self.manifest(version, name, fields)))

    def apply(self, version: str, name: str, *flags: str, **fields: object) -> None:
        given = json.dumps(self.manifest(version, name, fields))
        self.cluster.kubectl("apply", "--validate=false", *flags, "--filename=-", given=given)

    def read(self, version: str, name: str) -> tuple[Any, Any]:
        """Its fields, and what it carries."""
        found = until_served(lambda: self.cluster.request("GET", self.path(version, name)))
        return found["spec"]["forProvider"], json.loads(found["metadata"]["annotations"].get(UNCONVERTED, "{}"))

    def hand_back(self, code: int = 0) -> Result:
        self.estate.project.environment["KUBECONFIG"] = str(self.cluster.folder / "kubeconfig")
        return self.estate.project.run("operator", "hand-back", f"-provider={SOURCE}", code=code)


def grant_crds(cluster: Cluster, installation: Installation) -> None:
    verbs, account = "--verb=get,list,watch,patch", f"--serviceaccount={installation.namespace}:{installation.account}"
    cluster.kubectl("create", "clusterrole", ROLE, verbs, "--resource=customresourcedefinitions")
    cluster.kubectl("create", "clusterrolebinding", ROLE, f"--clusterrole={ROLE}", account)


@pytest.fixture
def shuffles(open_estate: Callable[..., Estate], installations: dict[str, Installation]) -> Iterator[Shuffles]:
    """As Crossplane leaves it: the webhook is dead, and etcd holds the object `first` at the old version."""
    estate = open_estate(SOURCE, "random_shuffle", "random_uuid")
    grant_crds(estate.cluster, estate.installation)
    estate.project.write("settle.hcl", 'kind "random_shuffle" { crd_kind = "Shuffle" }')
    kind = Shuffles(estate)
    kind.uninstall()
    kind.install(stored=OLD)
    kind.create(OLD, "first", deck=[{"suit": "clubs"}])
    kind.cluster.request("PATCH", SHUFFLES, {"spec": {"versions": versions(), "conversion": kind.webhook}})
    yield kind
    for operator in estate.operators:
        operator.kill()
    for plural in ("shuffles", "others"):
        kind.uninstall(plural)
    kind.cluster.kubectl("delete", "clusterrole,clusterrolebinding", ROLE, "--ignore-not-found")
    del installations[SOURCE], estate.installation.collections["Shuffle"]


def test_every_version_is_served_again(shuffles: Shuffles) -> None:
    with pytest.raises(ApiError, match="conversion webhook"):
        wait_until(lambda: not shuffles.cluster.find(shuffles.path(NEW, "first")), "reading fails", POLL_SECONDS)
    shuffles.serve()
    assert shuffles.read(NEW, "first") == ({"deck": {"suit": "clubs"}}, {})
    shuffles.create(OLD, "old", deck=[{"suit": "hearts"}])
    shuffles.create(NEW, "new", deck={"suit": "spades"})
    assert shuffles.read(NEW, "old") == ({"deck": {"suit": "hearts"}}, {})
    assert shuffles.read(OLD, "new") == ({"deck": [{"suit": "spades"}]}, {})
    for name in (OLD, NEW):
        assert len(shuffles.cluster.request("GET", shuffles.path(name))["items"]) == 3


def test_writing_the_old_version_keeps_what_only_the_new_one_has(shuffles: Shuffles) -> None:
    shuffles.serve()
    shuffles.create(NEW, "one", added="kept")
    status = {"status": {"atProvider": {"added": "seen"}}}
    shuffles.cluster.request("PATCH", f"{shuffles.path(NEW, 'one')}/status", status)
    for flags in (["--server-side"], []):
        shuffles.apply(OLD, "one", *flags, seed="s", deck=[{"suit": "hearts"}], gone="lost")
        expected = {"added": "kept", "seed": "s", "deck": {"suit": "hearts"}}
        assert shuffles.read(NEW, "one") == (expected, {"spec.forProvider.gone": "lost"})
        shuffles.apply(OLD, "one", *flags, seed="s")
        assert shuffles.read(NEW, "one") == ({"added": "kept", "seed": "s"}, {})
    exported = shuffles.cluster.find(shuffles.path(OLD, "one"))
    del exported["status"], exported["metadata"]["resourceVersion"], exported["metadata"]["managedFields"]
    shuffles.cluster.kubectl("apply", "--server-side", "--validate=false", "--filename=-", given=json.dumps(exported))
    assert shuffles.read(NEW, "one") == ({"added": "kept", "seed": "s"}, {})
    assert shuffles.cluster.find(shuffles.path(NEW, "one"))["status"]["atProvider"] == {"added": "seen"}


def test_a_changed_crd_is_read_again(shuffles: Shuffles) -> None:
    shuffles.serve()
    shuffles.create(NEW, "one", added="x")
    assert shuffles.read(OLD, "one") == ({}, {"spec.forProvider.added": "x"})
    changed = versions()
    changed[0]["schema"] = changed[1]["schema"]
    shuffles.cluster.request("PATCH", SHUFFLES, {"spec": {"versions": changed}})
    wait_until(lambda: shuffles.read(OLD, "one") == ({"added": "x"}, {}), "the new schema is used", POLL_SECONDS)


def test_replicas_share_a_certificate_and_one_that_waits_answers_too(shuffles: Shuffles) -> None:
    leader = shuffles.start(port=free_port())
    shuffles.wait_until_taken()
    follower = shuffles.start()
    assert shuffles.read(NEW, "first") == ({"deck": {"suit": "clubs"}}, {})
    follower.page("/healthz")
    patches = [it for it in leader.writes() + follower.writes() if it.resource == "customresourcedefinitions"]
    assert [patch.name for patch in patches] == [f"shuffles.{GROUP}"]


def test_a_new_crd_is_noticed_and_a_kind_that_was_not_chosen_is_left_alone(shuffles: Shuffles) -> None:
    shuffles.serve()
    shuffles.uninstall()
    shuffles.install("others", conversion=shuffles.webhook)
    shuffles.install()
    shuffles.wait_until_taken()
    assert shuffles.cluster.find(f"{CRDS}/others.{GROUP}")["spec"]["conversion"] == shuffles.webhook
    assert "conversions go back to the API server" in shuffles.hand_back(code=1).stdout


def test_the_package_manager_has_the_last_word(shuffles: Shuffles) -> None:
    operator = shuffles.serve()
    for _ in range(4):
        shuffles.wait_until_taken()
        patch = json.dumps([{"op": "replace", "path": "/spec/conversion", "value": shuffles.webhook}])
        shuffles.cluster.kubectl("patch", "crd", f"shuffles.{GROUP}", "--type=json", f"--patch={patch}")
    operator.process.wait_for_output("pause the Provider's revision")
    assert shuffles.conversion() == shuffles.webhook


def test_hand_back_restores_the_earlier_webhook(shuffles: Shuffles) -> None:
    operator = shuffles.serve()
    shuffles.create(OLD, "stopped", gone="lost")
    shuffles.cluster.request("DELETE", shuffles.path(NEW, "first"))
    assert shuffles.hand_back(code=1).errors.names("stop every replica")
    operator.stop()
    # Another address, which must not be taken for the earlier one.
    moved = shuffles.estate.start("-conversion-listen=127.0.0.1:0", "-conversion-service=settle")
    wait_until(lambda: "service" in shuffles.conversion()["webhook"]["clientConfig"], "it is moved", POLL_SECONDS)
    moved.kill()

    result = shuffles.hand_back()
    assert f"shuffles.{GROUP}: conversions go back to https://127.0.0.1" in result.stdout
    assert result.warnings.names(UNCONVERTED, "stopped")
    assert shuffles.conversion() == shuffles.webhook
    assert EARLIER not in shuffles.cluster.find(SHUFFLES)["metadata"].get("annotations", {})
    assert "No CRD" in shuffles.hand_back().stdout


def test_bad_requests_are_refused(shuffles: Shuffles) -> None:
    shuffles.serve()
    bundle = base64.b64decode(shuffles.conversion()["webhook"]["clientConfig"]["caBundle"]).decode()
    trust = ssl.create_default_context(cadata=bundle)
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT

    def post(path: str, body: str, length: int | None = None) -> tuple[int, str]:
        with closing(HTTPSConnection("127.0.0.1", shuffles.port, context=trust)) as connection:
            connection.request("POST", path, body, {"Content-Length": str(length or len(body))})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    path = f"/settle/convert/shuffles.{GROUP}"
    review = json.dumps({"request": {"uid": "1", "desiredAPIVersion": f"{GROUP}/v9", "objects": [{}]}})
    assert [post("/", review)[0], post(path, "{")[0], post(path, "", length=17 << 20)[0]] == [404, 400, 413]
    assert "has no version" in post(path, review)[1]
    assert "not a CRD of this operator's provider" in post("/settle/convert/things.example.org", review)[1]


def test_missing_rights_end_the_operator(shuffles: Shuffles) -> None:
    shuffles.cluster.kubectl("delete", "clusterrolebinding", ROLE)
    shuffles.estate.expected_refusals.add(("patch", "customresourcedefinitions"))
    assert shuffles.start().finish(code=1).errors.names("cannot patch the CRD", "without -type")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["-conversion-listen=127.0.0.1:0"], "conversion-service"),
        (["-conversion-service=a"], "conversion-listen"),
        (["-conversion-listen=127.0.0.1:0", "-conversion-service=a", "-conversion-url=https://127.0.0.1"], "with"),
        (["-conversion-listen=127.0.0.1:0", "-conversion-url=http://127.0.0.1"], "https://HOST"),
    ],
)
def test_the_flags_go_together(project: Project, flags: list[str], named: str) -> None:
    assert named in project.run("operator", "run", f"-provider={SOURCE}", "-type=random_id", *flags, code=1).stderr
