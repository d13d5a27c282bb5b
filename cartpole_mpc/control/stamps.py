"""Telling a stray stamp from a clock that has really jumped."""

import math

CONFIRMATIONS = 3


class Stamps:
    def __init__(self, longest_gap: float) -> None:
        self._longest_gap, self._stray, self._strays = longest_gap, math.nan, 0

    def follows(self, t: float, last: float) -> bool:
        """Whether `t` continues the run whose last stamp was `last`, or is its first."""
        if ordinary := last == -math.inf or 0 <= t - last <= self._longest_gap:
            self._strays = 0
        return ordinary

    def confirms_jump(self, t: float) -> bool:
        """Count a stamp that doesn't follow. A few in a row that follow each other are a new run."""
        agrees = 0 <= t - self._stray <= self._longest_gap
        self._stray, self._strays = t, self._strays + 1 if agrees else 1
        return self._strays >= CONFIRMATIONS
