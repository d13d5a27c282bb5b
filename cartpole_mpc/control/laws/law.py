"""A function `(t, x, target) -> command` in the policy's place, with its name."""

import inspect
import math
from collections.abc import Callable
from pathlib import Path

from numpy.typing import ArrayLike

from cartpole_mpc.control.laws.baselines import Energy, Lqr
from cartpole_mpc.control.user_code import describe, load_function
from cartpole_mpc.errors import Array, InputError, as_array, unknown
from cartpole_mpc.task.task import Task

BUNDLED = {"lqr": Lqr, "energy": Energy}

Function = Callable[..., ArrayLike]  # of t and x, and perhaps of the target


class Law:
    def __init__(self, name: str, function: Function, file: str = "") -> None:
        self.name = name
        self.function = function
        self.file = file
        self._target_parameter = _target_parameter(function)
        self.sees_target = self._target_parameter is not None

    def command(self, t: float, x: Array, target: Array, drives: int) -> Array:
        """Raises InputError, with the law's own error."""
        parameter = self._target_parameter
        try:
            if parameter is None:
                command = self.function(t, x)
            elif parameter.kind is parameter.POSITIONAL_ONLY:
                command = self.function(t, x, target)
            else:
                command = self.function(t, x, **{parameter.name: target})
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


def _target_parameter(function: Function) -> inspect.Parameter | None:
    """After t and x, one of that name or with no default. So `lambda t, x, K=K` has none."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # compiled code need not have a signature
        return None
    named = (p for p in parameters[2:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return next((p for p in named if p.name == "target" or p.default is p.empty), None)


def as_law(law: Law | Function | str, task: Task) -> Law:
    """From a function, or the name of a bundled one."""
    if isinstance(law, Law):
        return law
    if isinstance(law, str):
        if law not in BUNDLED:
            raise unknown("law", law, BUNDLED)
        return Law(law, BUNDLED[law](task))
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
