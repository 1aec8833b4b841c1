"""The `external` key provider and method, and keys that an expression computes."""

import json
import sys
from pathlib import Path

import pytest

from encryption.steps import READER, SECRET, apply_until_midway, check_sharing, encrypt, keyed, target
from reconcile.loops import OFTEN, Loop
from support.project import Project


def command(role: str, secret: str = "right") -> str:
    return json.dumps([sys.executable, "-IS", str(Path(__file__).with_name("program.py")), role, secret])


def provider(secret: str = "right", name: str = "main") -> str:
    return keyed("external", f"command = {command('keys', secret)}", name)


def method(name: str = "main", secret: str = "right", more: str = "") -> str:
    return f"""
        method "external" "{name}" {{
          encrypt_command = {command("encrypt", secret)}
          decrypt_command = {command("decrypt", secret)}
          {more}
        }}
    """


def calls(project: Project) -> list[str]:
    return (project.folder / "calls").read_text().split()


def test_the_engines_share_a_key_provider(project: Project) -> None:
    check_sharing(project, provider())


def test_the_engines_share_a_method(project: Project) -> None:
    check_sharing(project, provider() + method(more="keys = key_provider.external.main"), "external.main")


@pytest.mark.parametrize("manner", ["for 1.11", "without data"])
def test_a_program_may_know_only_the_older_request(project: Project, manner: str) -> None:
    encrypt(project, provider(manner), target())
    project.apply()
    assert project.tofu("output", "-raw", "kept").stdout == project.output("kept") == f"{SECRET}-0"


def test_a_method_that_fails_midway_loses_nothing(project: Project) -> None:
    encrypt(project, method(), target(method="external.main"))
    project.write("more.tf", 'resource "terraform_data" "more" { count = 20 }')
    running = apply_until_midway(project, lambda _: (project.folder / "broken").touch())
    assert project.finish(running, code=1).errors.names("the token is not plugged in")
    assert len(calls(project)) < 20, "the program ran for each line of the journal"
    (project.folder / "broken").unlink()
    assert "Creating" not in project.apply().stdout
    project.tofu("plan", "-detailed-exitcode")


def test_noise_from_a_wrong_program_is_not_taken_for_a_remote_state(project: Project) -> None:
    encrypt(project, method(), target(method="external.main"))
    project.apply()
    project.state_file.rename(project.folder / "other.tfstate")
    project.write("main.tf", READER)
    wrong = target('remote_state_data_source "a"', method="external.wrong")
    methods = method() + method("wrong", "wrong")
    encrypt(project, methods, "remote_state_data_sources {", wrong, "}")
    assert project.plan(code=1).errors.names("method.external.wrong", "not JSON")
    encrypt(project, methods, "remote_state_data_sources {", wrong, target("default", method="external.main"), "}")
    assert SECRET in project.plan(code=2).stdout


HEADER = '{"magic": "OpenTofu-External-Key-Provider", "version": 1}'


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "command"),
        (["./absent"], "cannot be run"),
        (["echo", SECRET], "did not begin"),
        (["echo", HEADER.replace("1", "2")], "did not begin"),
        (["echo", f"{HEADER}\n{SECRET}"], "no JSON"),
        (["echo", HEADER + '\n{"keys": {}}'], "encryption_key"),
        (["echo", HEADER + '\n{"Keys": {"encryption_key": "AAAA"}}'], "3 bytes"),
    ],
)
def test_a_bad_answer_is_named_and_not_quoted(project: Project, words: list[str], cause: str) -> None:
    encrypt(project, keyed("external", f"command = {json.dumps(words)}"), target())
    errors = project.apply(code=1).errors
    assert errors.names(cause) and SECRET not in errors


def test_a_program_runs_in_the_folder_of_its_module(project: Project) -> None:
    project.write("keys", f"#!/bin/sh\nexec {' '.join(json.loads(command('keys')))}\n")
    (project.folder / "keys").chmod(0o755)
    encrypt(project, keyed("external", 'command = ["./keys"]'), target())
    module = project.folder / "module"
    module.mkdir()
    for name in ("main.tf", "encryption.tf", "keys"):
        (project.folder / name).rename(module / name)
    loop = Loop(project, OFTEN, "module")
    loop.wait_until_settled((module / "calls").exists)


HALVES = "try(concat(slice((key_provider.external.a).NAME, 0, 16), slice((key_provider.external.b).NAME, 0, 16)), null)"


@pytest.mark.parametrize(
    "keys",
    [
        "{ encryption_key = range(32), decryption_key = [for it in range(32) : it * local.one] }",
        "{" + ", ".join(f"{it} = {HALVES.replace('NAME', it)}" for it in ("encryption_key", "decryption_key")) + "}",
        "local.one == 1 ? key_provider.external.a : key_provider.external.b",
        '"key_provider.external.${local.name}"',
    ],
    ids=["spelled out", "two halves", "conditional", "text"],
)
def test_keys_may_be_any_expression(project: Project, keys: str) -> None:
    project.write("locals.tf", 'locals {\none = 1\nname = "b"\n}')
    computed = f'method "aes_gcm" "main" {{ keys = {keys} }}'
    encrypt(project, provider("one", "a"), provider("other", "b"), computed, target())
    project.apply()
    project.tofu("apply", "-auto-approve", "-var=round=1")
    assert project.output("kept") == f"{SECRET}-1"
