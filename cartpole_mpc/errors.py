"""The errors that users see, and the checks that raise them."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
_FLOAT = np.dtype(float)


class InputError(ValueError):
    """A file, key, argument or message is not acceptable. The text says which and why."""


class RunError(RuntimeError):
    """A run cannot go on, for a reason other than its input."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a wrong name, with the nearest right one."""
    known = list(known)
    name = str(name)[:200]
    hints = [f"Did you mean '{near}'?" for near in difflib.get_close_matches(name, known, 1, 0.5)]
    if 0 < len(known) <= 12:
        hints.append(f"Known: {', '.join(known)}.")
    return InputError(" ".join([f"unknown {kind} '{name}'.", *hints]))


def as_dict(name: str, value: Mapping[str, Any] | None) -> dict[str, Any]:
    """A copy of a mapping with text for keys. None is an empty one."""
    if value is not None and not isinstance(value, Mapping):
        raise InputError(f"{name} must be a dict, not {value!r:.80}")
    return {str(key): item for key, item in (value or {}).items()}


def as_floats(name: str, value: ArrayLike, size: int) -> list[float]:
    """The same for a vector that need not be finite, and quickly if it has that form already."""
    if type(value) is np.ndarray and value.dtype is _FLOAT and value.shape == (size,):
        return value.tolist()
    return as_array(name, value, size, finite=False).tolist()


def as_array(name: str, value: ArrayLike, *shape: int | None, finite: bool = True) -> Array:
    """A float copy of `value`, checked against `shape`, in which None is any length."""
    try:
        array = np.array(value, dtype=float, ndmin=len(shape))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, not {value!r:.80}") from None
    if array.shape != shape and (
        array.ndim != len(shape)
        or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
    ):
        wanted = ", ".join("any" if size is None else str(size) for size in shape)
        raise InputError(f"{name} must have shape [{wanted}], not {list(array.shape)}")
    if finite and not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but has NaN or infinity")
    return array
