"""What a command gives back."""

from typing import Any, NamedTuple


class Result(NamedTuple):
    figures: dict[str, Any]  # for --json
    lines: list[str]  # for people
    failed: bool = False
