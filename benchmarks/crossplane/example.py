"""One of the AWS provider's example files, made fit to run beside the others."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from support.managed import EXTERNAL_NAME

from .checkout import Checkout, documents, fields, group_of, manifests_in, scope_of
from .cloud import ACCOUNT

LABEL = "example-file"
# The other kinds of EC2 get their identity from AWS.
NAMED_IN_EC2 = ("KeyPair", "PlacementGroup")
NAME_FIELDS = ("name", "keyName", "tableName")


@dataclass(frozen=True)
class Example:
    file: Path
    service: str
    scope: str
    namespace: str
    objects: list[Any]

    def claims(self) -> set[tuple[str, str]]:
        """The names that no other file may use meanwhile, in AWS or in the cluster."""
        claims = set()
        for document in self.objects:
            kind, metadata, spec = document["kind"], document["metadata"], document.get("spec", {})
            names = [spec.get("forProvider", {}).get(field) for field in NAME_FIELDS]
            names.append(metadata.get("annotations", {}).get(EXTERNAL_NAME))
            if not group_of(document).startswith("ec2.") or kind in NAMED_IN_EC2:
                names.append(metadata["name"])
            claims |= {(kind, name) for name in names if name}
            if self.scope == "cluster" and (secret := spec.get("writeConnectionSecretToRef")):
                claims.add(("Secret", secret["name"]))
        return claims

    def way_out(self) -> str | None:
        """Why the provider would call another host than its endpoint, if it would."""
        for document in self.objects:
            arguments = dict(fields(document.get("spec")))
            if str(arguments.get("pgpKey")).startswith("keybase:"):
                return "the provider would fetch a key from Keybase"
            if document["kind"] == "OpenIDConnectProvider" and "thumbprintList" not in arguments:
                return "the issuer would be asked for its thumbprint"
            if group_of(document).startswith(("s3.", "s3control.")):
                return "the provider would put a bucket or an account before the endpoint's host"
        return None


def examples_of(checkout: Checkout, services: list[str], scope: str) -> list[Example]:
    examples: list[Example] = []
    for service in services:
        for file in manifests_in(checkout.example_folder / service):
            mark = f"example-{len(examples)}"
            objects = documents(_substituted(file.read_text(), len(examples)))
            if scope_of(next(filter(checkout.owns, objects), {})) != scope or not objects:
                continue
            if scope == "namespaced":
                _move(objects, mark)
            else:
                _set_apart(objects, mark, renames=service == "ec2")
            examples.append(Example(file.relative_to(checkout.example_folder), service, scope, mark, objects))
    return examples


def _substituted(text: str, index: int) -> str:
    """As uptest, upjet's harness, does it."""
    serial = count()
    text = re.sub(r"\$\{Rand\.RFC1123Subdomain\}", lambda _: f"op-{index:04}{next(serial):04}", text)
    # Alone it would be read as a number, but every such field takes text.
    text = re.sub(r"(?<=: )\$\{(data\.)?aws_account_id\}$", f'"{ACCOUNT}"', text, flags=re.MULTILINE)
    return re.sub(r"\$\{(data\.)?aws_account_id\}", ACCOUNT, text)


def _move(objects: list[Any], namespace: str) -> None:
    for document in objects:
        document["metadata"]["namespace"] = namespace


def _set_apart(objects: list[Any], mark: str, renames: bool) -> None:
    """Without namespaces, a label keeps selectors within the file.

    EC2's files nearly all use the same few names, so taking turns would take an hour. They get a suffix instead.
    """
    for document in objects:
        document["metadata"].setdefault("labels", {})[LABEL] = mark
        if renames and group_of(document):
            document["metadata"]["name"] += f"-{mark}"
        for name, value in list(fields(document.get("spec", {}).get("forProvider"))):
            if name.endswith("Selector") and isinstance(value, dict):
                value.setdefault("matchLabels", {})[LABEL] = mark
            elif renames and name.endswith(("Ref", "Refs")) and not name.endswith("SecretRef"):
                value["name"] += f"-{mark}"
