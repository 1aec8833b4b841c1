"""The `stacks` workload: a folder of root modules, each a copy of one layer in `workloads/stacks`."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import NamedTuple

from .tools import WORKLOADS, Engine

RESOURCES_PER_STACK = 10
# One environment. A stack reads the latest of each layer before its own, so the list can stop anywhere.
ENVIRONMENT = ("network", *("data", "service", "service") * 3)
READS = {"network": (), "data": ("network",), "service": ("network", "data")}

COMMON = Template("""\
terraform {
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

UNIT = Template("""\
dependencies {
  paths = $paths
}

remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = $state }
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


def write(top: Path, size: int, *, for_terragrunt: bool) -> None:
    # Terragrunt runs each unit in a copy, where a relative path to a state would lead nowhere.
    states = top if for_terragrunt else Path("..")

    def state_of(name: str) -> str:
        return json.dumps(str(states / name / "terraform.tfstate"), ensure_ascii=False)

    for stack in estate(size):
        folder = shutil.copytree(WORKLOADS / "stacks" / stack.layer, top / stack.name)
        sources = [REMOTE_STATE.substitute(layer=layer, path=state_of(name)) for layer, name in stack.reads.items()]
        (folder / "stack.tf").write_text(COMMON.substitute(name=stack.name) + "".join(sources))
        if for_terragrunt:
            paths = json.dumps([f"../{name}" for name in stack.reads.values()])
            (folder / "terragrunt.hcl").write_text(UNIT.substitute(paths=paths, state=state_of(stack.name)))


def terragrunt_environment(engine: Engine) -> dict[str, str]:
    return {
        "TG_TF_PATH": str(engine.program),
        "TG_NON_INTERACTIVE": "true",
        "TG_NO_AUTO_INIT": "true",
        # Every unit links to the mirror's one copy of the provider, so a cache would add nothing.
        "TG_NO_AUTO_PROVIDER_CACHE_DIR": "true",
        "TG_TELEMETRY_TRACE_EXPORTER": "none",
        "TG_TELEMETRY_METRIC_EXPORTER": "none",
    }
