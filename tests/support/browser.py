"""A headless Firefox, driven over WebDriver. It can look up no name, so it reaches nothing outside."""

import json
import os
import signal
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError

from . import tools
from .cluster import free_ports
from .processes import wait_until

ENTER = "\ue007"


@dataclass(frozen=True)
class Browser:
    url: str

    def call(self, path: str, body: object = None) -> Any:
        request = urllib.request.Request(self.url + path, None if body is None else json.dumps(body).encode())
        request.add_header("Content-Type", "application/json")
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return json.load(response)["value"]
        except HTTPError as error:
            raise AssertionError(f"{path}: {json.load(error)['value']['message']}") from None

    def open(self, file: Path) -> None:
        self.call("/url", {"url": file.as_uri()})

    def evaluate(self, expression: str, *arguments: object) -> Any:
        return self.call("/execute/sync", {"script": f"return {expression}", "args": arguments})

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate("[...document.querySelectorAll(arguments[0])].map(it => it.textContent)", selector))

    def click(self, selector: str) -> None:
        self.call(f"/element/{self._find(selector)}/click", {})

    def press(self, keys: str) -> None:
        """They go to whatever has the focus."""
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", {"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})

    def _find(self, selector: str) -> str:
        [reference] = self.call("/element", {"using": "css selector", "value": selector}).values()
        return str(reference)


@contextmanager
def browsing() -> Iterator[Browser]:
    folder = tools.folder() / "firefox"
    port, socket_port = free_ports(2)
    driver = Browser(f"http://127.0.0.1:{port}")
    options = {
        "binary": str(folder / "bin/FirefoxApp/firefox"),
        "args": ["-headless"],
        "prefs": {"network.dns.disabled": True, "network.proxy.type": 0},
    }

    def is_ready() -> bool:
        with suppress(URLError):
            return bool(driver.call("/status")["ready"])
        return False

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command = [str(folder / "bin/geckodriver"), f"--port={port}", f"--websocket-port={socket_port}", "--log=fatal"]
        environment = {"HOME": home, "TMPDIR": home, "LD_LIBRARY_PATH": str(folder / "lib")}
        with subprocess.Popen(command, env=tools.environment() | environment, start_new_session=True) as process:
            try:
                wait_until(is_ready, "geckodriver starts")
                session = driver.call("/session", {"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}})
                yield Browser(f"{driver.url}/session/{session['sessionId']}")
            finally:
                os.killpg(process.pid, signal.SIGKILL)
