from cartpole_mpc import load_task
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.simulation.simulator import Simulator


def test_a_standby_takes_over_a_driving_two_wheeler_with_no_jolt():
    task = load_task("balancer")
    simulator, leader, second = Simulator(task), Mrt(task), Mrt(task)
    second.standing_by = True
    while simulator.time < 3:
        for mrt in leader, second:
            mrt.drive(0.5, 0.0)
            mrt.observe(*simulator.measurement)
        second.shadow(leader.command(), None)
        simulator.step(leader.effort)
    second.standing_by = False
    while simulator.time < 3.5:
        second.observe(*simulator.measurement)
        simulator.step(second.command())
        assert abs(simulator.state[0]) < 0.04
