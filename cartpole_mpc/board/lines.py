"""The lines to and from a board. Each ends with `*`, its CRC-8 and a line feed.

m CLOCK SWITCHES COUNT...       from the board, each period
i CLOCK SWITCHES COUNT... IMU   in its place, from a board with an IMU
e WHO_AM_I                      in its place, while the IMU fails
c COMMAND...                    to the board, for each measurement
r RATE                          to the board, which may ignore it
d DRIVES                        from the board, which may answer `r` so
"""

import math
import re
import struct
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import NamedTuple

import numpy as np

FULL_SCALE = 10_000
LONGEST = 200  # bytes in a line
BITS = 10  # on the wire, for each byte
IMU_UNITS = np.repeat([math.radians(1 / 16.4), 9.80665 / 2048], 3)  # rad/s and m/s² for a count

_IMU = struct.Struct(">6h")  # the last six fields of an `i` line, which go as one word of base64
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
    words = [kind, *map(str, fields)]
    if kind == "i":
        words[-6:] = [b64encode(_IMU.pack(*fields[-6:])).decode()]
    text = " ".join(words).encode()
    return b"%s*%02X\n" % (text, crc(text))


def decode(line: bytes) -> Line | None:
    """None if it is damaged. A whole line of some other form has no fields."""
    match = _LINE.fullmatch(line)
    if match is None or crc(match[1]) != int(match[2], 16):
        return None
    kind, _, rest = match[1].decode().partition(" ")
    with suppress(ValueError, struct.error):
        imu: tuple[int, ...] = ()
        if kind == "i":
            rest, _, packed = rest.rpartition(" ")
            imu = _IMU.unpack(b64decode(packed, validate=True))
        return Line(kind, [*map(int, rest.split()), *imu])
    return Line(kind, [])


class Layout(NamedTuple):
    """What the lines of a rig's board must carry."""

    encoders: int
    imu: bool = False
    drives: int = 1

    @property
    def kind(self) -> str:
        """Of a measurement."""
        return "i" if self.imu else "m"

    @property
    def width(self) -> int:
        """The fields in a measurement."""
        return 2 + self.encoders + 6 * self.imu

    @property
    def usual_length(self) -> int:
        """Of a measurement, in bytes."""
        return len(encode(self.kind, 2**32, 0, *[-30_000] * (self.width - 2)))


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
