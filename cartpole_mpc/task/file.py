"""Task files, which are ROS 2 parameter files, to and from dotted keys."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from cartpole_mpc.errors import InputError
from cartpole_mpc.paths import read_bytes

# The names under which a task is saved with a recording, or with what was learnt.
TASK_FILE = "task.yaml"
URDF_FILE = "robot.urdf"
MAX_KEYS = 2000
# `ros2 param dump` writes these too.
NODE_PARAMETERS = ("task", "use_sim_time", "start_type_description_service")


def read_task_file(path: Path) -> dict[str, Any]:
    """Each key's text, or list of texts. The schema gives the types: PyYAML's differ from ROS's."""
    values: dict[str, Any] = {}
    try:
        root = yaml.compose(read_bytes(path), yaml.SafeLoader)
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path}: not a task file; it must begin with '/**: ros__parameters:'")
        for count, (name, node) in enumerate(_walk(root, "")):
            where = f"{path}, line {node.start_mark.line + 1}"
            if count > MAX_KEYS:
                raise InputError(f"{path}: has more than the limit of {MAX_KEYS} keys")
            if isinstance(node, yaml.MappingNode):
                continue
            _, header, key = name.partition(".ros__parameters.")
            if not header:
                raise InputError(f"{where}: '{name[1:]}' must be under '/**: ros__parameters:'")
            items = node.value if isinstance(node, yaml.SequenceNode) else [node]
            if not all(isinstance(item, yaml.ScalarNode) for item in items):
                raise InputError(f"{where}: {key} must be a value or a flat list")
            value = [item.value for item in items] if items is node.value else node.value
            if values.setdefault(key, value) != value:
                raise InputError(f"{where}: {key} is given twice, with different values")
    except yaml.YAMLError as error:
        raise InputError(" ".join(f"{path}: not valid YAML: {error}".split())) from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    return {key: value for key, value in values.items() if key not in NODE_PARAMETERS}


def _walk(mapping: yaml.Node, prefix: str) -> Iterator[tuple[str, yaml.Node]]:
    for key, node in mapping.value:
        name = f"{prefix}.{key.value if isinstance(key, yaml.ScalarNode) else '?'}"
        yield name, node
        if isinstance(node, yaml.MappingNode):
            yield from _walk(node, name)


def task_file_text(values: Mapping[str, Any]) -> str:
    tree: dict[str, Any] = {}
    for name, value in values.items():
        if value == ():
            continue  # ROS cannot tell the type of an empty list, and it is the default
        *parents, leaf = name.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[leaf] = list(value) if isinstance(value, tuple) else value
    return yaml.safe_dump({"/**": {"ros__parameters": tree}}, sort_keys=False, allow_unicode=True)
