"""The closed loop: encoders, a controller, a motor's driver and a plant, in lock step."""

import copy
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from bench.machines import Machine
from bench.plants import ClosedForm, Mujoco
from cartpole_mpc import Controller, InputError, Mode, load_task
from cartpole_mpc.task.rig import Rig

UPRIGHT = 0.1  # rad: the poles are up from the time that they stay within this


class Impact(NamedTuple):
    time: float
    speed: float


class Trace(NamedTuple):
    """The plant's true values and the controller's answer, at each of N measurements."""

    time: np.ndarray  # [N]
    position: np.ndarray  # [N, n]
    velocity: np.ndarray  # [N, n]
    command: np.ndarray  # [N]
    tilt: np.ndarray  # [N] rad: the furthest that a pole is from its target
    travel: np.ndarray  # [N] from the middle, as a share of the way to the limit
    modes: list[Mode]  # [N]
    reason: str  # the last one, or the message of an InputError
    stop_time: float | None  # when the controller disabled itself, or refused its input
    impact: Impact | None  # the first with an end stop

    @property
    def up_since(self):
        """Infinite if the poles are not up at the end."""
        down = np.flatnonzero(self.tilt > UPRIGHT)
        first_up = down[-1] + 1 if len(down) else 0
        return self.time[first_up] if first_up < len(self.time) else math.inf

    def since(self, t):
        first = int(np.searchsorted(self.time, t - 1e-9))
        return Trace(*(column[first:] for column in self[:7]), *self[7:])


def encoder_keys(name):
    """For a bundled task: the guard, at most 200 Hz, and encoders if it has none of its own."""
    task = load_task(name)
    keys = {"mrt.guard": True, "mrt.rate": min(task.mrt.rate, 200.0)}
    keys["plant.measure_velocity"] = False
    for joint, angle in zip(task.joints, Rig.from_task(task).angles, strict=True):
        key = f"plant.joints.{joint}.resolution"
        keys[key] = task.values[key] or (math.tau / 4096 if angle else 1e-4)
    return keys


class Bench:
    """`source` is a Machine, in closed form, or what `load_task` takes, in MuJoCo.

    `keys` go to the task. Its `plant` keys for the start, the sensors, the delay and the seed hold
    on either plant. The loop runs at `rate`, which by default is the task's.
    """

    def __init__(self, source, keys=None, faults=(), rate=None, controller=None):
        self._source = source
        self._keys = keys or {}
        self._faults = sorted(faults, key=lambda fault: fault.at)
        closed_form = isinstance(source, Machine)
        self.task = source.task(self._keys) if closed_form else load_task(source, self._keys)
        self.rig = Rig.from_task(self.task)
        self.controller = controller or Controller(self.task)
        self.period = 1 / (rate or self.task.mrt.rate)
        self.driven = self.rig.driven[0]
        self._stepper = bool(self.rig.prescribed[0])
        sensors = self.task.plant_joints
        self.resolution = [keys.resolution for keys in sensors]
        stated = zip(sensors, self.rig.zero.tolist(), strict=True)
        self.zero = [zero if keys.zero is None else keys.zero for keys, zero in stated]
        self._position_noise = [keys.position_noise for keys in sensors]
        self._velocity_noise = [keys.velocity_noise for keys in sensors]
        self._start()

    @property
    def time(self):
        return self.steps * self.period

    def add(self, fault):
        """A fault that begins now."""
        fault = copy.copy(fault)
        fault.at = self.time
        self._faults.append(fault)
        self._waiting.appendleft(copy.copy(fault))

    def run(self, until, after_stop=math.inf):
        """On to the time `until`, or to `after_stop` seconds after a stop. Gives the whole run."""
        while self.time < until - 1e-9 and not self._refusal:
            self.step()
            if self.stop_time is not None and self.time > self.stop_time + after_stop:
                break
        return self.trace()

    def step(self):
        """One period. Gives the command."""
        self._begin_faults()
        self._inbox.append(self._measure())
        if len(self._inbox) >= self.burst:
            self._control()
        plant = self.plant
        self._rows.append((self.time, *plant.q, *plant.v, self._order[0]))
        self._modes.append(self.controller.mode)
        self._advance(*self._order)
        return self._order[0]

    def trace(self):
        n = self.rig.n
        rows = np.array(self._rows)
        q = rows[:, 1 : 1 + n]
        error = q - self.task.column("target_position")
        tilt = abs(np.angle(np.exp(1j * error)))[:, self.rig.scales.swinging]
        lower, upper = (bound[:n] for bound in self.rig.state_limits)
        travel = abs((2 * q - lower - upper) / (upper - lower))[:, self.rig.limited]
        return Trace(
            time=rows[:, 0],
            position=q,
            velocity=rows[:, 1 + n : -1],
            command=rows[:, -1],
            tilt=tilt.max(axis=1, initial=0),
            travel=travel.max(axis=1, initial=0),
            modes=list(self._modes),
            reason=self._refusal or self.controller.reason,
            stop_time=self.stop_time,
            impact=self.impact,
        )

    def could_have_braked(self):
        """Whether full braking, from the end of the last fault before it, avoids the impact.

        The run is replayed until then. The brake knows the true speed and the motor's direction.
        """
        ends = [fault.settled_at for fault in self._faults if fault.at <= self.impact.time]
        replay = copy.copy(self)
        return replay.brakes_clear(self._sent, max(ends, default=0.0), self.impact.time + 0.5)

    def brakes_clear(self, orders, brake_at, until):
        """Start afresh with no controller: follow `orders`, and then brake."""
        self._faults = [fault for fault in self._faults if fault.at <= brake_at]
        self._start()
        full = self.rig.command_limits.upper[0]
        velocity = 0.0
        while self.time < until and not self.impact:
            self._begin_faults()
            if self.time < brake_at and self.steps < len(orders):
                command, velocity = orders[self.steps]
            else:
                command = -full * np.sign(self.plant.v[self.driven] * self.plant.gain)
                velocity -= np.clip(velocity, -full * self.period, full * self.period)
            self._advance(command, velocity)
        return not self.impact

    def _start(self):
        task = self.task
        self.rng = np.random.default_rng([task.plant.seed, 3])
        if isinstance(self._source, Machine):
            spread = [keys.position_spread for keys in task.plant_joints]
            spread += [keys.velocity_spread for keys in task.plant_joints]
            state = task.initial_state + self.rng.uniform(-1, 1, 4) * spread
            self.plant = ClosedForm(self._source, state, self.period)
        else:
            # The bench has its own delay and end stops.
            own = {"mrt.rate": 1 / self.period, "plant.delay": 0, "plant.end_stops": False}
            own["plant.backend"] = "mujoco"
            self.plant = Mujoco(load_task(self._source, self._keys | own))
        self.steps = 0
        self.delay = task.plant.delay
        self.burst = 1  # how many readings arrive together
        self.pull_out = math.inf  # the most acceleration that a stepper's rotor follows
        self.lost_travel = 0.0  # of the steps that it did not follow
        self.stop_time = None
        self.impact = None
        self._refusal = ""
        self._waiting = deque(sorted(map(copy.copy, self._faults), key=lambda fault: fault.at))
        self._active = []
        self._inbox = []
        self._order = (0.0, 0.0)  # the command, and a stepper's velocity
        self._step_rate = self.plant.v[self.driven]
        self._sent = []
        self._rows = []
        self._modes = []

    def _begin_faults(self):
        while self._waiting and self._waiting[0].at <= self.time + 1e-9:
            self._active.append(self._waiting.popleft())
            self._active[-1].begin(self)

    def _measure(self):
        readings = [q + zero for q, zero in zip(self.plant.q, self.zero, strict=True)]
        if any(self._position_noise):
            readings = self.rng.normal(readings, self._position_noise).tolist()
        stamp = self.time
        for fault in self._active:
            fault.misread(self, readings)
            stamp = fault.stamp(self, stamp)
        pairs = zip(readings, self.resolution, strict=True)
        readings = [q - math.remainder(q, count) if count else q for q, count in pairs]
        if not self.task.plant.measure_velocity:
            return stamp, readings, None
        velocities = self.rng.normal(self.plant.v, self._velocity_noise)
        for fault in self._active:
            fault.mistell(self, velocities)
        return stamp, readings, velocities

    def _control(self):
        controller = self.controller
        try:
            for measurement in self._inbox:
                command = controller.step(*measurement).item()
            self._order = command, controller.setpoint.velocity.item() if self._stepper else 0.0
        except InputError as error:
            self._refusal = str(error)
            self._order = (0.0, 0.0)
        self._inbox.clear()
        halts = controller.mode in (Mode.BRAKING, Mode.STOPPED)
        disabled = halts and controller.reason.startswith("disabled")
        if self.stop_time is None and (disabled or self._refusal):
            self.stop_time = self.time

    def _advance(self, command, velocity):
        self._sent.append((command, velocity))
        late = round(self.delay / self.period)
        command, velocity = self._sent[-1 - late] if late < len(self._sent) else (0.0, 0.0)
        efforts = [0.0] * self.rig.n
        for fault in self._active:
            fault.load(self, efforts)
        if self._stepper:
            command = self._follow(velocity)
        speed = self.plant.advance(command, efforts)
        self.steps += 1
        if speed and not self.impact:
            self.impact = Impact(self.time, speed)

    def _follow(self, velocity):
        """The acceleration of a stepper whose driver is told a velocity."""
        rate = self.plant.gain * velocity
        speed = self.plant.v[self.driven]
        acceleration = min(max((rate - speed) / self.period, -self.pull_out), self.pull_out)
        slip = (self._step_rate - speed) + (rate - speed - acceleration * self.period)
        self.lost_travel += slip / 2 * self.period
        self._step_rate = rate
        return acceleration
