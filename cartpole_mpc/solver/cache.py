"""Compiling generated C once for each user."""

import ctypes
import fcntl
import functools
import hashlib
import math
import os
import platform
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cartpole_mpc.console import log, still_working

# Nothing here may assume finite numbers: the solver relies on NaN to show a failed rollout.
FLAGS = "-shared -fPIC -fvisibility=hidden -fno-math-errno -fno-trapping-math -ffp-contract=fast"
NATIVE = ["-march=native", "-mprefer-vector-width=256"] if platform.machine() == "x86_64" else []
# By the size of a source in characters. No controller within the limit of joints reaches the last.
FOR_LOOPS = {
    200_000: "-O2 -ftree-vectorize -freciprocal-math",
    1_500_000: "-O1 -ftree-vectorize -fexpensive-optimizations",
    math.inf: "-O0",
}
FOR_ONE_PASS = {400_000: "-Og", math.inf: "-O0"}  # code that runs once in a step gains little more

INTERPRETED = "so the solver runs in CasADi's interpreter: the same results, but slower."

Levels = dict[float, str]


class _BuildError(Exception):
    """With the compiler's own words."""


def load_library(*sources: str, levels: Levels = FOR_LOOPS) -> ctypes.CDLL | None:
    """The sources compiled into one library, or None, with a warning that says why not."""
    command = [*shlex.split(os.environ.get("CC") or "cc"), *FLAGS.split(), *NATIVE]
    try:
        # The compiler's macros name its version and this processor's features.
        macros = subprocess.check_output([*command, "-dM", "-E", "-xc", "-"], input=b"")
    except (OSError, subprocess.CalledProcessError):
        _say(f"no working C compiler ('{command[0]}'), {INTERPRETED} Install gcc, or set CC.")
        return None
    key = macros + repr([command, levels]).encode() + "".join(sources).encode()
    name = hashlib.sha256(key).hexdigest()[:32]
    build = functools.partial(_build, command, levels, sources)
    try:
        try:
            return _cached(cache_folder(), name, build)
        except OSError as error:
            _say(
                f"cannot use the cache {cache_folder()} ({error.strerror or error}); set"
                " XDG_CACHE_HOME to compile only once"
            )
            with tempfile.TemporaryDirectory() as folder:
                return _cached(Path(folder), name, build)
    except (OSError, _BuildError) as error:
        _say(f"compiling failed, {INTERPRETED} The cause: {error}")
        return None


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "cartpole_mpc")


def _cached(folder: Path, name: str, build: Callable[[Path], Path]) -> ctypes.CDLL:
    library = folder / f"{name}.so"
    checksum = folder / f"{name}.sha256"

    def digest() -> bytes:
        return hashlib.sha256(library.read_bytes()).hexdigest().encode()

    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with checksum.open("a+b") as record:
        # The kernel frees the lock if its holder is killed, and the checksum is written last,
        # so a library that is partial or damaged is built again, never loaded.
        fcntl.flock(record, fcntl.LOCK_EX)
        if not library.exists() or checksum.read_bytes() != digest():
            log.info("compiling for this kind of robot; later runs reuse it")
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                os.replace(build(Path(scratch)), library)
            record.truncate(0)
            record.write(digest())
        return ctypes.CDLL(str(library))


def _build(command: list[str], levels: Levels, sources: Sequence[str], folder: Path) -> Path:
    """Each source is compiled by a process of its own."""
    compilations = []
    for i, source in enumerate(sources):
        (folder / f"{i}.c").write_text(source)
        level = next(flags for size, flags in levels.items() if len(source) < size)
        compilations.append([*command, *level.split(), "-c", f"{i}.c"])
    _run(compilations, folder)
    _run([[*command, *(f"{i}.o" for i in range(len(sources))), "-o", "new.so", "-lm"]], folder)
    return folder / "new.so"


def _run(commands: list[list[str]], folder: Path) -> None:
    """Run them side by side. If this process is interrupted, none is left running."""
    remark = still_working("compiling")
    # In memory, as the disk may be full. A pipe that nobody reads yet could hold the compiler up.
    words = os.memfd_create("compiler")
    output: dict[str, Any] = {"stdout": words, "stderr": words}
    processes: list[subprocess.Popen[bytes]] = []
    try:
        for command in commands:
            processes.append(subprocess.Popen(command, cwd=folder, process_group=0, **output))
        while any(process.poll() is None for process in processes):
            time.sleep(0.01)
            remark()
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)  # a compiler has children of its own
                process.wait()
        with open(words, errors="replace") as file:
            file.seek(0)
            said = file.read()[-1000:].strip()
    for process in processes:
        if process.returncode:
            raise _BuildError(said or f"{commands[0][0]} ended with status {process.returncode}")


@functools.cache
def _say(message: str) -> None:
    """Warn once in a process."""
    log.warning(message)
