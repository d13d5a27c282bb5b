"""`cartpole-mpc run`."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import chain, takewhile

from cartpole_mpc.analysis.samples import Step
from cartpole_mpc.cli.common import interruption, load, progress, summary
from cartpole_mpc.cli.result import Result
from cartpole_mpc.control.controller import Controller
from cartpole_mpc.control.laws.law import load_law
from cartpole_mpc.control.mpc.terms import load_terms
from cartpole_mpc.simulation.loop import Loop, default_duration


def command(arguments: Namespace) -> Result:
    task = load(arguments).simulated()
    controller = Controller(task, load_terms(arguments.terms), load_law(arguments.law, task))
    if waypoints := arguments.waypoints:
        controller.set_target(controller.settings.target_through(waypoints))
    loop = Loop(task, controller)
    steps: Iterator[Step] = loop.steps(arguments.duration or default_duration(task, waypoints))
    # The first solve can be long, so it is made while Ctrl-C still ends the program at once.
    first = next(steps)
    with interruption() as interrupted, progress(task) as show:
        steps = takewhile(lambda _: not interrupted.is_set(), chain([first], steps))
        for step in loop.recorded(steps, arguments.out) if arguments.out else steps:
            if step.policy is not None or step.health is not None or task.mrt.excite:
                show(loop.verdict, controller.mode)
    return summary(arguments, loop.verdict, interrupted.is_set())
