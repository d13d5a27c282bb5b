"""A release, in a process of its own, to time beside today's code in the same run."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

COMMIT = "b654f64"  # the first release
ROOT = Path(__file__).resolve().parents[1]


@contextmanager
def checkout(commit=COMMIT):
    """Yields a folder that holds the release."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(folder)
        yield folder


@contextmanager
def worker(release, commit=COMMIT, script=("closed_loop.py",)):
    """Yields a function that calls one of the script's, on the release or on today's code."""
    with checkout(commit) as folder:
        environment = os.environ | {"PYTHONPATH": folder if release else str(ROOT)}
        environment["OPENBLAS_NUM_THREADS"] = "1"
        command = [sys.executable, ROOT / "benchmarks" / script[0], *script[1:]]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=environment, text=True, **pipes) as process:

            def call(name, *arguments):
                print(json.dumps([name, *arguments]), file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())

            yield call
