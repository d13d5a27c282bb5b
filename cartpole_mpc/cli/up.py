"""`cartpole-mpc up`."""

import math
import time
from argparse import Namespace
from contextlib import ExitStack

from cartpole_mpc.cli.common import interruption, load, progress, summary
from cartpole_mpc.cli.result import Result
from cartpole_mpc.console import log
from cartpole_mpc.control.mpc.mpc import check_terms
from cartpole_mpc.control.mpc.terms import load_terms
from cartpole_mpc.ros.processes import parameters, processes


def command(arguments: Namespace) -> Result:
    task = load(arguments)
    duration = arguments.duration or math.inf
    terms = load_terms(arguments.terms)
    check_terms(task, terms)
    from cartpole_mpc.ros.supervisor import supervise

    wanted = processes(task, arguments.dashboard, arguments.terms, arguments.law)
    given = parameters(arguments.task, arguments.overrides)
    with interruption() as interrupted, ExitStack() as stack:
        recorder = None
        if arguments.out:
            from cartpole_mpc.recording.recorder import Recorder

            recorder = stack.enter_context(Recorder(arguments.out, task))
        supervisor = stack.enter_context(
            supervise(task, wanted, given, arguments.namespace or "", duration, arguments.network)
        )
        monitor = supervisor.monitor
        monitor.verdict.hold_to(terms)
        if recorder is not None:
            monitor.record(recorder)
        if not task.mrt.start_enabled:
            namespace = f" --namespace {arguments.namespace}" if arguments.namespace else ""
            log.info("nothing moves until you run `cartpole-mpc send enable%s`", namespace)
        show = stack.enter_context(progress(task))
        while not (monitor.finished or interrupted.is_set()):
            time.sleep(0.05 if monitor.verdict.duration else 0.01)
            supervisor.poll()
            show(monitor.verdict, monitor.mrt.message if monitor.mrt else "starting the nodes")
    if recorder is not None:
        monitor.verdict.lost_recording = recorder.failure
    return summary(arguments, monitor.verdict, interrupted.is_set())
