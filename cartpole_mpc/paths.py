"""Finding, reading and replacing files, with or without ROS."""

import os
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from cartpole_mpc.errors import InputError

MAX_FILE_BYTES = 2_000_000
MISSING_PACKAGE = Path("/missing-package")


def share() -> Path:
    """The folder that holds config/ and urdf/: the checkout, or share/ of the install prefix."""
    package = Path(__file__).resolve().parent
    folders = [package.parent, *(prefix / "share" / package.name for prefix in package.parents)]
    return next(folder for folder in folders if (folder / "urdf" / "cartpole.urdf").is_file())


def bundled_tasks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((share() / "config").glob("*.yaml"))}


def find_package(name: str, near: Path) -> Path:
    """A ROS package's folder: installed, or a source folder above `near`.

    A missing package gives a path that says so, since most uses (plugins, meshes) don't matter.
    """
    if name == "cartpole_mpc":
        return share()
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    folders = [Path(prefix, "share", name) for prefix in prefixes]
    above = (near, *near.parents)
    folders += [folder for folder in above if _package_name(folder) == name]
    folders += [folder / name for folder in above]
    found = next(filter(os.path.isdir, folders), None)
    # Last, as it reads more: a checkout beside the one that holds `near`, under another name.
    checkouts = [folder for folder in above if _package_name(folder)][:1]
    beside = (other for folder in checkouts for other in sorted(folder.parent.glob("*/")))
    return found or next((f for f in beside if _package_name(f) == name), MISSING_PACKAGE / name)


def _package_name(folder: Path) -> str:
    try:
        return ET.parse(folder / "package.xml").findtext("name", "").strip()
    except (OSError, ET.ParseError):
        return ""


def explained(message: str) -> str:
    """`message`, or if it is about a file in a package that was not found, what to do."""
    missing = re.search(rf"{MISSING_PACKAGE}/([^/\s]+)", message)
    if missing is None:
        return message
    return f"the package '{missing[1]}' was not found; source the workspace that has it"


def resolve(location: str, folder: Path) -> Path:
    """The path that a package:// or file:// address, or a path relative to `folder`, names."""
    if location.startswith("package://"):
        package, _, rest = location.removeprefix("package://").partition("/")
        return find_package(package, folder) / rest
    return folder / os.path.expanduser(location.removeprefix("file://"))


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A text file that takes the place of `path` only once all of it is on the disk."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def replace_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(explained(f"{path}: {error.strerror}")) from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    return content
