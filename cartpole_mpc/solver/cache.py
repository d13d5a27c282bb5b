"""Compiling generated C once for each user."""

import ctypes
import fcntl
import functools
import hashlib
import math
import os
import platform
import shlex
import subprocess
import tempfile
from pathlib import Path

from cartpole_mpc.console import log

# Nothing here may assume finite numbers: the solver relies on NaN to show a failed rollout.
FLAGS = "-shared -fPIC -fvisibility=hidden -fno-math-errno -fno-trapping-math -ffp-contract=fast"
NATIVE = ["-march=native"] if platform.machine() == "x86_64" else []
# By the size of the source in characters: optimising a large robot's would take minutes.
OPTIMISATION = {500_000: "-O2 -ftree-vectorize", 1_000_000: "-O1", math.inf: "-O0"}


def load_library(source: str) -> ctypes.CDLL | None:
    """The compiled source, or None if there is no working C compiler."""
    level = next(flags for size, flags in OPTIMISATION.items() if len(source) < size).split()
    command = [*shlex.split(os.environ.get("CC") or "cc"), *FLAGS.split(), *NATIVE, *level]
    try:
        # The compiler's macros name its version and this processor's features.
        key = _run([*command, "-dM", "-E", "-xc", "-"], "") + repr(command) + source
        name = hashlib.sha256(key.encode()).hexdigest()[:32]
        try:
            return _cached(cache_folder(), name, command, source)
        except OSError:
            _say(f"cannot use the cache {cache_folder()}; set XDG_CACHE_HOME to compile only once")
            with tempfile.TemporaryDirectory() as folder:
                return _cached(Path(folder), name, command, source)
    except (OSError, subprocess.CalledProcessError):
        _say(
            f"no working C compiler ('{command[0]}'), so the solver runs in CasADi's interpreter:"
            " the same results, but slower. Install gcc, or set CC."
        )
        return None


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "cartpole_mpc")


def _cached(folder: Path, name: str, command: list[str], source: str) -> ctypes.CDLL:
    library, checksum = folder / f"{name}.so", folder / f"{name}.sha256"

    def digest() -> bytes:
        return hashlib.sha256(library.read_bytes()).hexdigest().encode()

    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with checksum.open("a+b") as record:
        # The kernel frees the lock if its holder is killed, and the checksum is written last,
        # so a library that is partial or damaged is built again, never loaded.
        fcntl.flock(record, fcntl.LOCK_EX)
        if not library.exists() or checksum.read_bytes() != digest():
            log.info("compiling the solver for this robot; later runs reuse it")
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                _run([*command, "-xc", "-", "-o", f"{scratch}/new.so", "-lm"], source)
                os.replace(f"{scratch}/new.so", library)
            record.truncate(0)
            record.write(digest())
        return ctypes.CDLL(str(library))


def _run(command: list[str], text: str) -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


@functools.cache
def _say(message: str) -> None:
    """Warn once in a process."""
    log.warning(message)
