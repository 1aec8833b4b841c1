"""What the tests of encryption write into a project, and what they ask of every key provider and method."""

import json
import signal
from collections.abc import Callable
from pathlib import Path

from support.processes import Running, wait_until
from support.project import Project

SECRET = "a-secret-for-the-state"
PASSPHRASE = "correct horse battery staple"
RESOURCES = """
    variable "secret" {}
    variable "round" { default = 0 }
    resource "terraform_data" "kept" { input = "${var.secret}-${var.round}" }
    output "kept" { value = terraform_data.kept.output }
"""
READER = """
    data "terraform_remote_state" "other" {
      backend = "local"
      config  = { path = "other.tfstate" }
    }
    output "seen" { value = data.terraform_remote_state.other.outputs.kept }
"""
WAITING = """
    resource "terraform_data" "waiting" {
      depends_on = [terraform_data.kept]
      provisioner "local-exec" { command = "touch started; until [ -e go ]; do sleep 0.1; done" }
    }
"""


def keyed(kind: str, arguments: str, name: str = "main") -> str:
    """A key provider, and `method.aes_gcm.NAME` with its keys."""
    return f"""
        key_provider "{kind}" "{name}" {{
          {arguments}
        }}
        method "aes_gcm" "{name}" {{ keys = key_provider.{kind}.{name} }}
    """


def target(kind: str = "state", extra: str = "", method: str = "aes_gcm.main") -> str:
    return f"{kind} {{\nmethod = method.{method}\n{extra}\n}}\n"


def encrypt(project: Project, *parts: str) -> None:
    project.write("encryption.tf", "terraform {\nencryption {\n" + "\n".join(parts) + "\n}\n}\n")


def files_with_the_secret(project: Project) -> list[Path]:
    return [path for path in project.folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def apply_until_midway(project: Project, meanwhile: Callable[[Running], object]) -> Running:
    """Does `meanwhile` when one resource has been created and another is being created."""
    project.write("waiting.tf", WAITING)
    running = project.start("apply", "-auto-approve")
    try:
        wait_until(lambda: (project.folder / "started").exists() or "Error" in running.output, "the apply is midway")
        assert "Error" not in running.output, running.output
        meanwhile(running)
    finally:
        (project.folder / "go").touch()
    return running


def check_recovery_from_a_kill(project: Project) -> None:
    apply_until_midway(project, lambda running: running.send(signal.SIGKILL)).finish()
    journal = project.folder / "terraform.tfstate.journal"
    assert all("encrypted_data" in json.loads(line) for line in journal.read_text().splitlines())
    assert files_with_the_secret(project) == []
    recovery = project.apply()
    assert recovery.warnings.names("interrupted")
    assert "terraform_data.kept: Creating" not in recovery.stdout


def check_sharing(project: Project, declarations: str, method: str = "aes_gcm.main") -> None:
    """With `method`, the engines take turns on a state, and settle uses it for all else that it can be used for."""
    encrypt(project, declarations, target(method=method), target("plan", method=method))
    check_recovery_from_a_kill(project)
    project.tofu("apply", "-auto-approve", "-var=round=1")
    written_by_tofu = project.state_file.read_bytes()
    project.run("plan", "-var=round=2", "-out=saved.plan")
    assert "encrypted_data" in json.loads((project.folder / "saved.plan").read_text())
    project.run("apply", "saved.plan")
    assert project.tofu("output", "-raw", "kept").stdout == f"{SECRET}-2"
    assert files_with_the_secret(project) == []

    # It is now only the fallback of the state, and the method of another state.
    project.write("reader.tf", READER)
    newer = keyed("pbkdf2", f'passphrase = "{PASSPHRASE}"\niterations = 200000', "newer")
    state = target(extra=target("fallback", method=method), method="aes_gcm.newer")
    encrypt(project, declarations, newer, state, "remote_state_data_sources {", target("default", method=method), "}")
    (project.folder / "other.tfstate").write_bytes(project.state_file.read_bytes())
    assert f'seen = "{SECRET}-2"' in project.tofu("plan", "-var=round=2").stdout
    (project.folder / "other.tfstate").write_bytes(written_by_tofu)
    project.apply(round=2)
    encrypt(project, newer, target(method="aes_gcm.newer"))
    assert project.output("seen") == f"{SECRET}-1"
