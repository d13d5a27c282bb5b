"""CSV files as loggers and spreadsheets save them, and those that must be refused."""

import math
import re

import numpy as np
import pytest
from cart_logs import HEADER, Cart, save
from helpers import write
from numpy.testing import assert_array_equal

from cartpole_mpc import load_task
from cartpole_mpc.errors import InputError
from cartpole_mpc.recording.log import MAX_SAMPLES
from cartpole_mpc.recording.table import MAX_BYTES, read_table

pytest.importorskip("rosbags")

from cartpole_mpc.identify.sources import read_logs

JOINTS = ["slider", "hinge"]
PLAIN = f"{HEADER}\n0.0,0.5,3.0,1.5\n0.1,-0.25,3.1,0\n0.25,1e-3,3.2,-2\n"
FORMS = {
    "plain": PLAIN,
    "byte-order mark": "\ufeff" + PLAIN,
    "Windows line ends": PLAIN.replace("\n", "\r\n"),
    "decimal commas": re.sub(r"\.(?=\d)", ",", PLAIN.replace(",", ";")),
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", ", "),
    "title": "Run 3, Monday\n\n" + PLAIN,
    "commented header": "# " + PLAIN,
    "units": PLAIN.replace("\n", "\ns,m,rad,N\n", 1),
    "empty rows": PLAIN.replace("\n", "\n\n,,,\n"),
    "cut off": PLAIN + "0.3,0.1",
    "missing reading": PLAIN + "0.3,n/a,3.3,\n",
    "repeated stamp": PLAIN + "0.25,9,9,9\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_log(form, tmp_path):
    (log,) = read_table(write(tmp_path / "a.csv", FORMS[form]), JOINTS, {})
    assert_array_equal(log.times, [0, 0.1, 0.25])
    assert_array_equal(log.positions, [[0.5, 3], [-0.25, 3.1], [1e-3, 3.2]])
    assert_array_equal(log.commands["slider"], [log.times, [1.5, 0, -2]])


NUMBERED = {"time": "1", "slider.position": "2", "hinge.position": "3", "slider.command": "4"}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_columns_are_taken_by_number(form, header, tmp_path):
    text = FORMS[form] if header else re.sub("time.*command", "", FORMS[form])
    (log,) = read_table(write(tmp_path / "a.csv", text), JOINTS, NUMBERED)
    assert_array_equal(log.positions, [[0.5, 3], [-0.25, 3.1], [1e-3, 3.2]])
    assert_array_equal(log.commands["slider"], [[0, 0.1, 0.25], [1.5, 0, -2]])


def test_a_heading_that_is_a_number_is_a_heading(tmp_path):
    path = write(tmp_path / "a.csv", PLAIN.replace(HEADER, "0,1,2,3"))
    (log,) = read_table(path, JOINTS, dict(zip(NUMBERED, "0123", strict=True)))
    assert_array_equal(log.times, [0, 0.1, 0.25])


def test_an_empty_column_of_commands_is_as_none(tmp_path, monkeypatch):
    notes = []
    monkeypatch.setattr("cartpole_mpc.console.log.info", lambda *words: notes.append(words))
    path = write(tmp_path / "a.csv", f"{HEADER}\n0,1,2,\n0.1,1,2,\n")
    assert read_table(path, JOINTS, {})[0].commands == {}
    assert "slider.command" in notes[0]


def test_time_that_begins_again_is_another_run(tmp_path):
    rows = Cart().record(seconds=2)
    logs = read_table(save(tmp_path / "a.csv", np.vstack([rows, rows])), JOINTS, {})
    assert [len(log.times) for log in logs] == [len(rows)] * 2


@pytest.mark.parametrize(
    ("text", "renamed", "message"),
    [
        ("", {}, "no header"),
        (PLAIN.replace(HEADER, ""), {}, "by number: --column time=1"),
        (PLAIN.replace(HEADER, ""), {"time": "1"}, "or its number"),
        (f"{HEADER}\n0,1,,1\n0.1,1,,1\n", {}, "'hinge.position' is empty"),
        (PLAIN.replace("hinge.position", "theta"), {}, "--column hinge.position=HEADING"),
        (PLAIN, {"slider.command": "u"}, "unknown column 'u'"),
        (PLAIN, {"pole.position": "time"}, "Did you mean"),
        (PLAIN.replace("slider.command", "time"), {}, "two columns"),
        (PLAIN.replace("3.1", "3.1 rad"), {}, "line 3: '3.1 rad'"),
        (PLAIN.replace("3.1", "3,1"), {}, "line 3 has 5 cells"),
        ("\0".join(PLAIN), {}, "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(text, renamed, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / "a.csv", text), JOINTS, renamed)


def test_the_size_limits_are_checked_before_any_parsing(tmp_path):
    path = write(tmp_path / "a.csv", "?\n" * (MAX_SAMPLES + 1000))
    with pytest.raises(InputError, match="2,000,000 rows"):
        read_table(path, JOINTS, {})
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="200 MB"):
        read_table(path, JOINTS, {})


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ([1e3, 1, 1, 1], "milliseconds"),
        ([1e6, 1, 1, 1], "microseconds"),
        ([1e9, 1, 1, 1], "nanoseconds"),
        ([50, 1, 1, 1], "logger is too slow"),
        ([1, 1e3, 1, 1], "in mm"),
        ([1, 1, 180 / math.pi, 1], "in degrees"),
    ],
)
def test_a_plainly_wrong_unit_is_named(factors, message, tmp_path):
    path = save(tmp_path / "a.csv", Cart().record(seconds=2, swing=1) * factors)
    with pytest.raises(InputError, match=message):
        read_logs(path, load_task("cartpole"), {})
