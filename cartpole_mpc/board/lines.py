"""The lines to and from a board. Each ends with `*`, its CRC-8 and a line feed.

m CLOCK SWITCHES COUNT...   from the board, each period
c COMMAND...                to the board, for each of those
r RATE                      to the board, which may ignore it
"""

import re
from contextlib import suppress
from typing import NamedTuple

FULL_SCALE = 10_000
LONGEST = 200  # bytes in a line
BITS = 10  # on the wire, for each byte

_LINE = re.compile(rb"([ -~]*)\*([0-9A-Fa-f]{2})\r?")


class Line(NamedTuple):
    kind: str
    fields: list[int]


def crc(text: bytes) -> int:
    value = 0
    for byte in text:
        value ^= byte
        for _ in range(8):
            value = (value << 1 ^ (0x07 if value & 0x80 else 0)) & 0xFF
    return value


def encode(kind: str, *fields: int) -> bytes:
    text = " ".join([kind, *map(str, fields)]).encode()
    return b"%s*%02X\n" % (text, crc(text))


def decode(line: bytes) -> Line | None:
    """None if it is damaged. A whole line of some other form has no fields."""
    match = _LINE.fullmatch(line)
    if match is None or crc(match[1]) != int(match[2], 16):
        return None
    kind, _, rest = match[1].decode().partition(" ")
    with suppress(ValueError):
        return Line(kind, [int(word) for word in rest.split()])
    return Line(kind, [])


def usual_length(joints: int) -> int:
    """Of a measurement, in bytes."""
    return len(encode("m", 2**32, 0, *[-30_000] * joints))


class Splitter:
    """From bytes as they come to lines, in bounded memory."""

    def __init__(self) -> None:
        self.overlong = False  # a line has been
        self._rest = b""

    def split(self, received: bytes) -> list[bytes]:
        *lines, self._rest = (self._rest + received).split(b"\n")
        if len(self._rest) > LONGEST:
            self.overlong = True
            lines.append(self._rest)
            self._rest = b""
        return [line[: LONGEST + 1] for line in lines]
