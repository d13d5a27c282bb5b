"""`cartpole-mpc report`."""

from argparse import Namespace

from cartpole_mpc.cli.common import Result, load, save_learnt
from cartpole_mpc.errors import InputError
from cartpole_mpc.task.file import TASK_FILE
from cartpole_mpc.view.report import write_report


def command(arguments: Namespace) -> Result:
    if arguments.folder.suffix == ".html":
        raise InputError(f"{arguments.folder} is a report; give the folder of the recording")
    saved = arguments.folder / TASK_FILE
    arguments.task = arguments.task or (saved if saved.is_file() else "cartpole")
    task = load(arguments)
    path, run = write_report(arguments.folder, task, arguments.namespace)
    figures = run.verdict.figures() | {"report": str(path.absolute())}
    lines = [run.verdict.headline() + ".", *figures["findings"], f"Report: {figures['report']}"]
    result = Result(figures, lines)
    save_learnt(run, task, path.parent, result)
    return result
