"""--excite and mrt.adapt through the nodes."""

import json

import pytest
from helpers import cli, simulate

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from ros_rig import stamp
from std_msgs.msg import String

HEAVY = {"mrt.adapt": True, "mrt.rate": 100, "mpc.rate": 50, "plant.lockstep": True}
HEAVY |= {"plant.joints.slider.mass_scale": 2, "plant.delay": 0.02}


def shown_mass(rig):
    status = rig.await_health("tracking")
    return float({item.key: item.value for item in status.values}["cart.mass"])


def test_learning_in_lock_step_is_exact_and_outlives_either_node(rig):
    _, steps = simulate("cartpole", HEAVY, 3)
    expected = {round(s.measurement.time, 6): s.measurement.position.tolist() for s in steps}
    kept = rig.watch("mrt_backup", String, reliable=True)
    rig.start(keys=HEAVY)
    rig.wait(lambda: rig.states and stamp(rig.states[-1]) > 3)
    seen = {round(stamp(s), 6): list(s.position) for s in rig.states if stamp(s) <= 3}
    assert len(seen) > 100
    assert seen == {t: expected[t] for t in seen}
    assert shown_mass(rig) == pytest.approx(4, rel=0.1)

    # A policy from the stated model would be refused, as no step that this rig could take.
    rig.end("mpc_node")
    rig.poll()
    kept.clear()
    rig.start("mpc_node", keys=HEAVY)
    rig.wait(lambda: kept and any(json.loads(kept[-1].data).get("learnt", [])))
    rig.advance(1)
    assert shown_mass(rig) == pytest.approx(4, rel=0.1)
    assert "could take" not in rig.log("mrt_node")

    # With no plant, the new MRT cannot have learnt it afresh.
    rig.end("simulator_node")
    rig.end("mrt_node")
    rig.poll()
    states = rig.watch("mrt_state", String, reliable=True)
    rig.start("mrt_node", keys=HEAVY)
    assert any(json.loads(rig.wait(lambda: states)[0].data)["learnt"])
    rig.start("simulator_node", keys=HEAVY)
    assert shown_mass(rig) == pytest.approx(4, rel=0.1)


def test_up_excite_ends_by_itself_and_names_the_next_step(tmp_path):
    words = ["--set", "mrt.rate=100", "--set", "plant.lockstep=true"]
    done = cli("up", "--excite", *words, "--out", tmp_path / "shaken")
    assert "Excited the rig for 16" in done.stdout
    assert "cartpole-mpc identify" in done.stdout


def test_up_excite_fails_with_the_cause_if_the_motor_is_reversed():
    done = cli("up", "--excite", "--set", "plant.joints.slider.gain=-1", status=1)
    assert "its motor or its encoder is reversed" in done.stdout
