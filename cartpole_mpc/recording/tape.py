"""A simulated run in little memory, from which a `Run` is made only if it is looked at."""

import math
import tempfile
from collections.abc import Iterable
from pathlib import Path

from cartpole_mpc.analysis.samples import ImuMeasurement, Measurement, Step
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.errors import Array
from cartpole_mpc.recording.run import PLAN_PERIOD, Run, Series


class Tape:
    """What the steps tell beyond their measurements and commands, which the caller keeps."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self._task = verdict.settings.base
        self._events: dict[float, Step] = {}  # by time
        self._solves = Series(2)
        self._imu = Series(6)
        self._planned_at = -math.inf
        self._statuses: set[Status] = set()

    def add(self, step: Step) -> None:
        if step.measurement.imu is not None:
            self._imu.add(step.measurement.time, step.measurement.imu)
        if step.policy is not None and not self._keeps(step.policy):
            step = step._replace(policy=None)
        if any(news is not None for news in step[2:]):
            self._events[step.measurement.time] = step

    def play(self, rows: Iterable[tuple[float, Array, Array, Array]]) -> Run:
        """Each row is a time, positions, velocities and commands. It goes by way of a recording."""
        from cartpole_mpc.recording.playback import read_run  # its library takes long to load
        from cartpole_mpc.recording.recorder import Recorder

        measured = self._task.plant.measure_velocity
        felt = self._imu.values
        with tempfile.TemporaryDirectory() as parent:
            folder = Path(parent, "run")
            with Recorder(folder, self._task) as recorder:
                for k, (t, q, v, u) in enumerate(rows):
                    read = Measurement(t, q, v if measured else None)
                    plain = Step(ImuMeasurement(*read, felt[k]) if self._imu else read, u, None)
                    recorder.write_step(self._events.get(t, plain))
            run = read_run(folder, self._task, None)
        run.verdict, run.solves = self.verdict, self._solves
        return run

    def _keeps(self, policy: Policy) -> bool:
        """One plan in each while, and the first with each status. Of the rest, two figures."""
        t = policy.times.item(0)
        self._solves.add(t, (policy.solve_time, policy.cost))
        due = t >= self._planned_at + PLAN_PERIOD - 1e-6
        new = policy.status not in self._statuses
        self._statuses.add(policy.status)
        if due:
            self._planned_at = t
        return due or new
