"""The `vpc` workload: an example of a public module, which is fetched and is no part of this repository."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from .results import BenchmarkError
from .tools import Tools, output_of

ADDRESS = "https://github.com/terraform-aws-modules/terraform-aws-vpc"
TAG = "v6.6.0"
COMMIT = "82d1929e669efef4e2ad00611b8a68e7a56e049c"
# `examples/complete` never reaches an empty plan on moto, under tofu either.
EXAMPLE = "examples/separate-route-tables"


def repository(tools: Tools) -> Path:
    """A git repository that holds the commit."""
    folder = tools.vpc_module or tools.own / f"terraform-aws-vpc-{TAG}"
    if not tools.vpc_module and not folder.exists():
        try:
            output_of("git", "clone", "--quiet", "--bare", "--depth=1", f"--branch={TAG}", ADDRESS, folder)
        except BenchmarkError as error:
            raise BenchmarkError(f"{error}. Name a clone of that module with --vpc-module") from error
    lookup = ["git", "-C", str(folder), "cat-file", "-e", COMMIT]
    if subprocess.run(lookup, stderr=subprocess.DEVNULL, check=False).returncode != 0:
        raise BenchmarkError(f"{folder} is not a clone of {ADDRESS} with the commit {COMMIT} ({TAG})")
    return folder


def write(top: Path, clone: Path) -> Path:
    """Writes the commit's files, whatever is checked out, and returns the root module."""
    with tempfile.NamedTemporaryFile() as archive:
        output_of("git", "-C", clone, "archive", "--format=zip", f"--output={archive.name}", COMMIT)
        shutil.unpack_archive(archive.name, top, "zip")
    return top / EXAMPLE
