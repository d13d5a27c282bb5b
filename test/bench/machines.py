"""Carts and rotary pendulums of any size, and the tasks that state them."""

import math
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cartpole_mpc import load_task

GRAVITY = 9.81  # m/s^2


@dataclass(frozen=True)
class Machine:
    """A uniform rod on a cart or on an arm, in SI units. The effort is a force or a torque."""

    drive: str  # effort, voltage or stepper
    carrier: float  # the cart's mass, or the arm's moment of inertia
    pole_mass: float
    pole_length: float
    travel: float  # each way
    counts: tuple[float, float]  # the size of one, for each encoder
    max_command: float
    bundled: str = ""  # the task that states it; without one, it writes its own
    max_speed: float = math.inf
    ramps: bool = True  # a stepper's driver ramps to each velocity, or else jumps to it
    arm_length: float = 0.0  # 0 for a cart
    effort_per_volt: float = 1.0
    back_emf: float = 0.0  # effort for a unit of speed
    dead_band: float = 0.0
    lag: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    sliding_friction: float = 0.0
    static_friction: float = 0.0
    pole_damping: float = 0.0

    @property
    def joint(self):
        """The driven joint's name. The pole's is "hinge"."""
        return "shoulder" if self.arm_length else "slider"

    def task(self, keys):
        """As on hardware, with encoders only."""
        hardware = {"plant.backend": "external", "plant.measure_velocity": False}
        hardware["mrt.start_enabled"] = True
        hardware[f"plant.joints.{self.joint}.resolution"] = self.counts[0]
        hardware["plant.joints.hinge.resolution"] = self.counts[1]
        if self.bundled:
            return load_task(self.bundled, hardware | keys)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "machine.urdf")
            path.write_text(self.urdf(), "utf-8")
            return load_task(path, self.keys() | hardware | keys)

    def keys(self):
        leaves = {"stiffness": self.stiffness, "dead_band": self.dead_band, "lag": self.lag}
        leaves |= {"friction": self.sliding_friction, "static_friction": self.static_friction}
        if self.drive == "effort":
            leaves["max_effort"] = self.max_command
        elif self.drive == "stepper":
            leaves |= {"max_acceleration": self.max_command, "max_velocity": self.max_speed}
        else:
            torque_constant = self.back_emf / self.effort_per_volt
            leaves["max_voltage"] = self.max_command
            leaves["torque_constant"] = torque_constant
            leaves["resistance"] = torque_constant / self.effort_per_volt
        keys = {f"joints.{self.joint}.{leaf}": value for leaf, value in leaves.items()}
        return keys | {"mrt.rate": 200.0}

    def urdf(self):
        arm = self.arm_length
        if arm:
            kind, axis, link = "revolute", "0 0 1", "arm"
            mass = 3 * self.carrier / arm**2
            carrier = _inertial(mass, f"0 {-arm / 2} 0", self.carrier / 4, 0, self.carrier / 4)
        else:
            kind, axis, link = "prismatic", "1 0 0", "cart"
            carrier = _inertial(self.carrier, "0 0 0", 0, 0, 0)
        across = self.pole_mass * self.pole_length**2 / 12
        pole = _inertial(self.pole_mass, f"0 0 {self.pole_length / 2}", across, across, 0)
        return f"""<robot name="machine"><link name="base"/>
          <joint name="{self.joint}" type="{kind}">
            <parent link="base"/><child link="{link}"/><axis xyz="{axis}"/>
            <limit lower="{-self.travel}" upper="{self.travel}" effort="1000" velocity="1000"/>
            <dynamics damping="{self.damping}"/></joint>
          <link name="{link}">{carrier}</link>
          <joint name="hinge" type="continuous">
            <parent link="{link}"/><child link="pole"/>
            <origin xyz="0 {-arm} 0"/><axis xyz="0 1 0"/>
            <dynamics damping="{self.pole_damping}"/></joint>
          <link name="pole">{pole}</link></robot>"""


def _inertial(mass, centre, ixx, iyy, izz):
    return f"""<inertial><origin xyz="{centre}"/><mass value="{mass}"/>
      <inertia ixx="{ixx}" iyy="{iyy}" izz="{izz}" ixy="0" ixz="0" iyz="0"/></inertial>"""


ROTARY = Machine(
    bundled="desktop_rotary",
    drive="voltage",
    carrier=0.095 * 0.085**2 / 3,
    pole_mass=0.024,
    pole_length=0.129,
    travel=math.pi / 2,
    counts=(math.tau / 2048, math.tau / 2048),
    max_command=10.0,
    arm_length=0.085,
    effort_per_volt=0.042 / 8.4,
    back_emf=0.042**2 / 8.4,
    stiffness=0.002,
    damping=2.7e-4,
    pole_damping=5e-5,
)
STEPPER = Machine(
    bundled="stepper_cart",
    drive="stepper",
    carrier=0.2,
    pole_mass=0.089,
    pole_length=0.4,
    travel=0.2,
    counts=(1e-3 / 80, math.tau / 2400),
    max_command=9.5,
    max_speed=0.6,
    pole_damping=1e-4,
)
DC_CART = Machine(
    bundled="dc_cart",
    drive="voltage",
    carrier=0.5,
    pole_mass=0.12,
    pole_length=0.4,
    travel=0.4,
    counts=(5e-5, math.tau / 2400),
    max_command=12.0,
    back_emf=8.0,
    dead_band=1.5,
    lag=0.02,
    sliding_friction=1.5,
    static_friction=2.4,
    pole_damping=1e-4,
)
CARTPOLE = Machine(
    bundled="cartpole",
    drive="effort",
    carrier=2.0,
    pole_mass=0.2,
    pole_length=1.0,
    travel=1.0,
    counts=(1e-4, math.tau / 4096),
    max_command=5.0,
)
SMALL_CART = Machine(
    drive="effort",
    carrier=0.6,
    pole_mass=0.1,
    pole_length=0.4,
    travel=0.4,
    counts=(2.5e-5, math.tau / 2400),
    max_command=12.0,
    damping=1.0,
    pole_damping=2e-4,
)
SMALL_STEPPER = replace(SMALL_CART, drive="stepper", max_command=10.0, max_speed=1.0)


def sticky_cart(mass, pole_length, dead_band):
    """The DC cart at another size, with its motor and its friction in proportion to its mass."""
    scale = mass / DC_CART.carrier
    longer = pole_length / DC_CART.pole_length
    return replace(
        DC_CART,
        bundled="",
        carrier=mass,
        pole_mass=scale * DC_CART.pole_mass,
        pole_length=pole_length,
        travel=longer * DC_CART.travel,
        effort_per_volt=scale * DC_CART.effort_per_volt,
        back_emf=scale * DC_CART.back_emf / math.sqrt(longer),
        dead_band=dead_band,
        sliding_friction=scale * DC_CART.sliding_friction,
        static_friction=scale * DC_CART.static_friction,
        pole_damping=scale * longer**1.5 * DC_CART.pole_damping,
    )


def random_machine(seed):
    """A cart or an arm with any drive, and a pole of 0.15 to 1.2 m, that can be swung up."""
    uniform = np.random.default_rng([seed, 2]).uniform
    drive = ("effort", "voltage", "stepper")[seed % 3]
    rotary = seed % 2 == 1
    length = 0.15 * 8 ** uniform()
    pole_mass = length * uniform(0.1, 0.5)
    lever = length * uniform(0.6, 1.2) if rotary else 1.0
    carrier = pole_mass * lever**2 * (uniform(0.7, 2) if rotary else uniform(2, 10))
    inertia = carrier + pole_mass * lever**2
    frequency = math.sqrt(1.5 * GRAVITY / length)
    acceleration = uniform(8, 18) / lever
    speed = uniform(0.6, 1.2) * math.sqrt(GRAVITY * length) / lever
    effort = inertia * acceleration
    turn = math.tau / 2 ** round(uniform(11, 13))
    machine = Machine(
        drive=drive,
        carrier=carrier,
        pole_mass=pole_mass,
        pole_length=length,
        travel=uniform(1.5, 2.6) if rotary else length * uniform(0.8, 1.5),
        counts=(turn if rotary else length * uniform(0.5e-4, 2e-4), turn),
        max_command=effort,
        arm_length=lever if rotary else 0.0,
        damping=inertia * frequency * uniform(0.01, 0.2),
        pole_damping=pole_mass * length**2 / 3 * frequency * uniform(0.002, 0.02),
    )
    if drive == "stepper":
        return replace(machine, max_command=acceleration, max_speed=speed)
    if drive == "voltage":
        per_volt = effort / 12
        return replace(machine, max_command=12.0, effort_per_volt=per_volt, back_emf=effort / speed)
    return machine
