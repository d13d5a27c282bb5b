"""`cartpole-mpc watch`."""

import math
import time
from argparse import Namespace
from contextlib import ExitStack, closing

from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.board.listener import Listener
from cartpole_mpc.board.port import BoardError
from cartpole_mpc.cli.common import interruption, load, progress, summary
from cartpole_mpc.cli.result import Result
from cartpole_mpc.recording.recorder import Recorder


def command(arguments: Namespace) -> Result:
    task = load(arguments)
    verdict = Verdict(task, advises=False)
    with interruption() as interrupted, ExitStack() as stack:
        listener = stack.enter_context(closing(Listener(task)))
        recorder = stack.enter_context(Recorder(arguments.out, task)) if arguments.out else None
        show = stack.enter_context(progress(task))
        while verdict.duration < (arguments.duration or math.inf) and not interrupted.is_set():
            try:
                steps = list(listener.steps())
            except BoardError as error:
                if not verdict.duration:
                    raise
                verdict.fault = f"{error}."
                break
            for step in steps:
                verdict.take(step)
                if recorder is not None:
                    recorder.write_step(step)
            show(verdict, listener.state)
            time.sleep(0.01)
    if recorder is not None:
        verdict.lost_recording = recorder.failure
    return summary(arguments, verdict, interrupted.is_set())
