"""What a node says of itself on /diagnostics, whether it comes from rclpy or from a bag."""

import math
from typing import Any, NamedTuple

OK, WARN, ERROR = range(3)
RUNNING = "running"  # the message of a node with nothing to say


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

    @property
    def from_mrt(self) -> bool:
        """Whether it is from the MRT that commands, and not from one that stands by."""
        return self.node.endswith("mrt_node") and self.values.get("role") != "standby"

    @property
    def text(self) -> str:
        """The message, with the bad input that it warns of."""
        complaint = self.values.get("bad_input")
        if complaint is None:
            return self.message
        return complaint if self.message == RUNNING else f"{self.message} ({complaint})"

    def number(self, key: str) -> float:
        """NaN if there is none."""
        try:
            return float(self.values[key])
        except (KeyError, ValueError):
            return math.nan
