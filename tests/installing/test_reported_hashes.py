"""The hashes that a registry or a mirror reports for other platforms, which count as they do in OpenTofu 1.12."""

import base64
import hashlib
import io
import re
import zipfile
from typing import Any

import pytest

from installing.registry import Registry, json_page
from installing.steps import LOCK, SETTINGS, lock, require
from support.project import Project

VERSION = "1.0.0"


def described(archive: bytes) -> dict[str, Any]:
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        lines = (f"{hashlib.sha256(files.read(name)).hexdigest()}  {name}\n" for name in sorted(files.namelist()))
        of_files = base64.b64encode(hashlib.sha256("".join(lines).encode()).digest()).decode()
    return {"hashes": [f"h1:{of_files}", f"zh:{hashlib.sha256(archive).hexdigest()}"], "package_size": len(archive)}


@pytest.fixture
def packages(project: Project, registry: Registry) -> dict[str, Any]:
    registry.publish_provider(VERSION)
    require(project)
    platforms = (registry.platform, registry.OTHER_PLATFORM)
    return {it: described(registry.pages[registry.archive_path(VERSION, it)].body) for it in platforms}


def locked(project: Project) -> set[str]:
    return set(re.findall(r'"(\w+:\S+)",', lock(project)))


def every_hash(packages: dict[str, Any]) -> set[str]:
    return {it for package in packages.values() for it in package["hashes"]}


@pytest.mark.parametrize("command", [["init"], ["providers", "lock"]])
def test_one_download_locks_every_platform(
    project: Project, registry: Registry, packages: dict[str, Any], command: list[str]
) -> None:
    unusable = {"plan9_arm": {"hashes": ["h9:later", 'h1:"${a}'], "package_size": 1}}
    registry.amend(registry.release_path(VERSION), packages=packages | unusable)
    project.run(*command)
    assert (locked(project), registry.count(".zip")) == (every_hash(packages), 1)
    project.tofu("init", "-lockfile=readonly")


@pytest.mark.parametrize(
    ("host", "enforces"), [("my-registry.example.com", "false"), ("registry.opentofu.org", "true")]
)
def test_where_a_signature_is_needed_only_signed_hashes_count(
    project: Project, registry: Registry, packages: dict[str, Any], host: str, enforces: str
) -> None:
    registry.amend(registry.release_path(VERSION), packages=packages)
    require(project, f"{host}/hashicorp/null")
    project.environment["OPENTOFU_ENFORCE_GPG_VALIDATION"] = enforces
    project.run("init")
    assert every_hash(packages) - locked(project) == {packages[registry.OTHER_PLATFORM]["hashes"][0]}


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (None, "lacks this platform"),
        ({"package_size": 7}, "size"),
        ({"package_size": 0}, "size"),
        ({"hashes": []}, "checksum"),
        ({"hashes": [f"zh:{'0' * 64}"]}, "checksum"),
    ],
)
def test_packages_must_describe_the_download(
    project: Project, registry: Registry, packages: dict[str, Any], fault: dict[str, Any] | None, named: str
) -> None:
    own = packages.pop(registry.platform)
    registry.amend(
        registry.release_path(VERSION), packages=packages | ({registry.platform: own | fault} if fault else {})
    )
    assert project.run("init", code=1).errors.names(named)
    assert not (project.folder / LOCK).exists()


def serve_mirror(project: Project, registry: Registry, packages: dict[str, Any], setting: str) -> None:
    folder = "/m/registry.opentofu.org/hashicorp/null"
    archives = {it: {"url": registry.archive_path(VERSION, it), "hashes": packages[it]["hashes"]} for it in packages}
    registry.pages[f"{folder}/index.json"] = json_page({"versions": {VERSION: {}}})
    registry.pages[f"{folder}/{VERSION}.json"] = json_page({"archives": archives})
    project.write(
        SETTINGS, f'provider_installation {{\nnetwork_mirror {{\nurl = "{registry.url}/m/"\n{setting}\n}}\n}}'
    )


@pytest.mark.parametrize("setting", ["", "trust_all_hashes = false", "trust_all_hashes = true"])
def test_a_mirror_is_trusted_only_on_request(
    project: Project, registry: Registry, packages: dict[str, Any], setting: str
) -> None:
    serve_mirror(project, registry, packages, setting)
    project.run("init")
    own = set(packages[registry.platform]["hashes"])
    assert locked(project) == (every_hash(packages) if setting.endswith("true") else own)


def test_a_trusted_mirror_cannot_pass_off_the_package_of_another_platform(
    project: Project, registry: Registry, packages: dict[str, Any]
) -> None:
    serve_mirror(project, registry, packages, "trust_all_hashes = true")
    other = registry.pages[registry.archive_path(VERSION, registry.OTHER_PLATFORM)]
    registry.pages[registry.archive_path(VERSION)] = other
    assert project.run("init", code=1).errors.names("checksum")
