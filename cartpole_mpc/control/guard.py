"""Noticing that the rig does not answer its commands, and naming the likely cause.

A few times in each time constant, the accelerations that the encoders show are set beside those of
the healthy model, and those of each usual fault. A fault gains evidence for as long as it explains
what health cannot. A push is over too soon, and wrong masses are explained by no fault.

A reading that does not change at all is far stronger evidence, so it has a rule of its own.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.commands import Commands
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.task.rig import Rig

SPACING = 0.25  # of the fastest time constant, between samples
MAX_SPACING = 0.05  # s

# How far a healthy rig's acceleration may be from the model's.
DRIVE_SHARE = 0.15  # of what the drives can do
SLIDING_SHARE = 0.3  # of the static friction of a joint that slides
STICKING_SHARE = 1.5  # and of one that may be sticking
MODEL_SHARE = 0.25  # of each term of the model
NOISE_SIGMAS = 3.0
SLIP = 0.02  # of its natural velocity: below it, a joint may be sticking
EXPLAINS = 0.5  # a fault's misfit must be below this share of health's
EXPLAINS_WELL = 0.15  # and below this share, its evidence counts half as much again

# The evidence that stops the rig, in s. A reversed wire sends it away fastest, and nearly always
# shows at once, so until the rig has been seen to answer, a few samples are enough. No push
# moves a stepper, so it needs less.
SILENT_TIME = 0.4
REVERSED_TIME = 0.35
FIRST_SAMPLES = 3
FORGETTING_TIME = 2.0  # s

# A reading must change within STILL_TIME of an effort that would move the joint.
STILL_TIME = 0.6  # s
MOVING_COMMAND = 0.08  # of its drive's natural command
MOVING_EFFORT = 0.05  # of its natural effort, for a joint with no drive

LIMIT_READINGS = 4  # in a row past a limit, since one may be a glitch
LIMIT_SLACK = 0.002  # of the joint's natural size


class Sample(NamedTuple):
    time: float
    position: Array  # [n]
    output: Array  # [nu] of the drives, on average since the sample before


class Motion(NamedTuple):
    """At the middle one of three samples."""

    q: Array
    v: Array
    a: Array
    output: Array  # [nu]
    a_noise: Array  # [n] the most that noise adds to `a`
    still: np.ndarray  # [n] bool: all three readings are the same
    sliding: np.ndarray  # [n] bool: it moves one way throughout


class Fault(NamedTuple):
    kind: str  # a key of CAUSES
    joint: int


CAUSES = {
    "reversed motor": "the motor of '{}' pushes the wrong way: it is reversed, or every encoder is",
    "dead motor": "the motor of '{}' has no effect: it is unplugged, or has no power",
    "stalled motor": "'{}' does not move: its motor is stalled or unplugged, or its encoder frozen",
    "frozen encoder": "the encoder of '{}' is frozen, or else that joint is stalled",
    "reversed encoder": "the encoder of '{}' counts the wrong way: it is reversed",
}


class Guard:
    def __init__(self, smoothed: Rig, commands: Commands, period: float) -> None:
        self._commands = commands
        self._affine = Evaluator(smoothed.dynamics.affine_function, matrix=True)
        self._spacing = max(min(SPACING / smoothed.scales.frequencies[-1], MAX_SPACING), period)
        self._earliest = self._spacing - period / 2
        self.doubt = 1.0  # a factor on MODEL_SHARE, while the model is still being learnt
        self.arm()

    def use(self, rig: Rig) -> None:
        """Take other limits or numbers, for the same structure."""
        self._rig = rig
        self._model = rig.model.changed(slip_speed=SLIP * rig.scales.velocity)
        self._p = self._model.parameters.vector()
        poses = np.random.default_rng(0).uniform(-math.pi, math.pi, (16, rig.n))
        response = np.max([abs(self._terms(q, 0 * q)[1]) for q in poses], axis=0)
        self._reach = response @ (abs(rig.gain) * rig.command_scale)  # [n] acceleration

    def arm(self) -> None:
        """Begin anew, as for a rig whose wiring may have changed."""
        self._verified = 0  # samples in which the rig clearly answered
        self.pause()

    def pause(self) -> None:
        """Forget the recent motion, since the rig is not being driven."""
        self._samples: deque[Sample] = deque(maxlen=3)
        self._evidence: dict[Fault, float] = {}  # s
        self._misfit: dict[Fault, float] = {}  # squared, and summed over the recent samples
        self._due: dict[int, float] = {}  # by joint: when its reading must have changed
        self._time = -math.inf
        self._impulse: Array | float = 0.0
        self._lagged: Array | float = 0.0

    def watch(self, t: float, position: Array, noise: Array) -> str:
        """Take a measurement. Gives the likely cause if the rig must stop, and otherwise ""."""
        if self._samples:
            self._integrate_outputs(t)
        self._time = t
        elapsed = t - self._samples[-1].time if self._samples else math.inf
        if elapsed < self._earliest:
            return ""
        if elapsed > 4 * self._spacing:  # too long for a difference to mean anything
            self._samples.clear()
        self._samples.append(Sample(t, position, self._rig.gain * self._impulse / elapsed))
        self._impulse = 0.0
        if len(self._samples) < 3:
            return ""
        motion = self._differentiate(noise)
        self._weigh(motion, elapsed)
        suspects = self._proven() or self._overdue(t, motion)
        if not suspects:
            return ""
        if motion.still.all():
            return "nothing moves: a motor is unplugged or stalled, or the encoders are frozen"
        fault = min(suspects, key=self._misfit.__getitem__)
        return CAUSES[fault.kind].format(self._model.joint_names[fault.joint])

    def _integrate_outputs(self, t: float) -> None:
        rig = self._rig
        lag = rig.parameters.lag[rig.driven]
        for command, h in self._commands.between(self._time, t):
            self._lagged += (rig.net(command) - self._lagged) * h / (h + lag)
            self._impulse += self._lagged * h

    def _differentiate(self, noise: Array) -> Motion:
        before, middle, after = self._samples
        v_before = (middle.position - before.position) / (middle.time - before.time)
        v_after = (after.position - middle.position) / (after.time - middle.time)
        spacing = (after.time - before.time) / 2
        return Motion(
            q=middle.position,
            v=(v_before + v_after) / 2,
            a=(v_after - v_before) / spacing,
            output=(middle.output + after.output) / 2,
            a_noise=NOISE_SIGMAS * math.sqrt(6) * noise / spacing**2,
            still=(v_before == 0) & (v_after == 0),
            sliding=v_before * v_after > (SLIP * self._rig.scales.velocity) ** 2,
        )

    def _weigh(self, motion: Motion, elapsed: float) -> None:
        """Add this sample to the evidence for each fault."""
        drift, response = self._terms(motion.q, motion.v)
        driven = response @ motion.output
        friction = self._model.parameters.static_friction * np.where(
            motion.sliding, SLIDING_SHARE, STICKING_SHARE
        )
        tolerance = DRIVE_SHARE * self._reach + self._model.mobility @ friction + motion.a_noise
        tolerance += MODEL_SHARE * self.doubt * (abs(drift) + abs(response) @ abs(motion.output))
        healthy = float(np.linalg.norm((motion.a - drift - driven) / tolerance))
        if healthy < EXPLAINS * np.linalg.norm(driven / tolerance):
            self._verified += 1

        for fault, expected in self._faults(motion):
            misfit = float(np.linalg.norm((motion.a - expected) / tolerance))
            evidence = math.exp(-elapsed / FORGETTING_TIME) * self._evidence.get(fault, 0.0)
            # The better a fault fits, the less surprise it takes.
            if healthy > max(misfit / EXPLAINS, min(0.5 + 2 * misfit, 1)):
                evidence += elapsed * (1.5 if misfit < EXPLAINS_WELL * healthy else 1)
            elif misfit > max(1, healthy):
                evidence = max(evidence - 2 * elapsed, 0.0)
            self._evidence[fault] = evidence
            recent = math.exp(-elapsed / REVERSED_TIME) * self._misfit.get(fault, 0.0)
            self._misfit[fault] = recent + misfit**2

    def _proven(self) -> list[Fault]:
        """If any fault has evidence enough, all those that have much."""
        rig = self._rig
        least = (FIRST_SAMPLES - 0.5) * self._spacing
        for fault, evidence in self._evidence.items():
            pushable = fault.joint not in np.compress(rig.prescribed, rig.driven)
            if not fault.kind.startswith("reversed"):
                needed = SILENT_TIME if pushable else SILENT_TIME / 2
            else:
                needed = REVERSED_TIME if pushable and self._verified >= FIRST_SAMPLES else 0.0
            if evidence >= max(needed, least):
                return [other for other in self._evidence if self._evidence[other] > evidence / 2]
        return []

    def _overdue(self, t: float, motion: Motion) -> list[Fault]:
        """The faults that would keep a joint's reading still, if it should long have changed."""
        self._due = {joint: due for joint, due in self._due.items() if motion.still[joint]}
        if motion.still.any():
            for joint in np.flatnonzero(motion.still & self._should_move(motion)).tolist():
                self._due.setdefault(joint, t + STILL_TIME)
        late = [joint for joint, due in self._due.items() if t >= due]
        kinds = ("stalled motor", "frozen encoder")
        return [fault for fault in self._misfit if fault.joint in late and fault.kind in kinds]

    def _should_move(self, motion: Motion) -> np.ndarray:
        """[n] bool: given how the others move, the joint has more effort than would hold it."""
        rig = self._rig
        needed = self._model.inverse_dynamics(motion.q, motion.v, motion.a)
        excess = abs(rig.selection @ motion.output - needed)
        excess -= abs(self._model.mass_matrix(motion.q)) @ (motion.a_noise * ~motion.still)
        excess -= MODEL_SHARE * self.doubt * abs(needed) * (rig.scales.effort > 0)
        least = np.where(rig.scales.effort, MOVING_COMMAND * rig.scales.effort, 0.0)
        least += MOVING_EFFORT * rig.scales.natural_effort * (rig.scales.effort == 0)
        should = excess > np.maximum(least, self._model.parameters.static_friction)
        commanded = abs(motion.output) > MOVING_COMMAND * abs(rig.gain) * rig.command_scale
        should[rig.driven] = np.where(rig.prescribed, commanded, should[rig.driven])
        return should

    def _faults(self, motion: Motion) -> Iterator[tuple[Fault, Array]]:
        """Each with the acceleration [n] that the encoders would show."""
        drift, response = self._terms(motion.q, motion.v)
        healthy = drift + response @ motion.output
        for i, joint in enumerate(self._rig.driven):
            own = response[:, i] * motion.output[i]
            holding = response[:, i] * healthy[joint] / response[joint, i]
            yield Fault("reversed motor", joint), healthy - 2 * own
            yield Fault("dead motor", joint), healthy - own
            yield Fault("stalled motor", joint), healthy - holding
        for joint, one in enumerate(np.eye(len(healthy))):
            yield Fault("frozen encoder", joint), healthy * (1 - one)
            sign = 1 - 2 * one
            true_drift, true_response = self._terms(sign * motion.q, sign * motion.v)
            yield (
                Fault("reversed encoder", joint),
                sign * (true_drift + true_response @ motion.output),
            )

    def _terms(self, q: Array, v: Array) -> tuple[Array, Array]:
        """The acceleration [n] with no command, and its response [n, nu] to the drives' outputs."""
        affine = self._affine(q, v, self._p)
        return affine[:, 0], affine[:, 1:]


class LimitGuard:
    """Stops a joint that passes a position limit. One that was enabled there may come back."""

    def __init__(self) -> None:
        self._allowance: Array | float = 0.0
        self._readings = 0

    def allow(self, rig: Rig, position: Array) -> None:
        self._allowance = _excess(rig, position)
        self._readings = 0

    def watch(self, rig: Rig, position: Array, noise: Array) -> str:
        excess = _excess(rig, position)
        if not excess.any():
            self._allowance = 0.0
            self._readings = 0
            return ""
        passed = excess - self._allowance > LIMIT_SLACK * rig.scales.position + NOISE_SIGMAS * noise
        self._readings = self._readings + 1 if passed.any() else 0
        if self._readings < LIMIT_READINGS:
            return ""
        joint = int(passed.argmax())
        return (
            f"'{rig.model.joint_names[joint]}' passed its position limit, at {position[joint]:.4g}"
        )


def _excess(rig: Rig, position: Array) -> Array:
    return abs(position - rig.state_limits.clip(position))
