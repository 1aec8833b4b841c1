"""Times settle beside tofu and terraform, and rewrites the tables in docs/performance.md and the chart.

Each row is saved as it comes, in place of the one with the same work, step and engine.
Set SETTLE_BINARY to time another build than this checkout's release build.
"""

import argparse
import sys
from pathlib import Path

from . import report, tables, vpc
from .method import SIZE_UNITS, costs
from .results import ENGINES, LARGEST_WORK, STANDARD_WORK, VPC, BenchmarkError, Results, Row, Work
from .tools import ROOT, Tools, this_machine

CURRENT_RESULTS = ROOT / "benchmarks" / "results.json"


def checked_work(text: str) -> Work:
    name, _, size = text.partition(":")
    if name not in SIZE_UNITS or not size.isdecimal():
        raise argparse.ArgumentTypeError(f"`{text}` is not NAME:SIZE with one of {', '.join(SIZE_UNITS)}")
    work, unit = Work.parse(text), SIZE_UNITS[name]
    if work.size == 0 or work.size % unit:
        raise argparse.ArgumentTypeError(f"the size of `{name}` must be a positive multiple of {unit}")
    if name == VPC.name and work != VPC:
        raise argparse.ArgumentTypeError(f"`{name}` has one size: use {VPC}")
    return work


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument(
        "--work",
        nargs="+",
        type=checked_work,
        default=STANDARD_WORK,
        metavar="NAME:SIZE",
        help=f"default: {' '.join(map(str, STANDARD_WORK))}",
    )
    parser.add_argument(
        "--engines",
        nargs="+",
        choices=ENGINES,
        help=f"default: all, but no terraform on {' '.join(map(str, LARGEST_WORK))}",
    )
    parser.add_argument(
        "--vpc-module",
        type=Path,
        metavar="FOLDER",
        help=f"a clone of {vpc.ADDRESS} that holds {vpc.TAG}, in place of a download",
    )
    parser.add_argument(
        "--results",
        type=Path,
        metavar="FILE",
        help="use this file for benchmarks/results.json, print the tables, and leave the docs alone",
    )
    parser.add_argument("--report", action="store_true", help="measure nothing, and report the results as they are")
    return parser.parse_args()


def results_to_extend(path: Path, is_full_run: bool) -> Results:
    """Figures from two machines do not compare, so they never share a file."""
    machine = this_machine()
    if not path.parent.is_dir():
        raise BenchmarkError(f"{path.parent} is not a folder")
    if path.exists():
        earlier = Results.load(path)
        if earlier.machine == machine:
            return earlier
        if not is_full_run:
            raise BenchmarkError(
                f"{path} is from another machine ({earlier.machine}), and this is {machine}. "
                "Run every row to replace it, or name another file with --results"
            )
    return Results(machine)


def engines_for(work: Work, chosen: list[str] | None) -> list[str]:
    return chosen or [name for name in ENGINES if name != "terraform" or work not in LARGEST_WORK]


def run(works: list[Work], chosen: list[str] | None, path: Path, vpc_module: Path | None) -> None:
    names = chosen or ENGINES
    results = results_to_extend(path, is_full_run=set(works) >= set(STANDARD_WORK) and set(names) == set(ENGINES))
    tools = Tools.install(vpc_module)
    if VPC in works:
        vpc.repository(tools)  # A failed download should not come in the middle of a run.
    results.tools = tools.versions()
    engines = {name: tools.engine(name) for name in names}
    print(f"{'work':16}{'step':18}{'engine':11}  wall s  engine cpu  provider cpu  engine MB  total MB")
    for work in works:
        for engine, step, cost in costs(tools, [engines[name] for name in engines_for(work, chosen)], work):
            results.rows[work, step, engine.name] = Row(engine.version, cost)
            results.save(path)
            print(
                f"{work!s:16}{step:18}{engine.name:11}{cost.wall:8.2f}{cost.engine_cpu:12.2f}"
                f"{cost.provider_cpu:14.2f}{cost.engine_mb:11.0f}{cost.total_mb:10.0f}",
                flush=True,
            )


def main() -> None:
    arguments = parse_arguments()
    path = arguments.results or CURRENT_RESULTS
    if not arguments.report:
        run(arguments.work, arguments.engines, path, arguments.vpc_module)
    results = Results.load(path)
    if arguments.results:
        for name, block in tables.blocks(results).items():
            print(f"\n## {name}\n\n{block}")
    else:
        report.write(results, ROOT / "docs")


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The rows so far are saved, and --report shows them.")
