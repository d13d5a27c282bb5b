import numpy as np
from cart_logs import Cart
from numpy.testing import assert_allclose

from cartpole_mpc import load_task
from cartpole_mpc.identify.shooting import Shooting
from cartpole_mpc.identify.windows import cut
from cartpole_mpc.recording.log import Commands, Log
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.unknowns import Unknowns


def test_the_derivatives_are_those_of_finite_differences():
    task = load_task("cartpole")
    rig = Rig.from_task(task)
    unknowns = Unknowns(task, rig)
    shooting = Shooting(rig, unknowns)
    rows = Cart().record(seconds=2, swing=1)
    logs = [Log("", rows[:, 0], rows[:, 1:3], {"slider": Commands(rows[:, 0], rows[:, 3])})]
    windows = cut(logs, rig, 3.0)
    theta = np.random.default_rng(0).uniform(0.1, 0.3, unknowns.size)
    x0 = shooting.first_states(logs, windows, theta)
    motion = shooting.simulate(logs, windows, theta, x0)

    def slope(by_theta, by_state, h=1e-7):
        ahead = shooting.simulate(logs, windows, theta + h * by_theta, x0 + h * by_state)
        behind = shooting.simulate(logs, windows, theta - h * by_theta, x0 - h * by_state)
        return (ahead.readings - behind.readings) / (2 * h)

    assert abs(motion.by_theta).max() > 0.01
    for k, direction in enumerate(np.eye(unknowns.size)):
        assert_allclose(motion.by_theta[..., k], slope(direction, 0), atol=1e-6)
    for k, direction in enumerate(np.eye(shooting.nx)):
        assert_allclose(motion.by_state[..., k], slope(0, direction), atol=1e-6)
