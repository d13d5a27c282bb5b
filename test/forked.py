"""Commands in processes forked from one that has loaded the libraries, which saves seconds each."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FORKED = {"run", "solve", "inspect", "report", "identify", "export"}  # these start no processes

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([f"cartpole_mpc.cli.{name}" for name in ("main", *sorted(FORKED))])


def _main(command, environment, folder):
    from cartpole_mpc.cli.main import main

    os.environ.clear()
    os.environ.update(environment)
    for number in 1, 2:
        os.dup2(os.open(f"{folder}/{number}", os.O_WRONLY | os.O_CREAT), number)
    sys.argv = command
    sys.exit(main())


def run_forked(command):
    with tempfile.TemporaryDirectory() as folder:
        process = _CONTEXT.Process(target=_main, args=(command, dict(os.environ), folder))
        process.start()
        process.join(180)
        process.kill()
        process.join()
        output, errors = (Path(folder, name).read_text() for name in "12")
    return subprocess.CompletedProcess(command, process.exitcode, output, errors)
