"""Boards behind a pseudo-terminal, wired to a plant. They share no code with the package's."""

import math
import os
import random
import select
import threading
import time
import tty
from contextlib import suppress

import numpy as np

from bench.plants import ClosedForm
from bench.two_wheelers import VOLTS

PERIOD = 0.005  # s


def framed(text):
    crc = 0
    for bit in "".join(f"{byte:08b}" for byte in text.encode()):
        crc = (crc << 1 & 255) ^ (7 if crc >> 7 != int(bit) else 0)
    return f"{text}*{crc:02X}\n".encode()


def unframed(data):
    """The words of each good line."""
    texts = [line[:-4].decode("latin-1") for line in data.splitlines(keepends=True)]
    return [text.split() for text in texts if text.isascii() and framed(text) in data]


class Wired:
    """A machine that was switched on at `start`, with its pole `tilt` from hanging."""

    def __init__(self, machine, start, tilt, period):
        self.machine = machine
        self.plant = ClosedForm(machine, [start, math.pi + tilt, 0, 0], period)
        self.time = 0.0
        self.impact = 0.0  # the fastest with a stop
        self.command = 0.0  # as the motor has it
        self.signs = [1, 1, 1]  # of the motor and the encoders
        self._start = list(self.plant.q)
        self._period = period

    @property
    def switches(self):
        """Only a stepper has them."""
        x = self.plant.q[0] * (self.machine.drive == "stepper") / self.machine.travel
        return (x < -1.02) + 2 * (x > 1.02)

    @property
    def counts(self):
        parts = zip(self.plant.q, self._start, self.machine.counts, self.signs[1:], strict=True)
        return [sign * round((q - start) / size) for q, start, size, sign in parts]

    def advance(self, command):
        """A share of the full command, or a stepper's counts a second."""
        self.command = command
        command *= self.signs[0]
        if self.machine.drive == "stepper":
            command = (command * self.machine.counts[0] - self.plant.v[0]) / self._period
        else:
            command *= self.machine.max_command
        self.impact = max(self.impact, self.plant.advance(command, [0.0, 0.0]))
        self.time += self._period


class PlainBoard(Wired):
    """It speaks only the two lines. Its counters have 16 bits, and its clock soon wraps."""

    def __init__(self, machine, start=0.0, tilt=0.0, damage=0.0):
        super().__init__(machine, start, tilt, PERIOD)
        self._damage = damage
        self._rng = random.Random(0)
        self.restart()

    def restart(self):
        self._clock = 2**32 - 3_000_000
        self._start = list(self.plant.q)
        self._order = 0
        self._ordered_at = -1.0

    def step(self, received):
        for words in unframed(self._damaged(received)):
            if words[0] == "c":
                self._order, self._ordered_at = int(words[1]), self.time
        blocked = self.switches & (2 if self._order > 0 else 1)
        order = 0 if blocked or self.time - self._ordered_at > 0.05 else self._order
        self.advance(order if self.machine.drive == "stepper" else order / 1e4)
        self._clock += round(PERIOD * 1e6 * 1.003)
        counts = [(count + 32_500 + 2**15) % 2**16 - 2**15 for count in self.counts]
        line = f"m {self._clock % 2**32} {self.switches} {counts[0]} {counts[1]}"
        return self._damaged(framed(line))

    def _damaged(self, data):
        if not data or self._rng.random() > self._damage:
            return data
        place = self._rng.randrange(len(data))
        return data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]


class UnoBoard(Wired):
    """The sketch drives the plant through its pins."""

    def __init__(self, uno, machine, start):
        super().__init__(machine, start, 0.0, PERIOD / 4)
        self._uno = uno

    def step(self, received):
        uno = self._uno
        uno.send(received)
        for _ in range(4):
            steps = uno.wires.steps
            uno.switch(self.switches)
            uno.wires.angle = (self.counts[1] + 3000) % 4096
            stepper = self.machine.drive == "stepper"
            duty = uno.run(PERIOD / 4, () if stepper else self.counts)
            self.advance((uno.wires.steps - steps) / (PERIOD / 4) if stepper else duty)
        return uno.receive()


class UnoOnWheels:
    """The sketch on a two-wheeler from two_wheelers.py. A hand holds it until it is driven."""

    def __init__(self, uno, plant):
        self.plant = plant
        self.held = True
        self.time = 0.0
        self.duties = [0.0, 0.0]
        self.signs = [1, 1, 1, 1]  # of the motors, and of the encoders
        self._uno = uno

    def step(self, received):
        uno, plant = self._uno, self.plant
        uno.send(received)
        for _ in range(round(PERIOD / plant.period)):
            _, (_, *wheels), _, uno.wires.imu[:] = plant.read()
            turns = np.multiply(wheels, self.signs[2:]) / math.tau
            uno.run(plant.period, [round(turn * plant.robot.counts) for turn in turns])
            self.duties = [uno.duty(0), uno.duty(1)]
            self.held &= not any(self.duties)
            if not self.held:
                plant.step(VOLTS * np.multiply(self.duties, self.signs[:2]))
        self.time += PERIOD
        return uno.receive()


class Cable:
    """Runs a board behind the link `path`, in lock step, and no faster than `pace` times real time.

    Its lines come `burst` at a time, as through a USB adapter.
    """

    def __init__(self, board, path, burst=1):
        self.board = board
        self.path = path
        self.pace = 1.0
        self.waits = 0.03  # s for an answer
        self._burst = burst
        self._thread = None

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.pull()

    def plug(self):
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        os.set_blocking(self._ends[0], False)
        self.path.symlink_to(os.ttyname(self._ends[1]))
        self._plugged = True
        self._thread = threading.Thread(target=self._run, args=self._ends[:1])
        self._thread.start()

    def pull(self):
        if self._plugged:
            self._plugged = False
            self._thread.join()
            self.path.unlink()
            for end in self._ends:
                os.close(end)

    def _run(self, end):
        due = time.monotonic()
        while self._plugged:
            sent = b""
            for _ in range(self._burst):
                received = b""
                with suppress(BlockingIOError):
                    received = os.read(end, 4096)
                sent += self.board.step(received)
            with suppress(BlockingIOError):
                os.write(end, sent)
            if b"\n" in sent:
                select.select([end], [], [], self.waits)
            due = max(due + self._burst * PERIOD / self.pace, time.monotonic() - PERIOD)
            time.sleep(max(due - time.monotonic(), 0))
