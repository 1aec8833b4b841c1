"""A certificate and OpenPGP keys (RFC 9580), made anew for each run with the `openssl` command."""

import base64
import hashlib
import os
import subprocess
import time
from pathlib import Path

RSA, DSA, ECDSA, LEGACY_EDDSA, ED25519, ED448 = 1, 17, 19, 22, 27, 28
DIGESTS = {"md5": 1, "sha1": 2, "sha256": 8, "sha384": 9, "sha512": 10, "sha224": 11, "sha3-256": 12, "sha3-512": 14}
SALT_LENGTHS = {"sha256": 16, "sha384": 24, "sha512": 32}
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


def _elements(der: bytes) -> list[bytes]:
    """The content of each DER element in a row."""
    if not der:
        return []
    start = 2 + (der[1] & 0x7F if der[1] & 0x80 else 0)
    end = start + (int.from_bytes(der[2:start]) if start > 2 else der[1])
    return [der[start:end], *_elements(der[end:])]


def _numbers(*values: bytes) -> bytes:
    return b"".join(_number(int.from_bytes(value)) for value in values)


def _make_key(file: Path, kind: str) -> tuple[int, bytes]:
    """Returns its algorithm, and its public half as OpenPGP has it."""
    family, _, variant = kind.partition(" ")
    if family == "DSA":
        sizes = zip(("bits", "q_bits"), variant.split("/"), strict=True)
        options = [part for name, size in sizes for part in ("-pkeyopt", f"dsa_paramgen_{name}:{size}")]
        file.write_bytes(_openssl("genpkey", "-genparam", "-algorithm", "DSA", *options))
        file.write_bytes(_openssl("genpkey", "-paramfile", file))
    else:
        options = ["-pkeyopt", f"ec_paramgen_curve:{variant}"] if family == "EC" else []
        _openssl("genpkey", "-algorithm", family, *options, "-out", file)
    named, bits = _elements(*_elements(_openssl("pkey", "-in", file, "-pubout", "-outform", "DER")))
    parameters, public = _elements(named)[-1], bits[1:]
    match family:
        case "RSA":
            return RSA, _numbers(*_elements(*_elements(public)))
        case "DSA":
            return DSA, _numbers(*_elements(parameters), *_elements(public))
        case "EC":
            return ECDSA, bytes([len(parameters)]) + parameters + _numbers(public)
        case "ED25519" if variant == "legacy":
            return LEGACY_EDDSA, bytes.fromhex("092b06010401da470f01") + _numbers(b"\x40" + public)
    return ED25519 if family == "ED25519" else ED448, public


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
FOR_SIGNING = _subpacket(27, bytes([MAY_SIGN]))
CRITICAL_TARGET = _subpacket(0x80 | 31, bytes([RSA, DIGESTS["sha256"]]) + bytes(32))
DAMAGED_NOTATION = _subpacket(20, b"x")
NOT_EXPORTABLE = _subpacket(4, b"\x00")
USER_AGAIN, CRITICAL_PACKET, PRIVATE_PACKET = _packet(USER_PACKET, USER), _packet(30, b"x"), _packet(60, b"x")
MAIN_USER = _subpacket(25, b"\x01")


def with_unsigned(signature: bytes, subpackets: bytes) -> bytes:
    """Adds to the part of a signature of version 4 that anyone can change."""
    body = signature[6:]
    end = 6 + int.from_bytes(body[4:6])
    return _packet(SIGNATURE_PACKET, body[:end] + len(subpackets).to_bytes(2) + subpackets + body[end + 2 :])


def with_issuer(signature: bytes, key: "SigningKey") -> bytes:
    return with_unsigned(signature, _subpacket(16, key.id))


def with_algorithm(signature: bytes, algorithm: int) -> bytes:
    return signature[:8] + bytes([algorithm]) + signature[9:]


def cut_within(signature: bytes) -> bytes:
    """A whole packet with a part of its content."""
    return _packet(SIGNATURE_PACKET, signature[6:20])


def in_legacy_framing(packet: bytes) -> bytes:
    """As GnuPG writes it."""
    return bytes([0x81 | (packet[0] & 0x0F) << 2]) + packet[4:]


def armored(packets: bytes) -> str:
    body = f"{base64.encodebytes(packets).decode()}={base64.b64encode(_crc24(packets)).decode()}"
    return f"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n{body}\n-----END PGP PUBLIC KEY BLOCK-----\n"


class SigningKey:
    """It is an hour old, and so are its signatures unless they are made some seconds `later`."""

    def __init__(self, file: Path, kind: str = "RSA", version: int = 4) -> None:
        self._file, self._created, self._version = file, int(time.time() - 3600), version
        self._algorithm, public = _make_key(file, kind)
        start = bytes([version, *self._created.to_bytes(4), self._algorithm])
        if version == 4:
            self._key = start + public
            self._hashed = b"\x99" + len(self._key).to_bytes(2) + self._key
            self.id = hashlib.sha1(self._hashed).digest()[-8:]
            self._issuer = _subpacket(16, self.id)
        else:
            self._key = start + len(public).to_bytes(4) + public
            self._hashed = b"\x9b" + len(self._key).to_bytes(4) + self._key
            fingerprint = hashlib.sha256(self._hashed).digest()
            self.id, self._issuer = fingerprint[:8], _subpacket(33, b"\x06" + fingerprint)
        self.packet = _packet(KEY_PACKET, self._key)
        self.armor = armored(self.certificate())

    def certificate(self, uses: int = MAY_CERTIFY | MAY_SIGN, more: bytes = b"") -> bytes:
        if self._version == 6:
            return self.packet + self._sign(0x1F, self._hashed, _subpacket(27, bytes([uses])) + more)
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

    def consent(self, owner: "SigningKey", kind: int = 0x19, digest: str = "sha256") -> bytes:
        """A subkey's signature on its primary key."""
        return _subpacket(32, self._sign(kind, owner._hashed + self._hashed, digest=digest)[6:])

    def revocation(self) -> bytes:
        return self._sign(0x20, self._hashed)

    def subkey_revocation(self, key: "SigningKey") -> bytes:
        return self._sign(0x28, self._hashed + key._hashed)

    def user_revocation(self, name: bytes = USER) -> bytes:
        return self._sign(0x30, self._hashed_user(name))

    def sign(self, document: bytes, more: bytes = b"", digest: str = "sha256", later: int = 0, kind: int = 0) -> bytes:
        return self._sign(kind, document, more, later, digest)

    def _hashed_user(self, name: bytes) -> bytes:
        return self._hashed + b"\xb4" + len(name).to_bytes(4) + name

    def _sign(self, kind: int, data: bytes, more: bytes = b"", later: int = 0, digest: str = "sha256") -> bytes:
        subpackets = bytes([5, 2, *(self._created + later).to_bytes(4)]) + self._issuer + more
        width, salt = (2, b"") if self._version == 4 else (4, os.urandom(SALT_LENGTHS[digest]))
        start = bytes([self._version, kind, self._algorithm, DIGESTS[digest]])
        header = start + len(subpackets).to_bytes(width) + subpackets
        signed = salt + data + header + bytes([self._version, 0xFF]) + len(header).to_bytes(4)
        hashed, counted_salt = hashlib.new(digest, signed).digest(), bytes([len(salt), *salt]) if salt else b""
        proof = self._prove(signed, hashed, digest)
        return _packet(SIGNATURE_PACKET, header + bytes(width) + hashed[:2] + counted_salt + proof)

    def _prove(self, signed: bytes, hashed: bytes, digest: str) -> bytes:
        if self._algorithm in (RSA, DSA, ECDSA):
            proof = _openssl("dgst", f"-{digest}", "-sign", self._file, data=signed)
            return _numbers(proof) if self._algorithm == RSA else _numbers(*_elements(*_elements(proof)))
        message = self._file.with_suffix(".message")
        message.write_bytes(hashed)
        proof = _openssl("pkeyutl", "-sign", "-rawin", "-inkey", self._file, "-in", message)
        return _numbers(proof[:32], proof[32:]) if self._algorithm == LEGACY_EDDSA else proof
