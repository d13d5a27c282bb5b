"""Two-wheelers as free bodies on MuJoCo's floor. They share no code with the product."""

import math
import tempfile
from collections import deque
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from cartpole_mpc import load_task

GRAVITY = 9.81
VOLTS = 12.0
TIMESTEP = 0.001


class Robot(NamedTuple):
    """As its builder believes it to be. The default is like the bundled balancer."""

    mass: float = 0.9  # kg, of the body
    height: float = 0.07  # m from the axle to the body's centre of mass
    radius: float = 0.04
    track: float = 0.17
    wheel_mass: float = 0.05
    imu_height: float = 0.1
    stall_torque: float = 0.72  # N m at the wheel
    free_speed: float = 40.0  # rad/s. With 0, the motor is commanded in N m.
    armature: float = 4e-4
    friction: float = 0.01  # N m
    dead_band: float = 0.4  # V
    counts: int = 1320
    stepper: float = 0.0  # rad/s². It is then sent its velocity, of up to `free_speed`.
    skid: float = 0.0  # rad of lean, either way, at which one meets the floor
    ahead: float = 0.0  # m by which the body's centre of mass is ahead of the axle

    @property
    def moments(self):
        """Of the body, as a box."""
        x, y, z = 0.7 * self.height, 0.8 * self.track, 2.4 * self.height
        return self.mass / 12 * np.array([y * y + z * z, x * x + z * z, x * x + y * y])

    @property
    def wheel_moments(self):
        return self.wheel_mass * self.radius**2 * np.array([0.35, 0.6, 0.35])

    def urdf(self):
        def inertial(x, z, mass, moments):
            xx, yy, zz = moments
            return (
                f'<inertial><origin xyz="{x} 0 {z}"/><mass value="{mass}"/>'
                f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>'
            )

        wheels = (
            f'<joint name="{name}" type="continuous"><parent link="body"/>'
            f'<child link="{name}_wheel"/><origin xyz="0 {side * self.track / 2} 0"/>'
            f'<axis xyz="0 1 0"/></joint><link name="{name}_wheel">'
            f"{inertial(0, 0, self.wheel_mass, self.wheel_moments)}<collision>"
            f'<origin rpy="1.5708 0 0"/><geometry><cylinder radius="{self.radius}" length="0.02"/>'
            "</geometry></collision></link>"
            for name, side in (("left", 1), ("right", -1))
        )
        return (
            '<robot name="robot"><link name="body">'
            f"{inertial(self.ahead, self.height, self.mass, self.moments)}"
            '</link><link name="imu"/><joint name="mount" type="fixed"><parent link="body"/>'
            f'<child link="imu"/><origin xyz="0 0 {self.imu_height}"/></joint>'
            f"{''.join(wheels)}</robot>"
        )

    def task(self, keys=None):
        motor = {"armature": self.armature, "friction": self.friction, "counts": self.counts}
        if self.stepper:
            motor = {"max_acceleration": self.stepper, "max_velocity": self.free_speed}
        elif self.free_speed:
            constant = VOLTS / self.free_speed
            motor |= {"max_voltage": VOLTS, "torque_constant": constant}
            motor |= {"resistance": constant * VOLTS / self.stall_torque}
            motor |= {"dead_band": self.dead_band}
        else:
            motor |= {"max_effort": self.stall_torque}
        both = {f"joints.{j}.{k}": value for j in ("left", "right") for k, value in motor.items()}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "robot.urdf")
            path.write_text(self.urdf())
            return load_task(path, both | {"mrt.rate": 200} | (keys or {}))


def random_robot(rng):
    """From 0.3 to 12 kg, on wheels of 30 to 200 mm. A third have motors that take a torque."""
    size = rng.uniform()

    def sized(least, most):
        return least * (most / least) ** np.clip(size + rng.uniform(-0.25, 0.25), 0, 1)

    total, radius, height = sized(0.3, 12), sized(0.03, 0.2), sized(0.04, 0.35)
    wheel_mass = total * rng.uniform(0.03, 0.1)
    stall_torque = total * GRAVITY * radius / 2 * rng.uniform(0.8, 3)
    geared = rng.uniform() < 2 / 3
    return Robot(
        mass=total - 2 * wheel_mass,
        height=height,
        radius=radius,
        track=(radius + height) * rng.uniform(1, 2),
        wheel_mass=wheel_mass,
        imu_height=height * rng.uniform(0, 1.6),
        stall_torque=stall_torque,
        free_speed=geared * rng.uniform(1.2, 2.4) * math.sqrt(GRAVITY * (radius + height)) / radius,
        armature=total * radius**2 / 2 * rng.uniform(0.1, 0.6) * (1 if geared else 0.05),
        friction=stall_torque * rng.uniform(0.005, 0.025),
        dead_band=rng.uniform(0.1, 0.6),
        counts=int(rng.choice([1320, 2048, 4096])),
    )


def with_steppers(robot):
    length = robot.radius + robot.height
    return robot._replace(
        armature=0.15 * robot.mass * robot.radius**2,
        stepper=0.6 * GRAVITY / robot.radius,
        free_speed=1.5 * math.sqrt(GRAVITY * length) / robot.radius,
    )


class Grip(NamedTuple):
    """A hand on the top of the body. It leaves free whatever is NaN."""

    point: tuple = (math.nan,) * 3  # m, in the floor's axes. With a height, it bears the weight.
    pitch: float = math.nan  # with one, it keeps it from rolling and turning too
    firmness: float = 25.0  # rad/s


class Flaws(NamedTuple):
    """How the real one differs."""

    mass: float = 1.0  # factors
    wheel_mass: float = 1.0
    centre: tuple = (0.0, 0.0, 0.0)  # m
    gyro_bias: tuple = (0.0, 0.0, 0.0)  # rad/s
    accelerometer_bias: tuple = (0.0, 0.0, 0.0)  # m/s²
    noise: float = 0.0  # times 0.005 rad/s and 0.1 m/s²
    imu_lag: float = 0.0  # s
    delay: float = 0.0  # s
    width: float = 0.0  # m of a flat tyre, which scrubs in a turn. Else each touches at one point.


NO_FLAWS = Flaws()


def random_flaws(rng):
    way = rng.uniform(-0.8, 0.8) + math.pi * rng.integers(2)  # mostly ahead or behind
    return Flaws(
        *(1 + 0.2 * rng.choice([-1, 1], 2)),
        centre=0.005 * np.array([math.cos(way), 0, math.sin(way)]),
        gyro_bias=0.03 * rng.choice([-1, 1], 3),
        accelerometer_bias=rng.uniform(-0.2, 0.2, 3),
        noise=1.0,
        imu_lag=0.003,
        delay=0.01,
    )


class OnFloor:
    """`read` gives the arguments of `Controller.step`, and `step` takes its answer."""

    def __init__(self, robot, flaws=NO_FLAWS, pitch=0.0, rate=200, seed=0, obstacle=""):
        """`obstacle` has the attributes of one more geom on the floor."""
        self.robot, self.flaws, self.period = robot, flaws, 1 / rate
        self.model = mujoco.MjModel.from_xml_string(_mjcf(robot, flaws, pitch, obstacle))
        self._substeps = math.ceil(self.period / TIMESTEP - 1e-9)
        self.model.opt.timestep = self.period / self._substeps
        self.data = mujoco.MjData(self.model)
        self.steps = 0
        self.force = np.zeros(3)  # N on the body's centre of mass, in the floor's axes
        self.grip = None
        self._rng = np.random.default_rng(seed)
        self._in_flight = deque([np.zeros(2)] * round(flaws.delay * rate))
        down = self._axes.T @ [0, 0, GRAVITY]
        self._imu = np.append(np.zeros(3), down)  # a hand has held it until now

    @property
    def time(self):
        return self.steps * self.period

    @property
    def pitch(self):
        axes = self._axes
        return math.atan2(-axes[2, 0], axes[2, 2])

    @property
    def heading(self):
        return math.atan2(-self._axes[0, 1], self._axes[1, 1])

    @property
    def place(self):
        """[2] m, of the middle of the axle."""
        return self.data.qpos[:2].copy()

    @property
    def speed(self):
        return self.data.qvel[:2] @ [math.cos(self.heading), math.sin(self.heading)]

    @property
    def turn_rate(self):
        return (self._axes @ self.data.qvel[3:6])[2]

    @property
    def wheel_speeds(self):
        return self.data.qvel[6:].copy()

    @property
    def top(self):
        """[3] m, where a hand grips it."""
        return self.data.qpos[:3] + 2 * self.robot.height * self._axes[:, 2]

    def read(self):
        flaws, count = self.flaws, math.tau / self.robot.counts
        noise = flaws.noise * np.repeat([0.005, 0.1], 3) * self._rng.normal(size=6)
        imu = self._imu + np.append(flaws.gyro_bias, flaws.accelerometer_bias) + noise
        return self.time, [math.nan, *(count * np.floor(self.data.qpos[7:] / count))], None, imu

    def step(self, command):
        robot = self.robot
        self._in_flight.append(np.array(command))
        torque = self._in_flight.popleft()
        if robot.free_speed and not robot.stepper:
            net = torque - torque.clip(-robot.dead_band, robot.dead_band)
            torque = net / VOLTS * robot.stall_torque
        self.data.ctrl = torque
        self.data.xfrc_applied[1] = [*self.force, 0, 0, 0]
        share = 1 / (1 + self.flaws.imu_lag / self.model.opt.timestep)
        for _ in range(self._substeps):
            if self.grip:
                self._hold(*self.grip)
            mujoco.mj_step(self.model, self.data)
            self._imu += share * (self.data.sensordata - self._imu)
        self.steps += 1

    def _hold(self, point, pitch, firmness):
        axes, mass = self._axes, self.model.body_subtreemass[1]
        spin, arm = axes @ self.data.qvel[3:6], 2 * self.robot.height * axes[:, 2]
        velocity = self.data.qvel[:3] + _cross(spin, arm)
        wanted = firmness * (firmness * (point - self.top) - 2 * velocity) + [0, 0, GRAVITY]
        force = mass * np.where(np.isnan(wanted), 0, wanted)
        torque = _cross(self.top - self.data.xipos[1], force)
        if not math.isnan(pitch):
            error = (pitch - self.pitch) * axes[:, 1] + _cross(axes[:, 1], axes[:, 1] * [1, 1, 0])
            inertia = self.robot.moments[1] + mass * self.robot.height**2
            torque += inertia * firmness * (firmness * error - 2 * spin)
        self.data.xfrc_applied[1] = [*(self.force + force), *torque]

    @property
    def _axes(self):
        axes = np.zeros(9)
        mujoco.mju_quat2Mat(axes, self.data.qpos[3:7])
        return axes.reshape(3, 3)


def _cross(a, b):
    product = np.zeros(3)
    mujoco.mju_cross(product, a, b)
    return product


def _skids(robot):
    """Each is far enough out for the robot to rest on it."""
    sin, cos, size = math.sin(robot.skid), math.cos(robot.skid), robot.radius / 10
    out, up = 1.5 * robot.height * sin + robot.radius, size - robot.radius
    for side in (-1, 1) if robot.skid else ():
        place = f"{side * (out * cos - up * sin)} 0 {out * sin + up * cos}"
        yield f'<geom type="sphere" pos="{place}" size="{size}" friction="0.3" priority="1"/>'


def _mjcf(robot, flaws, pitch, obstacle):
    def words(values):
        return " ".join(map(str, np.ravel(values)))

    back_emf = robot.stall_torque / robot.free_speed if robot.free_speed else 0
    motor = "motor"
    if robot.stepper:
        most, back_emf = robot.stall_torque, 0
        motor = f'velocity kv="{30 * most * robot.radius}" forcerange="{-most} {most}"'
    tyre = f'type="ellipsoid" size="{words(robot.radius * np.array([1, 0.5, 1]))}"'
    if flaws.width:
        tyre = f'type="cylinder" size="{robot.radius} {flaws.width / 2}" zaxis="0 1 0"'
    wheels = (
        f'<body pos="0 {side * robot.track / 2} 0"><joint name="{name}" axis="0 1 0"'
        f' armature="{robot.armature}" damping="{back_emf}" frictionloss="{robot.friction}"/>'
        f'<inertial pos="0 0 0" mass="{flaws.wheel_mass * robot.wheel_mass}"'
        f' diaginertia="{words(flaws.wheel_mass * robot.wheel_moments)}"/>'
        f"<geom {tyre}/></body>"
        for name, side in (("left", 1), ("right", -1))
    )
    obstacle = obstacle and f'<geom {obstacle} contype="0" conaffinity="1"/>'
    top = robot.radius + 2 * robot.height
    return f"""<mujoco><compiler angle="radian"/>
      <option timestep="{TIMESTEP}" integrator="implicitfast" cone="elliptic" impratio="10"/>
      <default><geom contype="1" conaffinity="0" friction="0.9" solref="0.005 1"/></default>
      <worldbody><geom type="plane" size="0 0 1" contype="0" conaffinity="1"/>{obstacle}
        <body pos="0 0 {robot.radius}" euler="0 {pitch} 0"><freejoint/>
          <inertial pos="{words(np.add([robot.ahead, 0, robot.height], flaws.centre))}"
            mass="{flaws.mass * robot.mass}" diaginertia="{words(flaws.mass * robot.moments)}"/>
          <geom type="sphere" pos="0 0 {top}" size="{1.5 * robot.radius}"/>
          <site name="imu" pos="0 0 {robot.imu_height}"/>{"".join([*_skids(robot), *wheels])}
        </body></worldbody>
      <actuator><{motor} joint="left"/><{motor} joint="right"/></actuator>
      <sensor><gyro site="imu"/><accelerometer site="imu"/></sensor></mujoco>"""
