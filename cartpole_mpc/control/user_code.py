"""Running a Python file of the user's, and saying what went wrong in it."""

import re
import runpy
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cartpole_mpc.errors import InputError


def load_function(path: Path, name: str, argument: str) -> Callable[..., Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file of {name}")
    try:
        names = runpy.run_path(str(path), run_name=name)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path}: {describe(error, str(path))}") from None
    if not callable(names.get(name)):
        raise InputError(f"{path}: it must define a function {name}({argument})")
    return names[name]


def describe(error: BaseException, file: str) -> str:
    """An error in one line, with the last place in `file` that led to it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    place = f"{Path(file).name}, line {frames[-1].lineno}: " if frames else ""
    return place + _explain(error)


def _explain(error: BaseException) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, InputError):
        return text
    if "truth value of a CasADi" in text:
        return "if, max and min do not work on symbols. Use casadi.if_else, fmax and fmin"
    text = re.split(r"\.[ch]pp:\d+: ", text)[-1]  # CasADi begins with places in its own source
    return f"{type(error).__name__}: {text:.300}"
