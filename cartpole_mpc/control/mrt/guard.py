"""Noticing that the rig does not answer its commands, and naming the likely cause.

A few times in each time constant, the accelerations that the encoders show are set beside those of
the healthy model, and those of each usual fault. A fault gains evidence for as long as it explains
what health cannot. A push is over too soon, and wrong masses are explained by no fault.

A reading that does not change at all is far stronger evidence, so it has a rule of its own.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.mrt.motion import SLIP, Motion
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.task.rig import Rig

# How far a healthy rig's acceleration may be from the model's.
DRIVE_SHARE = 0.15  # of what the drives can do
SLIDING_SHARE = 0.3  # of the static friction of a joint that slides
STICKING_SHARE = 1.5  # and of one that may be sticking
MODEL_SHARE = 0.25  # of each term of the model
NOISE_SIGMAS = 3.0
UNLEARNT_FACTOR = 3.0  # by which a motor may be stronger or weaker, while the model is in doubt
EXPLAINS = 0.5  # a fault's misfit must be below this share of health's
EXPLAINS_WELL = 0.15  # and below this share, its evidence counts half as much again
PUSHED = 0.6  # if every misfit is above this, and above this share of health's, it was pushed

# The evidence that stops the rig, in s. A reversed wire sends it away fastest, and nearly always
# shows at once, so until the rig has been seen to answer, a few samples are enough. No push
# moves a stepper, so it needs less.
SILENT_TIME = 0.4
REVERSED_TIME = 0.35
FIRST_SAMPLES = 3
LOOK_AHEAD = 4  # samples: nor is there time to wait if a joint will pass a limit within so many
QUIET_SAMPLE = 0.25  # of one: a reversed rig would not stay quiet for long either
FORGETTING_TIME = 2.0  # s

# A reading must change within STILL_TIME of an effort that would move the joint.
STILL_TIME = 0.6  # s
MOVING_COMMAND = 0.08  # of its drive's natural command
MOVING_EFFORT = 0.05  # of its natural effort, for a joint with no drive

LIMIT_READINGS = 4  # in a row past a limit, since one may be a glitch
LIMIT_SLACK = 0.002  # of the joint's natural size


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
    def __init__(self, smoothed: Rig, spacing: float) -> None:
        """`spacing` is the time between the samples that it is given, in s."""
        self._affine = Evaluator(smoothed.dynamics.affine_function, matrix=True)
        self._spacing = spacing
        self.arm()

    def use(self, rig: Rig) -> None:
        """Take other limits or numbers, for the same structure."""
        self._rig = rig
        self._model = rig.model.changed(slip_speed=SLIP * rig.scales.velocity)
        self._p = self._model.parameters.vector()
        poses = np.random.default_rng(0).uniform(-math.pi, math.pi, (16, rig.n))
        response = np.max([abs(self._terms(q, 0 * q)[1]) for q in poses], axis=0)
        self._reach = response @ (abs(rig.gain) * rig.command_scale)  # [n] acceleration
        # The model's own mobility is that of the URDF, and not of the masses that were learnt.
        masses = np.array([self._model.mass_matrix(q) for q in (np.zeros(rig.n), *poses)])
        self._mobility = abs(np.linalg.inv(masses)).max(axis=0)

    def arm(self) -> None:
        """Begin anew, as for a rig whose wiring may have changed."""
        self._verified = 0.0  # samples in which the rig clearly answered
        self.pause()

    def pause(self) -> None:
        """Forget the recent motion, since the rig is not being driven."""
        self._evidence: dict[Fault, float] = {}  # s
        self._misfit: dict[Fault, float] = {}  # squared, and summed over the recent samples
        self._due: dict[int, float] = {}  # by joint: when its reading must have changed

    def watch(self, motion: Motion, command: Array, doubt: float) -> str:
        """Gives the likely cause if the rig must stop, and otherwise "".

        `command` [nu] is the mean net command during the motion. `doubt` is the share by which the
        model may be wrong beyond the usual, while it is still being learnt.
        """
        output = self._rig.gain * command
        share = MODEL_SHARE + doubt
        self._weigh(motion, output, share, UNLEARNT_FACTOR if doubt else 1.0)
        suspects = self._proven(motion) or self._overdue(motion, output, share)
        if not suspects:
            return ""
        if motion.still.all():
            return "nothing moves: a motor is unplugged or stalled, or the encoders are frozen"
        fault = min(suspects, key=self._misfit.__getitem__)
        return CAUSES[fault.kind].format(self._model.joint_names[fault.joint])

    def _weigh(self, motion: Motion, output: Array, share: float, factor: float) -> None:
        """Add this sample to the evidence for each fault."""
        elapsed = motion.times[2] - motion.times[1]
        drift, response = self._terms(motion.q, motion.v)
        driven = response @ output
        friction = self._model.parameters.static_friction * np.where(
            motion.sliding, SLIDING_SHARE, STICKING_SHARE
        )
        tolerance = DRIVE_SHARE * self._reach + self._mobility @ friction
        tolerance += NOISE_SIGMAS * motion.a_noise
        tolerance += share * (abs(drift) + abs(response) @ abs(output))
        healthy = float(np.linalg.norm((motion.a - drift - driven) / tolerance))
        answered = healthy < EXPLAINS * np.linalg.norm(driven / tolerance)
        self._verified += 1 if answered else QUIET_SAMPLE

        # A healthy drive sticks again and again on such commands, which must not add up to a stall.
        holding = (1 + MODEL_SHARE) * self._model.parameters.static_friction[self._rig.driven]
        sticking = np.compress(abs(output) < holding, self._rig.driven)

        least_misfit = math.inf
        for fault, expected in self._faults(motion, output, factor):
            misfit = float(np.linalg.norm((motion.a - expected) / tolerance))
            evidence = math.exp(-elapsed / FORGETTING_TIME) * self._evidence.get(fault, 0.0)
            # The better a fault fits, the less surprise it takes.
            explains = healthy > max(misfit / EXPLAINS, min(0.5 + 2 * misfit, 1))
            excused = fault.joint in sticking and not fault.kind.startswith("reversed")
            if explains and not excused:
                evidence += elapsed * (1.5 if misfit < EXPLAINS_WELL * healthy else 1)
            elif misfit > max(1, healthy):
                evidence = max(evidence - 2 * elapsed, 0.0)
            self._evidence[fault] = evidence
            recent = math.exp(-elapsed / REVERSED_TIME) * self._misfit.get(fault, 0.0)
            self._misfit[fault] = recent + misfit**2
            least_misfit = min(least_misfit, misfit)
        if least_misfit > max(PUSHED, PUSHED * healthy):
            self._verified += FIRST_SAMPLES  # the answer to a push looks reversed for a while

    def _proven(self, motion: Motion) -> list[Fault]:
        """If any fault has evidence enough, all those that have much."""
        rig = self._rig
        least = (FIRST_SAMPLES - 0.5) * self._spacing
        near_a_stop = _excess(rig, motion.q + motion.v * LOOK_AHEAD * self._spacing).any()
        patient = self._verified >= FIRST_SAMPLES and not near_a_stop
        for fault, evidence in self._evidence.items():
            pushable = fault.joint not in np.compress(rig.prescribed, rig.driven)
            needed = SILENT_TIME
            if fault.kind.startswith("reversed"):
                needed = REVERSED_TIME if patient else 0.0
            if evidence >= max(needed if pushable else needed / 2, least):
                return [other for other in self._evidence if self._evidence[other] > evidence / 2]
        return []

    def _overdue(self, motion: Motion, output: Array, share: float) -> list[Fault]:
        """The faults that would keep a joint's reading still, if it should long have changed."""
        t = motion.times[2]
        self._due = {joint: due for joint, due in self._due.items() if motion.still[joint]}
        if motion.still.any():
            for joint in np.flatnonzero(
                motion.still & self._should_move(motion, output, share)
            ).tolist():
                self._due.setdefault(joint, t + STILL_TIME)
        late = [joint for joint, due in self._due.items() if t >= due]
        kinds = ("stalled motor", "frozen encoder")
        return [fault for fault in self._misfit if fault.joint in late and fault.kind in kinds]

    def _should_move(self, motion: Motion, output: Array, share: float) -> np.ndarray:
        """[n] bool: given how the others move, the joint has more effort than would hold it."""
        rig = self._rig
        needed = self._model.inverse_dynamics(motion.q, motion.v, motion.a)
        excess = abs(rig.selection @ output - needed)
        excess -= abs(self._model.mass_matrix(motion.q)) @ (
            NOISE_SIGMAS * motion.a_noise * ~motion.still
        )
        excess -= share * abs(needed) * (rig.scales.effort > 0)
        least = np.where(rig.scales.effort, MOVING_COMMAND * rig.scales.effort, 0.0)
        least += MOVING_EFFORT * rig.scales.natural_effort * (rig.scales.effort == 0)
        should = excess > np.maximum(least, self._model.parameters.static_friction)
        commanded = abs(output) > MOVING_COMMAND * abs(rig.gain) * rig.command_scale
        should[rig.driven] = np.where(rig.prescribed, commanded, should[rig.driven])
        return should

    def _faults(
        self, motion: Motion, output: Array, factor: float
    ) -> Iterator[tuple[Fault, Array]]:
        """Each with the acceleration [n] that the encoders would show.

        A reversed motor has the strength that fits best, within `factor` of the model's.
        """
        drift, response = self._terms(motion.q, motion.v)
        healthy = drift + response @ output
        for i, joint in enumerate(self._rig.driven):
            own = response[:, i] * output[i]
            holding = response[:, i] * healthy[joint] / response[joint, i]
            pushes = abs(own[joint]) > 1e-12
            shown = (healthy - own - motion.a)[joint] / own[joint] if pushes else 1.0
            strength = min(max(shown, 1 / factor), factor)
            yield Fault("reversed motor", joint), healthy - (1 + strength) * own
            yield Fault("dead motor", joint), healthy - own
            yield Fault("stalled motor", joint), healthy - holding
        for joint, one in enumerate(np.eye(len(healthy))):
            yield Fault("frozen encoder", joint), healthy * (1 - one)
            sign = 1 - 2 * one
            true_drift, true_response = self._terms(sign * motion.q, sign * motion.v)
            yield (
                Fault("reversed encoder", joint),
                sign * (true_drift + true_response @ output),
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
