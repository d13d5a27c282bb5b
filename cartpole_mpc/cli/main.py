"""The command line: `cartpole-mpc up | run | solve | inspect | sweep | report`."""

import argparse
import importlib
import json
import logging
import os
import sys
from pathlib import Path
from typing import NoReturn

from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.task.schema import KEYS, Key
from cartpole_mpc.task.task import bundled_tasks, parse_overrides

COMMANDS = {
    "up": "start the MPC, MRT and simulator nodes",
    "run": "run the same loop in one process, in lock step",
    "solve": "print the open-loop optimum",
    "inspect": "show the model, and what was derived from it",
    "sweep": "run a task over values of any keys, and over seeds",
    "report": "make an HTML page from a recording",
}
INSTALL = {"rclpy": "ros", "viser": "dashboard"}
_NUMBERS = {"duration": Key(float, None, "", 1e-6, 1e9), "seeds": Key(int, None, "", 1, 1e9)}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="cartpole-mpc", description="Model predictive control for small underactuated rigs."
    )
    choices = top.add_subparsers(dest="command", required=True)
    parsers = {
        name: choices.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in COMMANDS.items()
    }

    def add(commands: str, flag: str, text: str, **options: object) -> None:
        for name in commands.split():
            parsers[name].add_argument(flag, help=text, **options)  # type: ignore[arg-type]

    tasks = f"a task file, a URDF or xacro file, or one of {', '.join(bundled_tasks())}"
    add(
        "up run solve inspect sweep",
        "task",
        f"{tasks} (default: cartpole)",
        nargs="?",
        default="cartpole",
    )
    add("report", "folder", "a recording, from --out or `ros2 bag record`", type=Path)
    add("report", "--task", "the task that ran (default: the one saved there, or else cartpole)")
    add(
        " ".join(COMMANDS),
        "--set",
        "set a task key",
        metavar="KEY=VALUE",
        action="append",
        default=[],
    )
    add(" ".join(COMMANDS), "--json", "print one JSON object", action="store_true")
    add("up", "--duration", "plant time to run for (default: until Ctrl-C)", metavar="SECONDS")
    add(
        "run sweep",
        "--duration",
        "plant time to run for (default: three horizons)",
        metavar="SECONDS",
    )
    add(
        "up run",
        "--out",
        "record the run, with a report, in this new folder",
        metavar="DIR",
        type=Path,
    )
    add(
        "up run",
        "--plant",
        "short for --set plant.backend=...",
        choices=KEYS["plant.backend"].choices,
    )
    add("up run", "--lockstep", "short for --set plant.lockstep=true", action="store_true")
    add("up report", "--namespace", "the rig's ROS namespace")
    add("up", "--dashboard", "serve the browser dashboard on 127.0.0.1", action="store_true")
    add(
        "inspect",
        "--write-task",
        "write the resolved task to this new file",
        metavar="FILE",
        type=Path,
    )
    add(
        "inspect",
        "--write-mjcf",
        "write MuJoCo's model to this new file",
        metavar="FILE",
        type=Path,
    )
    vary = "values to try; KEY,KEY=... moves several keys together"
    add("sweep", "--vary", vary, metavar="KEY=A,B,C", action="append", default=[])
    add(
        "sweep",
        "--seeds",
        "seeds to run for each combination (default: 1)",
        metavar="N",
        default="1",
    )
    add(
        "sweep",
        "--out",
        "new folder for the CSV and the plot (default: under runs/)",
        metavar="DIR",
        type=Path,
    )
    return top


def main() -> int:
    """Exit status: 0 done, 1 the run failed, 2 bad input."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("cartpole_mpc").setLevel(logging.INFO)
    try:
        arguments = parser().parse_args()
        arguments.overrides = parse_overrides(arguments.set)
        for name, key in _NUMBERS.items():
            if (text := getattr(arguments, name, None)) is not None:
                setattr(arguments, name, key.parse(f"--{name}", text))
        result = importlib.import_module(f"cartpole_mpc.cli.{arguments.command}").command(arguments)
        print(json.dumps(result.figures) if arguments.json else "\n".join(result.lines), flush=True)
        return int(result.failed)
    except ModuleNotFoundError as error:
        extra = INSTALL.get(str(error.name).partition(".")[0]) or (
            "ros" if "_msgs" in str(error) else None
        )
        how = (
            f"`pip install '.[{extra}]'` in the checkout"
            if extra
            else f"`pip install {error.name}`"
        )
        return _fail(
            f"this needs {error.name}: {'source ROS 2, or ' * (extra == 'ros')}run {how}", 2
        )
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        return _fail(str(error), 2)
    except RunError as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return 130


def _fail(message: str, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status
