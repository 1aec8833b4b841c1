"""One engine's commands on its own copy of a workload."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from . import refreshes, stacks
from .measure import measure
from .results import SETTLE, BenchmarkError, Cost, Work
from .tools import Engine

SLOW_SECONDS = 20


class Cache(Enum):
    """What settle's cache holds when a command starts."""

    WARM = auto()
    AFTER_INIT = auto()
    COLD = auto()


@dataclass(frozen=True)
class Trial:
    engine: Engine
    work: Work
    folder: Path
    environment: dict[str, str]
    cache: Cache = Cache.WARM
    terragrunt: Path | None = None
    # moto's record of requests, in which each plan must have asked for every object.
    record: Path | None = None

    def command(self, name: str, *options: str) -> list[str]:
        if self.terragrunt:
            return [str(self.terragrunt), "run", "--all", "--", name, *options]
        return [str(self.engine.program), name, *(["-all"] if self.work.name == "stacks" else []), *options]

    def launch(self, *arguments: str, must_print: str = "") -> Cost:
        return measure(self.command(*arguments), self.folder, self.environment, must_print, [self.engine.program])

    def run(self, *arguments: str, must_print: str = "") -> Cost:
        if self.cache == Cache.AFTER_INIT:
            self.fresh_init()
        elif self.cache == Cache.COLD:
            self.empty_cache()
        return self.launch(*arguments, must_print=must_print)

    def empty_cache(self) -> None:
        remove(Path(self.environment["XDG_CACHE_HOME"]))

    def fresh_init(self) -> Cost:
        """As on a CI runner, which has the lock file and nothing else of an earlier run."""
        self.empty_cache()
        for installed in [self.folder / ".terraform", *self.folder.glob("*/.terraform")]:
            remove(installed)
        return self.launch("init")

    def median(self, step: Callable[[], Cost]) -> Cost:
        first = step()
        if self.engine.name != SETTLE and first.wall > SLOW_SECONDS:
            return first
        return sorted([first, step(), step()], key=lambda cost: cost.wall)[1]

    def states(self) -> list[Path]:
        return sorted(self.folder.glob(f"{stacks.STATES}/*.tfstate" if self.work.name == "stacks" else "*.tfstate"))

    def apply(self) -> Cost:
        cost = self.run("apply", "-auto-approve")
        made = sum(1 for _ in refreshes.objects(self.states()))
        if made != self.work.size * (stacks.RESOURCES_PER_STACK if self.work.name == "stacks" else 1):
            raise BenchmarkError(f"{self.engine.name} made {made} of the resources of {self.work}")
        return cost

    def copy_states(self, maker: "Trial") -> None:
        for state in maker.states():
            text = state.read_bytes().replace(registry(maker.engine), registry(self.engine))
            (self.folder / state.relative_to(maker.folder)).write_bytes(text)

    def plan(self, *options: str) -> Cost:
        return self.median(lambda: self.plan_once(*options))

    def plan_once(self, *options: str) -> Cost:
        if self.record:
            self.record.write_text("")
        cost = self.run("plan", "-detailed-exitcode", *options, must_print="No changes.")
        if self.record:
            refreshes.check(self.states(), self.record)
        return cost

    def test(self) -> Cost:
        def once() -> Cost:
            return self.run("test", "-no-color", must_print=f"Success! {self.work.size} passed, 0 failed.")

        # The other engines are slow at this step, so they run it once.
        return self.median(once) if self.engine.name == SETTLE else once()


def registry(engine: Engine) -> bytes:
    """The host in its providers' addresses. terraform refuses a state that has the other one."""
    return b"registry.terraform.io" if engine.name == "terraform" else b"registry.opentofu.org"


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
