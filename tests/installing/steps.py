"""What the tests of installing write into a project, and read from it."""

import gzip
import io
import json
import shutil
import tarfile
from collections.abc import Callable
from typing import Any

from support.project import Project

LOCK = ".terraform.lock.hcl"
SETTINGS = "home/.terraform.d/more.tfrc"


def require(project: Project, source: str = "hashicorp/null", version: str = ">= 1", folder: str = ".") -> None:
    requirement = f'null = {{ source = "{source}", version = "{version}" }}'
    text = f'terraform {{\nrequired_providers {{\n{requirement}\n}}\n}}\nresource "null_resource" "a" {{}}'
    project.write(f"{folder}/main.tf", text)


def lock(project: Project) -> str:
    return (project.folder / LOCK).read_bytes().decode()


def start_over(project: Project) -> None:
    (project.folder / LOCK).unlink(missing_ok=True)
    shutil.rmtree(project.folder / ".terraform", ignore_errors=True)


def init_both(project: Project, code: int = 0) -> str:
    """From nothing, both engines exit with `code`, and leave the same records. Returns what settle printed."""
    records = []
    for run in (project.tofu, project.run):
        start_over(project)
        output = run("init", code=code).output
        has_lock, has_modules = ((project.folder / it).exists() for it in (LOCK, ".terraform/modules/modules.json"))
        records.append((has_lock and lock(project), code == 0 and has_modules and manifest(project)))
    assert records[0] == records[1]
    return output


def installed_by_both(project: Project) -> dict[str, bytes]:
    """From nothing, both engines install the same modules. Returns the content of their files."""
    trees, folder = [], project.folder / ".terraform/modules"
    for run in (project.tofu, project.run):
        start_over(project)
        run("get")
        files = {str(it.relative_to(folder)): it.read_bytes() for it in folder.glob("*/**/*") if it.is_file()}
        trees.append((manifest(project), files))
    assert trees[0] == trees[1]
    return trees[1][1]


def write_program(project: Project, name: str, script: str) -> None:
    """A shell script. Those in `bin` come first in `PATH`."""
    project.write(name, f"#!/bin/sh\n{script}\n")
    (project.folder / name).chmod(0o755)
    project.environment["PATH"] = f"{project.folder / 'bin'}:{project.environment['PATH']}"


def package(mark: str) -> dict[str, str]:
    return {
        "main.tf": f'output "a" {{ value = "{mark} ${{path.module}}" }}',
        "parts/inner/main.tf": 'module "up" { source = "../.." }\noutput "a" { value = [path.module, module.up.a] }',
    }


def tarred(files: dict[str, str], compress: Callable[[bytes], bytes] = gzip.compress) -> bytes:
    """A text that starts with `->` makes a link, and one with `=>` a hard link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            if text.startswith("->"):
                entry.type, entry.linkname = tarfile.SYMTYPE, text[2:]
            elif text.startswith("=>"):
                entry.type, entry.linkname = tarfile.LNKTYPE, text[2:]
            else:
                entry.mode, entry.size = 0o664, len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return compress(buffer.getvalue())


def call(project: Project, **sources: str) -> None:
    """A source may be followed by a space and a version constraint."""
    text = f'output "a" {{ value = [{", ".join(f"module.{name}.a" for name in sources)}] }}\n'
    for name, entry in sources.items():
        source, _, version = entry.partition(" ")
        text += f'module "{name}" {{\nsource = "{source}"\n' + (f'version = "{version}"\n}}\n' if version else "}\n")
    project.write("main.tf", text)


def manifest(project: Project) -> Any:
    return json.loads((project.folder / ".terraform/modules/modules.json").read_text())
