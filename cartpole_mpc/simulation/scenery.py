"""What MuJoCo's camera sees: the rig's shapes, a sky, and a two-wheeler's floor."""

import mujoco
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.shapes import shapes
from cartpole_mpc.task.stage import CAMERA, FIELD_OF_VIEW, camera_pose, stage
from cartpole_mpc.task.task import Task

FLOOR = "floor"


def add_scenery(spec: mujoco.MjSpec, task: Task) -> None:
    for shape in shapes(task.model):
        half = shape.size / 2
        spec.body(shape.link).add_geom(
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}"),
            size=half[[0, 2, 2]] if shape.kind == "cylinder" else half,
            pos=shape.pose[:3, 3],
            quat=quaternion(shape.pose),
            rgba=shape.rgba,
            contype=0,
            conaffinity=0,
        )
    stand = spec.worldbody
    if task.model.tree.axle:
        _tile_floor(spec, stage(task).size / 2)
        stand = stand.add_body(mocap=True)  # which `Camera` takes to the robot's footprint
    pose = camera_pose(task)
    stand.add_camera(name=CAMERA, fovy=FIELD_OF_VIEW, pos=pose[:3, 3], quat=quaternion(pose))
    spec.add_texture(
        name="sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=[1, 1, 1],
        rgb2=[0.72, 0.78, 0.86],
        width=64,
        height=384,
    )
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.45] * 3, [0.6] * 3
    spec.visual.global_.offwidth = task.plant.camera_width
    spec.visual.global_.offheight = task.plant.camera_height


def quaternion(pose: Array) -> Array:
    quat = np.zeros(4)
    mujoco.mju_mat2Quat(quat, pose[:3, :3].flatten())
    return quat


def _tile_floor(spec: mujoco.MjSpec, period: float) -> None:
    """`period` is the length of two tiles, in m."""
    spec.add_texture(
        name=FLOOR,
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
        rgb1=[1, 1, 1],
        rgb2=[0.82, 0.85, 0.9],
        width=128,
        height=128,
    )
    material = spec.add_material(name=FLOOR, texuniform=True, texrepeat=[2 / period] * 2)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = FLOOR
    material.emission, material.specular = 0.25, 0.0
    spec.geom(FLOOR).material = FLOOR
