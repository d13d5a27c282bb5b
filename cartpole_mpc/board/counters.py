"""A board's counters, which wrap, as numbers that do not."""

import numpy as np

from cartpole_mpc.errors import Array

LONGEST_GAP = 1.0  # s on the board's clock; any longer, and it has started again
SLEW = 0.01  # the most by which its clock is corrected
SLEW_TIME = 5.0  # s: so long that USB's bursts average out


def signed(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


class Counts:
    """A counter of 32 bits moves as its lowest 16 do, so one rule serves both."""

    def __init__(self, first: list[int]) -> None:
        self._totals = [signed(count, 32) for count in first]

    def follow(self, counts: list[int]) -> Array:
        pairs = zip(self._totals, counts, strict=True)
        self._totals = [total + signed(count - total, 16) for total, count in pairs]
        return np.array(self._totals, dtype=float)


class BoardClock:
    """Stamps are as evenly spaced as the board's own, and stay near this computer's time."""

    def __init__(self, micros: int, now: float) -> None:
        self.stamp = now  # s
        self._micros = micros

    def elapsed(self, micros: int) -> float | None:
        """s since the last; None if it does not follow from that."""
        elapsed = signed(micros - self._micros, 32) / 1e6
        return elapsed if 0 < elapsed <= LONGEST_GAP else None

    def advance(self, micros: int, now: float) -> float:
        """To a reading that follows. Gives the time elapsed."""
        elapsed = self.elapsed(micros) or 0.0
        behind = now - (self.stamp + elapsed)
        self.stamp += elapsed * (1 + min(max(behind / SLEW_TIME, -SLEW), SLEW))
        self._micros = micros
        return elapsed
