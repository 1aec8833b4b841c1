"""The `stacks` workload: a folder of root modules, each a copy of one layer in `workloads/stacks`."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import NamedTuple

from .tools import WORKLOADS, Engine

RESOURCES_PER_STACK = 10
# Beside the stacks. Terragrunt would take a state inside one for a change of its source, and run `init` again.
STATES = "states"
# One environment. A stack reads the latest of each layer before its own, so the list can stop anywhere.
ENVIRONMENT = ("network", *("data", "service", "service") * 3)
READS = {"network": (), "data": ("network",), "service": ("network", "data")}

COMMON = Template("""\
terraform {
  backend "local" {
    path = $path
  }
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  region = "eu-west-1"
  default_tags {
    tags = { Estate = "benchmark" }
  }
}

locals {
  name = "$name"
}
""")

REMOTE_STATE = Template("""
data "terraform_remote_state" "$layer" {
  backend = "local"
  config  = { path = $path }
}
""")


class Stack(NamedTuple):
    name: str
    layer: str
    # The stacks whose outputs it reads, by layer.
    reads: dict[str, str]


def estate(size: int) -> Iterator[Stack]:
    latest: dict[str, str] = {}
    for index in range(size):
        layer = ENVIRONMENT[index % len(ENVIRONMENT)]
        latest[layer] = f"{layer}-{index:03}"
        yield Stack(latest[layer], layer, {earlier: latest[earlier] for earlier in READS[layer]})


def write(top: Path, size: int) -> None:
    def state_of(name: str) -> str:
        # Absolute, because Terragrunt runs each stack in a copy.
        return json.dumps(str(top / STATES / f"{name}.tfstate"), ensure_ascii=False)

    (top / STATES).mkdir(parents=True)
    for stack in estate(size):
        folder = shutil.copytree(WORKLOADS / "stacks" / stack.layer, top / stack.name)
        common = COMMON.substitute(name=stack.name, path=state_of(stack.name))
        sources = [REMOTE_STATE.substitute(layer=layer, path=state_of(name)) for layer, name in stack.reads.items()]
        (folder / "stack.tf").write_text(common + "".join(sources))
        paths = json.dumps([f"../{name}" for name in stack.reads.values()])
        (folder / "terragrunt.hcl").write_text(f"dependencies {{\n  paths = {paths}\n}}\n")


def terragrunt_environment(engine: Engine) -> dict[str, str]:
    return {"TG_TF_PATH": str(engine.program), "TG_NON_INTERACTIVE": "true"}
