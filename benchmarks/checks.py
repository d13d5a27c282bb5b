"""A benchmark's targets. A miss is said at once, the script goes on, and it ends with status 1."""

import sys

_missed = []


def expect(met, target):
    if not met:
        _missed.append(target)
        print(f"  MISSED: {target}", flush=True)


def at_most(name, value, limit):
    """NaN is a miss, here and in `at_least`."""
    expect(value <= limit, f"{name} is {value:.4g}, and should be at most {limit:.4g}")


def at_least(name, value, limit):
    expect(value >= limit, f"{name} is {value:.4g}, and should be at least {limit:.4g}")


def finish():
    sys.exit(f"targets missed: {len(_missed)}" if _missed else 0)
