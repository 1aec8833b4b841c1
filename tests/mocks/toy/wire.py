"""Enough of Protocol Buffers to speak to an engine without generated code."""

from io import BytesIO

Fields = dict[int, bytes]  # By field number. A number is big-endian, and a repeated field gives its last.
VARINT, LENGTH_PREFIXED = 0, 2


def field(number: int, content: int | str | bytes) -> bytes:
    """A message is its fields, joined."""
    if isinstance(content, int):
        return _varint(number << 3 | VARINT) + _varint(content)
    data = content.encode() if isinstance(content, str) else content
    return _varint(number << 3 | LENGTH_PREFIXED) + _varint(len(data)) + data


def map_entry(number: int, key: str, message: bytes) -> bytes:
    return field(number, field(1, key) + field(2, message))


def decode(message: bytes) -> Fields:
    fields, stream = {}, BytesIO(message)
    while stream.tell() < len(message):
        key, size = _read_varint(stream), _read_varint(stream)
        fields[key >> 3] = stream.read(size) if key & 7 == LENGTH_PREFIXED else size.to_bytes(8)
    return fields


def _varint(number: int) -> bytes:
    return bytes([number & 127 | 128]) + _varint(number >> 7) if number > 127 else bytes([number])


def _read_varint(stream: BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte & 127 | _read_varint(stream) << 7
