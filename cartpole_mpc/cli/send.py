"""`cartpole-mpc send`."""

import math
from argparse import Namespace

from cartpole_mpc.cli.result import Result
from cartpole_mpc.errors import InputError, unknown
from cartpole_mpc.task.load import parse_overrides
from cartpole_mpc.task.schema import SPEED

ORDERS = ("stop", "reset", "enable")  # in the order in which they are sent


def command(arguments: Namespace) -> Result:
    words = arguments.words
    for word in words:
        if "=" not in word and word not in ORDERS:
            raise unknown("order", word, [*ORDERS, "KEY=VALUE"])
    has_order = words or arguments.waypoints or arguments.drive or arguments.wait
    if not has_order or {"stop", "enable"} <= set(words):
        raise InputError(
            "send takes enable or stop, reset, KEY=VALUE, --waypoints, --drive or --wait"
        )
    if arguments.duration and not arguments.drive:
        raise InputError("--duration is for --drive")
    speeds = [SPEED.parse("--drive", text) for text in arguments.drive or ()]
    changes = parse_overrides(word for word in words if "=" in word)
    from cartpole_mpc.ros.remote import remote

    answers = []
    with remote(arguments.namespace or "") as rig:
        if "stop" in words:
            answers.append(rig.enable(False))
        if changes:
            answers.append(rig.tune(changes))
        if "reset" in words:
            answers.append(rig.reset())
        if "enable" in words:
            answers.append(rig.enable(True))
        if arguments.waypoints:
            answers.append(rig.follow(arguments.waypoints))
        if speeds:
            answers.append(rig.drive(speeds[0], speeds[1], arguments.duration or math.inf))
        if arguments.wait:
            answers.append(rig.await_target())
    return Result({"answers": answers}, answers)
