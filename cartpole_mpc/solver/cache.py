"""Compiling generated C once for each user."""

import ctypes
import fcntl
import functools
import hashlib
import importlib.util
import math
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cartpole_mpc.console import log, still_working
from cartpole_mpc.errors import RunError
from cartpole_mpc.solver.c_text import runtime

# Nothing here may assume finite numbers: the solver relies on NaN to show a failed rollout.
FLAGS = "-fPIC -fno-semantic-interposition -ffp-contract=fast"
FLAGS += " -fno-math-errno -fno-trapping-math -fno-signed-zeros"
NATIVE = ["-march=native", "-mprefer-vector-width=256"] if platform.machine() == "x86_64" else []
# By the size of a source in characters. No controller within the limit of joints reaches the last.
LEVELS = {
    200_000: "-O2 -ftree-vectorize -freciprocal-math",
    1_500_000: "-O1 -ftree-vectorize -fexpensive-optimizations",
    math.inf: "-O0",
}
DOUBLE = "-DCARTPOLE_MPC_DOUBLE"
FLOAT = "-DCARTPOLE_MPC_AS_BUILT"  # as on a chip, but with these flags


def load_library(files: Mapping[str, str], precision: str = DOUBLE) -> ctypes.CDLL:
    """The C files among `files`, by name, compiled into one library."""
    files = runtime("real.h", "real_double.h") | dict(files)
    command = [*_compiler(), *FLAGS.split(), *NATIVE, precision]
    key = _macros(*command) + repr([command, LEVELS, files]).encode()
    name = hashlib.sha256(key).hexdigest()[:32]
    build = functools.partial(_build, command, files)
    try:
        return _cached(cache_folder(), name, build)
    except OSError as error:
        _say(
            f"cannot use the cache {cache_folder()} ({error.strerror or error}); set"
            " XDG_CACHE_HOME to compile only once"
        )
    try:
        with tempfile.TemporaryDirectory() as folder:
            return _cached(Path(folder), name, build)
    except OSError as error:
        raise RunError(f"compiling failed: {error}") from None


def _compiler() -> list[str]:
    if not (os.environ.get("CC") or shutil.which("cc")) and importlib.util.find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc"]
    return shlex.split(os.environ.get("CC") or "cc")


@functools.cache
def _macros(*command: str) -> bytes:
    """They name the compiler's version, and this processor's features."""
    try:
        asked = subprocess.run([*command, "-dM", "-E", "-xc", "-"], input=b"", capture_output=True)
    except OSError:
        raise RunError(
            f"there is no C compiler '{command[0]}': install gcc, or set CC, or install this"
            " package with its extra `compiler`"
        ) from None
    if asked.returncode:
        raise RunError(f"the C compiler does not work: {asked.stderr.decode(errors='replace')}")
    return asked.stdout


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


def _build(command: list[str], files: Mapping[str, str], folder: Path) -> Path:
    """Each source is compiled by a process of its own."""
    for name, text in files.items():
        (folder / name).write_text(text)
    compilations = []
    for name in (sources := [name for name in files if name.endswith(".c")]):
        level = next(flags for size, flags in LEVELS.items() if len(files[name]) < size)
        compilations.append([*command, *level.split(), "-c", name, "-o", f"{name}.o"])
    _run(compilations, folder)
    objects = (f"{name}.o" for name in sources)
    _run([[*command, "-shared", "-Wl,-Bsymbolic", *objects, "-o", "new.so", "-lm"]], folder)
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
            said = said or f"{commands[0][0]} ended with status {process.returncode}"
            raise RunError(f"compiling failed: {said}")


@functools.cache
def _say(message: str) -> None:
    """Warn once in a process."""
    log.warning(message)
