"""Conversions to and from ROS messages. Reading one that is not acceptable raises InputError."""

import math
from array import array
from typing import NamedTuple

import numpy as np
from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from cartpole_mpc.analysis.journey import DRIVE_TIMEOUT
from cartpole_mpc.control.mrt.policies import Observation
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.control.target import MAX_WAYPOINTS, Target, Waypoints
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.odometry import ODOM, FloorPose
from cartpole_mpc.model.two_wheeler import FOOTPRINT
from cartpole_mpc.protocol import wire
from cartpole_mpc.protocol.fields import bounded, pick, seconds
from cartpole_mpc.protocol.health import Health
from cartpole_mpc.task.rig import Rig

OTHER_CLOCK = 3600.0  # s: a stamp this far from the plant's time was not taken from it


def set_stamp(stamp: Time | Duration, t: float) -> None:
    whole = math.floor(t)
    carry, stamp.nanosec = divmod(round((t - whole) * 1e9), 10**9)
    stamp.sec = whole + carry


def doubles(values: Array) -> array:
    """rclpy copies an array.array at once, but a list number by number."""
    return array("d", values.tobytes())


def write_state(
    message: JointState, t: float, q: Array, v: Array | None, effort: Array | None
) -> JointState:
    """Fill a message that already has its names; reusing one is faster than making one."""
    set_stamp(message.header.stamp, t)
    message.position = doubles(q)
    message.velocity = array("d") if v is None else doubles(v)
    message.effort = array("d") if effort is None else doubles(effort)
    return message


def empty_imu(link: str) -> Imu:
    message = Imu()
    message.header.frame_id = link
    message.orientation_covariance[0] = -1.0  # it has no orientation
    return message


def write_imu(message: Imu, t: float, readings: Array) -> Imu:
    """`readings` are [gx, gy, gz, ax, ay, az]."""
    set_stamp(message.header.stamp, t)
    gyro, force = message.angular_velocity, message.linear_acceleration
    gyro.x, gyro.y, gyro.z, force.x, force.y, force.z = readings.tolist()
    return message


def drive_message(speed: float, turn_rate: float) -> TwistStamped:
    message = TwistStamped()
    message.header.frame_id = FOOTPRINT
    message.twist.linear.x, message.twist.angular.z = float(speed), float(turn_rate)
    return message


def drive_time(message: TwistStamped, now: float) -> float:
    """The plant's time from which it counts: its stamp, if that is by the plant's clock."""
    stamp = seconds(message.header.stamp)
    if not stamp or not 0 <= now - stamp <= OTHER_CLOCK:
        return now
    if now - stamp > DRIVE_TIMEOUT:
        raise InputError(
            f"its stamp is {now - stamp:.2f} s old; set the clocks alike, or leave the stamp zero"
        )
    return stamp


def odometry_message(t: float, pose: FloorPose, speed: float, turn_rate: float) -> Odometry:
    message = Odometry(child_frame_id=FOOTPRINT)
    message.header.frame_id = ODOM
    set_stamp(message.header.stamp, t)
    position, orientation = message.pose.pose.position, message.pose.pose.orientation
    position.x, position.y = pose.x, pose.y
    orientation.z, orientation.w = math.sin(pose.heading / 2), math.cos(pose.heading / 2)
    message.twist.twist.linear.x, message.twist.twist.angular.z = speed, turn_rate
    return message


class ObservationNames(NamedTuple):
    """What is not a joint is sent as the position of one more, such as "slider/lag"."""

    joints: list[str]
    drive_states: list[str]
    learnt: list[str]

    @classmethod
    def of(cls, settings: Settings) -> "ObservationNames":
        joints = list(settings.task.joints)
        drive_states = [
            f"{joints[drive.joint]}/{name}"
            for drive in settings.rig.drives
            for name in ["slew"] * drive.slews + ["lag"] * drive.lags
        ]
        count = 0 if settings.unknowns is None else settings.unknowns.size
        return cls(joints, drive_states, [f"learnt/{i}" for i in range(count)])


def write_observation(message: JointState, observation: Observation, n: int) -> JointState:
    t, x, disturbance, learnt = observation
    q = x[:n]
    v = x[n : 2 * n]
    if len(message.name) > n:
        q = np.concatenate([q, x[2 * n :], [] if learnt is None else learnt])
        none = np.zeros(len(q) - n)
        v = np.append(v, none)
        disturbance = None if disturbance is None else np.append(disturbance, none)
    return write_state(message, t, q, v, disturbance)


def read_observation(message: JointState, names: ObservationNames) -> Observation:
    state = pick(message, "position", names.joints) + pick(message, "velocity", names.joints)
    if names.drive_states and names.drive_states[0] in message.name:
        state += pick(message, "position", names.drive_states)
    disturbance = None
    if message.effort:
        disturbance = bounded("effort", pick(message, "effort", names.joints))
    learnt = None
    if names.learnt and names.learnt[0] in message.name:
        learnt = bounded("learnt model", pick(message, "position", names.learnt))
    return Observation(seconds(message.header.stamp), bounded("state", state), disturbance, learnt)


def read_healths(message: DiagnosticArray, namespace: str) -> list[Health]:
    """Of one rig's nodes, as all rigs share the topic."""
    return [Health.of(status) for status in message.status if status.hardware_id == namespace]


def wrench_message(link: str, t: float, wrench: Array) -> WrenchStamped:
    message = WrenchStamped()
    message.header.frame_id = link
    set_stamp(message.header.stamp, t)
    force, torque = message.wrench.force, message.wrench.torque
    force.x, force.y, force.z, torque.x, torque.y, torque.z = wrench.tolist()
    return message


def empty_policy(layout: wire.PolicyFormat) -> Float64MultiArray:
    message = Float64MultiArray()
    message.layout.dim = [MultiArrayDimension(**d._asdict()) for d in layout.dimensions()]
    message.layout.data_offset = wire.HEADER_SIZE
    return message


def read_policy(message: Float64MultiArray, layout: wire.PolicyFormat) -> wire.Received:
    decoded = layout.decode(np.frombuffer(message.data))
    if not message.layout.dim or message.layout.dim[0].size != len(decoded.policy.times):
        raise InputError("its length does not match its layout")
    return decoded


def plan_message(rig: Rig, policy: Policy) -> JointTrajectory:
    message = JointTrajectory(joint_names=rig.model.joint_names)
    set_stamp(message.header.stamp, policy.times[0])
    for t, x, tau in zip(policy.times, policy.states, policy.inputs @ rig.selection.T, strict=True):
        q, v = map(doubles, x[: 2 * rig.n].reshape(2, -1))
        point = JointTrajectoryPoint(positions=q, velocities=v, effort=doubles(tau))
        set_stamp(point.time_from_start, t - policy.times[0])
        message.points.append(point)
    return message


def read_target(message: JointTrajectory, names: list[str], present: Target, now: float) -> Target:
    """A set-point, or waypoints that start from where the `present` target is `now`."""
    listed = message.joint_names
    points = message.points
    if not listed or len(set(listed)) != len(listed):
        raise InputError("joint_names is empty, or has a name twice")
    if not 1 <= len(points) < MAX_WAYPOINTS:
        raise InputError(
            f"it has {len(points)} points, and must have from 1 to {MAX_WAYPOINTS - 1}"
        )
    at_rest = [0.0] * len(listed)
    for point in points:
        if len(point.positions) != len(listed) or len(point.velocities) not in (0, len(listed)):
            raise InputError(f"each point needs a value for each of its {len(listed)} joints")
    start = seconds(message.header.stamp)
    if not start or abs(start - now) > OTHER_CLOCK:
        start = now
    waypoints = Waypoints(
        list(listed),
        np.array([seconds(point.time_from_start) for point in points]),
        np.array([point.positions for point in points]),
        np.array([point.velocities or at_rest for point in points]),
    )
    return waypoints.target(names, present, now, start)


def waypoints_message(waypoints: Waypoints) -> JointTrajectory:
    """With no stamp, so that they are timed from their arrival."""
    message = JointTrajectory(joint_names=waypoints.joints)
    for t, q, v in zip(*waypoints[1:], strict=True):
        point = JointTrajectoryPoint(positions=doubles(q), velocities=doubles(v))
        set_stamp(point.time_from_start, t)
        message.points.append(point)
    return message
