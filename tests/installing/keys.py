"""A certificate and OpenPGP keys (RFC 4880), made anew for each run with the `openssl` command."""

import base64
import hashlib
import subprocess
import time
from pathlib import Path

RSA = 1
DIGESTS = {"md5": 1, "sha1": 2, "sha256": 8, "sha512": 10}
SIGNATURE_PACKET, KEY_PACKET, USER_PACKET, SUBKEY_PACKET = 2, 6, 13, 14
MAY_CERTIFY, MAY_SIGN, MAY_ENCRYPT = 1, 2, 12
USER = b"Test <test@example.com>"


def _openssl(*arguments: object, data: bytes = b"") -> bytes:
    return subprocess.run(["openssl", *map(str, arguments)], input=data, capture_output=True, check=True).stdout


def make_certificate(folder: Path) -> tuple[Path, Path]:
    """For the loopback address. It is its own authority. Returns the certificate and its key."""
    certificate, key = folder / "certificate.pem", folder / "certificate.key"
    names = ("-subj", "/CN=loopback", "-addext", "subjectAltName=IP:127.0.0.1")
    purpose = ("-addext", "basicConstraints=critical,CA:FALSE")
    _openssl("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *names, *purpose)
    return certificate, key


def _number(value: int) -> bytes:
    return value.bit_length().to_bytes(2) + value.to_bytes((value.bit_length() + 7) // 8)


def _packet(tag: int, body: bytes) -> bytes:
    return bytes([0xC0 | tag, 0xFF]) + len(body).to_bytes(4) + body


def _crc24(data: bytes) -> bytes:
    crc = 0xB704CE
    for byte in data:
        crc ^= byte << 16
        for _ in range(8):
            crc = (crc << 1) ^ (0x1864CFB if crc & 0x800000 else 0)
    return crc.to_bytes(3)


def _subpacket(kind: int, body: bytes) -> bytes:
    return b"\xff" + (len(body) + 1).to_bytes(4) + bytes([kind]) + body


KEY_EXPIRED, SIGNATURE_EXPIRED = (_subpacket(kind, (60).to_bytes(4)) for kind in (9, 3))
CRITICAL_PRIVATE_PART = _subpacket(0x80 | 101, b"x")
CRITICAL_NOTATION = _subpacket(0x80 | 20, bytes([0x80, 0, 0, 0, 0, 3, 0, 1]) + b"a@bc")
MAIN_USER = _subpacket(25, b"\x01")


def armored(packets: bytes) -> str:
    body = f"{base64.encodebytes(packets).decode()}={base64.b64encode(_crc24(packets)).decode()}"
    return f"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n{body}\n-----END PGP PUBLIC KEY BLOCK-----\n"


class SigningKey:
    """It is an hour old, and so are its signatures unless they are made some seconds `later`."""

    def __init__(self, file: Path) -> None:
        self._file, self._created = file, int(time.time() - 3600)
        _openssl("genrsa", "-out", file, 2048)
        modulus = int(_openssl("rsa", "-in", file, "-noout", "-modulus").partition(b"=")[2], 16)
        self._key = bytes([4, *self._created.to_bytes(4), RSA]) + _number(modulus) + _number(65537)
        self._hashed = b"\x99" + len(self._key).to_bytes(2) + self._key
        self.id = hashlib.sha1(self._hashed).digest()[-8:]
        self.packet = _packet(KEY_PACKET, self._key)
        self.armor = armored(self.certificate())

    def certificate(self, uses: int = MAY_CERTIFY | MAY_SIGN, more: bytes = b"") -> bytes:
        return self.packet + self.user(uses, more)

    def user(self, uses: int, more: bytes = b"", name: bytes = USER, later: int = 0) -> bytes:
        subpackets = _subpacket(27, bytes([uses])) + more
        return _packet(USER_PACKET, name) + self._sign(0x13, self._hashed_user(name), subpackets, later)

    def endorsement(self, other: "SigningKey") -> bytes:
        return self._sign(0x10, other._hashed_user(USER))

    def subkey(self, key: "SigningKey", uses: int = MAY_SIGN, more: bytes = b"") -> bytes:
        return key.subkey_packet() + self.binding(key, uses, more)

    def subkey_packet(self) -> bytes:
        return _packet(SUBKEY_PACKET, self._key)

    def binding(
        self, key: "SigningKey", uses: int = MAY_SIGN, more: bytes = b"", later: int = 0, consent: bytes | None = None
    ) -> bytes:
        consent = key.consent(self) if consent is None else consent
        return self._sign(0x18, self._hashed + key._hashed, _subpacket(27, bytes([uses])) + more + consent, later)

    def consent(self, owner: "SigningKey") -> bytes:
        """A subkey's signature on its primary key."""
        return _subpacket(32, self._sign(0x19, owner._hashed + self._hashed)[6:])

    def revocation(self) -> bytes:
        return self._sign(0x20, self._hashed)

    def subkey_revocation(self, key: "SigningKey") -> bytes:
        return self._sign(0x28, self._hashed + key._hashed)

    def user_revocation(self, name: bytes = USER) -> bytes:
        return self._sign(0x30, self._hashed_user(name))

    def sign(self, document: bytes, more: bytes = b"", digest: str = "sha256", later: int = 0) -> bytes:
        return self._sign(0x00, document, more, later, digest)

    def _hashed_user(self, name: bytes) -> bytes:
        return self._hashed + b"\xb4" + len(name).to_bytes(4) + name

    def _sign(self, kind: int, data: bytes, more: bytes = b"", later: int = 0, digest: str = "sha256") -> bytes:
        subpackets = bytes([5, 2, *(self._created + later).to_bytes(4), 9, 16, *self.id]) + more
        header = bytes([4, kind, RSA, DIGESTS[digest]]) + len(subpackets).to_bytes(2) + subpackets
        signed = data + header + b"\x04\xff" + len(header).to_bytes(4)
        value = int.from_bytes(_openssl("dgst", f"-{digest}", "-sign", self._file, data=signed))
        return _packet(SIGNATURE_PACKET, header + bytes(2) + hashlib.new(digest, signed).digest()[:2] + _number(value))
