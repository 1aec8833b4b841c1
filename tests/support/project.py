"""A folder with a configuration, the servers that its providers talk to, and the engines that run in it."""

import json
import ssl
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent
from typing import Any, TypeVar

from mocks.server import Mock

from . import tools
from .processes import Running
from .result import Result

M = TypeVar("M", bound=Mock)


class Project:
    """Commands must exit with `code`. Other keyword arguments set variables, which keep their values from then on."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder, self.state_file = folder, folder / "terraform.tfstate"
        self.environment = tools.environment()
        self._cleanup = cleanup
        self._variables: dict[str, object] = {}
        self._requirements = ""

    def write(self, name: str, text: str) -> None:
        """Line 1 is the first line with text."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"))

    def write_module(self, name: str, text: str) -> None:
        self.write(f"{name}/main.tf", text)
        self.write(f"{name}/requirements.tf", self._requirement_block())

    def configure(self, text: str) -> None:
        self.write("main.tf", text)
        self.run("init")

    def require(self, source: str) -> str:
        """Returns the provider's local name."""
        name = source.partition("/")[2]
        self._requirements += f'{name} = {{ source = "{source}" }}\n'
        self.write("requirements.tf", self._requirement_block())
        return name

    def start_server(self, mock: M, tls: ssl.SSLContext | None = None) -> M:
        self._cleanup.callback(_raise_crash, mock)
        self._cleanup.enter_context(mock.serving(tls))
        return mock

    def serve(self, mock: M) -> M:
        """Starts a mock, and configures its provider to talk to it."""
        self.start_server(mock)
        name = self.require(mock.source)
        self.write(f"{name}.tf", f'provider "{name}" {{\n{mock.provider_settings()}\n}}\n')
        self.environment |= mock.provider_environment()
        return mock

    def set(self, **variables: object) -> None:
        if variables:
            self._variables |= variables
            self.write("terraform.tfvars.json", json.dumps(self._variables))

    def start(self, *arguments: str, engine: Path | None = None) -> Running:
        running = Running([str(engine or tools.settle()), *arguments], self.folder, self.environment)
        self._cleanup.callback(running.close)
        return running

    def finish(self, running: Running, code: int | None = 0, answer: str = "") -> Result:
        result = running.finish(answer)
        # pytest shows this when a test fails.
        print(f"$ {result.command}\n{result.output[-20_000:]}[exit {result.code}]\n")
        codes = (0, 1) if code is None else (code,)
        assert result.code in codes, f"`{result.command}` exited {result.code}, not {code}: {result.errors[:200]!r}"
        assert "panicked at" not in result.stderr
        return result

    def run(self, *arguments: str, code: int = 0, answer: str = "") -> Result:
        return self.finish(self.start(*arguments), code, answer)

    def tofu(self, *arguments: str, code: int = 0) -> Result:
        return self.finish(self.start(*arguments, engine=tools.tofu()), code)

    def apply(self, *flags: str, code: int = 0, **variables: object) -> Result:
        self.set(**variables)
        return self.run("apply", "-auto-approve", *flags, code=code)

    def try_apply(self, **variables: object) -> Result:
        """An apply that may succeed or fail, and must say which."""
        self.set(**variables)
        result = self.finish(self.start("apply", "-auto-approve"), code=None)
        assert result.is_unsettled or (result.is_settled and result.code == 0)
        return result

    def plan(self, *flags: str, code: int, **variables: object) -> Result:
        self.set(**variables)
        return self.run("plan", "-detailed-exitcode", *flags, code=code)

    def assert_at_rest(self) -> None:
        self.plan(code=0)

    def save_plan(self, *flags: str, **variables: object) -> Any:
        """Writes `saved.plan`, and returns it as JSON."""
        self.set(**variables)
        self.run("plan", "-out=saved.plan", *flags)
        return self.run("show", "-json", "saved.plan").json

    def addresses(self) -> list[str]:
        return sorted(self.run("state", "list").stdout.splitlines()) if self.state_file.exists() else []

    def output(self, name: str) -> Any:
        return self.run("output", "-json", name).json

    def noted(self, kind: str) -> list[str]:
        """The addresses that `settle status` lists under `holds`, `pending` or `doubts`."""
        return sorted(entry["address"] for entry in self.run("status", "-json").json[kind])

    def _requirement_block(self) -> str:
        return f"terraform {{\nrequired_providers {{\n{self._requirements}}}\n}}\n"


def actions(plan: Any) -> dict[str, str]:
    """What a plan in JSON does, by address."""
    changes = ((it["address"], " ".join(it["change"]["actions"])) for it in plan.get("resource_changes", []))
    return {address: action for address, action in changes if action != "no-op"}


def _raise_crash(mock: Mock) -> None:
    if mock.crash:
        raise mock.crash
