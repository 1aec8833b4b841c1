"""An `external` key provider (`keys`) and method (`encrypt`, `decrypt`). Its cipher does not notice a wrong key.

It notes each call in the file `calls`, and fails while there is a file `broken`.
"""

import hashlib
import json
import os
import sys
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any


def stream(secret: bytes, length: int) -> bytes:
    return hashlib.shake_256(secret).digest(length)


def keys(question: Any, secret: str) -> object:
    def key(salt: str) -> str:
        return b64encode(stream(f"{secret} {salt}".encode(), 32)).decode()

    if secret == "for 1.11" and question is None:
        sys.exit("expected an object")
    if secret == "without data":
        return {"keys": {"encryption_key": key("")} | ({"decryption_key": key("")} if question else {})}
    salt, stored = os.urandom(8).hex(), question and question["external_data"]
    found = {"decryption_key": key(stored["Salt"])} if stored else {}
    return {"keys": {"encryption_key": key(salt), **found}, "meta": {"external_data": {"Salt": salt}}}


def cipher(question: Any, secret: str) -> object:
    payload = b64decode(question["payload"])
    mask = stream(secret.encode() + b64decode(question.get("key", "")), len(payload))
    return {"payload": b64encode(bytes(a ^ b for a, b in zip(payload, mask, strict=True))).decode()}


def main(role: str, secret: str) -> None:
    magic = "OpenTofu-External-Key-Provider" if role == "keys" else "OpenTofu-External-Encryption-Method"
    print(json.dumps({"magic": magic, "version": 1}), flush=True)
    with Path("calls").open("a") as calls:
        print(role, file=calls)
    if Path("broken").exists():
        sys.exit("the token is not plugged in")
    print(json.dumps((keys if role == "keys" else cipher)(json.load(sys.stdin), secret)))


if __name__ == "__main__":
    main(*sys.argv[1:])
