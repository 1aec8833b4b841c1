"""gcp-storage-emulator, in a process of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import tools
from .servers import listening_process


@contextmanager
def serving() -> Iterator[str]:
    """Yields its host and port."""
    program = tools.folder() / "gcs/bin/gcp-storage-emulator"
    argv = [str(program), "start", "--host=127.0.0.1", "--no-store-on-disk", "--quiet"]
    with listening_process("the storage emulator", lambda port: [*argv, f"--port={port}"]) as port:
        yield f"127.0.0.1:{port}"
