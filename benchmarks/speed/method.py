"""Which commands an engine runs on a workload, and which of them count."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from . import chain, module_tests, stacks, vpc
from .results import SETTLE, Cost, Step, Work
from .servers import moto, slow_api, unused_aws
from .tools import WORKLOADS, Engine, Tools
from .trial import Cache, Trial

# A workload's size must be a multiple of this.
SIZE_UNITS = {"aws": 4, "chain": 1, "remote": 1, "services": 5, "stacks": 1, "tests": 2, "vpc": 1, "wide": 1}
# The first engine applies these, and every engine plans from its states.
APPLIED_ONCE = ("chain", "stacks", "vpc")
COLD_PLANS = {Cache.AFTER_INIT: Step.PLAN_AFTER_INIT, Cache.COLD: Step.COLD_PLAN}
COLD_APPLIES = {Cache.AFTER_INIT: Step.APPLY_AFTER_INIT, Cache.COLD: Step.COLD_APPLY}


def costs(tools: Tools, engines: Sequence[Engine], work: Work) -> Iterator[tuple[Engine, Step, Cost]]:
    if work.name in APPLIED_ONCE:
        yield from costs_of_planning(tools, engines, work)
        return
    for engine in engines:
        for step, cost in (costs_of_testing if work.name == "tests" else costs_of_deploying)(tools, engine, work):
            yield engine, step, cost


def costs_of_testing(tools: Tools, engine: Engine, work: Work) -> Iterator[tuple[Step, Cost]]:
    for step in (Step.TEST, Step.COLD_TEST) if engine.name == SETTLE else (Step.TEST,):
        with with_own_api(tools, engine, work, Cache.COLD if step == Step.COLD_TEST else Cache.WARM) as trial:
            cost = trial.test()
        # Only here is it known that nothing called the endpoint.
        yield step, cost


def costs_of_deploying(tools: Tools, engine: Engine, work: Work) -> Iterator[tuple[Step, Cost]]:
    with with_own_api(tools, engine, work, Cache.WARM) as trial:
        yield Step.APPLY, trial.apply()
        plan = trial.plan()
        yield Step.PLAN, plan
        if work.name == "remote":
            # The other engines' default is 10, so they have just run this plan.
            yield Step.PLAN_AT_10, trial.plan("-parallelism=10") if engine.name == SETTLE else plan
            yield Step.PLAN_AT_64, trial.plan("-parallelism=64")
        if work.name == "aws":
            yield Step.VALIDATE, trial.median(lambda: trial.run("validate"))
            trial.plan_once("-out=saved.plan")
            yield Step.SHOW, trial.median(lambda: trial.run("show", "-json", "saved.plan"))
            yield Step.INIT, trial.median(trial.fresh_init)
    if work.name == "aws" and engine.name == SETTLE:
        for cache in COLD_PLANS:
            with with_own_api(tools, engine, work, cache) as trial:
                yield COLD_APPLIES[cache], trial.apply()
                yield COLD_PLANS[cache], trial.plan()


def costs_of_planning(tools: Tools, engines: Sequence[Engine], work: Work) -> Iterator[tuple[Engine, Step, Cost]]:
    is_on_aws = work.name != "chain"
    with ExitStack() as cleanup:
        record = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "requests" if is_on_aws else None
        api = cleanup.enter_context(moto(tools.moto(), tools.environment(), record)) if is_on_aws else {}
        maker = None
        # settle's apply is the quickest, and also fills its cache.
        for engine in sorted(engines, key=lambda engine: engine.name != SETTLE):
            trial = replace(cleanup.enter_context(initialised(tools, engine, work, api)), record=record)
            if maker:
                trial.copy_states(maker)
            else:
                maker, cost = trial, trial.apply()
                # Elsewhere it would mostly time a fresh moto, and have nothing to be compared with.
                if work.name == "chain":
                    yield engine, Step.APPLY, cost
            yield engine, Step.PLAN, trial.plan()
            if is_on_aws and engine.name == SETTLE:
                for cache, step in COLD_PLANS.items():
                    yield engine, step, replace(trial, cache=cache).plan()


@contextmanager
def with_own_api(tools: Tools, engine: Engine, work: Work, cache: Cache) -> Iterator[Trial]:
    with api_of(tools, work) as api, initialised(tools, engine, work, api) as trial:
        if engine.name == SETTLE and cache == Cache.WARM:
            # Fills the cache of schemas, and calls no API. The other engines have no such cache.
            trial.run("validate")
        yield replace(trial, cache=cache)


def api_of(tools: Tools, work: Work) -> AbstractContextManager[dict[str, str]]:
    match work.name:
        case "aws":
            return moto(tools.moto(), tools.environment())
        case "remote":
            return slow_api()
        case "tests":
            return unused_aws()
    return nullcontext({})


@contextmanager
def initialised(tools: Tools, engine: Engine, work: Work, api: dict[str, str]) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as scratch:
        terragrunt = tools.terragrunt() if work.name == "stacks" and engine.name != SETTLE else None
        folder = write(tools, work, Path(scratch) / work.name)
        environment = tools.environment() | api | {"TF_VAR_size": str(work.size), "XDG_CACHE_HOME": f"{scratch}/cache"}
        if terragrunt:
            environment |= stacks.terragrunt_environment(engine)
        trial = Trial(engine, work, folder, environment, terragrunt=terragrunt)
        # tofu can crash when several stacks fill Terragrunt's cache of providers at once. This `init` is not timed.
        replace(trial, environment=environment | {"TG_PARALLELISM": "1"}).run("init")
        yield trial


def write(tools: Tools, work: Work, top: Path) -> Path:
    """Returns the folder in which commands run."""
    match work.name:
        case "chain":
            top.mkdir()
            (top / "main.tf").write_text(chain.source(work.size))
        case "stacks":
            stacks.write(top, work.size)
        case "tests":
            shutil.copytree(WORKLOADS / work.name, top)
            (top / "main.tftest.hcl").write_text(module_tests.source(work.size))
        case "vpc":
            return vpc.write(top, vpc.repository(tools))
        case _:
            shutil.copytree(WORKLOADS / work.name, top)
    return top
