"""gcp-storage-emulator, in a process of its own."""

import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from . import tools
from .processes import wait_until


@contextmanager
def serving() -> Iterator[str]:
    """Yields its host and port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def is_listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    program = tools.folder() / "gcs/bin/gcp-storage-emulator"
    argv = [str(program), "start", "--host=127.0.0.1", f"--port={port}", "--no-store-on-disk", "--quiet"]
    with subprocess.Popen(argv, env=tools.environment(), stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_listening(), "the storage emulator starts")
            assert server.poll() is None, "the storage emulator did not start"
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()
