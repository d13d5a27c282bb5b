"""Reading a URDF or xacro file into one clean description that every library reads alike."""

import io
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cartpole_mpc.errors import InputError, unknown
from cartpole_mpc.model.mend import mend
from cartpole_mpc.paths import find_package, read_bytes


@dataclass(frozen=True)
class Description:
    xml: str  # plain URDF with nothing left to a reader's defaults
    notes: tuple[str, ...] = ()  # one line for each thing mended
    transmitted: tuple[str, ...] = ()  # joints that <transmission> or <ros2_control> drive


def read_urdf(path: Path, arguments: Mapping[str, str]) -> Description:
    content = read_bytes(path)
    try:
        robot = ET.fromstring(content.lstrip())
        if arguments or _is_xacro(robot):
            robot = _expand(path, arguments)
        notes = ["dropped the XML namespace"] if robot.tag.startswith("{") else []
        namespace = robot.tag[: robot.tag.find("}") + 1]
        for element in robot.iter():
            element.tag = element.tag.removeprefix(namespace)
        clean = mend(robot, path.absolute().parent, notes)
    except (ET.ParseError, LookupError) as error:
        raise InputError(f"{path}: not valid XML: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    driven = robot.findall("transmission/joint")
    driven += robot.findall("ros2_control/joint[command_interface]")
    ET.indent(clean)
    return Description(
        ET.tostring(clean, "unicode"),
        tuple(notes),
        tuple(joint.get("name", "") for joint in driven),
    )


def _is_xacro(robot: ET.Element) -> bool:
    return any(
        "xacro" in element.tag or any("${" in value for value in element.attrib.values())
        for element in robot.iter()
    )


def _expand(path: Path, arguments: Mapping[str, str]) -> ET.Element:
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
    return ET.fromstring(document.toxml())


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
