"""Objects as Crossplane leaves them: made in AWS, named, and reported as Ready."""

import json
import re
from dataclasses import dataclass
from typing import Any

from mocks.server import Request
from support.managed import CREATE_PENDING, CREATE_SUCCEEDED, EXTERNAL_NAME, FINALIZER

from .checkout import Checkout, Crd
from .cloud import form_of
from .stage import Stage

# Reading one takes moto one or two look-ups, however many there are.
KINDS = ("User", "Group", "InstanceProfile", "Policy")
GROUPS = ("iam.aws.upbound.io", "iam.aws.m.upbound.io")
NAMESPACES = [f"team-{index}" for index in range(10)]
VERSION, THEN = "v1beta1", "2025-01-01T00:00:00Z"
POLICY = json.dumps(
    {"Statement": [{"Action": "s3:ListBucket", "Effect": "Allow", "Resource": "*"}], "Version": "2012-10-17"},
    separators=(",", ":"),
)


@dataclass(frozen=True)
class Legacy:
    crd: Crd
    namespace: str
    name: str
    arguments: dict[str, Any]
    observed: dict[str, Any]


def crds_of(checkout: Checkout) -> list[Crd]:
    return [checkout.crds[group, kind] for kind in KINDS for group in GROUPS]


def name_in(request: Request) -> str | None:
    """Of the object that a request to AWS is about."""
    return next((found[0] for value in form_of(request).values() if (found := re.search(r"legacy-\d+", value))), None)


def make_in_aws(stage: Stage, index: int) -> Legacy:
    crds, name = crds_of(stage.checkout), f"legacy-{index}"
    crd = crds[index % len(crds)]
    form = {"Action": f"Create{crd.kind}", "Version": "2010-05-08", f"{crd.kind}Name": name}
    arguments: dict[str, Any] = {"path": "/"}
    if crd.kind == "Policy":
        form["PolicyDocument"] = arguments["policy"] = POLICY
    if crd.kind != "Group":
        tags = arguments["tags"] = {
            "crossplane-kind": f"{crd.kind.lower()}.{crd.group}",
            "crossplane-name": name,
            "crossplane-providerconfig": "default",
        }
        for number, (key, value) in enumerate(tags.items(), 1):
            form |= {f"Tags.member.{number}.Key": key, f"Tags.member.{number}.Value": value}
    answer = dict(re.findall(r"<(\w+)>([^<]*)</\1>", stage.cloud.call("iam", **form)))
    arn, unique = answer["Arn"], answer[f"{crd.kind}Id"]
    observed = arguments | {"arn": arn}
    observed |= {"id": arn, "policyId": unique} if crd.kind == "Policy" else {"id": name, "uniqueId": unique}
    if "tags" in arguments:
        observed["tagsAll"] = arguments["tags"]
    return Legacy(crd, NAMESPACES[index // len(crds) % len(NAMESPACES)], name, arguments, observed)


def put_in_cluster(stage: Stage, legacy: Legacy) -> None:
    annotations = {EXTERNAL_NAME: legacy.name, CREATE_PENDING: THEN, CREATE_SUCCEEDED: THEN}
    document = {
        "apiVersion": f"{legacy.crd.group}/{VERSION}",
        "kind": legacy.crd.kind,
        "metadata": {"name": legacy.name, "annotations": annotations, "finalizers": [FINALIZER]},
        "spec": {"forProvider": legacy.arguments},
    }
    conditions: list[dict[str, object]] = [
        {"type": "Ready", "reason": "Available"},
        {"type": "Synced", "reason": "ReconcileSuccess", "observedGeneration": 1},
        {"type": "LastAsyncOperation", "reason": "Success"},
    ]
    status = {
        "atProvider": legacy.observed,
        "conditions": [{"status": "True", "lastTransitionTime": THEN, **it} for it in conditions],
    }
    collection = legacy.crd.collection(VERSION, legacy.namespace)
    stage.cluster.request("POST", f"{collection}?fieldValidation=Strict", document)
    stage.cluster.request("PATCH", f"{collection}/{legacy.name}/status?fieldValidation=Strict", {"status": status})
