"""Which of an IMU's readings go with a measurement."""

import numpy as np

from cartpole_mpc.protocol.imu_pairing import ImuPairing, Reading


def pairing(*readings):
    """Each is (stamp, arrival, value)."""
    made = ImuPairing(timeout=0.1)
    for stamp, arrival, value in readings:
        made.add(Reading(stamp, arrival, np.full(6, value)))
    return made


def test_a_backlog_with_the_joints_stamps_is_paired_one_by_one_in_whatever_order_it_came():
    imu = pairing((1, 5.00, 10), (2, 5.02, 20), (3, 5.03, 30))
    for stamp, arrival in (1, 5.001), (2, 5.01), (3, 5.04):
        assert imu.beside(stamp, arrival)[0] == 10 * stamp and imu.is_exact


def test_an_imu_of_its_own_is_averaged_then_held_and_then_silent():
    imu = pairing((70, 1.0, 999), (71, 4.99, 10), (72, 4.995, 20), (73, 5.004, 40))
    assert imu.beside(1, 5.0)[0] == 15 and not imu.is_exact
    assert [imu.beside(2, arrival)[0] for arrival in (5.005, 5.01, 5.1)] == [40] * 3
    assert imu.beside(3, 5.12) is None


def test_a_driver_that_stalled_has_not_lost_its_imu():
    imu = pairing((1, 5.0, 10))
    assert imu.beside(1, 5.0)[0] == imu.beside(2, 9.0)[0] == 10
