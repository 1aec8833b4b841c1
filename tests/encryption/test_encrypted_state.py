"""settle and tofu share an encrypted state, and no file that settle leaves shows what is in it."""

import json

import pytest

from encryption.steps import (
    PASSPHRASE,
    READER,
    SECRET,
    check_recovery_from_a_kill,
    encrypt,
    files_with_the_secret,
    target,
)
from support.project import Project

CLEAR_FALLBACK = "fallback { method = method.unencrypted.none }"


def method(name: str = "main", passphrase: str = PASSPHRASE, key: str = "", cipher: str = "") -> str:
    return f"""
        key_provider "pbkdf2" "{name}" {{
          passphrase = "{passphrase}"
          iterations = 200000
          {key}
        }}
        method "aes_gcm" "{name}" {{
          keys = key_provider.pbkdf2.{name}
          {cipher}
        }}
    """


CHAINED = """
    key_provider "pbkdf2" "second" {
      chain      = key_provider.pbkdf2.first
      iterations = 200000
      key_length = 24
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.second }
"""
TUNED = 'hash_function = "sha256"\nkey_length = 16\nsalt_length = 20\nencrypted_metadata_alias = "shared"'


@pytest.mark.parametrize(
    "declarations",
    [method(), method(key=TUNED, cipher="aad = [1, 2, 3]"), method("first") + CHAINED],
    ids=["plain", "tuned", "chained"],
)
def test_the_engines_take_turns(project: Project, declarations: str) -> None:
    encrypt(project, declarations, target())
    project.apply()
    project.tofu("plan", "-detailed-exitcode")
    project.tofu("apply", "-auto-approve", "-var=round=1")
    assert project.output("kept") == f"{SECRET}-1"
    project.apply(round=2)
    assert project.tofu("output", "-raw", "kept").stdout == f"{SECRET}-2"
    assert files_with_the_secret(project) == []


def test_the_environment_is_merged_over_the_block(project: Project) -> None:
    encrypt(project, method(passphrase="overridden by the environment"), "state { enforced = true }")
    assert project.apply(code=1).errors.names("method", "TF_ENCRYPTION")
    key = {"pbkdf2": {"main": {"passphrase": PASSPHRASE}}}
    project.environment["TF_ENCRYPTION"] = json.dumps({"key_provider": key, "state": {"method": "method.aes_gcm.main"}})
    project.apply()
    project.tofu("plan", "-detailed-exitcode")
    del project.environment["TF_ENCRYPTION"]
    encrypt(project, method(), target())
    project.assert_at_rest()


def test_a_state_is_not_read_or_replaced_without_its_key(project: Project) -> None:
    encrypt(project, method(), target())
    project.apply()
    before = project.state_file.read_bytes()
    encrypt(project, method(passphrase="some other long passphrase"), target())
    refusal = project.apply(code=1).errors
    assert refusal.names("cannot be decrypted", "fallback") and not refusal.names("may read")
    encrypt(project)
    assert project.apply(code=1).errors.names("encrypted", "no key")
    assert project.state_file.read_bytes() == before


def test_a_clear_state_is_read_only_through_a_fallback(project: Project) -> None:
    project.apply()
    encrypt(project, method(), target())
    assert project.plan(code=1).errors.names("not encrypted", "fallback")
    encrypt(project, method(), 'method "unencrypted" "none" {}', target(extra=CLEAR_FALLBACK))
    assert project.plan(code=0).warnings.names("not encrypted")
    assert SECRET in project.state_file.read_text(), "a plan rewrote the state"
    project.apply()
    assert files_with_the_secret(project) == []
    encrypt(project, method(), target())
    project.tofu("plan", "-detailed-exitcode")


def test_an_unknown_key_provider_is_refused_by_name(project: Project) -> None:
    encrypt(project, 'key_provider "openboa" "main" {}')
    errors = project.apply(code=1).errors
    assert errors.names("openboa", "openbao") and errors.blames("encryption.tf", 3)
    assert not project.state_file.exists()


def test_validation_needs_no_key(project: Project) -> None:
    encrypt(project, "state { enforced = true }")
    project.run("init", "-backend=false")
    project.run("validate")


def test_an_override_file_adds_to_the_block(project: Project) -> None:
    encrypt(project, method(), target())
    project.write("override.tf", "terraform {\nencryption {\n" + target("plan") + "}\n}\n")
    project.run("plan", "-out=saved.plan")
    project.run("apply", "saved.plan")
    assert files_with_the_secret(project) == []
    project.tofu("plan", "-detailed-exitcode")


def test_states_that_a_command_makes_are_encrypted(project: Project) -> None:
    encrypt(project, method(), target())
    project.apply()
    project.run("state", "mv", "-state-out=other.tfstate", "terraform_data.kept", "terraform_data.kept")
    project.run("refresh", "-state=other.tfstate", "-state-out=refreshed.tfstate")
    project.run("workspace", "new", "-state=refreshed.tfstate", "blue")
    assert project.tofu("state", "list").stdout.split() == ["terraform_data.kept"]
    assert files_with_the_secret(project) == []


def test_a_saved_plan_is_encrypted(project: Project) -> None:
    encrypt(project, method(), target(), target("plan"))
    assert SECRET in json.dumps(project.save_plan())
    assert "encrypted_data" in json.loads((project.folder / "saved.plan").read_text())
    project.run("apply", "saved.plan")
    assert files_with_the_secret(project) == []


def test_a_remote_state_is_read_with_its_own_method(project: Project) -> None:
    encrypt(project, method(), target())
    project.tofu("apply", "-auto-approve")
    project.state_file.rename(project.folder / "other.tfstate")
    project.write("main.tf", READER)
    assert project.plan(code=1).errors.names("remote_state_data_sources")
    encrypt(project, method(), "remote_state_data_sources {", target("default"), "}")
    project.apply()
    assert project.output("seen") == f"{SECRET}-0"


def test_a_killed_apply_leaves_no_secret_and_is_recovered(project: Project) -> None:
    encrypt(project, method(), target())
    check_recovery_from_a_kill(project)
    assert files_with_the_secret(project) == []
    project.tofu("plan", "-detailed-exitcode")
