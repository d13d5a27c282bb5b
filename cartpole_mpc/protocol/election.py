"""Leader election between two MRTs, by heartbeats on `mrt_lead`, which also share a stop."""

import json
import math
from typing import NamedTuple

from cartpole_mpc.control.modes import Stop
from cartpole_mpc.protocol.fields import from_json

HEARTBEAT_PERIOD = 0.005  # s
LEASE = 0.025  # s after its last beat for which an MRT may command
SILENCE = 0.035  # s after which the other takes over; longer, so that the two never overlap
DISCOVERY = 1.5  # s in which a new MRT is sure to hear one that runs


class Heartbeat(NamedTuple):
    sender: int  # a random number; if neither leads, the higher goes first
    leading: bool
    term: int  # counts the changes of leader
    revision: int  # when `disabled` last changed, in microseconds; it always grows
    disabled: Stop

    def encode(self) -> str:
        return json.dumps(self)

    @classmethod
    def decode(cls, text: str) -> "Heartbeat":
        return from_json(text, cls)


class Election:
    """Times are those of a steady clock."""

    def __init__(self, identity: int, now: float, disabled: Stop) -> None:
        self._ours = Heartbeat(identity, False, 0, 0, disabled)
        self._beaten_at = -math.inf
        self._due = now + DISCOVERY  # when to become the leader, if nothing is heard

    @property
    def disabled(self) -> Stop:
        return self._ours.disabled

    def is_leader(self, now: float) -> bool:
        """Whether this MRT may command."""
        return self._ours.leading and now < self._beaten_at + LEASE

    def beat(self, now: float) -> Heartbeat:
        """The beat to send. Take in all that has come before each call."""
        if now >= self._beaten_at + LEASE:  # we stalled, so the other may have taken over
            self._give_way(now)
        if not self._ours.leading and now >= self._due:
            self._ours = self._ours._replace(leading=True, term=self._ours.term + 1)
        self._beaten_at = now
        return self._ours

    def hear(self, theirs: Heartbeat, now: float) -> None:
        ours = self._ours
        if theirs.sender == ours.sender:
            return
        if not ours.leading:
            self._due = min(self._due, now + SILENCE)  # it is found
            yields = theirs.leading or theirs.sender > ours.sender
        else:
            yields = theirs.leading and (theirs.term, theirs.sender) > (ours.term, ours.sender)
        if yields:
            self._give_way(now)
            self._ours = self._ours._replace(term=max(ours.term, theirs.term))
        # The later change holds, and of two at once, the one that disables.
        if (theirs.revision, theirs.disabled) > (ours.revision, ours.disabled):
            self._ours = self._ours._replace(revision=theirs.revision, disabled=theirs.disabled)

    def change(self, disabled: Stop, now: float) -> None:
        """By a mere count, a stop would lose if it came before the other MRT was first heard."""
        if disabled != self._ours.disabled:
            revision = max(self._ours.revision + 1, round(now * 1e6))
            self._ours = self._ours._replace(revision=revision, disabled=disabled)

    def _give_way(self, now: float) -> None:
        self._ours = self._ours._replace(leading=False)
        self._due = max(self._due, now + SILENCE)
