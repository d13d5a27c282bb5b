"""Finding and reading files, with or without ROS."""

import os
from pathlib import Path

from cartpole_mpc.errors import InputError

MAX_FILE_BYTES = 2_000_000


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
    folders += [folder / name for folder in (near, *near.parents)]
    return next(filter(Path.is_dir, folders), Path(f"/missing-package/{name}"))


def resolve(location: str, folder: Path) -> Path:
    """The path that a package:// or file:// address, or a path relative to `folder`, names."""
    if location.startswith("package://"):
        package, _, rest = location.removeprefix("package://").partition("/")
        return find_package(package, folder) / rest
    return folder / os.path.expanduser(location.removeprefix("file://"))


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    return content
