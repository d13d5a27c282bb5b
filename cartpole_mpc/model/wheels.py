"""Whether a file draws a two-wheeler, and on which wheels."""

import itertools
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import Array, InputError, unknown
from cartpole_mpc.model.drawing import Drawing, axis_of, child_of, mimic_of, stops_of
from cartpole_mpc.model.hints import Hints

ALIGNED = 0.05  # rad, or a share of a distance: CAD files are no more exact
TOUCHING = 0.2  # of a wheel's radius: what is this near the floor is on it
NO_WHEELS = "none"
NAME_THEM = "--set model.wheels=LEFT,RIGHT"
IF_FIXED = f"If its base is fixed, say so with --set model.wheels={NO_WHEELS}"
Z = np.array([0.0, 0.0, 1.0])


class Wheel(NamedTuple):
    """In the root's frame."""

    joint: str
    axis: Array
    centre: Array  # on that axis, in the middle of the tyre
    shift: float  # m along the axis, from the joint to that centre
    radius: float  # of its shapes, or 0


Pair = tuple[Wheel, Wheel]


class Stance(NamedTuple):
    left: Wheel
    right: Wheel
    radius: float
    axle: pin.SE3  # in the root's frame: x is ahead, y to the left, and z up
    body: str  # the link from which both wheels hang
    legs: list[str]  # the moving joints between the root and the wheels
    notes: list[str]


class Survey:
    """Of a drawing with its joints at `positions`."""

    def __init__(self, drawing: Drawing, positions: Mapping[str, float], hints: Hints) -> None:
        self._drawing = drawing
        self._hints = hints
        self._joints = joints = drawing.moving
        self._poses = drawing.poses(positions)
        self._paths = {name: drawing.path(child_of(joint)) for name, joint in joints.items()}
        self._links = drawing.carried(drawing.free[0]) if drawing.free else list(drawing.links)
        self._turning = {k: self._wheel(k) for k in joints if joints[k].get("type") != "prismatic"}
        plugged = [self._turning[name] for name in hints.wheels if name in self._turning]
        self._plugged = [(plugged[0], plugged[1])] if len(plugged) == 2 else []
        self._mobile = bool(drawing.free or self._plugged)  # the file says that it moves about

    def named(self, names: Sequence[str]) -> Pair:
        if len(names) != 2 or names[0] == names[1]:
            raise InputError(
                f"model.wheels must be two joints, the left and the right, or {NO_WHEELS}"
            )
        for name in names:
            if name not in self._turning:
                raise InputError(f"model.wheels: {unknown('turning joint', name, self._turning)}")
        return self._turning[names[0]], self._turning[names[1]]

    def pairs(self) -> list[Pair]:
        """Those that could be a two-wheeler's wheels. Nothing moves what carries them both."""
        rollers = [wheel for wheel in self._turning.values() if self._could_roll(wheel)]
        pairs = list(itertools.combinations(rollers, 2))
        pairs = [pair for pair in pairs if _in_line(pair)] or list(filter(self._is_called, pairs))
        if self._mobile:
            return pairs or self._plugged
        pairs = [pair for pair in pairs if not self._joints.keys() & set(self._shared(pair))]
        return [pair for pair in pairs if self._is_level(pair) or not self._others([pair])]

    def found(self, driven: Collection[str]) -> Pair | None:
        """The left and the right wheel, or None for a fixed base. It asks if that is not clear."""
        pairs = self._lowest(self.pairs())
        if not pairs or (not self._mobile and self._is_fixed(pairs, driven)):
            return None
        names = list(dict.fromkeys(wheel.joint for pair in pairs for wheel in pair))
        if len(pairs) > 1:
            raise InputError(
                f"it has {len(names)} wheels, {listed(names)}, and only two can be balanced on. If"
                f" the others are off the floor, name those two with {NAME_THEM}. {IF_FIXED}"
            )
        pair = self._sided(pairs[0])
        if not self._mobile and (doubt := self._doubt(pair, driven)):
            raise _question(pair, doubt)
        return pair

    def check_not_guided(self, driven: Collection[str]) -> None:
        """Some files hang a two-wheeler from idle slides and hinges, in place of a free joint."""
        wheels = [each for k, each in self._turning.items() if k in driven]
        for pair in filter(_in_line, itertools.combinations(filter(self._is_balanced, wheels), 2)):
            guides = [name for name in self._shared(pair) if name in self._joints]
            if set(guides).isdisjoint(driven) and set(guides).difference(self._turning):
                raise _question(self._sided(pair), f"its body is held by {listed(guides)}")

    def stance(self, pair: Pair, radius: float) -> Stance:
        """A `radius` of 0 takes the file's."""
        names = [wheel.joint for wheel in pair]
        if not _in_line(pair) or set(self._shared(pair)) & set(names):
            raise InputError(
                f"the wheels {listed(names)} must be side by side on one axis. Check their <origin>"
                f" and <axis>, and the initial_position of any legs. {IF_FIXED}"
            )
        for name in names:
            if mimic := mimic_of(self._joints[name]):
                raise InputError(
                    f"the wheel '{name}' mimics '{mimic.leader}', but each needs its own motor"
                )
            if not self._drawing.inertia(self._drawing.carried(name), self._poses).mass:
                raise InputError(f"the wheel '{name}' has no mass: give its link an <inertial>")
        if not self._body(pair).mass:
            raise InputError("its body has no mass: give it an <inertial>, and not on 'world'")
        axle = self._axle(pair)
        ahead, _, height = self._centre(pair)
        if height <= 0:
            raise InputError(
                f"its centre of mass is {abs(height):.3g} m below the axle of {listed(names)}, so"
                f" there is nothing to balance. Check each <inertial>'s <origin>. {IF_FIXED}"
            )
        radius = radius or self._radius(pair)
        sized = pair[0]._replace(radius=radius), pair[1]._replace(radius=radius)
        shared = self._shared(pair)
        body = child_of(self._drawing.joints[shared[-1]]) if shared else self._drawing.root
        notes = list(self._notes(sized, math.atan2(ahead, height)))
        return Stance(*pair, radius, axle, body, self._legs([pair]), notes)

    def _doubt(self, pair: Pair, driven: Collection[str]) -> str:
        if lower := self._near_floor(pair, -TOUCHING):
            return f"'{lower[0]}' reaches below them"
        if not self._is_level(pair):
            return "their axis is not level"
        meant = self._is_called(pair) or all(wheel.joint in driven for wheel in pair)
        return "other joints move too" if self._others([pair]) and not meant else ""

    def _notes(self, pair: Pair, lean: float) -> Iterator[str]:
        radius, stated = pair[0].radius, self._hints.radius
        ahead, _, up = map(_direction, self._axle(pair).rotation.T)
        if (ahead, up) != ("+x", "+z"):
            yield f"with '{pair[0].joint}' on the left, the file's {ahead} is ahead and {up} is up"
        if stated and abs(stated - radius) > ALIGNED * radius:
            yield f"the wheels' radius is taken as {radius:g} m, though a plugin says {stated:g}"
        if touching := self._near_floor(pair, TOUCHING):
            yield f"only the wheels touch the floor in the model, not {listed(touching)}"
        for wheel in pair:
            if self._joints[wheel.joint].get("type") == "revolute":
                yield f"joint '{wheel.joint}': a wheel has no stops; taken as unlimited"
            if not self._is_balanced(wheel):
                yield f"the mass of wheel '{wheel.joint}' is far off its axis: check <inertial>"
        if abs(lean) > 0.3:
            yield f"its centre of mass is so far off that it balances at a pitch of {-lean:.2f} rad"

    def _wheel(self, name: str) -> Wheel:
        """Its tyre is its largest round shape. With none, it is where the mass is."""
        joint, links = self._joints[name], self._drawing.carried(name)
        frame = self._poses[child_of(joint)]
        axis = frame.rotation @ axis_of(joint)
        rounds = []
        for solid in self._hints.solids:
            if solid.link in links and solid.kind != "box":
                pose = self._poses[solid.link] * pin.SE3(solid.pose)
                lever = pose.translation - frame.translation
                square = solid.kind == "sphere" or _off(axis, pose.rotation[:, 2]) < ALIGNED
                if square and _off(axis, lever) < TOUCHING * solid.half[0]:
                    rounds.append((solid.half.item(0), lever @ axis))
        radius = max((size for size, _ in rounds), default=0.0)
        inertia = self._drawing.inertia(links, self._poses)
        shifts = [shift for size, shift in rounds if size == radius]
        shifts = shifts or [(inertia.lever - frame.translation) @ axis * (inertia.mass > 0)]
        shift = round(float(np.mean(shifts)), 12)
        return Wheel(name, axis, frame.translation + shift * axis, shift, radius)

    def _could_roll(self, wheel: Wheel) -> bool:
        """It carries no joint, and is called a wheel or else is balanced and turns freely."""
        name = wheel.joint
        if any(name in path[:-1] for path in self._paths.values()) or self._is_caster(name):
            return False
        turns = bool(np.ptp(stops_of(self._joints[name])) > math.tau)
        rotor = mimic_of(self._joints[name]) and not wheel.radius
        return (turns and self._is_balanced(wheel) and not rotor) or "wheel" in self._words(name)

    def _is_balanced(self, wheel: Wheel) -> bool:
        """Its centre of mass is within half its radius of gyration of its axis, or about 1 mm."""
        body = self._drawing.inertia(self._drawing.carried(wheel.joint), self._poses)
        unbalance = body.mass * _off(wheel.axis, body.lever - wheel.centre) ** 2
        return bool(3 * unbalance <= wheel.axis @ body.inertia @ wheel.axis + 3e-6 * body.mass)

    def _is_caster(self, name: str) -> bool:
        """Or a part of one. Its swivel is upright, and turns for ever."""
        above = (self._turning[k] for k in self._paths[name][:-1] if k in self._turning)
        swivels = [each.joint for each in above if _off(each.axis, Z) < ALIGNED]
        called = bool({"caster", "castor"} & self._words(name))
        endless = any(self._joints[k].get("type") == "continuous" for k in swivels)
        return name not in self._hints.wheels and (called or endless)

    def _is_called(self, pair: Pair) -> bool:
        """Whether the names say that they are a left and a right wheel."""
        opposite = self._side(pair[0]) * self._side(pair[1]) < 0
        return opposite and all("wheel" in self._words(wheel.joint) for wheel in pair)

    def _is_level(self, pair: Pair) -> bool:
        """As it is drawn, or as it must stand if one is on the left and one on the right."""
        return abs(pair[0].axis[2]) < ALIGNED or self._side(pair[0]) * self._side(pair[1]) < 0

    def _is_fixed(self, pairs: list[Pair], driven: Collection[str]) -> bool:
        """A base with no mass is, as is one that stands by itself or has a mechanism on it."""
        pair, others = pairs[0], self._others(pairs)
        wheels = {wheel.joint for each in pairs for wheel in each}
        loose = {link for name in (*others, *wheels) for link in self._drawing.carried(name)}
        if not self._drawing.inertia(set(self._links) - loose, self._poses).mass:
            return True
        if others.intersection(driven) and wheels.isdisjoint(driven):
            return True
        stands = bool(self._near_floor(pair, -TOUCHING)) or self._centre(pair)[2] <= 0
        bolted = self._drawing.root == "world"
        return stands + bolted + bool(others and not self._is_called(pair)) > 1

    def _lowest(self, pairs: list[Pair]) -> list[Pair]:
        """Without the small ones, such as gears and training wheels."""
        radii = [min(wheel.radius for wheel in pair) for pair in pairs]
        largest = max(radii, default=0.0)
        large = [pair for pair, size in zip(pairs, radii, strict=True) if size >= 0.6 * largest]
        bottoms = [pair[0].centre[2] - pair[0].radius for pair in large]
        floor = min(bottoms, default=0.0) + max(TOUCHING * largest, 1e-3)
        return [pair for pair, bottom in zip(large, bottoms, strict=True) if bottom <= floor]

    def _sided(self, pair: Pair) -> Pair:
        """Left first: by name, or as a plugin says, or so that ahead is +x, or else +y."""
        first, second = pair
        x, y, z = first.centre - second.centre
        plugged = {(a.joint, b.joint): 1 for a, b in self._plugged}
        told = plugged.get((first.joint, second.joint), 0)
        told -= plugged.get((second.joint, first.joint), 0)
        leftward = self._side(first) - self._side(second) or told or y - x - z
        return pair if leftward > 0 else (second, first)

    def _side(self, wheel: Wheel) -> int:
        words = self._words(wheel.joint)
        return bool(words & {"left", "l"}) - bool(words & {"right", "r"})

    def _words(self, name: str) -> set[str]:
        """In the names of a joint and its link, also where they run together."""
        text = f"{name} {child_of(self._joints[name])}"
        words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)}
        return words | set(re.findall("left|right|wheel|cast[eo]r", text.lower()))

    def _shared(self, pair: Pair) -> list[str]:
        """The joints from the root to the link from which both wheels hang."""
        return [name for name in self._paths[pair[0].joint] if name in self._paths[pair[1].joint]]

    def _legs(self, pairs: list[Pair]) -> list[str]:
        above = {name for pair in pairs for each in pair for name in self._paths[each.joint][:-1]}
        return [name for name in self._joints if name in above]

    def _others(self, pairs: list[Pair]) -> set[str]:
        """The moving joints that are not part of its running gear."""
        gear = {wheel.joint for pair in pairs for wheel in pair}.union(self._legs(pairs))
        gear.update(*(self._paths[name] for name in self._joints if self._is_caster(name)))
        return self._joints.keys() - gear

    def _radius(self, pair: Pair) -> float:
        small, large = sorted(wheel.radius for wheel in pair)
        if small and large - small < ALIGNED * large / 5:
            return (small + large) / 2
        if self._hints.radius and not small:
            return self._hints.radius
        names = listed([wheel.joint for wheel in pair])
        why = f"is {small:g} m for one and {large:g} for the other" if small else "is not stated"
        raise InputError(
            f"the radius of the wheels {names} {why}: give it with --set model.wheel_radius=METRES"
            + f". {IF_FIXED}" * (not self._mobile)
        )

    def _axle(self, pair: Pair) -> pin.SE3:
        """Up is the file's z. If it draws the robot lying down, it is the axis along the body."""
        middle = (pair[0].centre + pair[1].centre) / 2
        y = _unit(pair[0].centre - middle)
        lever = self._body(pair).lever - middle
        lever -= y * (y @ lever)
        long = np.linalg.norm(lever) > max(pair[0].radius / 2, 1e-3)
        lies = abs(y[2]) > 0.5 or (long and abs(_unit(lever)[2]) < TOUCHING)
        up = np.sign(lever + 1e-12) * np.eye(3)[(abs(lever) - abs(y)).argmax()] if lies else Z
        z = _unit(up - y * (y @ up))
        return pin.SE3(np.column_stack([np.cross(y, z), y, z]), middle)

    def _body(self, pair: Pair) -> pin.Inertia:
        """Of all but the wheels."""
        wheels = {link for wheel in pair for link in self._drawing.carried(wheel.joint)}
        return self._drawing.inertia((k for k in self._links if k not in wheels), self._poses)

    def _centre(self, pair: Pair) -> Array:
        """[3] m, of the body's mass, from the axle."""
        return self._axle(pair).actInv(self._body(pair).lever.copy()).round(9)

    def _near_floor(self, pair: Pair, share: float) -> list[str]:
        """The links that come within that share of the radius of the floor, or go through it."""
        axle, radius = self._axle(pair), pair[0].radius or self._hints.radius
        wheels = {link for wheel in pair for link in self._drawing.carried(wheel.joint)}
        links = []
        for solid in self._hints.solids if radius else ():
            if solid.link in self._links and solid.link not in wheels:
                pose = axle.actInv(self._poses[solid.link] * pin.SE3(solid.pose))
                if radius + pose.translation[2] - solid.reach(pose.rotation[2]) < share * radius:
                    links.append(solid.link)
        return list(dict.fromkeys(links))


def listed(names: Sequence[str]) -> str:
    *most, last = (f"'{name}'" for name in names)
    return f"{', '.join(most)} and {last}" if most else last


def _question(pair: Pair, doubt: str) -> InputError:
    names = [wheel.joint for wheel in pair]
    return InputError(
        f"is it a two-wheeler? {listed(names)} may be its wheels, but {doubt}. If they"
        f" are, say so with --set model.wheels={','.join(names)}. {IF_FIXED}"
    )


def _in_line(pair: Pair) -> bool:
    between = pair[0].centre - pair[1].centre
    track = np.linalg.norm(between)
    return bool(track > 1e-3) and all(_off(each.axis, between) < ALIGNED * track for each in pair)


def _off(axis: Array, vector: Array) -> float:
    return math.hypot(*np.cross(axis, vector))


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) or 1.0)


def _direction(vector: Array) -> str:
    i = abs(vector).argmax()
    return "-+"[int(vector[i] > 0)] + "xyz"[i]
