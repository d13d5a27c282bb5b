"""`cartpole-mpc report`."""

import itertools
from argparse import Namespace
from pathlib import Path

from cartpole_mpc.cli.common import aligned, load, save_learnt
from cartpole_mpc.cli.result import Result
from cartpole_mpc.errors import InputError
from cartpole_mpc.identify.diagnosis import diagnose
from cartpole_mpc.recording.playback import read_run, saved_task
from cartpole_mpc.recording.run import Run
from cartpole_mpc.recording.table import TABLE_FILE, write_table
from cartpole_mpc.view.differences import differences
from cartpole_mpc.view.page import REPORT_FILE
from cartpole_mpc.view.report import ranking, write_report

COMPARISON_FILE = "comparison.html"


def command(arguments: Namespace) -> Result:
    source: Path = arguments.folder
    sources = [source, *filter(None, [arguments.other])]
    runs = {
        name: _read(each, arguments) for name, each in zip(_names(sources), sources, strict=True)
    }
    path = source / REPORT_FILE if source.is_dir() else source.with_suffix(".html")
    if arguments.other:
        path = _unused(path.with_name(COMPARISON_FILE))
    write_report(path, runs)

    first, *others = runs.values()
    figures = first.verdict.figures() | {"report": str(path.absolute())}
    if others:
        figures["other"] = others[0].verdict.figures()
    lines = [ranking(runs), *aligned(differences(runs))] if others else []
    for name, run in runs.items():
        lines.append(f"{name}: " * len(others) + f"{run.verdict.headline()}.")
        lines += run.verdict.findings()
    result = Result(figures, [*lines, f"Report: {figures['report']}"])
    save_learnt(first, path.parent, result)
    return result


def _read(source: Path, arguments: Namespace) -> Run:
    if source.suffix in (".html", ".csv"):
        raise InputError(f"{source} is not a bag; give the folder of the recording")
    saved = saved_task(source)
    task = arguments.task or saved or "cartpole"
    run = read_run(
        source, load(Namespace(task=task, overrides=arguments.overrides)), arguments.namespace
    )
    run.verdict.advises = bool(run.solves) or run.settings.task.plant.backend == "external"
    if source.is_dir() and saved and not (source / TABLE_FILE).exists():  # it was killed
        write_table(source / TABLE_FILE, run)
    diagnose(run)
    return run


def _unused(path: Path) -> Path:
    """An earlier comparison may have been with another run, so it stays."""
    names = (path.with_stem(f"{path.stem}-{k}") if k > 1 else path for k in itertools.count(1))
    return next(name for name in names if not name.exists())


def _names(sources: list[Path]) -> list[str]:
    names = [source.resolve().name for source in sources]
    if len(set(names)) == len(names):
        return names
    return [f"{k}: {source}" for k, source in enumerate(sources, 1)]
