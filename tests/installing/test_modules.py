"""Modules from a registry, git and archives, in a folder that tofu can use too."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

from installing.registry import Page, Registry, zipped
from installing.steps import call, manifest, package, tarred
from support.project import Project


def test_either_engine_uses_what_the_other_installed(project: Project, registry: Registry, repository: Path) -> None:
    archive = zipped(package("zip"))
    registry.pages["/net.zip"] = Page(archive)
    registry.pages["/wrapped"] = Page(tarred({f"net-1/{name}": text for name, text in package("tar").items()}))
    registry.pages["/header"] = Page(headers={"X-Terraform-Get": f"{registry.url}/wrapped//net-1?archive=tar.gz"})
    registry.pages["/meta"] = Page(f'<meta name="terraform-get" content="{registry.url}/net.zip">'.encode())
    registry.publish_module("1.0.0", "/net.zip", in_header=True)
    registry.publish_module("1.1.0", f"git::file://{repository}?ref=v1")
    registry.publish_module("2.0.0", f"{registry.url}/wrapped//net-1?archive=tar.gz")
    registry.publish_module("3.0.0-rc1", "/missing.zip")
    commit = subprocess.check_output(["git", "rev-parse", "v1"], cwd=repository, text=True).strip()
    call(
        project,
        exact="acme/net/any 1.0.0",
        ranged="acme/net/any//parts/inner ~> 1.0",
        newest=f"{registry.host}/acme/net/any//parts/inner",
        tag=f"git::file://{repository}//parts/inner?ref=v1&depth=1",
        commit=f"git::file://{repository}?ref={commit}",
        github="github.com/acme/net//parts/inner?ref=v1",
        github_path="github.com/acme/net/parts/inner",
        scp="git@github.com:acme/net.git//parts/inner?ref=release/v2&depth=1",
        forced_scp="git::git@github.com:acme/net.git",
        archive=f"{registry.url}/net.zip//parts/inner?checksum=sha256:{hashlib.sha256(archive).hexdigest()}",
        star=f"{registry.url}/wrapped//*?archive=tar.gz",
        header=f"{registry.url}/header",
        meta=f"{registry.url}/meta",
        absolute=str(repository),
    )
    project.run("init")
    ours = manifest(project)
    project.apply()
    project.tofu("plan", "-detailed-exitcode")
    shutil.rmtree(project.folder / ".terraform")
    project.tofu("init")
    assert ours == manifest(project)
    project.assert_at_rest()
    assert "Fetching" not in project.run("init").stdout


def test_a_change_asks_for_init_and_an_update_is_explicit(project: Project, registry: Registry) -> None:
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        registry.pages[f"/{version}.zip"] = Page(zipped(package(version)))
    registry.publish_module("1.0.0", "/1.0.0.zip")
    call(project, a="acme/net/any ~> 1.0", b="acme/net/any ~> 1.0")
    assert "is not installed" in project.run("plan", code=1).stderr
    assert "is not installed" in project.run("init", "-get=false", code=1).stderr
    project.run("get")
    assert registry.count(".zip") == 1
    registry.publish_module("1.1.0", "/1.1.0.zip")
    assert "Fetching" not in project.run("init").stdout
    assert "v1.1.0" in project.run("get", "-update").stdout
    call(project, a="acme/net/any >= 2")
    assert "does not fit" in project.run("plan", code=1).stderr
    assert "The newest is 1.1.0" in project.run("init", code=1).stderr
    call(project, a=f"{registry.url}/2.0.0.zip")
    assert "another source" in project.run("plan", code=1).stderr
    project.run("init")
    project.apply()
    assert project.output("a") == ["2.0.0 .terraform/modules/a"]


def test_a_saved_plan_carries_remote_modules(project: Project, registry: Registry) -> None:
    registry.pages["/net.zip"] = Page(zipped(package("saved")))
    registry.pages["/outer.zip"] = Page(
        zipped({"main.tf": f'module "n" {{ source = "{registry.url}/net.zip" }}\noutput "a" {{ value = module.n.a }}'})
    )
    project.environment["TF_DATA_DIR"] = "data"
    call(project, a=f"{registry.url}/outer.zip")
    project.run("init")
    project.run("plan", "-out=saved.plan")
    shutil.rmtree(project.folder / "data/modules")
    project.run("apply", "saved.plan")
    assert json.loads(project.state_file.read_text())["outputs"]["a"]["value"] == ["saved data/modules/a.n"]


def test_an_archive_stays_within_its_folder(project: Project, registry: Registry) -> None:
    call(project, a=f"{registry.url}/net.tar.gz")
    for files in (
        {"../../../../escaped": "text"},
        {"link": f"->{project.folder}", "link/escaped": "text"},
        {"copy": "=>../../../../main.tf"},
    ):
        registry.pages["/net.tar.gz"] = Page(tarred(files))
        assert "annot unpack" in project.run("init", code=1).stderr
        assert not (project.folder / "escaped").exists()
    registry.pages["/net.tar.gz"] = Page(tarred({f"{project.folder}/escaped": "", "here": "->.", "up": "->here/.."}))
    project.run("init")
    assert not (project.folder / "escaped").exists()
    assert not (project.folder / ".terraform/modules/a/up").is_symlink()
    registry.pages["/net.tar.gz"] = Page(tarred({"real/a.txt": package("")["main.tf"], "main.tf": "->real/a.txt"}))
    call(project, b=f"{registry.url}/net.tar.gz")
    project.run("init")
    project.run("validate")


def test_what_cannot_be_installed_is_named(project: Project, registry: Registry, repository: Path) -> None:
    registry.pages["/net.zip"] = Page(zipped(package("")))
    registry.pages["/local"] = Page(headers={"X-Terraform-Get": f"file://{repository}"})
    for source, cause in {
        f"ftp::{registry.url}/net": "`ftp` sources",
        "modules/net": "not the address of a module",
        "git::ext::true://a": "not the address of a module",
        "git::--version": "not the address of a module",
        f"git::file://{repository}?ref=--orphan=a": "cannot start with `-`",
        f"git::file://{repository}?ref=absent": "cannot fetch",
        f"git::file://{repository}?sshkey=a": "`sshkey`",
        f"git::file://{repository} 1.0.0": "from a registry has versions",
        f"{registry.url}/net.zip//../..": "leads outside",
        f"{registry.url}/net.zip//absent": "no single folder",
        f"{registry.url}/net.zip?checksum=sha256:{'0' * 64}": "does not have the checksum",
        f"{registry.url}/local": "a file on this machine",
        "acme/absent/any": "has no module",
    }.items():
        call(project, a=source)
        stderr = project.run("init", code=1).stderr
        assert cause in stderr
        assert "main.tf" in stderr
