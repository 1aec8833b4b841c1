"""Serves the toy provider as a plugin of protocol 6, without TLS."""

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
        server.add_insecure_port(f"unix:{folder}/socket")
        server.start()
        print(f"1|6|unix|{folder}/socket|grpc|", flush=True)
        is_dismissed.wait()
        server.stop(grace=1).wait()


if __name__ == "__main__":
    main()
