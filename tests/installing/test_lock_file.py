"""When the lock file is rewritten, and when it is left alone. tofu gets the same file and must do the same."""

import re
from collections.abc import Callable

import pytest

from installing.registry import Registry
from installing.steps import LOCK, lock, require, start_over
from support.project import Project


def reworked(text: str) -> str:
    """The same entries as a person might have left them."""
    lines = text.replace("tofu init", "terraform init").replace("hashes = [", "hashes=[ # ours").splitlines()
    return "\r\n".join(["// Reviewed.", *lines, lines[2]])


def merged(text: str) -> str:
    return re.sub('(.*"h1:.*\n)(.*\n)', r"\2\1", text)


def without(pattern: str) -> Callable[[str], str]:
    return lambda text: re.sub(pattern, "", reworked(text))


def with_unused_entry(text: str) -> str:
    return reworked(text) + 'provider "registry.opentofu.org/acme/old" {\nversion = "1.0.0"\n}\n'


@pytest.mark.parametrize(
    ("edit", "command", "code", "is_rewritten"),
    [
        (str, "init", 0, False),
        (reworked, "init", 0, False),
        (reworked, "init -upgrade", 0, False),
        (reworked, "init -lockfile=readonly", 0, False),
        (merged, "init", 0, True),
        (merged, "init -lockfile=readonly", 0, False),
        (reworked, "providers lock", 0, True),
        (without('"h1:.*'), "init", 0, True),
        (without('"h1:.*'), "init -lockfile=readonly", 0, False),
        (without(r"hashes[^]]*]"), "init -lockfile=readonly", 0, False),
        (with_unused_entry, "init", 0, True),
        (with_unused_entry, "init -lockfile=readonly", 1, False),
        (lambda text: "# Empty.\n", "init", 0, True),
        (lambda text: "# Empty.\n", "init -lockfile=readonly", 1, False),
    ],
)
def test_the_lock_file_changes_only_with_what_it_pins(
    project: Project, registry: Registry, edit: Callable[[str], str], command: str, code: int, is_rewritten: bool
) -> None:
    registry.publish_provider("1.2.0")
    require(project, version=">= 1.0")
    project.run("init")
    before, after = edit(lock(project)), []
    require(project, version="~> 1.1")
    for run in (project.tofu, project.run):
        start_over(project)
        (project.folder / LOCK).write_bytes(before.encode())
        run(*command.split(), code=code)
        after.append(lock(project))
    assert after[0] == after[1]
    assert (after[1] != before) == is_rewritten
