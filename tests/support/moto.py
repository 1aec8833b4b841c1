"""moto, which plays AWS, in a process of its own."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from . import tools
from .processes import wait_until


@contextmanager
def serving() -> Iterator[str]:
    """Yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def is_listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    argv = [sys.executable, str(tools.ROOT / "tests/mocks/moto_server.py"), "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(argv, env=tools.environment(), stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_listening(), "moto starts")
            assert server.poll() is None, "moto did not start"
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
