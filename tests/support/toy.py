"""Installs the toy provider of `mocks.toy`."""

import json
import platform
import shlex
import sys

from mocks.toy.cloud import Cloud

from . import tools
from .project import Project

SOURCE = "example/toy"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def install(project: Project) -> Cloud:
    """It becomes the only provider that the project can install."""
    package = f"mirror/registry.opentofu.org/{SOURCE}/1.0.0/linux_{ARCHITECTURES[platform.machine()]}"
    launcher = f"{package}/terraform-provider-toy_v1.0.0"
    command = shlex.join(["env", f"PYTHONPATH={tools.ROOT / 'tests'}", sys.executable, "-m", "mocks.toy"])
    project.write(launcher, f"#!/bin/sh\nexec {command}\n")
    (project.folder / launcher).chmod(0o755)

    mirror = json.dumps(str(project.folder / "mirror"))
    project.write("cli.tfrc", f"provider_installation {{\nfilesystem_mirror {{ path = {mirror} }}\n}}\n")
    project.environment["TF_CLI_CONFIG_FILE"] = str(project.folder / "cli.tfrc")
    project.require(SOURCE)
    return Cloud(project.folder)
