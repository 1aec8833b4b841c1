"""moto, which plays AWS, in a process of its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from . import tools
from .servers import listening_process


@contextmanager
def serving() -> Iterator[str]:
    """Yields its URL."""
    argv = [sys.executable, str(tools.ROOT / "tests/mocks/moto_server.py"), "-H", "127.0.0.1", "-p"]
    with listening_process("moto", lambda port: [*argv, str(port)]) as port:
        yield f"http://127.0.0.1:{port}"
