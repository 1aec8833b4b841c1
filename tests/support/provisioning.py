"""Configurations that provision a test's sshd, and an engine to apply them."""

import json
import signal
from dataclasses import dataclass
from pathlib import Path

from .project import Project
from .result import Result
from .sshd import USER, Sshd

MARK = 'provisioner "remote-exec" { inline = ["echo ran >> marks"] }'


class Expression(str):
    """It is written without quotes."""


def literal(value: object) -> str:
    return value if isinstance(value, Expression) else json.dumps(value).replace("${", "$${")


def connection(server: Sshd, **arguments: object) -> str:
    """A block that logs in with the server's key, and leaves no script outside its home."""
    usual = {"host": "127.0.0.1", "port": server.port, "user": USER, "private_key": server.key.private}
    usual |= {"script_path": f"{server.home}/script_%RAND%.sh", "timeout": "2m"}
    lines = "".join(f"{name} = {literal(value)}\n" for name, value in (usual | arguments).items())
    return f"connection {{\n{lines}}}\n"


def marks(server: Sshd) -> list[str]:
    path = server.home / "marks"
    return path.read_text().splitlines() if path.exists() else []


@dataclass
class Provisioning:
    project: Project
    server: Sshd
    engine: Path

    def configure(self, provisioners: str = MARK, beside: str = "", **arguments: object) -> None:
        resource = f'resource "terraform_data" "a" {{\n{connection(self.server, **arguments)}{provisioners}\n}}\n'
        self.project.write("main.tf", resource + beside)

    def run(self, *arguments: str, code: int = 0) -> Result:
        return self.project.finish(self.project.start(*arguments, engine=self.engine), code)

    def apply(self, provisioners: str = MARK, beside: str = "", code: int = 0, **arguments: object) -> Result:
        self.configure(provisioners, beside, **arguments)
        return self.run("apply", "-auto-approve", code=code)

    def first_refusal(self, **arguments: object) -> Result:
        """Interrupts settle once it has said why it is trying again."""
        self.configure(MARK, "", **arguments)
        running = self.project.start("apply", "-auto-approve")
        running.wait_for_output("Trying again")
        running.send(signal.SIGINT)
        return self.project.finish(running, code=1)

    @property
    def is_tainted(self) -> bool:
        (resource,) = json.loads(self.project.state_file.read_text())["resources"]
        return bool(resource["instances"][0].get("status") == "tainted")
