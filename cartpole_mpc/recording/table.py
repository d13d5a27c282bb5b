"""A run as a CSV table: `time`, and `<joint>.position`, `.velocity`, `.command` and `.target`."""

import csv
import math
from array import array
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from cartpole_mpc.console import log
from cartpole_mpc.errors import Array, InputError, unknown
from cartpole_mpc.model.imu import READINGS
from cartpole_mpc.paths import replacing
from cartpole_mpc.recording.log import MAX_SAMPLES, Commands, Log, increasing
from cartpole_mpc.recording.run import Run

MAX_BYTES = 200_000_000
MAX_PREAMBLE = 100  # lines above the header
TOO_LONG = f"more than the limit of {MAX_SAMPLES:,} rows"
DELIMITERS = ",;\t|"
FIELDS = ("position", "velocity", "command")
IMU_COLUMNS = [f"imu.{name}" for name in READINGS]
FORMULA = ("=", "+", "-", "@")
TABLE_FILE = "run.csv"
MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")


def as_text(cell: Any) -> Any:
    """With an apostrophe before any text that a spreadsheet would take for a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(FORMULA)
    return f"'{cell}" if is_formula and not _is_number(cell) else cell


def write_table(path: Path, run: Run) -> None:
    """A row for each measurement, with the command that answered it."""
    task = run.settings.task
    times = run.readings.times
    columns = {"time": times}
    for field, joints, values in (
        ("position", task.joints, run.readings.values),
        ("velocity", task.joints, run.velocities.values),
        ("command", task.actuated, run.commands.at(times)),
        ("target", task.joints, run.references.values + run.settings.rig.zero),
    ):
        for joint, column in zip(joints, values.T, strict=True):
            if not np.isnan(column).all():
                columns[f"{joint}.{field}"] = column
    for names, series in (
        ([f"imu.{name}" for name in READINGS], run.imu),
        (["odom.x", "odom.y", "odom.heading"], run.poses),
        (["odom.speed", "odom.turn_rate"], run.speeds),
        (["cmd_vel.speed", "cmd_vel.turn_rate"], run.asked_speeds),
    ):
        if series:
            columns.update(zip(names, series.at(times).T, strict=True))
    with replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, columns))
        for row in np.column_stack(list(columns.values()))[increasing(times)]:
            writer.writerow("" if math.isnan(value) else value for value in row.tolist())


def read_table(
    path: Path, joints: list[str], renamed: Mapping[str, str], blind: str = ""
) -> list[Log]:
    """One log for each stretch of increasing time.

    `renamed` maps our names to the file's headings, or to the numbers of its columns. The joint
    `blind` has no encoder, so the IMU's columns are read, and its own only if those are lacking.
    """
    names = ["time", *(f"{joint}.{field}" for field in FIELDS for joint in joints)]
    felt = IMU_COLUMNS if blind else []
    names += felt
    required = ["time", *(f"{joint}.position" for joint in joints if joint != blind), *renamed]
    for name in renamed:
        if name not in names:
            raise InputError(f"--column: {unknown('column', name, names)}")
    scaled = {name: _scaled(renamed.get(name, name)) for name in names}
    headings = {name: heading for name, (heading, _) in scaled.items()}
    with _opened(path) as file:
        columns = _read_columns(file, headings, required)

    columns = {name: scaled[name][1] * values for name, values in columns.items()}
    if lacking := [name for name in felt if name not in columns]:
        if f"{blind}.position" not in columns:
            raise InputError(
                f"{path}: '{blind}' has no encoder, so it needs the IMU's {', '.join(lacking)}."
                f" Name each with --column {lacking[0]}=HEADING, or give {blind}.position"
            )
        felt = []
    elif blind:
        columns[f"{blind}.position"] = np.zeros_like(columns["time"])
    for name, values in columns.items():
        if len(values) and np.isnan(values).all():
            if not name.endswith(".command"):
                raise InputError(f"{path}: the column '{headings[name]}' is empty")
            log.info("note: the column '%s' of %s is empty, and is ignored", headings[name], path)
    logs = []
    for rows in _stretches(columns["time"]):
        times = columns["time"][rows]
        positions = np.column_stack([columns[f"{joint}.position"][rows] for joint in joints])
        commands = {}
        for joint in joints:
            name = f"{joint}.command"
            if name in columns and not np.isnan(values := columns[name][rows]).all():
                commands[joint] = Commands(*_present(times, values, ~np.isnan(values)))
        measured = ~np.isnan(positions).any(axis=1)
        found = Log(path.name, *_present(times, positions, measured), commands)
        if felt:
            imu = np.column_stack([columns[name][rows] for name in felt])
            found = found.with_imu(*_present(times, imu, ~np.isnan(imu).any(axis=1)))
        logs.append(found)
    return logs


def read_whole(path: Path) -> dict[str, Array]:
    """Every column of a table that has one for `time`, by its heading."""
    with _opened(path) as file:
        top = _top(file)
        delimiter, header, above = _find_header(top, {"time": "time"}, hint="")
        names = ["time" if _key(heading) == "time" else heading.strip() for heading in header]
        places = {name: i for i, name in enumerate(names) if name}
        for name in places:
            if names.count(name) > 1:
                raise InputError(f"two columns are headed '{name}'")
        return _read_numbers(_rows(chain(top[above:], file), delimiter, header, above), places)


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    """Any error in reading it names the file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES // 10**6} MB")
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            if file.seekable():  # counting takes a small part of the time that parsing does
                if next(islice(file, MAX_PREAMBLE + MAX_SAMPLES, None), None) is not None:
                    raise InputError(TOO_LONG)
                file.seek(0)
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _scaled(text: str) -> tuple[str, float]:
    """A heading, and the factor that may follow it, as in `x*0.001`."""
    heading, star, factor = text.rpartition("*")
    if not (star and math.isfinite(number := _number(factor))):  # a star may be part of a heading
        return text, 1.0
    if number == 0:
        raise InputError(f"--column: the factor in '{text:.60}' cannot be 0")
    return heading, number


def _present(times: Array, values: Array, present: np.ndarray) -> tuple[Array, Array]:
    kept = increasing(times[present])
    return times[present][kept], values[present][kept]


def _stretches(times: Array) -> list[np.ndarray]:
    """The rows of each run. Time that begins again is a new one; other disorder is sorted."""
    rows = np.flatnonzero(~np.isnan(times))
    if len(rows) < 2:
        return [rows]
    steps = np.diff(times[rows])
    restarts = np.flatnonzero(steps < -100 * np.median(abs(steps))) + 1
    return [run[times[run].argsort(kind="stable")] for run in np.split(rows, restarts)]


def _top(file: TextIO) -> list[str]:
    return list(islice(iter(lambda: file.readline(100_000), ""), MAX_PREAMBLE))


def _read_columns(file: TextIO, headings: dict[str, str], required: list[str]) -> dict[str, Array]:
    top = _top(file)
    hint = " Name the columns with --column time=HEADING and so on, or by number: --column time=1"
    delimiter, header, above = _find_header(top, headings, hint)
    keys = list(map(_key, header))
    # A heading comes before a column's number.
    known = {str(i + 1): i for i in range(len(keys))} | {key: i for i, key in enumerate(keys)}
    for name in required:
        if _key(headings[name]) not in known:
            raise InputError(
                f"{unknown('column', headings[name], filter(None, map(str.strip, header)))}"
                f" Name the right one with --column {name}=HEADING, or its number from 1"
            )
    places = {name: known[_key(h)] for name, h in headings.items() if _key(h) in known}
    for name in places:
        if keys.count(_key(headings[name])) > 1:
            raise InputError(f"two columns are headed '{headings[name]}'")
    places = {name: i for name, i in places.items() if not name.endswith(".velocity")}
    return _read_numbers(_rows(chain(top[above:], file), delimiter, header, above), places)


def _read_numbers(
    rows: Iterable[tuple[int, list[str]]], places: dict[str, int]
) -> dict[str, Array]:
    numbers = array("d")
    for line, cells in rows:
        row = [_number(cells[i]) for i in places.values()]
        if math.inf not in row:
            numbers.extend(row)
        elif numbers or any(map(str.isdigit, cells[places["time"]])):  # or it gives the units
            cell = cells[list(places.values())[row.index(math.inf)]]
            raise InputError(f"line {line}: '{cell:.40}' is not a plain number, such as 0.25")
        if len(numbers) > MAX_SAMPLES * len(places):
            raise InputError(TOO_LONG)
    return dict(zip(places, np.reshape(numbers, (-1, len(places))).T, strict=True))


def _find_header(top: list[str], headings: dict[str, str], hint: str) -> tuple[str, list[str], int]:
    """The delimiter, the headings, and how many lines of `top` are above the data.

    The header is the first line that has one of our headings. With none, they are 1, 2 and so on.
    """
    if any("\0" in text for text in top):
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8")
    wanted = set(map(_key, headings.values()))
    words = {key for key in wanted if not key.isdecimal()}
    for line, delimiter, cells in _splits(top, DELIMITERS):
        if words & set(map(_key, cells)):
            return delimiter, cells, line
    if headings["time"].strip().isdecimal():
        # The comma comes after the others, as it may be a decimal one.
        for line, delimiter, cells in _splits(top, DELIMITERS[::-1] + " "):
            numbers = [str(i) for i in range(len(cells) + 1)]
            filled = [cell.strip() for cell in cells if cell.strip()]
            if len(filled) > 1 and filled in (numbers[: len(filled)], numbers[1 : len(filled) + 1]):
                return delimiter, cells, line  # it is headed by numbers, as pandas writes them
            if sum(map(_is_number, filled)) > max(len(filled) / 2, 1):
                return delimiter, numbers[1:], line - 1
    raise InputError(
        f"no header with a column '{headings['time']}' is in its first {MAX_PREAMBLE} lines.{hint}"
    )


def _splits(top: list[str], delimiters: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number, with each delimiter that parts it, and the cells that this gives."""
    for line, text in enumerate(top, 1):
        for delimiter in delimiters:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            if len(cells) > 1:
                yield line, delimiter, cells


def _rows(
    lines: Iterable[str], delimiter: str, header: list[str], above: int
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    width = max(i for i, heading in enumerate(header) if heading.strip()) + 1
    for cells in reader:
        line = above + reader.line_num
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(
                f"line {line} has {len(cells)} cells, where {width} are expected."
                " With decimal commas, columns must be parted by semicolons"
            )
        # A short row was cut off, so even its last number may be wrong.
        whole = len(cells) >= width and cells != header and not cells[0].startswith("#")
        if whole and any(map(str.strip, cells)):
            yield line, cells


def _key(heading: str) -> str:
    return heading.strip().lstrip("#%' ").casefold()


def _is_number(cell: str) -> bool:
    return _number(cell) != math.inf


def _number(cell: str) -> float:
    """NaN if it is missing, and infinity if it is anything else but a finite number."""
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan if cell.strip().lower() in MISSING else math.inf
    return math.inf if math.isinf(value) else value
