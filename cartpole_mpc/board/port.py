"""A serial port, and what to do when it does not work."""

import errno
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from time import monotonic

import serial
from serial.tools.list_ports import comports

from cartpole_mpc.board import lines
from cartpole_mpc.board.lines import Layout, Line
from cartpole_mpc.errors import InputError

START_TIME = 4.0  # s: opening the port resets an Arduino, which is then silent for two
SILENCE = 1.0  # s, after which a board that was heard is lost
GARBLED = 0.1  # the share of bytes that are not text, at which the baud rate is wrong


class BoardError(InputError):
    """The text says what happened, and the next step."""


class Port:
    """Nothing here waits."""

    def __init__(self, path: str, baud: int, layout: Layout) -> None:
        self.path = path
        self.damaged = 0  # lines, since the first good one
        self.imu_failures = 0  # periods, likewise
        self.heard = False
        self._baud = baud
        self._layout = layout
        self._splitter = lines.Splitter()
        self._deadline = monotonic() + START_TIME
        self._sample = b""  # of what came since the last good line
        self._misfits: Counter[str] = Counter()  # why lines were no measurements, likewise
        try:
            self._serial = serial.Serial(path, baud, timeout=0, write_timeout=0, exclusive=True)
        except (OSError, ValueError) as error:
            raise BoardError(_refusal(path, error)) from None
        # An FTDI adapter would hold its bytes for 16 ms. Most other ports have no such setting.
        with suppress(ValueError, NotImplementedError):
            self._serial.set_low_latency_mode(True)

    def close(self) -> None:
        self._serial.close()

    def send(self, kind: str, *fields: int) -> None:
        with suppress(OSError):  # a full buffer loses the line, and a read tells of a lost port
            os.write(self._serial.fileno(), lines.encode(kind, *fields))

    def measurements(self) -> Iterator[list[int]]:
        """The clock, the switches, the counts and any IMU's six, of each that has arrived."""
        return (line.fields for line in self.lines() if line.kind == self._layout.kind)

    def lines(self) -> Iterator[Line]:
        try:
            received = self._serial.read(4096)
        except OSError:
            raise BoardError(f"{self.path} was unplugged, or another program reads it") from None
        self._sample = (self._sample + received)[-2000:]
        for line in map(lines.decode, self._splitter.split(received)):
            if line is None:
                self.damaged += self.heard
            elif line.kind == "d" and line.fields and line.fields[0] != self._layout.drives:
                raise BoardError(
                    f"{self.path}: the sketch has MOTORS {line.fields[0]}, but the task drives"
                    f" {self._layout.drives}. Correct that at the top of the sketch"
                )
            elif line.kind == "e" and line.fields and self._layout.imu:
                self.imu_failures += self.heard
                self._misfits[_imu_failure(line.fields[0])] += 1
            elif misfit := _misfit(line, self._layout):
                self.damaged += self.heard
                self._misfits[misfit] += 1
            elif line.kind != self._layout.kind:
                yield line
            else:
                self.heard = True
                # This may be an old line from the adapter's buffer, while the board resets.
                self._deadline = max(self._deadline, monotonic() + SILENCE)
                self._sample = b""
                self._misfits.clear()
                yield line
        if monotonic() > self._deadline:
            raise BoardError(f"{self.path}: {self._diagnosis()}")

    def _diagnosis(self) -> str:
        if self._misfits:
            return self._misfits.most_common()[0][0]
        if not self._sample:
            return (
                "the board is silent. Check that this is its port, that it has power and the sketch"
                " in firmware/, and the wires of any AS5600"
            )
        garbled = sum(not (32 <= byte < 127 or byte in b"\r\n\t") for byte in self._sample)
        if garbled > GARBLED * len(self._sample):
            return (
                f"what comes is not text, so the baud rate is probably not {self._baud}:"
                " set board.baud to the sketch's BAUD"
            )
        if self._splitter.overlong:
            return (
                f"a line is too long, at over {lines.LONGEST} bytes: end each with a line feed."
                " Flash the sketch in firmware/, and check board.baud"
            )
        last = self._sample.strip().rpartition(b"\n")[2][:60]
        return (
            f"no line is a measurement with the right checksum; the last was {last!r}."
            " Flash the sketch in firmware/, and check board.baud"
        )


def _misfit(line: Line, layout: Layout) -> str:
    """Why it is a measurement of some other rig, or ""."""
    if line.kind == "m" and layout.imu:
        motors = f", and MOTORS to {layout.drives}" if layout.drives > 1 else ""
        return (
            "the task needs an IMU, but the board sends none. Flash the sketch in firmware/, with"
            f" IMU set to MPU6050{motors}"
        )
    if line.kind == "i" and line.fields and not layout.imu:
        return (
            "the board sends an IMU's readings, but the task reads none. Name its link in"
            " model.imu, or set the sketch's IMU to NO_SENSOR"
        )
    if line.kind == "e" and line.fields:
        return "the sketch waits for an IMU, but the task reads none. Set its IMU to NO_SENSOR"
    if line.kind == layout.kind and len(line.fields) != layout.width:
        counts = max(layout.encoders + len(line.fields) - layout.width, 0)
        return (
            f"the board sends {counts} counts in a line, but the task needs {layout.encoders}, for"
            " its joints with encoders. Set the sensors at the top of the sketch, in `inspect`'s"
            " order"
        )
    return ""


def _imu_failure(identity: int) -> str:
    if identity < 0:
        return "the IMU does not answer. Check its power, and its wires to SDA and SCL"
    return (
        f"the IMU gives no readings, and its WHO_AM_I is {identity:#04x}: it keeps resetting, so"
        " check its power, or else it is not an MPU-6050 or one of the copies in mpu6050.h"
    )


def _refusal(path: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"no permission to open {path}: run `sudo usermod -aG dialout $USER`, and log in again"
        )
    if code in (errno.EBUSY, errno.EWOULDBLOCK):
        return f"{path} is in use: close the serial monitor, or the other program that has it open"
    if isinstance(error, ValueError):
        return f"{path} does not take that baud rate: set board.baud to the sketch's BAUD"
    if code == errno.ENOENT:
        return f"there is no such port as {path}. {ports_seen()}"
    return f"{path} is not a serial port. {ports_seen()}"


def ports_seen() -> str:
    seen = [f"{port.device} ({port.description})" for port in sorted(comports())]
    if not seen:
        return "No serial ports were found: plug the board in, with a cable that carries data"
    return f"These ports were found: {', '.join(seen)}"
