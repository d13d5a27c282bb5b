"""The task's simulator behind a pseudo-terminal, as a board that was switched on off centre."""

import os
import tty
from collections import deque
from contextlib import suppress

import numpy as np

from cartpole_mpc.board import lines
from cartpole_mpc.board.counters import signed
from cartpole_mpc.board.numbers import layout_of, scale_of
from cartpole_mpc.model.imu import IMU_LAG
from cartpole_mpc.simulation.simulator import Simulator
from cartpole_mpc.task.task import Task

OFF_CENTRE = 0.2  # of the travel, for a joint that is homed by its ends
OVERTRAVEL = 0.02  # of the travel: from each limit to its stop
WATCHDOG = 0.05  # s


class Rehearsal:
    """A stepper has switches at its stops, and any other motor stalls against them.

    A hand holds a two-wheeler until its wheels are driven.
    """

    def __init__(self, task: Task) -> None:
        self._rig = rig = task.rig
        self._scale = scale_of(task)
        self._kind = layout_of(task).kind
        self._held = task.model.tree.axle is not None
        self._period = 1 / task.mrt.rate
        keys: dict[str, object] = {"plant.end_stops": True, "plant.delay": 0.0}
        # The line has the delay, as a stepper's driver has none. An IMU lags by itself.
        lag = IMU_LAG * (not self._scale.counted.all())
        delay = task.given.get("plant.delay", max(task.mrt.delay - lag, 0.0))
        self._in_flight = deque([np.zeros(rig.nu)] * round(delay * task.mrt.rate))
        lower, upper = (bound[: rig.n] for bound in rig.state_limits)
        travel = rig.limited * (upper - lower)
        self._stops = lower - OVERTRAVEL * travel, upper + OVERTRAVEL * travel
        for i in np.flatnonzero(rig.limited):
            name = rig.model.joint_names[i]
            keys[f"joints.{name}.min_position"] = self._stops[0][i]
            keys[f"joints.{name}.max_position"] = self._stops[1][i]
            if task.joints[name].home == "ends":
                keys[f"joints.{name}.initial_position"] = upper[i] - (0.5 - OFF_CENTRE) * travel[i]
        self._simulator = Simulator(task.simulated().changed(keys))
        absolute = np.array([joint.home == "none" for joint in task.joints.values()])
        self._origin = ~absolute * self._simulator.measurement.position
        self._command = np.zeros(rig.nu)
        self._commanded_at = self._waited = 0.0  # s
        self._splitter = lines.Splitter()
        self._board, self._computer = os.openpty()
        tty.setraw(self._computer)
        os.set_blocking(self._board, False)
        self.path = os.ttyname(self._computer)

    def step(self) -> None:
        """One period: obey the last command, and send a measurement.

        It waits a little for a late answer, so that a busy computer only slows it down.
        """
        rig = self._rig
        simulator = self._simulator
        self._listen()
        self._waited += self._period
        if self._commanded_at < simulator.time and self._waited < WATCHDOG:
            return
        self._waited = 0.0
        self._in_flight.append(self._command * (simulator.time - self._commanded_at < WATCHDOG))
        command = self._in_flight.popleft()
        q, v = simulator.plant.state.reshape(2, -1)[:, rig.driven]
        low = rig.prescribed & (q <= self._stops[0][rig.driven])
        high = rig.prescribed & (q >= self._stops[1][rig.driven])
        command = command * ~np.where(command > 0, high, low)
        acceleration = ((command - v) / self._period).clip(*(2 * np.array(rig.command_limits)))
        self._held &= not command.any()
        if self._held:
            simulator.wait()
        else:
            simulator.step(np.where(rig.prescribed, acceleration, command))
        self._send(int((low + 2 * high) @ 4 ** np.arange(rig.nu)))

    def _send(self, switches: int) -> None:
        measurement, scale = self._simulator.measurement, self._scale
        counts = ((measurement.position - self._origin) / scale.count_size)[scale.counted]
        fields = [round(measurement.time * 1e6) % 2**32, switches]
        fields += [signed(round(count), 32) for count in counts]
        if measurement.imu is not None:
            fields += map(round, (measurement.imu / lines.IMU_UNITS).clip(-(2**15), 2**15 - 1))
        with suppress(BlockingIOError):  # nobody reads
            os.write(self._board, lines.encode(self._kind, *fields))

    def _listen(self) -> None:
        with suppress(BlockingIOError):
            for line in map(lines.decode, self._splitter.split(os.read(self._board, 4096))):
                if line and line.kind == "c" and len(line.fields) == self._rig.nu:
                    self._command = line.fields / self._scale.command
                    self._commanded_at = self._simulator.time
