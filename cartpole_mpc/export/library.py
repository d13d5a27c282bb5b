"""The files of an Arduino library, and writing them."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

from cartpole_mpc.errors import InputError
from cartpole_mpc.export.onboard import Onboard
from cartpole_mpc.export.tables import chip_types, rig_header, tables_header
from cartpole_mpc.paths import replace_text
from cartpole_mpc.solver.c_text import runtime
from cartpole_mpc.solver.routine import routines_source

MANIFEST = "exported.json"  # each file that was written, with its hash
PROPERTIES = """name=cartpole_mpc
version={version}
author=cartpole_mpc
maintainer=cartpole_mpc
sentence=Nonlinear model predictive control for one rig.
paragraph=Written by cartpole-mpc export.
category=Device Control
url=
architectures=*
includes=cartpole_mpc.h
"""


def library_files(onboard: Onboard) -> dict[str, str]:
    files = (
        runtime("real.h", "real_float.h", "controller.h")
        | onboard.planner.files
        | onboard.mrt.files
    )
    files |= runtime("cartpole_mpc.h", "cartpole_mpc_chip.h", "cartpole_mpc.c")
    files["chip_types.h"] = chip_types(onboard)
    headers = {name: text for name, text in files.items() if name.endswith(".h")}
    files["cartpole_mpc_rig.h"] = rig_header(onboard, headers)
    files["tables.h"] = tables_header(onboard)
    files["aim.c"] = routines_source([onboard.aim], "chip_types.h")
    files = {f"src/{name}": text for name, text in files.items()}
    return files | {"library.properties": PROPERTIES.format(version=version("cartpole_mpc"))}


def written_before(folder: Path) -> dict[str, str]:
    """Raises unless the folder is new, empty or an earlier export."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return {}
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"{folder} exists and was not written by export, so it is not overwritten"
        ) from None


def write_library(folder: Path, files: dict[str, str]) -> list[str]:
    """Gives the files that a person has edited since the last export. Those are kept beside."""
    before = written_before(folder)
    edited = []
    for path in sorted(folder.glob("**/*.*")):
        name = path.relative_to(folder).as_posix()
        if not path.is_file() or name not in before.keys() | files.keys():
            continue
        if _hash(path.read_bytes()) == before.get(name):
            path.unlink()
        elif name.endswith(".ino"):  # it has only the user's pins
            files = {k: text for k, text in files.items() if k != name}
        else:
            edited.append(str(path.rename(_free_name(path))))
    hashes = {name: _hash(text.encode()) for name, text in sorted(files.items())}
    folder.mkdir(parents=True, exist_ok=True)
    replace_text(folder / MANIFEST, json.dumps(hashes, indent=1) + "\n")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        replace_text(folder / name, text)
    return edited


def _free_name(path: Path) -> Path:
    kept = path.with_name(f"{path.name}.edited")
    return _free_name(kept) if kept.exists() else kept


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
