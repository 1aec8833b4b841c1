"""`init -from-module`"""

import json
import shutil
from pathlib import Path

import pytest

from installing.registry import Page, Registry, zipped
from installing.steps import package
from support.project import Project

STARTER = {
    "main.tf": 'module "near" { source = "./near" }\nmodule "far" { source = "acme/net/any//parts/inner" }',
    "near/main.tf": 'output "a" { value = 1 }',
    "near/.hidden": "",
    ".github/settings": "",
    "notes.md": "notes",
}


def content(folder: Path, is_tofus: bool = False) -> dict[str, object]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = {str(path): (folder / path).read_text() for path in paths if path.parts[0] != ".terraform"}
    # After a copy from a path, tofu goes on reading the original's local modules.
    records = (folder / ".terraform/modules/modules.json").read_text()
    return files | {"modules": json.loads(records.replace("../the starter/", "") if is_tofus else records)}


@pytest.fixture
def folder(project: Project, registry: Registry) -> Path:
    registry.pages["/net.zip"] = Page(zipped(package("net") | {f"starter/{name}": it for name, it in STARTER.items()}))
    registry.publish_module("1.0.0", f"{registry.url}/net.zip")
    for name, text in STARTER.items():
        project.write(f"the starter/{name}", text)
    (project.folder / "new").mkdir()
    return project.folder / "new"


@pytest.mark.parametrize("source", ["acme/net/any//starter", "URL/net.zip//starter", "../the starter"])
def test_the_copy_is_that_of_tofu(project: Project, registry: Registry, folder: Path, source: str) -> None:
    copies = []
    for run in (project.tofu, project.run):
        shutil.rmtree(folder)
        (folder / ".terraform").mkdir(parents=True)
        run("-chdir=new", "init", f"-from-module={source.replace('URL', registry.url)}")
        copies.append(content(folder, is_tofus=run == project.tofu))
    assert copies[0] == copies[1]
    assert copies[1].keys() == {"main.tf", "near/main.tf", "notes.md", "modules"}
    project.tofu("-chdir=new", "validate")


def test_a_folder_within_the_source_is_not_copied_into_itself(project: Project, folder: Path) -> None:
    inner = project.folder / "the starter/near/new"
    inner.mkdir()
    project.run(f"-chdir={inner}", "init", "-from-module=../..", "-get=false")
    assert content(inner).keys() == {"main.tf", "near/main.tf", "notes.md", "modules"}


def test_a_refusal_copies_nothing(project: Project, folder: Path) -> None:
    for source, cause in {
        "acme/net/any//parts/inner": "outside its folder",
        "acme/absent/any": "has no module",
        "../absent": "../absent",
    }.items():
        assert cause in project.run("-chdir=new", "init", f"-from-module={source}", code=1).stderr
        assert {path.name for path in folder.iterdir()} <= {".terraform"}
    project.write("new/notes.md", "mine")
    assert "notes.md" in project.run("-chdir=new", "init", "-from-module=../the starter", code=1).stderr
    assert (folder / "notes.md").read_text() == "mine"
