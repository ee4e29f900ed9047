"""Digests: short numbers that files store in place of a value, to tell later whether the value changed."""

import zlib


def repr_digest(value: object) -> int:
    """Returns the CRC-32 of a value's `repr`, which makes that `repr` part of the file format."""
    return zlib.crc32(repr(value).encode())
