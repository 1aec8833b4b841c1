"""Cloud KMS with any symmetric key, over REST for settle and over gRPC for tofu."""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import grpc

from mocks.server import Reply, Request
from mocks.toy.wire import decode, field

from .logins import UNAUTHENTICATED, Logins
from .server import GoogleServer, refusal

INVALID = "Decryption failed: the ciphertext is invalid."


def crc32c(data: bytes) -> int:
    value = 0xFFFFFFFF
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = (value >> 1) ^ (0x82F63B78 * (value & 1))
    return value ^ 0xFFFFFFFF


class Kms:
    def __init__(self, server: GoogleServer, logins: Logins) -> None:
        self._server, self._logins = server, logins
        self._plaintexts: dict[tuple[str, bytes], bytes] = {}
        self.callers: set[str] = set()
        server.route("POST /v1/(projects/.*):(encrypt|decrypt)", self._rest)

    def _call(self, action: str, key: str, data: bytes) -> bytes | None:
        if action == "decrypt":
            return self._plaintexts.get((key, data))
        ciphertext = secrets.token_bytes(48)
        self._plaintexts[key.partition("/cryptoKeyVersions/")[0], ciphertext] = data
        return ciphertext

    def _admits(self, authorization: str) -> bool:
        if who := self._logins.caller(authorization, "cloudkms"):
            self.callers.add(who)
        return bool(who)

    def _rest(self, request: Request, key: str, action: str) -> Reply:
        assert request.headers["host"] == "cloudkms.googleapis.com"
        if not self._admits(request.headers.get("authorization", "")):
            return UNAUTHENTICATED
        given, wanted = ("plaintext", "ciphertext") if action == "encrypt" else ("ciphertext", "plaintext")
        data = b64decode(request.json[given])
        assert int(request.json[f"{given}Crc32c"]) == crc32c(data)
        if not (result := self._call(action, key, data)):
            return refusal(400, INVALID)
        return Reply(200, {wanted: b64encode(result).decode(), f"{wanted}Crc32c": str(crc32c(result))})

    def _grpc(self, action: str, message: bytes, context: grpc.ServicerContext) -> bytes:
        if not self._admits(str(dict(context.invocation_metadata()).get("authorization", ""))):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "Invalid Credentials")
        fields = decode(message)
        if not (result := self._call(action, fields[1].decode(), fields[2])):
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, INVALID)
        return field(2 if action == "encrypt" else 1, result)

    @contextmanager
    def serving_grpc(self) -> Iterator[None]:
        calls: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            name: grpc.unary_unary_rpc_method_handler(partial(self._grpc, name.lower()))
            for name in ("Encrypt", "Decrypt")
        }
        service = grpc.method_handlers_generic_handler("google.cloud.kms.v1.KeyManagementService", calls)
        server, certificate = grpc.server(ThreadPoolExecutor(2), [service]), self._server.certificate
        identity = grpc.ssl_server_credentials([(certificate.key.read_bytes(), certificate.path.read_bytes())])
        self._server.grpc_port = server.add_secure_port("127.0.0.1:0", identity)
        server.start()
        try:
            yield
        finally:
            server.stop(None).wait()
