import ast
import re

import pytest
from helpers import ROOT

import cartpole_mpc

LAYERS = [
    "cli",
    "ros",
    "view",
    "simulation",
    "control",
    "solver",
    "task",
    "model",
    "console",
    "paths",
    "errors",
]
ROS = re.compile(r"rclpy|launch(_ros)?|\w+_(msgs|srvs|interfaces)|ament_\w+")
MODULES = [path for path in (ROOT / "cartpole_mpc").rglob("*.py") if path.name != "__init__.py"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way_and_only_ros_imports_ros():
    assert len(MODULES) > 30
    for path in MODULES:
        layer = path.relative_to(ROOT / "cartpole_mpc").parts[0].removesuffix(".py")
        for top, *rest in imports(path):
            assert layer == "ros" or not ROS.fullmatch(top), path
            if top == "cartpole_mpc":
                assert LAYERS.index(rest[0]) >= LAYERS.index(layer), (path, rest)


@pytest.mark.parametrize("name", cartpole_mpc.__all__)
def test_all_that_is_public_is_documented(name):
    page = (ROOT / "docs/python.md").read_text()
    members = [member for member in vars(getattr(cartpole_mpc, name)) if member[0] != "_"]
    assert [word for word in (name, *members) if not re.search(rf"\b{word}\b", page)] == []


def test_package_xml_and_setup_py_agree_on_the_version():
    (version,) = re.findall(r"<version>(.*)</version>", (ROOT / "package.xml").read_text())
    assert f'version="{version}"' in (ROOT / "setup.py").read_text()
