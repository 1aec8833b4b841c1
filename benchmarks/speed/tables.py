"""The results as Markdown."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from .results import ENGINES, RIVALS, SETTLE, Results, Step, Work, ratio

MAIN_STEPS = (Step.PLAN, Step.APPLY)
TITLES = {
    Step.PLAN: "No-change plan",
    Step.APPLY: "Apply",
    Step.PLAN_AT_10: "`plan -parallelism=10`",
    Step.PLAN_AT_64: "`plan -parallelism=64`",
    Step.INIT: "`init`",
    Step.VALIDATE: "`validate`",
    Step.SHOW: "`show -json`",
    Step.TEST: "`test`",
}
MISSING = "n/a"


def blocks(results: Results) -> dict[str, str]:
    """The text between each pair of markers, by their name."""
    walls = ["Work", "Step", *ENGINES, "Speed-up"]
    return {
        "machine": machine(results),
        "speed": table(walls, wall_rows(results, MAIN_STEPS)),
        "cold": table(
            [
                "Work",
                "Step",
                "Warm",
                "After `init`",
                "Cold",
                "Speed-up, warm",
                "Speed-up, after `init`",
                "Speed-up, cold",
            ],
            cold_rows(results),
        ),
        "parallelism": table(walls, wall_rows(results, (Step.PLAN_AT_10, Step.PLAN_AT_64))),
        "commands": table(walls, wall_rows(results, (Step.INIT, Step.VALIDATE, Step.SHOW))),
        "tests": table(
            ["Work", "Step", "settle, warm", "settle, cold", *RIVALS, "Speed-up, warm", "Speed-up, cold"],
            module_test_rows(results),
        ),
        "cpu": table(
            ["Work", "Step", "settle", "Its providers", "settle ÷ providers", "tofu", "Its providers"],
            cpu_rows(results),
        ),
        "floor": table(
            ["Work", "Step", "settle", "Floor", "Floor ÷ settle", "Speed-up", "At the floor"], floor_rows(results)
        ),
        "memory": table(
            ["Work", "Step", *(title for name in (*ENGINES, "settle ÷ tofu") for title in (name, "Alone"))],
            memory_rows(results),
        ),
        "growth": table(["Work", "Step", "Resources", *ENGINES], growth_rows(results)),
    }


def machine(results: Results) -> str:
    engines = [f"{engine} {' and '.join(versions)}" for engine in ENGINES if (versions := results.versions(engine))]
    tools = [f"{name} {version}" for name, version in results.tools.items()]
    text = f"Hardware: {results.machine}. Versions: {', '.join(engines + tools)}."
    return textwrap.fill(text, 120, break_on_hyphens=False)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = list(rows)
    if not body:
        return "Not measured."
    alignment = ["---", "---", *["---:"] * (len(header) - 2)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, alignment, *body))


def seconds(value: float | None) -> str:
    return MISSING if value is None else f"{value:.2f} s"


def times(value: float | None) -> str:
    return MISSING if value is None else f"{value:.1f}\N{MULTIPLICATION SIGN}"


def megabytes(value: float | None) -> str:
    return MISSING if value is None else f"{value:.0f} MB"


def share(value: float | None) -> str:
    return MISSING if value is None else f"{value:.0%}"


def measured(results: Results, steps: Sequence[Step]) -> Iterator[tuple[Work, Step]]:
    for work in results.works():
        for step in steps:
            if any(results.cost(work, step, engine) for engine in ENGINES):
                yield work, step


def wall_rows(results: Results, steps: Sequence[Step]) -> Iterator[list[str]]:
    for work, step in measured(results, steps):
        walls = [seconds(results.wall(work, step, engine)) for engine in ENGINES]
        yield [f"`{work}`", TITLES[step], *walls, times(results.speed_up(work, step))]


def cold_rows(results: Results) -> Iterator[list[str]]:
    colder = {Step.PLAN: (Step.PLAN_AFTER_INIT, Step.COLD_PLAN), Step.APPLY: (Step.APPLY_AFTER_INIT, Step.COLD_APPLY)}
    for work, step in measured(results, MAIN_STEPS):
        walls = [results.wall(work, variant, SETTLE) for variant in (step, *colder[step])]
        if any(walls[1:]):
            speed_ups = [ratio(results.faster_rival(work, step), wall) for wall in walls]
            yield [f"`{work}`", TITLES[step], *map(seconds, walls), *map(times, speed_ups)]


def module_test_rows(results: Results) -> Iterator[list[str]]:
    for work, step in measured(results, (Step.TEST,)):
        walls = [results.wall(work, step, SETTLE), results.wall(work, Step.COLD_TEST, SETTLE)]
        rivals = [results.wall(work, step, rival) for rival in RIVALS]
        speed_ups = [ratio(results.faster_rival(work, step), wall) for wall in walls]
        yield [f"`{work}`", TITLES[step], *map(seconds, walls + rivals), *map(times, speed_ups)]


def cpu_rows(results: Results) -> Iterator[list[str]]:
    for work, step in measured(results, MAIN_STEPS):
        settle, tofu = (
            (cost.engine_cpu, cost.provider_cpu) if (cost := results.cost(work, step, engine)) else (None, None)
            for engine in (SETTLE, "tofu")
        )
        yield [f"`{work}`", TITLES[step], *map(seconds, settle), share(ratio(*settle)), *map(seconds, tofu)]


def floor_rows(results: Results) -> Iterator[list[str]]:
    """The rows in which the providers' CPU time, spread evenly over all cores, is most of settle's wall time."""
    for work, step in measured(results, MAIN_STEPS):
        cost = results.cost(work, step, SETTLE)
        if cost and (floor := cost.provider_cpu / results.machine.cores) > cost.wall / 2:
            speed_ups = [times(ratio(results.faster_rival(work, step), wall)) for wall in (cost.wall, floor)]
            yield [f"`{work}`", TITLES[step], seconds(cost.wall), seconds(floor), share(floor / cost.wall), *speed_ups]


def memory_rows(results: Results) -> Iterator[list[str]]:
    for work, step in measured(results, (*MAIN_STEPS, Step.TEST)):
        peaks = {
            engine: (cost.total_mb, cost.engine_mb) if (cost := results.cost(work, step, engine)) else (None, None)
            for engine in ENGINES
        }
        cells = [megabytes(peak) for engine in ENGINES for peak in peaks[engine]]
        yield [f"`{work}`", TITLES[step], *cells, *map(share, map(ratio, peaks[SETTLE], peaks["tofu"]))]


def growth_rows(results: Results) -> Iterator[list[str]]:
    """Each size against the smallest of its workload."""
    for work, step in measured(results, MAIN_STEPS):
        base = min(other for other in results.works() if other.name == work.name)
        if work != base:
            growth = [ratio(results.wall(work, step, engine), results.wall(base, step, engine)) for engine in ENGINES]
            yield [f"`{base}` to `{work}`", TITLES[step], times(work.size / base.size), *map(times, growth)]
