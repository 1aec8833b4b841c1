"""Servers that run as processes of their own."""

import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import tools
from .processes import wait_until


@contextmanager
def listening_process(name: str, command: Callable[[int], list[str]]) -> Iterator[int]:
    """Runs the command for a free port, and yields that once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def is_listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command(port), env=tools.environment(), stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_listening(), f"{name} starts")
            assert server.poll() is None, f"{name} did not start"
            yield port
        finally:
            server.kill()
