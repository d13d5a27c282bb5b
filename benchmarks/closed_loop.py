"""Closed loops around Mpc.solve. It uses only the first release's API, so it runs on either."""

import functools
import json
import math
import sys
from time import perf_counter

import numpy as np

from cartpole_mpc import Mpc

PERIOD = 0.01  # s

mpc_for = functools.cache(Mpc)


def swing_up(name, duration):
    """The seconds of each warm update, and the running cost paid plus the cost still planned."""
    mpc = mpc_for(name)
    task = mpc.task
    system = task.model.system(task.actuated)
    x = task.initial_state
    times = []
    cost = 0.0
    mpc.reset()
    for k in range(round(duration / PERIOD)):
        began = perf_counter()
        policy = mpc.solve(k * PERIOD, x)
        times.append(perf_counter() - began)
        cost += PERIOD * running_cost(task, x, policy.inputs[0])
        x = system.step(x, policy.inputs[0], PERIOD)
    return {"times": times[1:], "cost": cost + policy.cost}


def running_cost(task, x, u):
    cost = np.dot([task.joints[name].effort_weight for name in task.actuated], u**2)
    for keys, q, v in zip(task.joints.values(), *x.reshape(2, -1), strict=True):
        error = q - keys.target_position
        error = math.remainder(error, math.tau) if keys.wrap else error
        cost += keys.position_weight * error**2 + keys.velocity_weight * v**2
    return float(cost) / 2


if __name__ == "__main__":
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(globals()[name](*arguments)), flush=True)
