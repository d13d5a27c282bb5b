"""MuJoCo's sensors on topics, each read only while someone listens."""

import os
import re
import threading
from array import array
from concurrent.futures import Future, ThreadPoolExecutor

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import CameraInfo, Image

from cartpole_mpc.errors import Array
from cartpole_mpc.ros.messages import set_stamp, wrench_message
from cartpole_mpc.ros.node import TaskNode
from cartpole_mpc.simulation.camera import Camera
from cartpole_mpc.simulation.plants import MujocoPlant
from cartpole_mpc.task.stage import CAMERA


class WrenchSensors:
    """Publishes wrench/<joint>."""

    def __init__(self, node: TaskNode, plant: MujocoPlant) -> None:
        self._plant = plant
        links = {joint.name: joint.link for joint in node.task.model.tree.joints}
        self._sensors = [
            (links[name], node.create_publisher(WrenchStamped, f"wrench/{_token(name)}", 10))
            for name in dict.fromkeys(node.task.plant.wrench_sensors)
        ]

    def publish(self, t: float) -> None:
        if not any(publisher.get_subscription_count() for _, publisher in self._sensors):
            return
        for (link, publisher), values in zip(self._sensors, self._plant.wrenches(), strict=True):
            publisher.publish(wrench_message(link, t, values))


class CameraSensor:
    """Publishes camera/image_raw and camera/camera_info from a thread, skipping frames if slow."""

    def __init__(self, node: TaskNode, plant: MujocoPlant) -> None:
        self._plant, self._thread = plant, ThreadPoolExecutor(1, initializer=_yield_to_the_plant)
        self._camera = self._thread.submit(Camera, plant.model).result()
        self._frame: Future[None] | None = None
        self._images = node.create_publisher(Image, "camera/image_raw", 1)
        self._infos = node.create_publisher(CameraInfo, "camera/camera_info", 1)

    def publish(self, t: float) -> None:
        watched = self._images.get_subscription_count() or self._infos.get_subscription_count()
        if watched and (self._frame is None or self._frame.done()):
            self._frame = self._thread.submit(self._shoot, t, self._plant.data.qpos.copy())

    def close(self) -> None:
        self._thread.submit(self._camera.close).result()

    def _shoot(self, t: float, qpos: Array) -> None:
        camera = self._camera
        size = {"height": camera.height, "width": camera.width}
        image = Image(**size, encoding="rgb8", step=3 * camera.width)
        image.data = array("B", camera.render(qpos).tobytes())
        image.header.frame_id = CAMERA
        set_stamp(image.header.stamp, t)
        f, cx, cy = camera.focal_length, (camera.width - 1) / 2, (camera.height - 1) / 2
        info = CameraInfo(header=image.header, **size, distortion_model="plumb_bob", d=[0.0] * 5)
        info.k[:], info.r[::4] = [f, 0, cx, 0, f, cy, 0, 0, 1], 1.0
        info.p[:] = [f, 0, cx, 0, 0, f, cy, 0, 0, 0, 1, 0]
        self._images.publish(image)
        self._infos.publish(info)


def _yield_to_the_plant() -> None:
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


def _token(name: str) -> str:
    """A joint's name with only what a topic's name allows."""
    return re.sub(r"[^A-Za-z0-9]+|^(?=\d)", "_", name)
