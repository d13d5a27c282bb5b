"""`cartpole-mpc run`."""

from argparse import Namespace
from contextlib import ExitStack
from itertools import chain

from cartpole_mpc.cli.common import Result, interruption, load, progress, summary, task_words
from cartpole_mpc.control.terms import load_terms
from cartpole_mpc.simulation.loop import Loop, default_duration


def command(arguments: Namespace) -> Result:
    task = load(arguments)
    loop = Loop(task, load_terms(arguments.terms))
    duration = arguments.duration or default_duration(task)
    recorder = None
    stop_recorded = False
    # The first solve can be long, so it is made while Ctrl-C still ends the program at once.
    steps = loop.steps(duration)
    first = next(steps)
    with interruption() as interrupted, ExitStack() as stack:
        if arguments.out:
            from cartpole_mpc.analysis.recording import Recorder

            recorder = stack.enter_context(Recorder(arguments.out, task))
        show = stack.enter_context(progress(task))
        for step in chain([first], steps):
            if recorder is not None:
                recorder.write_step(step)
                if loop.verdict.disabled and not stop_recorded:
                    stop_recorded = True
                    message = f"{loop.controller.mode}: {loop.controller.reason}"
                    recorder.write_error(step.measurement.time, "mrt_node", message)
            if step.policy is not None or task.mrt.excite:
                show(loop.verdict, loop.controller.mode)
            if interrupted.is_set():
                break
        if recorder is not None and loop.verdict.fault:
            recorder.write_error(loop.simulator.time, "simulator_node", loop.verdict.fault)
    return summary(loop.verdict, task, arguments.out, interrupted.is_set(), task_words(arguments))
