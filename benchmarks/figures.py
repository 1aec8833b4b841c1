"""What the operator's benchmarks measure with, and how they report it."""

import argparse
import os
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    target: str = ""
    is_met: bool = True


def memory_mb(pid: int, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"^{field}:\s*(\d+) kB", status, re.MULTILINE)[0]) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"`{text}` is not a positive whole number")
    return int(text)


def report(figures: list[Figure]) -> int:
    """Prints a table, and returns the exit code."""
    print("| Figure | Measured | Target |\n| --- | --- | --- |")
    for figure in figures:
        print(f"| {figure.name} | {figure.value} | {figure.target}{'' if figure.is_met else ' (missed)'} |")
    return 0 if all(figure.is_met for figure in figures) else 1
