import ast
import graphlib
import re

import pytest
from helpers import ROOT

import cartpole_mpc

LAYERS = [
    "cli",
    "ros",
    "experiment",
    "gym",
    "view",
    "export",
    "board",
    "simulation",
    "identify",
    "recording",
    "analysis",
    "protocol",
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


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count too."""
    names = {path: path.relative_to(ROOT).with_suffix("").parts for path in MODULES}
    needs = {
        names[path]: {name for each in imports(path) for name in (tuple(each), tuple(each[:-1]))}
        for path in MODULES
    }
    assert ("cartpole_mpc", "task", "schema") in needs["cartpole_mpc", "task", "task"]
    graphlib.TopologicalSorter(needs).prepare()  # raises, and names the circle


def test_the_mrt_never_imports_the_mpc():
    paths = list((ROOT / "cartpole_mpc/control/mrt").rglob("*.py"))
    assert paths
    for path in paths:
        assert ["cartpole_mpc", "control", "mpc"] not in [name[:3] for name in imports(path)], path


def test_all_that_is_exported_is_documented():
    page = (ROOT / "docs/python.md").read_text()
    for name in cartpole_mpc.__all__:
        assert getattr(cartpole_mpc, name).__name__ == name
        assert re.search(rf"\b{name}\b", page), name


def test_the_product_uses_no_mocks():
    for path in [*(ROOT / "cartpole_mpc").rglob("*.py"), *(ROOT / "launch").glob("*.py")]:
        assert not [name for name in imports(path) if name[0] in ("unittest", "mock")], path


def takes_off_turns(source):
    """Whether it unwraps, takes a remainder by a turn, or rounds a number of turns."""
    turn = re.compile(r"\b(math|np|ca)\.tau\b|\b2(\.0)? \* (\w+\.)?pi\b|\bpi \* 2\b")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call):
            function = ast.unparse(node.func).rpartition(".")[2]
            divides = function in ("remainder", "mod", "fmod", "divmod", "floor", "round", "rint")
            if function == "unwrap":
                return True
        else:
            divides = isinstance(getattr(node, "op", None), ast.Mod | ast.FloorDiv)
        if divides and turn.search(ast.unparse(node)):
            return True
    return False


@pytest.mark.parametrize(
    "source",
    [
        "math.remainder(q, math.tau)",
        "(q + np.pi) % (2 * np.pi) - np.pi",
        "q - math.tau * np.round(q / math.tau)",
        "np.unwrap(q)",
    ],
)
def test_the_usual_ways_to_take_off_turns_are_recognised(source):
    assert takes_off_turns(source)


def test_only_one_module_takes_whole_turns_off_angles():
    found = [path for path in MODULES if takes_off_turns(path.read_text())]
    assert found == [ROOT / "cartpole_mpc/model/angles.py"]


def test_package_xml_and_setup_py_agree_on_the_version():
    (version,) = re.findall(r"<version>(.*)</version>", (ROOT / "package.xml").read_text())
    assert f'version="{version}"' in (ROOT / "setup.py").read_text()
