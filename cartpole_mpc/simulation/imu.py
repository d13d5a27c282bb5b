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
        signs = rng.choice([-1, 1], 6)
        self.bias = np.repeat([keys.gyro_bias, keys.accelerometer_bias], 3) * signs
        self._noise = imu_noise(task)
        up = task.model.link_poses(q)[task.imu.link][2, :3]
        self.felt = np.append(np.zeros(3), task.model.gravity * up)

    def feel(self, ideal: Array, dt: float) -> None:
        self.felt += (ideal - self.felt) * dt / (dt + self._lag)

    def read(self) -> Array:
        return self._rng.normal(self.felt + self.bias, self._noise)


def imu_noise(task: Task) -> Array:
    """[6], or empty for a rig that has none."""
    return np.repeat([task.plant.gyro_noise, task.plant.accelerometer_noise], 3 * bool(task.imu))
