"""The programs that the benchmark runs, and the machine that they run on."""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Self

from .results import SETTLE, BenchmarkError, Machine

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "benchmarks" / "workloads"
PROVIDERS = ("hashicorp/aws", "hashicorp/null", "hashicorp/random", "mastercard/restapi")
# Anything else could point a provider at a real service, or tune an engine as GOGC does.
INHERITED = ("PATH", "TMPDIR")


@dataclass(frozen=True)
class Engine:
    name: str
    program: Path
    version: str


@dataclass(frozen=True)
class Tools:
    of_tests: Path
    own: Path
    # The user's clone, in place of a download.
    vpc_module: Path | None

    @classmethod
    def install(cls, vpc_module: Path | None) -> Self:
        of_tests, own = output_of(ROOT / "scripts" / "install_benchmark_tools").splitlines()
        return cls(Path(of_tests), Path(own), vpc_module)

    def environment(self) -> dict[str, str]:
        return {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "HOME": str(self.own),  # It has no credentials and no settings.
            "TF_CLI_CONFIG_FILE": str(self.of_tests / "cli.tfrc"),
            "CHECKPOINT_DISABLE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def moto(self) -> Path:
        return self.own / "venv" / "bin" / "moto_server"

    def terragrunt(self) -> Path:
        return self.of_tests / "bin" / "terragrunt"

    def engine(self, name: str) -> Engine:
        if name == SETTLE:
            program = settle_binary()
            pattern = r"^release (\S+)"
        else:
            program = (self.of_tests if name == "tofu" else self.own / "terraform") / "bin" / name
            pattern = r"^\w+ v(\S+)"
        version = re.search(pattern, output_of(program, "version", environment=self.environment()), re.MULTILINE)
        if not version:
            raise BenchmarkError(f"{program} does not give its version as {name} does")
        return Engine(name, program, version[1])

    def versions(self) -> dict[str, str]:
        mirror = self.of_tests / "mirror" / "registry.opentofu.org"
        packages = [str(folder) for folder in self.own.glob("venv/lib/python*/site-packages")]
        providers = {source: version.name for source in PROVIDERS for version in (mirror / source).iterdir()}
        motos = {moto.name: moto.version for moto in distributions(name="moto", path=packages)}
        # conda-forge's build calls its own version `latest`.
        records = [json.loads(file.read_text()) for file in self.of_tests.glob("packages/conda-meta/terragrunt-*.json")]
        return {record["name"]: record["version"] for record in records} | providers | motos


def output_of(*command: str | Path, environment: dict[str, str] | None = None) -> str:
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise BenchmarkError(f"`{' '.join(map(str, command))}` exited with {result.returncode}")
    return result.stdout


def settle_binary() -> Path:
    if given := os.environ.get("SETTLE_BINARY"):
        return Path(given).absolute()
    manifest = f"--manifest-path={ROOT / 'Cargo.toml'}"
    output_of("cargo", "build", manifest, "--locked", "--release", "--package=settle-cli")
    metadata = json.loads(output_of("cargo", "metadata", manifest, "--no-deps", "--format-version=1"))
    return Path(metadata["target_directory"]) / "release" / "settle"


def this_machine() -> Machine:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Machine(
        processor=model[1].strip() if model else os.uname().machine,
        cores=len(os.sched_getaffinity(0)),
        memory_gb=round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        # It sets the price of an fsync.
        file_system=output_of("df", "--output=fstype", tempfile.gettempdir()).split()[-1],
    )
