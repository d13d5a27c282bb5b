"""A two-wheeler's equations, against the textbook's and against a free body on MuJoCo's floor."""

import math

import mujoco
import numpy as np
import pytest
from helpers import write

from cartpole_mpc import Model

G, RADIUS, TRACK = 9.81, 0.06, 0.24
MASS, MOMENTS = 2.0, (0.03, 0.02, 0.012)  # the body's, about its centre
WHEEL_MASS, ACROSS, AXIAL = 0.3, 4e-4, 7e-4
HEIGHT = 0.15
SIGNS = [(1, 1), (1, -1), (-1, -1)]  # of the wheels' axes along y


def model_of(folder, signs, centre):
    def inertial(xyz, mass, xx, yy, zz):
        return f"""<inertial><origin xyz="{xyz}"/><mass value="{mass}"/>
          <inertia ixx="{xx}" iyy="{yy}" izz="{zz}"/></inertial>"""

    wheels = "".join(
        f"""<joint name="{name}" type="continuous"><parent link="body"/><child link="{name}"/>
          <origin xyz="0 {side * TRACK / 2} 0"/><axis xyz="0 {sign} 0"/></joint>
        <link name="{name}">{inertial("0 0 0", WHEEL_MASS, ACROSS, AXIAL, ACROSS)}
          <collision><geometry><sphere radius="{RADIUS}"/></geometry></collision></link>"""
        for name, side, sign in zip(("left", "right"), (1, -1), signs, strict=True)
    )
    body = f'<link name="body">{inertial(centre, MASS, *MOMENTS)}</link>'
    return Model.from_urdf(write(folder / "robot.urdf", f'<robot name="r">{body}{wheels}</robot>'))


@pytest.mark.parametrize("signs", SIGNS)
def test_the_equations_are_the_textbooks(tmp_path, signs):
    """Kim and Kwon (2015), in the travel x, the pitch and the heading."""
    model = model_of(tmp_path, signs, f"0 0 {HEIGHT}")
    m, l, r, d = MASS, HEIGHT, RADIUS, TRACK
    I1, I2, I3 = MOMENTS
    left, right = signs
    to_textbook = np.array(
        [[r, left * r / 2, right * r / 2], [1, 0, 0], [0, -left * r / d, right * r / d]]
    )
    for q, v, torques in np.random.default_rng(0).uniform(-3, 3, (5, 3, 3)):
        speed, rate, turn = to_textbook @ v
        s, c = math.sin(q[0]), math.cos(q[0])
        rolling, skew = WHEEL_MASS + AXIAL / r**2, I3 - I1 - m * l**2
        M = np.diag([m + 2 * rolling, I2 + m * l**2, I3 + 2 * ACROSS + rolling * d**2 / 2])
        M[0, 1] = M[1, 0] = m * l * c
        M[2, 2] -= skew * s**2
        bias = [
            -m * l * (turn**2 + rate**2) * s,
            skew * turn**2 * s * c - m * G * l * s,
            (m * l * speed - 2 * skew * rate * c) * turn * s,
        ]
        T_left, T_right = torques[1:] * signs
        drive = [(T_left + T_right) / r, -(T_left + T_right), (T_right - T_left) * d / (2 * r)]
        ours = to_textbook @ model.forward_dynamics(q, v, [0, *torques[1:]])
        assert ours == pytest.approx(np.linalg.solve(M, np.subtract(drive, bias)))


@pytest.mark.parametrize("signs", SIGNS[:2])
@pytest.mark.parametrize("centre", [f"0 0 {HEIGHT}", f"0.03 -0.02 {HEIGHT}"])
def test_it_moves_as_a_free_body_that_rolls_and_turns(tmp_path, signs, centre):
    """Both take the same torques, which hold MuJoCo's up as it sways and spins up."""
    model = model_of(tmp_path, signs, centre)
    wheels = "".join(
        f"""<body pos="0 {side * TRACK / 2} 0"><joint axis="0 {sign} 0"/><geom size="{RADIUS}"/>
          <inertial pos="0 0 0" mass="{WHEEL_MASS}" diaginertia="{ACROSS} {AXIAL} {ACROSS}"/>
        </body>"""
        for side, sign in zip((1, -1), signs, strict=True)
    )
    free = mujoco.MjModel.from_xml_string(
        f"""<mujoco><option timestep="0.0001" cone="elliptic" impratio="100"/>
        <default><geom friction="3" solref="0.001 1"/></default>
        <worldbody><geom type="plane" size="0 0 1"/><body pos="0 0 {RADIUS}"><freejoint/>
          <inertial pos="{centre}" mass="{MASS}" diaginertia="{" ".join(map(str, MOMENTS))}"/>
          {wheels}</body></worldbody></mujoco>"""
    )
    data = mujoco.MjData(free)

    def state():
        axes = data.xmat[1].reshape(3, 3)
        pitch = math.atan2(-axes[2, 0], axes[2, 2])
        return np.array([[pitch, *data.qpos[7:]], [data.qvel[4], *data.qvel[6:]]])

    measured, predicted = [], []
    mujoco.mj_step(free, data, 100)
    while data.time < 1.2:
        mujoco.mj_forward(free, data)
        q, v = state()
        lean = 0.3 * math.sin(5 * data.time) - math.atan2(float(centre.split()[0]), HEIGHT)
        ahead = 2 * (q[0] - lean) + 0.15 * v[0]
        data.qfrc_applied[6:] = torques = (ahead + np.array([-0.03, 0.03])) * signs
        mujoco.mj_step(free, data, 50)  # the contacts take up the new load
        mujoco.mj_forward(free, data)
        measured.append([data.qacc[4], *data.qacc[6:]])
        predicted.append(model.forward_dynamics(*state(), [0, *torques]))
    turn = (data.xmat[1].reshape(3, 3) @ data.qvel[3:6])[2]
    speed = math.hypot(*data.qvel[:2])
    assert turn > 2
    assert abs(model.tree.axle.rolling @ state()[1]) == pytest.approx([speed, turn], rel=0.01)
    errors = np.linalg.norm(np.subtract(measured, predicted), axis=0)
    assert (errors < 0.002 * np.linalg.norm(measured, axis=0)).all()
