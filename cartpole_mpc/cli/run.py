"""`cartpole-mpc run`."""

from argparse import Namespace
from contextlib import ExitStack

from cartpole_mpc.cli.common import Result, interruption, load, progress, summary
from cartpole_mpc.control.terms import load_terms
from cartpole_mpc.simulation.loop import Loop, default_duration


def command(arguments: Namespace) -> Result:
    task = load(arguments)
    loop = Loop(task, load_terms(arguments.terms))
    duration = arguments.duration or default_duration(task)
    recorder = None
    with interruption() as interrupted, ExitStack() as stack:
        if arguments.out:
            from cartpole_mpc.analysis.recording import Recorder

            recorder = stack.enter_context(Recorder(arguments.out, task))
        show = stack.enter_context(progress(task))
        for step in loop.steps(duration):
            if recorder is not None:
                recorder.write_step(step)
            if step.policy is not None:
                show(loop.verdict, loop.controller.mode)
            if interrupted.is_set():
                break
        if recorder is not None and loop.verdict.fault:
            recorder.write_fault(loop.simulator.time, loop.verdict.fault)
    return summary(loop.verdict, task, arguments.out, interrupted.is_set())
