"""The files of an Arduino library, and writing them."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

from cartpole_mpc.errors import InputError
from cartpole_mpc.export.onboard import Onboard
from cartpole_mpc.export.single import PREFIX, in_single_precision
from cartpole_mpc.export.tables import rig_header, tables_header
from cartpole_mpc.paths import replace_text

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
    by_hand = sorted(Path(__file__).with_name("c").glob("*.[ch]"))
    files = {f"src/{path.name}": path.read_text() for path in by_hand}
    files[f"src/{PREFIX}rig.h"] = rig_header(onboard)
    files[f"src/{PREFIX}tables.h"] = tables_header(onboard)
    sources = {routine.name: routine.source() for routine in onboard.routines}
    *passes, sources["chart"] = onboard.compiled.sources
    sources |= {f"passes_{i}": source for i, source in enumerate(passes)}
    files |= {f"src/{PREFIX}{name}.c": in_single_precision(text) for name, text in sources.items()}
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
