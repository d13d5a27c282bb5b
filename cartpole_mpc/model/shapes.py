"""What a mechanism looks like, for the camera, RViz, the dashboard and the report."""

import math
import xml.etree.ElementTree as ET
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import Array
from cartpole_mpc.model.memo import per_object
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.sanitize import SHAPES, numbers, origin_attributes, read_origin, text
from cartpole_mpc.model.tree import UNLIMITED, WHEELS

STAND_IN_COLORS = ((0.13, 0.42, 0.75, 1.0), (0.95, 0.5, 0.12, 1.0), (0.35, 0.68, 0.9, 1.0))
TYRE_COLOR = (0.16, 0.17, 0.19, 1.0)
RAIL_COLOR = (0.55, 0.58, 0.62, 1.0)


@dataclass(frozen=True)
class Shape:
    link: str
    kind: str  # box, cylinder (along z), sphere, or the path of a mesh
    size: Array  # [3] m, the full extent along each axis; for a mesh, its scale
    pose: Array  # [4, 4] in the link's frame
    rgba: tuple[float, ...]


def shapes(model: Model, meshes: bool = False) -> list[Shape]:
    """The URDF's visuals. A moving link with none that can be drawn becomes a rod.

    A sliding joint gets a rail, if what carries it has no visuals.
    """
    drawn = []
    with_visuals = set()  # the joints that carry them; -1 is the base
    for element in ET.fromstring(model.tree.description.xml).findall("link"):
        for visual in element.findall("visual"):
            with_visuals.add(model.tree.link(element.attrib["name"]).joint)
            geometry = visual.findall("geometry/*")[0]
            if meshes or geometry.tag in SHAPES:
                kind = geometry.get("filename", geometry.tag).removeprefix("file://")
                pose = read_origin(visual).homogeneous
                rgba = tuple(numbers(visual.find("material/color"), "rgba", 4))
                drawn.append(Shape(element.attrib["name"], kind, _size(geometry), pose, rgba))
    tree, ends = model.tree, _ends(model)
    width = max(0.1, *(math.hypot(*end) for end in ends.values())) / 20
    shown = {tree.link(shape.link).joint for shape in drawn if not _is_trim(model, shape)}
    for i, (link, end) in enumerate(ends.items()):
        if i in shown:
            continue
        color, length = STAND_IN_COLORS[i % len(STAND_IN_COLORS)], np.linalg.norm(end)
        if tree.axle and i in WHEELS:
            drawn += _wheel(link, tree.body_parameters([i]).axis[0], tree.axle.radius)
            continue
        if tree.axle and i == 0:
            half = np.array([0, tree.axle.track / 2, 0])
            drawn.append(_rod(link, -half, half, width, color))
        kind, size = ("box", 3) if tree.bodies[i].slides else ("sphere", 2)
        drawn.append(Shape(link, kind, np.full(3, size * width), np.eye(4), color))
        if length > width:
            drawn.append(_rod(link, np.zeros(3), end, width, color))
    for i, joint in enumerate(model.tree.joints):
        if joint.slides and joint.parent not in with_visuals:
            drawn.append(_rail(model, i, width))
    return [shape for shape in drawn if shape.size.all()]


def drawn_urdf(model: Model) -> ET.Element:
    """Its URDF, with a visual for each of its `shapes`."""
    robot = ET.fromstring(model.tree.description.xml)
    links = {link.attrib["name"]: link for link in robot.findall("link")}
    for link in links.values():
        link[:] = link.findall("inertial")
    for shape in shapes(model, meshes=True):
        visual = ET.SubElement(links[shape.link], "visual")
        ET.SubElement(visual, "origin", origin_attributes(pin.SE3(shape.pose)))
        ET.SubElement(visual, "geometry").append(_geometry(shape))
        rgba = text(shape.rgba)
        ET.SubElement(ET.SubElement(visual, "material", name=rgba), "color", rgba=rgba)
    return robot


def part_of(model: Model, link: str) -> str:
    """The link itself, or on a two-wheeler the moving link that it is welded to."""
    joint = model.tree.link(link).joint
    return model.tree.bodies[joint].link if model.tree.axle and joint >= 0 else link


def far_ends(model: Model) -> dict[str, Array]:
    """For each joint's link, in its frame: the next joint, or else twice its centre of mass."""
    return dict(list(_ends(model).items())[: len(model.joint_names)])


def tip_path(model: Model, positions: Array) -> Array:
    """[len(positions), 3] where the far end of the last moving link goes, or of a two-wheeler."""
    link, end = list(far_ends(model).items())[0 if model.tree.axle else -1]
    return np.array([(model.link_poses(q)[link] @ [*end, 1])[:3] for q in positions])


def stick_figure(model: Model, q: Array) -> Array:
    """[bodies, 2, 3] each moving link, from its joint to its far end. The followers' are last."""
    poses = model.link_poses(q)
    ends = _ends(model).items()
    return np.array([[poses[link][:3, 3], (poses[link] @ [*end, 1])[:3]] for link, end in ends])


def sampled_poses(lower: Array, upper: Array) -> Array:
    """[200, n] between two poses, and mostly near them."""
    return lower + (upper - lower) * np.random.default_rng(0).beta(0.5, 0.5, (200, len(lower)))


def extent(model: Model, lower: Array, upper: Array) -> tuple[Array, Array]:
    """Opposite corners of a box around all that the moving links reach between two poses."""
    points = np.vstack([stick_figure(model, q) for q in sampled_poses(lower, upper)])
    low, high = points.min(axis=(0, 1)), points.max(axis=(0, 1))
    pad = max(np.linalg.norm(high - low) / 15, 0.02)
    return low - pad, high + pad


@per_object
def _ends(model: Model) -> dict[str, Array]:
    """The followers' too. A two-wheeler's body does not end at its wheels."""
    tree = model.tree
    rows = [(model.parameters, i) for i in range(len(tree.joints))]
    rows += [(Parameters.from_vector(np.array(each.row)), 0) for each in tree.followers.values()]
    onward = [k for k in range(len(rows)) if not (tree.axle and k in WHEELS)]
    offsets = [p.offset[row] for p, row in rows]
    ends = {}
    for i, (p, row) in enumerate(rows):
        children = [offsets[k] for k in onward if tree.parents[k] == i]
        ends[tree.bodies[i].link] = (*children, 2 * p.first_moment[row] / (p.mass[row] or 1.0))[0]
    return ends


def _is_trim(model: Model, shape: Shape) -> bool:
    """Whether it is on a wheel but too small for its tyre, as a hub or a marker is."""
    axle, joint = model.tree.axle, model.tree.link(shape.link).joint
    if axle is None or joint not in WHEELS or shape.kind not in SHAPES:
        return False
    return bool(shape.size.max() < 1.8 * axle.radius)


def _wheel(link: str, axis: Array, radius: float) -> list[Shape]:
    """With a spoke, to show it turn."""
    tyre = _rod(link, -axis * radius / 5, axis * radius / 5, 2 * radius, TYRE_COLOR)
    return [tyre, Shape(link, "box", radius * np.array([1.5, 0.2, 0.45]), tyre.pose, RAIL_COLOR)]


def _rod(link: str, start: Array, end: Array, width: float, color: tuple[float, ...]) -> Shape:
    turn = pin.Quaternion.FromTwoVectors(np.array([0.0, 0, 1]), end - start).matrix()
    size = np.array([width, width, np.linalg.norm(end - start)])
    return Shape(link, "cylinder", size, pin.SE3(turn, (start + end) / 2).homogeneous, color)


def _rail(model: Model, i: int, width: float) -> Shape:
    """Over the travel of joint `i`. With no limits, it is a few times as long as the links."""
    joints = model.tree.joints
    joint = joints[i]
    carrier = joints[joint.parent].link if joint.parent >= 0 else model.link_names[0]
    ends: list[Array] = []
    for limit, side in (joint.lower, -1), (joint.upper, 1):
        q = np.zeros(len(joints))
        q[i] = limit + side * width if abs(limit) < UNLIMITED else side * 60 * width
        poses = model.link_poses(q)
        ends.append(pin.SE3(poses[carrier]).actInv(poses[joint.link][:3, 3].copy()))
    return _rod(carrier, ends[0], ends[1], 0.7 * width, RAIL_COLOR)


def _size(geometry: ET.Element) -> Array:
    if geometry.tag == "mesh":
        return numbers(geometry, "scale", 3)
    if geometry.tag == "box":
        return abs(numbers(geometry, "size", 3))
    width = 2 * numbers(geometry, "radius", 1)[0]
    height = numbers(geometry, "length", 1)[0] if geometry.tag == "cylinder" else width
    return abs(np.array([width, width, height]))


def _geometry(shape: Shape) -> ET.Element:
    if shape.kind not in SHAPES:
        return ET.Element("mesh", filename=f"file://{shape.kind}", scale=text(shape.size))
    sizes = {"size": shape.size, "radius": shape.size[0] / 2, "length": shape.size[2]}
    return ET.Element(shape.kind, {name: text(sizes[name]) for name in SHAPES[shape.kind]})
