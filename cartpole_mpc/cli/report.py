"""`cartpole-mpc report`."""

from argparse import Namespace

from cartpole_mpc.analysis.recording import TASK_FILE
from cartpole_mpc.cli.common import Result, load
from cartpole_mpc.errors import InputError
from cartpole_mpc.view.report import write_report


def command(arguments: Namespace) -> Result:
    if arguments.folder.suffix == ".html":
        raise InputError(f"{arguments.folder} is a report; give the folder of the recording")
    saved = arguments.folder / TASK_FILE
    arguments.task = arguments.task or (saved if saved.is_file() else "cartpole")
    path, run = write_report(arguments.folder, load(arguments), arguments.namespace)
    figures = run.verdict.figures() | {"report": str(path.absolute())}
    return Result(
        figures,
        [run.verdict.headline() + ".", *figures["findings"], f"Report: {figures['report']}"],
    )
