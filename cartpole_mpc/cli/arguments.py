"""The commands and their options."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from cartpole_mpc.errors import InputError
from cartpole_mpc.paths import bundled_tasks

COMMANDS = {
    "up": "start the MPC, the MRT, and the simulator or a board",
    "send": "enable, stop, reset, tune or drive a rig that is up",
    "run": "run the same loop in one process, in lock step",
    "solve": "print the open-loop optimum",
    "inspect": "show the model, and what was derived from it",
    "sweep": "run a task over values of any keys, and over seeds",
    "compare": "run several laws over seeds, for a table and a report",
    "report": "make an HTML page from a recording",
    "identify": "fit the model to recordings, and write a task and a URDF",
    "export": "write the controller as a C library, for a board with no computer",
    "watch": "follow and record a board that runs the exported controller",
}
FLAG: dict[str, Any] = {"action": "store_true"}
REPEATED: dict[str, Any] = {"action": "append", "default": []}
FOLDER: dict[str, Any] = {"metavar": "DIR", "type": Path}
FILE: dict[str, Any] = {"metavar": "FILE", "type": Path}
SECONDS: dict[str, Any] = {"metavar": "SECONDS"}
BACKENDS = ("mujoco", "dummy", "external")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(version("cartpole_mpc"))
        parser.exit()


def parse(words: Sequence[str] | None = None) -> Namespace:
    """The checked arguments, with all that sets a task key gathered in `overrides`."""
    arguments = _parser().parse_args(words)
    # Only now, since --help needs neither, and they load the libraries.
    from cartpole_mpc.task.load import with_shorthand
    from cartpole_mpc.task.schema import DURATION, REHEARSAL, Key

    given = vars(arguments)
    if given.get("port") == "":
        from cartpole_mpc.board.port import ports_seen

        raise InputError(f"--port needs the board's port. {ports_seen()}")
    port = REHEARSAL if given.get("rehearse") else given.get("port")
    keys = with_shorthand(given.get("set", []), given.get("plant"), port, given.get("lockstep"))
    arguments.overrides = keys | ({"mrt.excite": "True"} if given.get("excite") else {})
    for name, key in {"duration": DURATION, "seeds": Key(int, None, "", 1, 1e9)}.items():
        if given.get(name) is not None:
            given[name] = key.parse(f"--{name}", given[name])
    if given.get("waypoints"):
        from cartpole_mpc.recording.waypoints import read_waypoints

        arguments.waypoints = read_waypoints(arguments.waypoints)
    return arguments


def _parser() -> ArgumentParser:
    about = "Model predictive control for small underactuated rigs."
    top = _Parser(prog="cartpole-mpc", description=about)
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    new = partial(top.add_subparsers(dest="command", required=True).add_parser, allow_abbrev=False)
    parsers = {name: new(name, help=text, description=text) for name, text in COMMANDS.items()}

    def add(commands: str, flag: str, text: str, **options: Any) -> None:
        for name in commands.split():
            parsers[name].add_argument(flag, help=text, **options)

    every = " ".join(COMMANDS)
    tasks = f"a task file, a URDF, xacro or MJCF file, or one of {', '.join(bundled_tasks())}"
    optional = "up run solve inspect sweep compare export watch"
    add(optional, "task", f"{tasks} (default: cartpole)", nargs="?", default="cartpole")
    add("identify", "task", tasks)
    add("identify", "recordings", "bags or CSV files", nargs="+", metavar="recording", type=Path)
    add("identify", "--out", "the folder for the task, URDF and report", required=True, **FOLDER)
    add("identify", "--keep", "a value to hold, such as cart.mass", metavar="NAME", **REPEATED)
    column = "a CSV column's heading or number, and any factor, as in rail.position=x*0.001"
    add("identify", "--column", column, metavar="NAME=HEADING", **REPEATED)
    add("up run", "--excite", "shake the hanging rig gently, for `identify`", **FLAG)
    add("report", "folder", "a recording, from --out or `ros2 bag record`", type=Path)
    add("report", "other", "a second recording, to lay over the first", nargs="?", type=Path)
    add("report", "--task", "the task that ran (default: the one saved there, or else cartpole)")
    add(every.replace("send", ""), "--set", "set a task key", metavar="KEY=VALUE", **REPEATED)
    terms = "a Python file with costs and limits to add"
    add("up run solve sweep compare export", "--terms", terms, **FILE)
    law = "in the MPC's place: energy, lqr, or a Python file with a function law(task)"
    add("up run sweep", "--law", law)
    waypoints = "a reference to follow: a CSV file with `time` and <joint>.position"
    add("run sweep compare send", "--waypoints", waypoints, **FILE)
    both = "mpc and energy, or lqr for a two-wheeler"
    add("compare", "--law", f"mpc, or {law} (default: {both})", dest="laws", **REPEATED)
    add("compare", "--seeds", "seeds for each law (default: 5)", metavar="N", default="5")
    new_folder = "new folder for the {} (default: under runs/)"
    add("compare", "--out", new_folder.format("table and the report"), **FOLDER)
    add(every, "--json", "print one JSON object", **FLAG)
    add("up watch", "--duration", "plant time to run for (default: until Ctrl-C)", **SECONDS)
    add("run sweep compare", "--duration", "plant time (default: enough to swing up)", **SECONDS)
    add("export", "--out", "the folder for the library", required=True, **FOLDER)
    add("up run watch", "--out", "record the run, with a report, in this new folder", **FOLDER)
    add("up", "--plant", "short for --set plant.backend=...", choices=BACKENDS)
    add("run", "--plant", "short for --set plant.backend=...", choices=BACKENDS[:2])
    add("up", "--lockstep", "short for --set plant.lockstep=true", **FLAG)
    add("up send report identify", "--namespace", "the rig's ROS namespace")
    port = "the serial port of a board; with none, list those that are found"
    add("up watch", "--port", port, nargs="?", const="", metavar="PORT")
    add("up", "--rehearse", "have the simulator play that board", **FLAG)
    add("send", "words", "enable, stop, reset or KEY=VALUE", nargs="*", metavar="ORDER")
    drive = "drive a two-wheeler, in m/s ahead and rad/s to the left"
    add("send", "--drive", drive, nargs=2, metavar=("SPEED", "TURN"))
    add("send", "--duration", "plant time to drive for (default: until Ctrl-C)", **SECONDS)
    add("send", "--wait", "return once the rig has settled at its target", **FLAG)
    add("up", "--network", "let other machines find the nodes, and command the motor", **FLAG)
    add("up", "--dashboard", "serve the browser dashboard on 127.0.0.1", **FLAG)
    add("inspect", "--write-task", "write the resolved task to this new file", **FILE)
    add("inspect", "--write-mjcf", "write MuJoCo's model to this new file", **FILE)
    vary = "values to try; KEY,KEY=... moves several keys together"
    add("sweep", "--vary", vary, metavar="KEY=A,B,C", **REPEATED)
    add("sweep", "--seeds", "seeds for each combination (default: 1)", metavar="N", default="1")
    add("sweep", "--out", new_folder.format("CSV and the plot"), **FOLDER)
    return top
