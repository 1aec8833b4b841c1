"""What the benchmark measured, and the JSON file that keeps it."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Self

SETTLE = "settle"
RIVALS = ("tofu", "terraform")
ENGINES = (SETTLE, *RIVALS)


class BenchmarkError(Exception):
    """The message is for the user."""


class Work(NamedTuple):
    """A workload, and how many resources it is to have. `tests` counts runs, and `stacks` root modules."""

    name: str
    size: int

    @classmethod
    def parse(cls, text: str) -> Self:
        name, _, size = text.partition(":")
        return cls(name, int(size))

    def __str__(self) -> str:
        return f"{self.name}:{self.size}"


# Someone else's configuration, so it has one size.
VPC = Work("vpc", 54)
SMALLER_WORK = [
    Work("aws", 20),
    VPC,
    Work("wide", 1000),
    Work("services", 1000),
    Work("remote", 300),
    Work("tests", 20),
]
# terraform runs these only on request.
LARGEST_WORK = [Work("stacks", 30), Work("wide", 10000), Work("services", 5000), Work("chain", 3000)]
STANDARD_WORK = SMALLER_WORK + LARGEST_WORK


class Step(StrEnum):
    PLAN = "plan"
    APPLY = "apply"
    PLAN_AFTER_INIT = "plan after init"
    APPLY_AFTER_INIT = "apply after init"
    COLD_PLAN = "cold plan"
    COLD_APPLY = "cold apply"
    PLAN_AT_10 = "plan at 10"
    PLAN_AT_64 = "plan at 64"
    INIT = "init"
    VALIDATE = "validate"
    SHOW = "show"
    TEST = "test"
    COLD_TEST = "cold test"


@dataclass(frozen=True)
class Cost:
    """Times are in seconds."""

    wall: float
    engine_cpu: float
    provider_cpu: float
    engine_mb: float
    # With the providers. A results file may lack it.
    total_mb: float | None = None


@dataclass(frozen=True)
class Machine:
    processor: str
    cores: int
    memory_gb: int
    file_system: str

    def __str__(self) -> str:
        return f"{self.processor}, {self.cores} cores, {self.memory_gb} GB of memory, Linux, {self.file_system}"


@dataclass(frozen=True)
class Row:
    # In each row, because a later run may replace some of an engine's rows with those of another version.
    version: str
    cost: Cost


@dataclass
class Results:
    machine: Machine
    # The versions of Terragrunt, moto and the providers.
    tools: dict[str, str] = field(default_factory=dict)
    rows: dict[tuple[Work, Step, str], Row] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_text())
            results = cls(Machine(**stored["machine"]), dict(stored["tools"]))
            for row in stored["rows"]:
                key = (Work.parse(row.pop("work")), Step(row.pop("step")), row.pop("engine"))
                results.rows[key] = Row(row.pop("version"), Cost(**row))
        except FileNotFoundError as error:
            raise BenchmarkError(f"{path} does not exist: run the benchmark first") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise BenchmarkError(f"{path} holds no results ({error!r}): restore it or delete it") from error
        return results

    def save(self, path: Path) -> None:
        rows = [
            {"work": str(work), "step": step, "engine": engine, "version": row.version} | asdict(row.cost)
            for (work, step, engine), row in sorted(self.rows.items())
        ]
        stored = {"machine": asdict(self.machine), "tools": self.tools, "rows": rows}
        # An interrupted run must not cost the rows before it.
        draft = path.with_name(f"{path.name}.new")
        draft.write_text(json.dumps(stored, indent=2) + "\n")
        draft.replace(path)

    def works(self) -> list[Work]:
        """The standard ones first, in their order."""
        measured = {work for work, _, _ in self.rows}
        return [work for work in STANDARD_WORK if work in measured] + sorted(measured - set(STANDARD_WORK))

    def versions(self, engine: str) -> list[str]:
        return sorted({row.version for (_, _, name), row in self.rows.items() if name == engine})

    def cost(self, work: Work, step: Step, engine: str) -> Cost | None:
        row = self.rows.get((work, step, engine))
        return row.cost if row else None

    def wall(self, work: Work, step: Step, engine: str) -> float | None:
        cost = self.cost(work, step, engine)
        return cost.wall if cost else None

    def faster_rival(self, work: Work, step: Step) -> float | None:
        return min((wall for rival in RIVALS if (wall := self.wall(work, step, rival)) is not None), default=None)

    def speed_up(self, work: Work, step: Step) -> float | None:
        return ratio(self.faster_rival(work, step), self.wall(work, step, SETTLE))


def ratio(dividend: float | None, divisor: float | None) -> float | None:
    return dividend / divisor if dividend is not None and divisor else None
