"""Serves the toy provider as a plugin of protocol 6.

It listens on a socket, without TLS. If `TOY_CERTIFICATE` and `TOY_KEY` hold PEM, it listens on a port as plugins do on
Windows, with mutual TLS if the engine offers that.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import grpc

from .provider import Provider
from .wire import Fields, decode

Call = Callable[[Fields], bytes]
Stream = Callable[[Fields], Iterator[bytes]]


def service(name: str, calls: dict[str, Call], streams: dict[str, Stream]) -> grpc.GenericRpcHandler:
    def handler(call: Call) -> "grpc.RpcMethodHandler[bytes, bytes]":
        return grpc.unary_unary_rpc_method_handler(lambda request, context: call(decode(request)))

    def stream_handler(stream: Stream) -> "grpc.RpcMethodHandler[bytes, bytes]":
        return grpc.unary_stream_rpc_method_handler(lambda request, context: stream(decode(request)))

    handlers = {method: handler(call) for method, call in calls.items()}
    handlers |= {method: stream_handler(stream) for method, stream in streams.items()}
    return grpc.method_handlers_generic_handler(name, handlers)


def listen(server: grpc.Server, folder: str) -> str:
    """Gives the handshake's last four parts."""
    own, theirs = os.environ.get("TOY_CERTIFICATE"), os.environ.get("PLUGIN_CLIENT_CERT")
    if not own:
        server.add_insecure_port(f"unix:{folder}/socket")
        return f"unix|{folder}/socket|grpc|"
    # As go-plugin 1.0.0, it does not start without a range of ports.
    assert int(os.environ["PLUGIN_MIN_PORT"]) <= int(os.environ["PLUGIN_MAX_PORT"])
    if not theirs:
        return f"tcp|127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}|grpc|"
    identity = (os.environ["TOY_KEY"].encode(), own.encode())
    port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([identity], theirs.encode(), True))
    return f"tcp|127.0.0.1:{port}|grpc|{''.join(own.split('-----')[2].split()).rstrip('=')}"


def main() -> None:
    is_dismissed = threading.Event()

    def shut_down(request: Fields) -> bytes:
        is_dismissed.set()
        return b""

    provider = Provider()
    services = [
        service("tfplugin6.Provider", provider.calls(), provider.streams()),
        service("plugin.GRPCController", {"Shutdown": shut_down}, {}),
    ]
    server = grpc.server(ThreadPoolExecutor(32), handlers=services)
    with TemporaryDirectory(dir=os.environ.get("PLUGIN_UNIX_SOCKET_DIR") or None) as folder:
        place = listen(server, folder)
        server.start()
        print(f"1|6|{place}", flush=True)
        is_dismissed.wait()
        server.stop(grace=1).wait()


if __name__ == "__main__":
    main()
