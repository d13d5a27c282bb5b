"""A user's law in a process of its own, so that the MRT goes on however it hangs.

A thread or a signal would not do: neither gets its turn while C code holds the interpreter.
"""

import atexit
import math
import multiprocessing
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic

import numpy as np

from cartpole_mpc.console import STOP_SIGNALS
from cartpole_mpc.control.laws.law import BUNDLED, Law, load_law
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.ros.processes import end_with_parent
from cartpole_mpc.task.task import Task

WAIT = 0.01  # s for an answer, or a period if that is longer; then the MRT goes on without it
TIMEOUT = 0.5  # s after which a call has hung
FIRST_TIMEOUT = 5.0  # s for the first call, which may load a network


def isolated_law(source: str | None, task: Task) -> Law | None:
    """As `load_law`. The bundled laws are ours, and stay in this process."""
    if not source or source in (*BUNDLED, "mpc"):
        return load_law(source, task)
    process = LawProcess(source, task)
    law = Law(Path(source).name, process)
    law.sees_target = process.sees_target
    return law


class LawProcess:
    """While an answer is late, the last one stands. Before the first, the command is zero."""

    def __init__(self, source: str, task: Task) -> None:
        self._source = source
        self._task = task
        self._plant_waits = task.plant.lockstep and task.plant.backend != "external"
        self._wait = max(WAIT, 1 / task.mrt.rate)
        self._zero = self._command = np.zeros(len(task.actuated))
        self._answered_at = -math.inf
        self._deadline: float | None = None  # of the call that is open
        began = monotonic()
        self._start()
        atexit.register(self._close)
        self.sees_target = bool(self._receive())  # it has loaded, or raises why not
        self._load_time = monotonic() - began

    def __call__(self, t: float, x: Array, target: Array) -> Array:
        """Raises InputError if the law fails or hangs. The next call then starts afresh."""
        if self._pipe.closed:
            self._start()
            self._timeout += self._load_time
        self._await_answer(0.0)  # a late one
        if self._deadline is None:
            with suppress(BrokenPipeError):  # it has died, which the answer tells
                self._pipe.send((t, x.tolist(), target.tolist()))
            self._deadline = monotonic() + self._timeout
            self._await_answer(self._timeout if self._plant_waits else self._wait)
        if self._deadline is not None and monotonic() >= self._deadline:
            self._end()
            raise InputError(f"it hangs: a call did not return in {self._timeout:.2g} s")
        return self._command if monotonic() < self._answered_at + TIMEOUT else self._zero

    def _await_answer(self, seconds: float) -> None:
        while self._deadline is not None and self._pipe.poll(seconds):
            if isinstance(command := self._receive(), list):
                self._command = np.array(command)
                self._answered_at = monotonic()
                self._deadline = None
                self._timeout = FIRST_TIMEOUT if self._plant_waits else TIMEOUT

    def _receive(self) -> list[float] | bool:
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._end()
            raise InputError("the law's process ended") from None
        if isinstance(answer, str):
            self._deadline = None
            raise InputError(answer)
        return answer

    def _start(self) -> None:
        forking = multiprocessing.get_context("fork")  # a new interpreter would take seconds
        self._pipe, theirs = forking.Pipe()
        self._process = forking.Process(target=_serve, args=(theirs, self._source, self._task))
        self._process.start()
        theirs.close()
        self._timeout = FIRST_TIMEOUT

    def _close(self) -> None:
        """A law that ends in its own time closes its files."""
        with suppress(OSError):
            self._pipe.send(None)
            self._process.join(TIMEOUT)
        self._end()

    def _end(self) -> None:
        self._process.kill()
        self._pipe.close()
        self._deadline = None


def _serve(pipe: Connection, source: str, task: Task) -> None:
    """Sends whether the law sees the target, and then each question's command. Text is an error."""
    end_with_parent(signal.SIGKILL)
    for number in STOP_SIGNALS:  # the MRT decides when to stop
        signal.signal(number, signal.SIG_IGN)
    try:
        law = load_law(source, task)
    except InputError as error:
        return pipe.send(str(error))
    assert law is not None
    pipe.send(law.sees_target)
    while question := pipe.recv():
        t, x, target = question
        try:
            pipe.send(law.command(t, np.array(x), np.array(target), len(task.actuated)).tolist())
        except InputError as error:
            pipe.send(str(error))
