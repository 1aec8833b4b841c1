"""A cluster with upjet's CRDs for AWS, moto, and an operator whose provider calls only moto."""

import json
import socket
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from support import moto
from support.cluster import POLL_SECONDS, ApiError, free_ports, serving
from support.estate import Estate, Installation, Operator, install_account
from support.processes import wait_until
from support.project import Project

from .checkout import Checkout, Crd
from .cloud import Cloud

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
CONFIGS = (("aws.upbound.io", "ProviderConfig"), ("aws.m.upbound.io", "ClusterProviderConfig"))
CREDENTIALS = {"access_key": "unused", "secret_key": "unused", "max_retries": 2}
_START = time.monotonic()


def say(progress: str) -> None:
    print(f"[{time.monotonic() - _START:4.0f} s] {progress}", file=sys.stderr)


class Stage:
    def __init__(self, checkout: Checkout, folder: Path, cleanup: ExitStack) -> None:
        servers, work = folder / "cluster", folder / "work"
        servers.mkdir()
        work.mkdir()
        self.checkout, self.cluster = checkout, cleanup.enter_context(serving(servers))
        self._project = Project(work, cleanup)
        self.cloud = self._project.start_server(Cloud(cleanup.enter_context(moto.serving())))
        for tuning in ("GOGC", "TF_DISABLE_PLUGIN_TLS"):
            del self._project.environment[tuning]
        # The port is held but does not listen, so a call to AWS at another host is refused. These are the provider's
        # arguments, which only the provider reads.
        closed = cleanup.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        self._confinement = {"http_proxy": nowhere, "https_proxy": nowhere, "no_proxy": "127.0.0.1"}

    def install(self, source: str, crds: Iterable[Crd]) -> Estate:
        """These CRDs, the operator's manifests, and the default ProviderConfig of each scope."""
        configs = [self.checkout.crds[name] for name in CONFIGS]
        wanted = dict.fromkeys([*configs, *crds])
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda crd: self.cluster.request("POST", CRDS, crd.file.read_bytes()), wanted))
        for crd in wanted:
            self._wait_until_established(crd)
        say(f"{len(wanted)} CRDs are installed.")

        self._project.environment |= self.cloud.provider_environment()
        self._project.environment["KUBECONFIG"] = str(self.cluster.folder / "kubeconfig")
        flags = [f"-provider={source}"]
        account = install_account(self._project, self.cluster, flags)
        installation = Installation((), flags, {}, {}, account["namespace"], account["name"])
        estate = Estate(self._project, self.cluster, installation)
        secret = estate.put_secret("aws", credentials=json.dumps(CREDENTIALS | self._confinement))
        for crd in configs:
            head = {"apiVersion": f"{crd.group}/v1beta1", "kind": crd.kind, "metadata": {"name": "default"}}
            spec = {"credentials": {"source": "Secret", "secretRef": secret}}
            self.cluster.request("POST", crd.collection("v1beta1", ""), head | {"spec": spec})
        return estate

    def add_namespace(self, name: str) -> None:
        self.cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})

    def _wait_until_established(self, crd: Crd) -> None:
        def is_established() -> bool:
            with suppress(ApiError):
                status = self.cluster.request("GET", f"{CRDS}/{crd.plural}.{crd.group}")["status"]
                return ("Established", "True") in ((it["type"], it["status"]) for it in status["conditions"] or [])
            return False

        wait_until(is_established, f"{crd.file.name} is established", POLL_SECONDS)


@contextmanager
def staged(checkout: Checkout) -> Iterator[Stage]:
    with TemporaryDirectory(prefix="settle-crossplane-") as scratch, ExitStack() as cleanup:
        yield Stage(checkout, Path(scratch), cleanup)


def start_operator(estate: Estate, interval: str, *flags: str) -> Operator:
    """With its conversion webhook, as the manifests run it."""
    address = f"127.0.0.1:{free_ports(1)[0]}"
    conversion = (f"-conversion-listen={address}", f"-conversion-url=https://{address}")
    return estate.start(*conversion, *flags, interval=interval)
