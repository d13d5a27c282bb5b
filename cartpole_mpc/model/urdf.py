"""Reading a URDF, xacro or MJCF file into one clean description that every library reads alike."""

import io
import math
import re
import xml.etree.ElementTree as ET
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import xacro
import xacro.substitution_args

from cartpole_mpc.errors import InputError, unknown
from cartpole_mpc.model.description import Description, Rating
from cartpole_mpc.model.hints import read_hints
from cartpole_mpc.model.sanitize import numbers, sanitize
from cartpole_mpc.paths import explained, find_package, read_bytes

INTERFACES = ("effort", "velocity", "position")  # of ros2_control
SDF = (
    "this is an SDF file, as Gazebo takes, and only URDF, xacro and MJCF are read. Give the URDF"
    " that it was made from, or copy its links and joints into one, as in urdf/cartpole.urdf"
)


def read_urdf(path: Path, arguments: Mapping[str, str]) -> Description:
    content = read_bytes(path)
    defaults = ""
    try:
        robot = ET.fromstring(content.lstrip())
        if arguments or _is_xacro(robot):
            text, defaults = _expand(path, arguments)
            robot = ET.fromstring(text)
        notes = ["dropped the XML namespace"] if robot.tag.startswith("{") else []
        stated = Description("")
        if robot.tag == "sdf":
            raise InputError(SDF)
        if robot.tag == "mujoco":
            from cartpole_mpc.model.mjcf import convert

            robot, stated = convert(path)
            notes = list(stated.notes)
        _drop_namespace(robot)
        clean = sanitize(robot, path.absolute().parent, notes)
    except (ET.ParseError, LookupError) as error:
        raise InputError(f"{path}: not valid XML: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}{defaults}") from None
    ET.indent(clean)
    return replace(
        stated,
        xml=ET.tostring(clean, "unicode"),
        notes=tuple(notes),
        interfaces=_interfaces(robot),
        ratings={} if stated.from_mjcf else _ratings(robot),
        defaults=defaults,
        hints=read_hints(robot),
    )


def read_source(path: Path, arguments: Mapping[str, str], description: Description) -> ET.Element:
    """A file that `read_urdf` accepts, with all its tags and comments. A xacro file is expanded.

    Comments outside the top element move to its start. An MJCF file gives its `description`.
    """
    content = read_bytes(path).lstrip()
    if description.from_mjcf:
        content = description.xml.encode()
    elif arguments or _is_xacro(ET.fromstring(content)):
        content = _expand(path, arguments).text.encode()
    builder = ET.TreeBuilder(insert_comments=True)
    comments = []
    # ElementTree's own parser would rename the prefixes of namespaces, which some readers match.
    parser = expat.ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.CommentHandler = lambda text: comments.append(builder.comment(text))
    parser.Parse(content, True)
    robot = builder.close()
    inside = set(robot.iter())
    prefix = robot.tag.removesuffix("robot")
    for element in inside.difference(comments):
        element.tag = element.tag.removeprefix(prefix)
    robot[:0] = [comment for comment in comments if comment not in inside]
    return robot


def _drop_namespace(robot: ET.Element) -> None:
    namespace = robot.tag[: robot.tag.find("}") + 1]
    for element in robot.iter():
        element.tag = element.tag.removeprefix(namespace)


def _interfaces(robot: ET.Element) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    joints = robot.findall("transmission/joint")
    for joint in joints + robot.findall("ros2_control/joint[command_interface]"):
        names = [element.get("name", "") for element in joint.findall("command_interface")]
        names += [element.text or "" for element in joint.findall("hardwareInterface")]
        text = " ".join(names).lower()
        found.setdefault(joint.get("name", ""), []).extend(i for i in INTERFACES if i in text)
    return found


def _ratings(robot: ET.Element) -> dict[str, Rating]:
    found = {}
    for joint in robot.findall("joint[limit]"):
        with suppress(InputError):  # they are only advice
            hard = [
                abs(numbers(joint.find("limit"), name, 1, "0")[0]) for name in Rating._fields[:2]
            ]
            safety = joint.find("safety_controller")
            lower, upper = (
                numbers(safety, f"soft_{end}_limit", 1, "0")[0] for end in ("lower", "upper")
            )
            soft = (lower, upper) if lower < upper else (-math.inf, math.inf)
            found[joint.attrib["name"]] = Rating._make([*hard, *soft])
    return found


def _is_xacro(robot: ET.Element) -> bool:
    return any(
        "xacro" in element.tag or re.search(r"\$\{|\$\(arg ", " ".join(element.attrib.values()))
        for element in robot.iter()
    )


class _Expanded(NamedTuple):
    text: str
    defaults: str


def _expand(path: Path, arguments: Mapping[str, str]) -> _Expanded:
    unbuilt: list[str] = []  # the packages that were found as source, and not installed

    def find(package: str) -> str:
        folder = find_package(package, path.absolute().parent)
        if folder.parent.name != "share":
            unbuilt.append(str(folder))
        return str(folder)

    # xacro's own $(find) needs ROS, fails on packages that only Gazebo would use, and has no hook.
    functions = vars(xacro.substitution_args)
    original = functions["_eval_find"]
    functions["_eval_find"] = find
    try:
        xacro.init_stacks(str(path))
        xacro.all_includes.clear()
        document = xacro.parse(io.BytesIO(read_bytes(path).lstrip()))
        xacro.process_doc(document, mappings=dict(arguments))
    except Exception as error:  # expressions in the file can raise anything
        raise InputError(_xacro_failure(error, unbuilt, path, arguments)) from None
    finally:
        functions["_eval_find"] = original
    known = _xacro_arguments(path)
    for name in arguments:  # xacro ignores one that nothing uses, which would hide a typing mistake
        if name not in known:
            raise unknown("xacro argument", name, known)
    left = [f"{k}={v}" for k, v in known.items() if k not in arguments and v is not None]
    defaults = (
        f" These xacro arguments were left at their defaults: {', '.join(left):.300}."
        " Give one with --set model.arguments.NAME=VALUE."
    )
    return _Expanded(str(document.toxml()), defaults if left else "")


def _xacro_arguments(path: Path) -> dict[str, str | None]:
    """Those in the files that xacro has read, each with its default."""
    files = [ET.fromstring(read_bytes(Path(p)).lstrip()) for p in (path, *xacro.all_includes)]
    text = " ".join(ET.tostring(file, "unicode") for file in files)
    used = dict.fromkeys(re.findall(r"\barg(?:\s+|\(')([\w.-]+)\s*['})]", text))
    declared = (arg for file in files for arg in file.iter() if re.search(r"\barg$", arg.tag))
    return used | {arg.get("name", ""): arg.get("default") for arg in declared}


def _xacro_failure(error: Exception, unbuilt: list[str], path: Path, given: Collection[str]) -> str:
    message = explained(" ".join(f"xacro: {error}".split()))
    while isinstance(error, xacro.XacroException) and error.exc is not None:
        error = error.exc
    if isinstance(error, xacro.substitution_args.ArgException):
        bare = (k for k, v in _xacro_arguments(path).items() if v is None and k not in given)
        options = (f"--set model.arguments.{k}=VALUE" for k in dict.fromkeys([str(error), *bare]))
        return f"give each xacro argument that has no default: {' '.join(options)}"
    if isinstance(error, FileNotFoundError) and str(error.filename).startswith(tuple(unbuilt)):
        return (
            f"{message}. That is in the package's source, and files may move when it is installed:"
            " run `colcon build`, source the workspace's install/setup.bash, and try again"
        )
    return message
