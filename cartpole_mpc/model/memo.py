"""Remembering what was derived from an object, for as long as that object lives."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Derive = TypeVar("Derive", bound=Callable[..., Any])


def per_object(derive: Derive) -> Derive:
    """A cache on the first argument. Unlike `lru_cache`, no number of rigs in use overflows it.

    Neither the result nor the other arguments may refer to that object, or it would never be freed.
    """
    known: WeakKeyDictionary[Any, dict[tuple, Any]] = WeakKeyDictionary()

    @wraps(derive)
    def remembered(owner: Any, *others: Any) -> Any:
        results = known.setdefault(owner, {})
        if others not in results:
            results[others] = derive(owner, *others)
        return results[others]

    return cast(Derive, remembered)
