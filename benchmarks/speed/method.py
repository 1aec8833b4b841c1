"""Which commands an engine runs on a workload, and which of them count."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import module_tests
from .measure import measure
from .results import SETTLE, BenchmarkError, Cost, Step, Work
from .servers import moto, slow_api, unused_aws
from .tools import ROOT, Engine, Tools

WORKLOADS = ROOT / "benchmarks" / "workloads"
# A workload's size must be a multiple of this.
SIZE_UNITS = {"aws": 4, "remote": 1, "services": 5, "tests": 2, "wide": 1}
NO_CHANGE_PLAN = ("plan", "-detailed-exitcode")


@dataclass(frozen=True)
class Trial:
    """One engine, with a copy of a workload, an API and a cache of its own."""

    engine: Engine
    work: Work
    folder: Path
    environment: dict[str, str]
    is_cold: bool

    def run(self, *arguments: str, must_print: str = "") -> Cost:
        cache = self.folder.parent / "cache"
        if self.is_cold and cache.exists():
            shutil.rmtree(cache)
        environment = self.environment | {"XDG_CACHE_HOME": str(cache)}
        return measure([str(self.engine.program), *arguments], self.folder, environment, must_print)

    def median(self, *arguments: str, must_print: str = "") -> Cost:
        runs = (self.run(*arguments, must_print=must_print) for _ in range(3))
        return sorted(runs, key=lambda cost: cost.wall)[1]

    def apply(self) -> Cost:
        cost = self.run("apply", "-auto-approve")
        state = json.loads((self.folder / "terraform.tfstate").read_text())
        made = sum(len(resource["instances"]) for resource in state["resources"] if resource["mode"] == "managed")
        if made != self.work.size:
            raise BenchmarkError(f"{self.engine.name} made {made} of the resources of {self.work}")
        return cost

    def test(self) -> Cost:
        # The other engines are slow at this step, so they run it once.
        run = self.median if self.engine.name == SETTLE else self.run
        return run("test", "-no-color", must_print=f"Success! {self.work.size} passed, 0 failed.")


@contextmanager
def initialised(tools: Tools, engine: Engine, work: Work, *, is_cold: bool = False) -> Iterator[Trial]:
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        folder = shutil.copytree(WORKLOADS / work.name, scratch / work.name)
        environment = tools.environment() | {"TF_VAR_size": str(work.size)}
        if work.name == "aws":
            environment |= cleanup.enter_context(moto(tools.moto(), tools.environment()))
        elif work.name == "remote":
            environment |= cleanup.enter_context(slow_api())
        elif work.name == "tests":
            environment |= cleanup.enter_context(unused_aws())
            (folder / "main.tftest.hcl").write_text(module_tests.source(work.size))
        trial = Trial(engine, work, folder, environment, is_cold)
        trial.run("init")
        if engine.name == SETTLE and not is_cold:
            # Fills the cache of schemas, and calls no API. The other engines have no such cache.
            trial.run("validate")
        yield trial


def costs(tools: Tools, engine: Engine, work: Work) -> Iterator[tuple[Step, Cost]]:
    return (costs_of_testing if work.name == "tests" else costs_of_deploying)(tools, engine, work)


def costs_of_testing(tools: Tools, engine: Engine, work: Work) -> Iterator[tuple[Step, Cost]]:
    for step in (Step.TEST, Step.COLD_TEST) if engine.name == SETTLE else (Step.TEST,):
        with initialised(tools, engine, work, is_cold=step == Step.COLD_TEST) as trial:
            cost = trial.test()
        # Only here is it known that nothing called the endpoint.
        yield step, cost


def costs_of_deploying(tools: Tools, engine: Engine, work: Work) -> Iterator[tuple[Step, Cost]]:
    with initialised(tools, engine, work) as trial:
        yield Step.APPLY, trial.apply()
        plan = trial.median(*NO_CHANGE_PLAN)
        yield Step.PLAN, plan
        if work.name == "remote":
            # The other engines' default is 10, so they have just run this plan.
            yield Step.PLAN_AT_10, trial.median(*NO_CHANGE_PLAN, "-parallelism=10") if engine.name == SETTLE else plan
            yield Step.PLAN_AT_64, trial.median(*NO_CHANGE_PLAN, "-parallelism=64")
        if work.name == "aws":
            yield Step.VALIDATE, trial.median("validate")
            trial.run(*NO_CHANGE_PLAN, "-out=saved.plan")
            yield Step.SHOW, trial.median("show", "-json", "saved.plan")
    if work.name == "aws" and engine.name == SETTLE:
        with initialised(tools, engine, work, is_cold=True) as trial:
            yield Step.COLD_APPLY, trial.apply()
            yield Step.COLD_PLAN, trial.median(*NO_CHANGE_PLAN)
