"""Which link carries a task's IMU, and which joint's angle that can tell."""

from collections.abc import Mapping
from typing import Any

from cartpole_mpc.errors import InputError, unknown
from cartpole_mpc.model.equilibrium import swinging
from cartpole_mpc.model.hints import IMU_NAME
from cartpole_mpc.model.imu import Imu
from cartpole_mpc.model.model import Model


def find_imu(model: Model, stated: str | None, values: Mapping[str, Any]) -> Imu | None:
    """Its joint is the one with no encoder, or else the nearest that gravity turns.

    A `stated` link of "" says that there is none.
    """
    names = model.joint_names
    blind = [i for i, name in enumerate(names) if not values[f"joints.{name}.encoder"]]
    if model.tree.axle and 0 not in blind:
        raise InputError(f"joints.{names[0]}.encoder cannot be true: a two-wheeler needs its IMU")
    if len(blind) > 1:
        lacking = " and ".join(f"'{names[i]}'" for i in blind)
        raise InputError(f"{lacking} have no encoder, but an IMU can stand in for only one")
    if stated and stated not in model.link_names:
        raise InputError(f"model.imu: {unknown('link', stated, model.link_names)}")
    link = _likely_link(model) if stated is None else stated
    carriers = _carriers(model, link) if link else []
    if max(carriers, default=0) >= len(names):
        if stated or blind:
            raise InputError(f"model.imu: a mimic joint carries '{link}', which is not supported")
        return None
    turning = [i for i in carriers if not model.tree.joints[i].slides]
    if blind and not link:
        raise InputError(f"'{names[blind[0]]}' has no encoder, so model.imu must name a link on it")
    if blind and blind[0] not in turning:
        raise InputError(
            f"model.imu: '{names[blind[0]]}' has no encoder, and does not turn '{link}'"
        )
    if stated and not turning:
        raise InputError(f"model.imu: no joint turns '{link}', so an IMU there tells no angle")
    swings = swinging(model)
    joints = blind + [i for i in turning if swings[i]] + turning
    return Imu(link, carriers[0], joints[0]) if joints else None


def _likely_link(model: Model) -> str:
    named = list(filter(IMU_NAME.search, model.link_names))
    axle = model.tree.axle
    return min(named, key=len) if named else axle.body if axle else ""


def _carriers(model: Model, link: str) -> list[int]:
    """The joints from `link` down to the base."""
    joints = [model.tree.link(link).joint]
    while joints[-1] >= 0:
        joints.append(model.tree.parents[joints[-1]])
    return joints[:-1]
