"""Writing test files, and reading how an engine ends their runs."""

import json
from typing import Any

from .project import Project
from .result import Result

FILE = "tests/main.tftest.hcl"


def claim(condition: str) -> str:
    return f'assert {{\n  condition = {condition}\n  error_message = "It is not so."\n}}\n'


def run(name: str, *parts: str) -> str:
    return f'run "{name}" {{\n' + "\n".join(parts) + "\n}\n"


def block(header: str, *lines: str) -> str:
    return f"{header} {{\n" + "\n".join(lines) + "\n}\n"


def messages(result: Result, kind: str) -> list[Any]:
    return [it for it in map(json.loads, result.stdout.splitlines()) if it["type"] == kind]


def statuses(result: Result) -> dict[str, str]:
    """By run, from the output of `test -json`."""
    ends = (message["test_run"] for message in messages(result, "test_run"))
    return {end["run"]: end["status"] for end in ends if "status" in end}


def assert_ends(project: Project, *flags: str, as_in_tofu: bool = True, **expected: str) -> Result:
    """Without `as_in_tofu`, the expected ends are those of Terraform 1.15."""
    code = 0 if set(expected.values()) <= {"pass"} else 1
    project.run("init")
    result = project.run("test", "-json", *flags, code=code)
    assert statuses(result) == expected
    if as_in_tofu:
        assert statuses(project.tofu("test", "-json", *flags, code=code)) == expected
    return result
