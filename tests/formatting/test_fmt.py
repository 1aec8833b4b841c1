"""`fmt` prints, writes and exits as tofu's does."""

from pathlib import Path

import pytest

from support import tools
from support.project import Project

UNTIDY = 'a="${b}"\nlong_name=1\n'
NAMES = ["a.tf", "b.tofu", "c.tfvars", "d.tftest.hcl", "e.hcl", ".hidden.tf", "sub/f.tf", ".terraform/g.tf"]


def outcome(project: Project, engine: Path, arguments: str) -> tuple[int, str, list[str]]:
    for name in NAMES:
        project.write(name, UNTIDY)
    project.write("tidy.tf", "a = 1\n")
    project.write("broken/h.tf", "a =\n")
    project.write("broken/i.tf", UNTIDY)
    result = project.start("fmt", "-no-color", *arguments.split(), engine=engine).finish(UNTIDY)
    return result.code, result.stdout, [(project.folder / name).read_text() for name in [*NAMES, "broken/i.tf"]]


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "-recursive",
        "-check",
        "-check tidy.tf",
        "-check -list=false",
        "-diff -write=false ./sub/ .hidden.tf",
        "-list=false -write=false a.tf",
        "e.hcl",
        "missing",
        "-",
        "-check -",
        "-diff -",
    ],
)
def test_fmt_agrees_with_tofu(project: Project, arguments: str) -> None:
    assert outcome(project, tools.settle(), arguments) == outcome(project, tools.tofu(), arguments)


def test_the_mock_and_query_files_of_terraform_are_formatted(project):
    names = ["a.tfmock.hcl", "b.tfquery.hcl", "c.tofutest.hcl"]
    for name in names:
        project.write(name, "a   = 1\n")
    assert project.run("fmt").stdout.split() == names
    assert {(project.folder / name).read_text() for name in names} == {"a = 1\n"}
