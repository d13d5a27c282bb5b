"""A function `(t, x) -> command` in the policy's place, with its name."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from cartpole_mpc.control.laws.baselines import Energy, Lqr
from cartpole_mpc.control.laws.scope import Scope
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.control.user_code import describe, load_function
from cartpole_mpc.errors import Array, InputError, as_array, unknown
from cartpole_mpc.task.task import Task

BUNDLED = {"lqr": Lqr, "energy": Energy}

Function = Callable[[float, Array], ArrayLike]


class Law(NamedTuple):
    name: str
    function: Function
    file: str = ""

    def command(self, t: float, x: Array, drives: int) -> Array:
        """Raises InputError, with the law's own error."""
        try:
            command = self.function(t, x)
        except (Exception, SystemExit) as error:  # it is the user's code
            raise InputError(describe(error, self.file)) from None
        values = as_array("its command", command, drives, finite=False)
        if not all(map(math.isfinite, values.tolist())):
            raise InputError("its command is NaN or infinite")
        return values

    @property
    def only_balances(self) -> bool:
        """It cannot lift the pole, so it waits for a hand to."""
        return type(self.function) is Lqr

    @property
    def scope(self) -> Scope:
        return Scope(self.name, follows_target=isinstance(self.function, Lqr))

    def aim(self, settings: Settings) -> None:
        if isinstance(self.function, Lqr):
            self.function.aim(settings)


def as_law(law: Law | Function | str, task: Task) -> Law:
    """From a function, or the name of a bundled one."""
    if isinstance(law, Law):
        return law
    if isinstance(law, str):
        if law not in BUNDLED:
            raise unknown("law", law, BUNDLED)
        return Law(law, BUNDLED[law](Settings.initial(task)))
    if not callable(law):
        raise InputError(f"a law is a function of t and x, not {law!r:.60}")
    file = getattr(getattr(law, "__code__", None), "co_filename", "")
    return Law(getattr(law, "__name__", type(law).__name__), law, file)


def load_law(source: str | None, task: Task) -> Law | None:
    """A bundled law, or that of a Python file. Only a command line may name that file."""
    if not source or source == "mpc":
        return None
    path = Path(source).expanduser()
    if source in BUNDLED or not (path.suffix or path.is_file()):
        return as_law(source, task)
    make = load_function(path, "law", "task")
    try:
        function = make(task)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path}: {describe(error, str(path))}") from None
    if not callable(function):
        raise InputError(f"{path}: law(task) must return a function of t and x")
    return Law(path.name, function, str(path))


def located(source: str) -> str:
    """For a process with another working folder."""
    return source if source in (*BUNDLED, "mpc") else str(Path(source).expanduser().absolute())
