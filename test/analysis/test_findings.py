"""A run that cannot succeed says why."""

from helpers import edited, simulate

from cartpole_mpc import load_task


def test_an_arm_that_cannot_reach_the_top_aims_inside_its_margin():
    keys = {"max_effort": 20, "min_position": 1, "max_position": 3, "initial_position": 2.5}
    keys = {f"joints.hinge.{leaf}": value for leaf, value in keys.items()} | {"mrt.rate": 100}
    derived, _ = simulate("pendulum", keys | {"mrt.estimator": True}, 4)
    assert derived.settled and not derived.findings()
    on_the_stop, _ = simulate("pendulum", keys | {"joints.hinge.target_position": 1}, 4)
    assert on_the_stop.findings() == [
        "mpc.limit_margin keeps 'hinge' at 1.03, off its target:"
        " try joints.hinge.target_position=1.03."
    ]


def test_a_task_that_cannot_be_done_says_why(tmp_path):
    in_degrees, _ = simulate("cartpole", {"joints.hinge.target_position": 180}, 0.1)
    assert "cannot rest at its target" in in_degrees.findings()[0]
    crossed, _ = simulate(edited(tmp_path, 'axis xyz="0 1 0"', 'axis xyz="1 0 0"'), {}, 0.1)
    assert "cannot control" in crossed.findings()[0]


def test_a_key_that_can_do_nothing_gets_a_note():
    idle = {"plant.push_force": [5, 0, 0], "joints.hinge.effort_weight": 3}
    assert len(load_task("cartpole", idle).notes) == 2
    assert not load_task("cartpole_rig").notes
