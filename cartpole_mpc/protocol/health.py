"""What a node says of itself on /diagnostics, whether it comes from rclpy or from a bag."""

import math
from typing import Any, NamedTuple

from cartpole_mpc.control.modes import LAW_ERROR, Cause, Condition, Mode, Stop

OK, WARN, ERROR = range(3)
RUNNING = "running"  # the message of a node with nothing to say
DEVIATION = ".deviation"  # after a learnt value's name: the key of its standard deviation
LEVELS = {
    Mode.TRACKING: OK,
    Mode.ASSISTING: OK,
    Mode.EXCITING: OK,
    Mode.HOMING: WARN,
    Mode.WAITING: WARN,
    Mode.BALANCING: WARN,
    Mode.BRAKING: ERROR,
    Mode.STOPPED: ERROR,
}


class Health(NamedTuple):
    node: str  # without its namespace
    level: int
    message: str
    values: dict[str, str]

    @classmethod
    def of(cls, status: Any) -> "Health":
        level = status.level[0] if isinstance(status.level, bytes) else status.level
        values = {pair.key: pair.value for pair in status.values}
        return cls(status.name.rpartition("/")[2], level, status.message, values)

    @classmethod
    def of_mrt(cls, condition: Condition) -> "Health":
        mode, reason, stop, remarks, law, zeros, deviations = condition
        values = {"mode": str(mode), "reason": reason, "enabled": str(not stop)}
        values |= {"cause": stop.cause.name.lower(), "disabled": stop.words}
        values["remarks"] = "; ".join(remarks.values())
        values |= {"law": law} if law else {}
        values |= {LAW_ERROR: remarks[LAW_ERROR]} if LAW_ERROR in remarks else {}
        values |= {f"joints.{joint}.zero": f"{zero:.5f}" for joint, zero in zeros.items()}
        values |= {name + DEVIATION: f"{size:.3g}" for name, size in deviations.items()}
        level = OK if stop.cause is Cause.EXCITED else LEVELS[mode]
        return cls("mrt_node", level, f"{mode}: {reason}", values)

    @property
    def stop(self) -> Stop:
        """Why an MRT is disabled."""
        cause = Cause.__members__.get(self.values.get("cause", "").upper(), Cause.NONE)
        return Stop(cause, self.values.get("disabled", ""))

    @property
    def is_unready(self) -> bool:
        """Whether it may only lack its inputs, as each node does at the start."""
        lacks_policy = self.values.get("mode") == Mode.BRAKING and not self.stop
        return lacks_policy or self.without_complaint().level == WARN

    @property
    def from_mrt(self) -> bool:
        """Whether it is from the MRT that commands, and not from one that stands by."""
        return self.node.endswith("mrt_node") and self.values.get("role") != "standby"

    @property
    def deviations(self) -> dict[str, float]:
        """Of the values that an MRT learns, by name."""
        keys = (key for key in self.values if key.endswith(DEVIATION))
        return {key.removesuffix(DEVIATION): self.number(key) for key in keys}

    @property
    def text(self) -> str:
        """The message, with the bad input that it warns of, or else its remarks."""
        complaint = self.values.get("bad_input") or self.values.get("remarks")
        if not complaint:
            return self.message
        return complaint if self.message == RUNNING else f"{self.message} ({complaint})"

    @property
    def sentence(self) -> str:
        stop = self.stop
        if not stop or self.values.get("mode") == Mode.HOMING:
            return f"{self.text[:1].upper()}{self.text[1:]}."
        why = "it was told to stop" if stop.cause is Cause.USER else stop.words
        return f"Stopped, because {why}. Press Enable to go on."

    def without_complaint(self) -> "Health":
        if "own_level" not in self.values:
            return self
        values = {key: value for key, value in self.values.items() if key != "bad_input"}
        return self._replace(level=int(self.number("own_level")), values=values)

    def number(self, key: str) -> float:
        """NaN if there is none."""
        try:
            return float(self.values[key])
        except (KeyError, ValueError):
            return math.nan
