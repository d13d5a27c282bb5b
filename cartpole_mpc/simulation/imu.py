"""A real IMU's bias, noise and lag."""

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.task.task import Task


class ImuSensor:
    """Readings are [gx, gy, gz, ax, ay, az], in its own axes."""

    def __init__(self, task: Task, q: Array, rng: np.random.Generator) -> None:
        """A hand has held the rig still at `q` until now."""
        assert task.imu
        keys = task.plant
        self._rng = rng
        self._lag = keys.imu_lag
        self._bias = np.repeat([keys.gyro_bias, keys.accelerometer_bias], 3) * rng.choice(
            [-1, 1], 6
        )
        self._noise = np.repeat([keys.gyro_noise, keys.accelerometer_noise], 3)
        up = task.model.link_poses(q)[task.imu.link][2, :3]
        self._felt = np.append(np.zeros(3), task.model.gravity * up)

    def feel(self, ideal: Array, dt: float) -> None:
        self._felt += (ideal - self._felt) * dt / (dt + self._lag)

    def read(self) -> Array:
        return self._rng.normal(self._felt + self._bias, self._noise)
