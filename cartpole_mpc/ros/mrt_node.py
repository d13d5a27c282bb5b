"""The MRT as a node.

Subscribes to joint_states, mpc_policy, mpc_target, mpc_settings, target_accepted and mrt_backup.
Serves enable.
Publishes effort_command, mpc_observation, mpc_settings, mrt_state, mrt_scope, at_target,
stats/policy_age and /diagnostics, and <mrt.controller>/commands if that key is set.
With an IMU it takes imu too. A two-wheeler takes cmd_vel, and publishes odom. Both publish
joint_estimates. See standby.py for a pair of MRTs.
"""

import json
import math
from itertools import compress
from time import monotonic
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from cartpole_mpc.control.laws.scope import Scope
from cartpole_mpc.control.modes import Cause, Mode, Stop
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.control.mrt.policies import Observation
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.symbolic import ABSURD
from cartpole_mpc.protocol import board_state
from cartpole_mpc.protocol.election import HEARTBEAT_PERIOD
from cartpole_mpc.protocol.estimates import is_estimated
from cartpole_mpc.protocol.fields import read_encoders, seconds
from cartpole_mpc.protocol.health import OK, Health
from cartpole_mpc.protocol.settings import Decoder, encode
from cartpole_mpc.protocol.stamps import Stamps
from cartpole_mpc.protocol.wire import PolicyFormat
from cartpole_mpc.ros import messages
from cartpole_mpc.ros.arming import OURS, Arming
from cartpole_mpc.ros.arrival import Arrival
from cartpole_mpc.ros.commands import Commands
from cartpole_mpc.ros.conflicts import Conflicts
from cartpole_mpc.ros.drive_input import DriveInput
from cartpole_mpc.ros.estimates import Estimates
from cartpole_mpc.ros.imu_input import ImuInput
from cartpole_mpc.ros.inbox import latched, stream
from cartpole_mpc.ros.law_process import isolated_law
from cartpole_mpc.ros.node import DISPLAY_PERIOD, Statistic, TaskNode, run
from cartpole_mpc.ros.standby import Standby

LATE = 0.3  # of the fastest time constant: an older policy is late, if it has missed updates too


class MrtNode(TaskNode):
    def __init__(self, law: str | None = None) -> None:
        super().__init__("mrt_node")
        task = self.task
        self._mrt = Mrt(task, isolated_law(law, task))
        self._scope = Scope.of(self._mrt.law, task)
        scopes = self.create_publisher(String, "mrt_scope", latched())
        scopes.publish(String(data=json.dumps(self._scope)))
        self._names = list(task.joints)
        self._stamps = Stamps(task)
        self._reported: object = Mode.WAITING, Stop(), task.mrt.standby, None
        self._policy_format = PolicyFormat(task)
        self._decode_settings = Decoder()
        # A plant in lock step waits, so silence from it is no danger, unless it is hardware.
        self._plant_waits = task.plant.lockstep and task.plant.backend != "external"
        self._unanswered = False  # the last measurement has no answer yet
        self._mpc_is_behind = False  # it needs our copy of the settings
        self._answered_at = math.inf
        self._measured_at = math.inf
        self._late_time = 0.0  # s
        self._remarked: set[str] = set()
        fastest = self._mrt.settings.rig.scales.frequencies[-1]
        self._late_age = max(3 / min(task.mpc.rate, task.mrt.rate), LATE / fastest)
        observed = messages.ObservationNames.of(self._mrt.settings)
        self._observation = JointState(name=[name for names in observed for name in names])
        self._has_stepper = bool(self._mrt.settings.rig.prescribed.any())
        self._has_encoder = [keys.encoder for keys in task.joints.values()]
        self._conflicts = Conflicts(self, self._mrt, self._on_arming)
        self._imu = ImuInput(self) if task.reads_imu else None
        self._drive = DriveInput(self, self._mrt) if task.model.tree.axle else None
        self._estimates = Estimates(self, self._mrt) if is_estimated(task) else None
        self._commands = Commands(self, task)
        self._observations = self.create_publisher(JointState, "mpc_observation", 10)
        self._shared = self.create_publisher(String, "mpc_settings", 10)
        self._policy_age = Statistic(self, "policy_age")
        self.inbox.listen(JointState, "joint_states", self._on_measurement, stream(5))
        self.inbox.listen(Float64MultiArray, "mpc_policy", self._on_policy, stream(2))
        self.inbox.listen(JointTrajectory, "mpc_target", self._on_target, 10)
        self.inbox.listen(String, "mpc_settings", self._on_settings, 10)
        self._standby = Standby(self, self._mrt, self._on_change) if task.mrt.standby else None
        if self._standby is not None:
            self.every(HEARTBEAT_PERIOD, self._standby.beat)
            self.get_logger().info("standing by")  # the first line is too slow for a takeover
        self._arming = Arming(self, self._mrt, self._on_arming)
        self._arrival = Arrival(self, self._mrt)
        if task.board.port:
            self.inbox.listen(String, "board_state", self._on_board, stream(1))
        self.every(1.0, self._remark)
        self.every(min(DISPLAY_PERIOD, task.mrt.measurement_timeout / 2), self._watch)

    def health(self) -> tuple[int, str, dict[str, Any]]:
        mrt = self._mrt
        condition = mrt.condition
        if self._imu and self._imu.complaint and not mrt.disabled:
            condition = condition._replace(reason=self._imu.complaint)
        _, level, message, said = Health.of_mrt(condition)
        values: dict[str, Any] = {**said, "policy_age": mrt.policy_age}
        values["time"] = mrt.time
        values["revision"] = mrt.settings.revision
        values["at_target"] = mrt.at_target
        if self._drive:
            values["drive"] = "{:g} m/s, {:g} rad/s".format(*mrt.driving)
        values["late_time"] = round(self._late_time, 3)
        values |= {name: f"{value:.4g}" for name, value in mrt.learnt_values.items()}
        if self._standby is not None:
            values["role"] = "standby" if mrt.standing_by else "leader"
        if mrt.standing_by:
            return OK, "standing by", values
        return level, message, values

    def wind_down(self) -> None:
        """One that stands by just leaves. The one that commands stops the rig, for both."""
        mrt = self._mrt
        timeout = max(self.task.mrt.measurement_timeout, 1.0)  # s; lock step may be slow

        def is_braking() -> bool:
            return mrt.mode is Mode.BRAKING and monotonic() < self._measured_at + timeout

        if self._has_commanded:
            self._arming.quit()
            self.spin_while_braking(is_braking)
        elif not mrt.standing_by:
            self._arming.leave()

    def close(self) -> None:
        if self._has_commanded:  # or a zero would start a waiting simulator, or undo another's
            self._send(self._mrt.release("told to quit"))
            self._commands.flush()

    @property
    def _has_commanded(self) -> bool:
        return self._answered_at < math.inf and not self._mrt.standing_by

    def _on_measurement(self, message: JointState) -> None:
        mrt = self._mrt
        t = seconds(message.header.stamp)
        position = read_encoders(message, "position", self.task)
        velocity = read_encoders(message, "velocity", self.task) if message.velocity else None
        # ros2_control sends NaN for a joint with no velocity interface.
        measured = [v for v in velocity or () if not math.isnan(v)]
        if not sum(map(abs, [*compress(position, self._has_encoder), *measured])) < ABSURD:
            raise InputError("a position or velocity is NaN, infinite or absurdly large")
        self._arming.hear(message.header.frame_id)
        self._conflicts.hear_driver(self.inbox.sequence_number)
        imu = None
        if self._imu and (imu := self._imu.beside(t)) is None:
            return self._on_no_imu()
        if not self._stamps.follows(t, mrt.time):
            self._on_jump(t, message.header.frame_id)
        if t == mrt.time:
            return self._on_repeat(t)
        if self._standby is not None and mrt.standing_by:
            self._standby.follow(t)
        if self._drive:
            self._drive.advance(t)
        observation = mrt.observe(t, position, velocity, imu)
        if observation is not None:
            mrt.ask(observation)
        self._measured_at = monotonic()
        self._commands.answer(message.header.stamp)
        self._unanswered = True
        self._answer()
        self._ask(observation)
        if self._estimates:
            self._estimates.publish()

    def _on_jump(self, t: float, frame: str) -> None:
        mrt = self._mrt
        jump = f"the stamp went from {mrt.time:.3f} s to {t:.3f} s"
        if not self._stamps.confirms_jump(t):
            unit = ", and must be in seconds" if t > mrt.time else ""
            raise InputError(f"out of order: {jump}{unit}")
        self.complain("joint_states", f"time jumped, so a new run begins: {jump}")
        self._arming.begin_run(frame)
        if t < mrt.time and len(mrt.settings.target.times) > 1:  # waypoints of the old run
            mrt.configure(mrt.settings.following(Target.set_point(mrt.settings.target.states[-1])))
        if self._estimates:
            self._estimates.restart(is_at_start=t < mrt.time and frame in OURS)

    def _on_no_imu(self) -> None:
        """It may turn unseen, so its angle must be found anew, and it must not go on by itself."""
        mrt = self._mrt
        if self.task.plant.lockstep or mrt.time == -math.inf:  # nothing has moved
            return
        if not (mrt.standing_by or mrt.disabled):
            silence = f"no reading came on imu for {self.task.mrt.measurement_timeout:g} s"
            mrt.disable(Stop(Cause.BAD_READING, f"the IMU fell silent: {silence}"))
        mrt.restart()
        if self._estimates:
            self._estimates.restart(is_at_start=False)
        self._unanswered = False
        self._on_arming()

    def _on_repeat(self, t: float) -> None:
        """A waiting plant repeats itself until it hears an answer, so repeat whatever was lost."""
        if self._unanswered:
            return self._ask(self._mrt.unanswered)
        self._send(self._mrt.effort)
        timed_out = self._mrt.mode is Mode.STOPPED and not self._mrt.disabled
        if not self.task.plant.lockstep and (t or timed_out):
            self.complain("joint_states", f"the stamp repeats at {t:.3f} s; it must advance")

    def _on_policy(self, message: Float64MultiArray) -> None:
        if self._mrt.standing_by:
            return
        policy, revision = messages.read_policy(message, self._policy_format)
        self._mpc_is_behind = revision < self._mrt.settings.revision
        if self._mpc_is_behind and revision == 0:
            return  # a restarted MPC, which doesn't know the target yet
        try:
            self._mrt.accept(policy)
        finally:
            self._answer()

    def _on_target(self, message: JointTrajectory) -> None:
        settings = self._mrt.settings
        now = max(self._mrt.time, 0.0)
        self._arrival.expect(accepted=False)  # which stands if it is refused
        target = messages.read_target(message, self._names, settings.target, now)
        self._mrt.configure(self._scope.aimed(settings, target))
        self._arrival.expect(accepted=True)

    def _on_settings(self, message: String) -> None:
        ours = self._mrt.settings
        theirs = self._decode_settings(ours, message.data)
        self._mpc_is_behind = theirs.revision < ours.revision
        if theirs is not ours and not self._mpc_is_behind:
            self._mrt.configure(theirs)
            self._arrival.keep_refusal()

    def _ask(self, observation: Observation | None) -> None:
        if observation is not None and not self._mrt.standing_by:
            message = messages.write_observation(self._observation, observation, len(self._names))
            self._observations.publish(message)

    def _answer(self) -> None:
        if not (self._unanswered and self._arming.ready and self._is_leader):
            return
        self._arming.check(takes_over=self._standby is not None and self._standby.has_followed)
        if self.task.plant.lockstep and self._mrt.unanswered and not self._mrt.disabled:
            return
        if (effort := self._mrt.command()) is not None:
            self._send(effort)
            self._unanswered = False
            self._answered_at = monotonic()
            if self._mrt.policy_age > self._late_age and not self._mrt.disabled:
                self._late_time += 1 / self.task.mrt.rate

    @property
    def _is_leader(self) -> bool:
        return self._standby is None or self._standby.is_leader

    def _send(self, effort: Array) -> None:
        if not self._is_leader:
            return
        self._commands.send(effort, self._mrt.setpoint if self._has_stepper else None)
        self._announce()

    def _announce(self) -> None:
        mrt = self._mrt
        self._arrival.publish()
        if (state := (mrt.mode, mrt.disabled, mrt.standing_by, mrt.held)) != self._reported:
            self._reported = state
            if self._standby is not None:  # at once, so that a stop outlives this process
                self._standby.beat()
            self._arming.publish()
            self.get_logger().info(self.health()[1])
            self.report()

    def _remark(self) -> None:
        """Each kind of remark goes into the log once."""
        remarks = self._mrt.condition.remarks | self._conflicts.remarks
        for name, words in remarks.items():
            if name not in self._remarked:
                self._remarked.add(name)
                self.get_logger().warning(words)

    def _on_change(self) -> None:
        """The leader of a pair has changed, or the other MRT was enabled or disabled."""
        mrt = self._mrt
        self._conflicts.forget_controllers()
        if self._unanswered and not mrt.standing_by:
            if self._standby is not None and self._standby.has_followed:  # or the plant still waits
                self._answered_at = self._measured_at
            self._unanswered = self._plant_waits or not self._is_silent
            self._ask(mrt.unanswered)
        self._on_arming()

    def _on_board(self, message: String) -> None:
        self._arming.hear_board(board_state.decode(message.data))
        self._announce()

    def _on_arming(self) -> None:
        if self._standby is not None and self._arming.ready:
            self._standby.begin()
        if self._mrt.disabled and self._has_commanded and not self._unanswered:
            self._send(self._mrt.effort)  # in place of the last answer
        self._answer()
        self._announce()

    @property
    def _is_silent(self) -> bool:
        return monotonic() - self._answered_at > self.task.mrt.measurement_timeout

    def _watch(self) -> None:
        mrt = self._mrt
        timeout = self.task.mrt.measurement_timeout
        if (
            self._is_silent
            and not self._plant_waits
            and mrt.mode is not Mode.STOPPED
            and not mrt.held
            and self._is_leader
        ):
            self._send(mrt.release(f"no new measurement for {timeout:g} s"))
        if self._mpc_is_behind:
            self._mpc_is_behind = False
            self._shared.publish(String(data=encode(mrt.settings)))
        self._policy_age.publish(mrt.time, mrt.policy_age)


def main() -> None:
    run(MrtNode, law="energy, lqr, or a Python file with a function law(task)")


if __name__ == "__main__":
    main()
