"""What may be wrong with a rig. Each fault begins at the time `at`. A joint is given by index."""

import math
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Fault:
    at: float = field(default=0.0, kw_only=True)

    @property
    def settled_at(self):
        """When it has done what it does, so that braking could begin."""
        return self.at

    def begin(self, bench):
        """Change the bench, once."""

    def load(self, bench, efforts):
        """Add to the efforts on the joints, for the next period."""

    def misread(self, bench, readings):
        """Change the readings, before they are rounded to counts."""

    def mistell(self, bench, velocities):
        """Change the velocities, if they are measured."""

    def stamp(self, bench, t):
        return t


# A wrong model.


@dataclass
class Motor(Fault):
    """Weak or strong by a factor. It is reversed at -1, and unplugged at 0."""

    gain: float

    def begin(self, bench):
        bench.plant.gain *= self.gain


@dataclass
class Masses(Fault):
    factors: tuple[float, ...]  # on what each joint carries

    def begin(self, bench):
        bench.plant.scale_masses(self.factors)


@dataclass
class Spring(Fault):
    joint: int
    stiffness: float
    rest: float = 0.0

    def load(self, bench, efforts):
        # Halfway through the period, or the spring would add energy.
        q = bench.plant.q[self.joint] + bench.plant.v[self.joint] * bench.period / 2
        efforts[self.joint] -= self.stiffness * (q - self.rest)


@dataclass
class Pull(Fault):
    joint: int
    effort: float
    duration: float = math.inf

    def load(self, bench, efforts):
        if bench.time < self.at + self.duration - 1e-9:
            efforts[self.joint] += self.effort


@dataclass
class Push(Fault):
    """On a joint's link, hard enough to give the joint `share` of its natural speed."""

    joint: int
    share: float
    duration: float = 0.1

    @property
    def settled_at(self):
        return self.at + self.duration

    def begin(self, bench):
        model = bench.task.model
        q = bench.plant.q
        j = self.joint
        speed = self.share * bench.rig.scales.velocity[j]
        impulse = speed / np.linalg.inv(model.mass_matrix(q))[j, j]
        jacobian = model.jacobian(q, model.tree.joints[j].link)
        self._efforts = (jacobian.T @ jacobian[:, j] * impulse / self.duration).tolist()

    def load(self, bench, efforts):
        if bench.time < self.settled_at - 1e-9:
            for i, effort in enumerate(self._efforts):
                efforts[i] += effort


@dataclass
class Lean(Fault):
    """Of the base, so that things roll in the direction `toward`, counted from x about z."""

    angle: float
    toward: float = 0.0

    def begin(self, bench):
        bench.plant.lean(self.angle, self.toward)


@dataclass
class Offset(Fault):
    """A zero that is off or, if it begins in mid-run, a count that jumps."""

    joint: int
    size: float

    def misread(self, bench, readings):
        readings[self.joint] += self.size


@dataclass
class Drift(Fault):
    joint: int
    speed: float

    def misread(self, bench, readings):
        readings[self.joint] += self.speed * (bench.time - self.at)


@dataclass
class Noise(Fault):
    joint: int
    rms: float

    def misread(self, bench, readings):
        readings[self.joint] += bench.rng.normal(0, self.rms)


@dataclass
class Delay(Fault):
    """Of the commands, in whole periods, on top of the task's `plant.delay`."""

    seconds: float

    def begin(self, bench):
        bench.delay += self.seconds


# Broken hardware.


@dataclass
class Stalled(Fault):
    def begin(self, bench):
        bench.plant.jam()


@dataclass
class Frozen(Fault):
    joint: int
    _reading = None

    def misread(self, bench, readings):
        if self._reading is None:
            self._reading = readings[self.joint]
        readings[self.joint] = self._reading


@dataclass
class Mirrored(Fault):
    """A reversed encoder: from where it is, it counts the other way."""

    joint: int

    def begin(self, bench):
        self._mirror = bench.plant.q[self.joint] + bench.zero[self.joint]

    def misread(self, bench, readings):
        readings[self.joint] = 2 * self._mirror - readings[self.joint]


@dataclass
class WrongVelocity(Fault):
    """In the wrong sign or unit."""

    joint: int
    factor: float

    def mistell(self, bench, velocities):
        velocities[self.joint] *= self.factor


@dataclass
class Wrap(Fault):
    """A signed 16-bit counter, which holds `count` as the fault begins."""

    joint: int
    count: int

    def begin(self, bench):
        self._origin = bench.plant.q[self.joint] + bench.zero[self.joint]

    def misread(self, bench, readings):
        size = bench.resolution[self.joint]
        count = self.count + (readings[self.joint] - self._origin) / size
        readings[self.joint] -= 2**16 * size * math.floor((count + 2**15) / 2**16)


@dataclass
class LostSteps(Fault):
    """The rotor follows its steps only up to an acceleration."""

    acceleration: float
    counted: bool = True  # its position is the count of steps, and not an encoder's

    def begin(self, bench):
        bench.pull_out = self.acceleration

    def misread(self, bench, readings):
        if self.counted:
            readings[bench.driven] += bench.lost_travel


# Timing. A loop at another rate is the bench's own `rate`.


@dataclass
class LostReadings(Fault):
    share: float

    def misread(self, bench, readings):
        if bench.rng.random() < self.share:
            readings[:] = [math.nan] * len(readings)


@dataclass
class Bunched(Fault):
    """Readings are taken evenly, but stamped as they arrive, `size` at a time."""

    size: int
    late: bool = False  # the controller gets them only then, too
    spacing: float = 30e-6  # s

    def begin(self, bench):
        self._first = bench.steps
        if self.late:
            bench.burst = self.size

    def stamp(self, bench, t):
        place = (bench.steps - self._first) % self.size
        return t + (self.size - 1 - place) * bench.period + place * self.spacing


@dataclass
class StoppedStamp(Fault):
    def stamp(self, bench, t):
        return self.at


@dataclass
class Milliseconds(Fault):
    def stamp(self, bench, t):
        return 1000 * t
