"""Reading a URDF or xacro file into one clean description that every library reads alike."""

import io
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from cartpole_mpc.errors import InputError, unknown
from cartpole_mpc.model.mend import mend
from cartpole_mpc.paths import find_package, read_bytes

INTERFACES = ("effort", "velocity", "position")  # of ros2_control


@dataclass(frozen=True)
class Description:
    xml: str  # plain URDF with nothing left to a reader's defaults
    notes: tuple[str, ...] = ()  # one line for each thing mended
    # The joints that <transmission> or <ros2_control> drive, with the commands that each takes.
    interfaces: Mapping[str, list[str]] = field(default_factory=dict)


def read_urdf(path: Path, arguments: Mapping[str, str]) -> Description:
    content = read_bytes(path)
    try:
        robot = ET.fromstring(content.lstrip())
        if arguments or _is_xacro(robot):
            robot = ET.fromstring(_expand(path, arguments))
        notes = ["dropped the XML namespace"] if robot.tag.startswith("{") else []
        _drop_namespace(robot)
        clean = mend(robot, path.absolute().parent, notes)
    except (ET.ParseError, LookupError) as error:
        raise InputError(f"{path}: not valid XML: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    ET.indent(clean)
    return Description(ET.tostring(clean, "unicode"), tuple(notes), _interfaces(robot))


def read_source(path: Path, arguments: Mapping[str, str]) -> ET.Element:
    """A file that `read_urdf` accepts, with all its tags and comments. A xacro file is expanded.

    Comments outside the top element move to its start.
    """
    content = read_bytes(path).lstrip()
    if arguments or _is_xacro(ET.fromstring(content)):
        content = _expand(path, arguments).encode()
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
    for element in robot.iterfind(".//{*}*"):
        element.tag = element.tag.removeprefix(namespace)
    robot.tag = robot.tag.removeprefix(namespace)


def _interfaces(robot: ET.Element) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    joints = robot.findall("transmission/joint")
    for joint in joints + robot.findall("ros2_control/joint[command_interface]"):
        names = [element.get("name", "") for element in joint.findall("command_interface")]
        names += [element.text or "" for element in joint.findall("hardwareInterface")]
        text = " ".join(names).lower()
        found.setdefault(joint.get("name", ""), []).extend(i for i in INTERFACES if i in text)
    return found


def _is_xacro(robot: ET.Element) -> bool:
    return any(
        "xacro" in element.tag or any("${" in value for value in element.attrib.values())
        for element in robot.iter()
    )


def _expand(path: Path, arguments: Mapping[str, str]) -> str:
    import xacro

    try:
        with _finding_packages(near=path.absolute().parent):
            xacro.init_stacks(str(path))
            xacro.all_includes.clear()
            document = xacro.parse(io.BytesIO(read_bytes(path).lstrip()))
            xacro.process_doc(document, mappings=dict(arguments))
    except Exception as error:  # expressions in the file can raise anything
        raise InputError(" ".join(f"xacro: {error}".split())) from None
    # xacro ignores an argument that nothing uses, which would hide a typing mistake.
    files = [ET.fromstring(read_bytes(Path(p)).lstrip()) for p in (path, *xacro.all_includes)]
    text = " ".join(ET.tostring(file, "unicode") for file in files)
    known = re.findall(r"\barg(?: name=\"| |\(')([\w.-]+)", text)
    for name in arguments:
        if name not in known:
            raise unknown("xacro argument", name, dict.fromkeys(known))
    return str(document.toxml())


@contextmanager
def _finding_packages(near: Path) -> Iterator[None]:
    """Answer xacro's $(find). Its own needs ROS, and fails on packages that only Gazebo would use.

    xacro has no hook for this, so its function is swapped while it runs.
    """
    import xacro.substitution_args

    def find(package: str) -> str:
        return str(find_package(package, near))

    functions = vars(xacro.substitution_args)
    original = functions["_eval_find"]
    functions["_eval_find"] = find
    try:
        yield
    finally:
        functions["_eval_find"] = original
