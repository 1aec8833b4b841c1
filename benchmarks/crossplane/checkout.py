"""The CRDs and examples in a checkout of one of upjet's providers."""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

SCOPES = ("cluster", "namespaced")
# Descriptions are most of a CRD's text. A field that is called `description` has nothing after its colon.
DESCRIPTION = re.compile(r"^( +)description: \S.*\n(?:(?:\1 .*)?\n)*", re.MULTILINE)


class _Loader(yaml.CSafeLoader):  # type: ignore[misc]
    """Leaves dates as text, as Kubernetes does."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_yaml_str)


def documents(text: str) -> list[Any]:
    return [it for it in yaml.load_all(text, _Loader) if isinstance(it, dict)]


def group_of(document: Any) -> str:
    return str(document.get("apiVersion", "")).rpartition("/")[0]


def version_of(document: Any) -> str:
    return str(document["apiVersion"]).rpartition("/")[2]


def scope_of(document: Any) -> str:
    return "namespaced" if group_of(document).endswith(".m.upbound.io") else "cluster"


def fields(value: Any) -> Iterator[tuple[str, Any]]:
    """Every field at any depth, with its value. The items of a list count as values of the list's field."""
    for name, inner in value.items() if isinstance(value, dict) else ():
        for item in inner if isinstance(inner, list) else [inner]:
            yield name, item
            yield from fields(item)


@dataclass(frozen=True)
class Crd:
    file: Path
    group: str
    kind: str
    plural: str
    is_namespaced: bool

    @classmethod
    def read(cls, file: Path) -> "Crd":
        (head,) = documents(file.read_text().partition("\n  versions:")[0])
        spec = head["spec"]
        return cls(file, spec["group"], spec["names"]["kind"], spec["names"]["plural"], spec["scope"] == "Namespaced")

    def schemas(self) -> dict[str, Any]:
        """By served version."""
        (whole,) = documents(DESCRIPTION.sub("", self.file.read_text()))
        return {it["name"]: it["schema"]["openAPIV3Schema"] for it in whole["spec"]["versions"] if it["served"]}

    def collection(self, version: str, namespace: str) -> str:
        place = f"/namespaces/{namespace}" if self.is_namespaced else ""
        return f"/apis/{self.group}/{version}{place}/{self.plural}"


class Checkout:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder).absolute()
        self.crd_folder, self.example_folder = self.folder / "package/crds", self.folder / "examples"
        crds = map(Crd.read, sorted(self.crd_folder.glob("*.yaml")))
        self.crds = {(crd.group, crd.kind): crd for crd in crds}
        if not self.crds:
            raise argparse.ArgumentTypeError(f"`{folder}` has no CRDs in package/crds")
        self._roots = tuple({f".{group}" for group, kind in self.crds if kind == "ProviderConfig"})

    def crd_of(self, document: Any) -> Crd | None:
        return self.crds.get((group_of(document), document.get("kind")))

    def owns(self, document: Any) -> bool:
        return f".{group_of(document)}".endswith(self._roots)


def manifests_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.suffix in (".yaml", ".yml"))
