"""A real Jupyter kernel, whose standard output is no file, and its outputs in a real browser."""

import html
import json
import pickle
import re

import numpy as np
import pytest
from helpers import ROOT, UPRIGHT
from view.flat_pages import NO_SCENES

from cartpole_mpc import InputError, load_task, simulate

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")


def execute(notebook, folder):
    """All its outputs. An error in a cell is raised."""
    nbclient.execute(notebook, cwd=folder, timeout=600)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def shown(outputs):
    return [each.data["text/html"] for each in outputs if "text/html" in each.get("data", {})]


def test_a_cell_runs_twice_and_each_run_is_shown_offline(tmp_path, browser):
    first = f"""import psutil
from cartpole_mpc import load_task, simulate
task, durations = load_task("cartpole", {UPRIGHT}), iter([0.3, 0.4])
ports = lambda: {{each.laddr for each in psutil.Process().net_connections()}}
before = ports()"""
    cell = "simulate(task, next(durations), out='run')"
    cells = list(map(nbformat.v4.new_code_cell, [first, cell, cell, "assert ports() == before"]))
    runs = shown(execute(nbformat.v4.new_notebook(cells=cells), tmp_path))
    assert " 0.30 s" in (tmp_path / "run.1/report.html").read_text()
    assert " 0.40 s" in (tmp_path / "run/report.html").read_text()

    (tmp_path / "notebook.html").write_text("<!doctype html><meta charset=utf-8>" + "".join(runs))
    page = browser.new_page(viewport={"width": 700, "height": 500})
    page.add_init_script(NO_SCENES)
    trouble = []
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url[:4] == "http" and trouble.append(request.url))
    page.goto((tmp_path / "notebook.html").as_uri())
    for frame, duration in zip(page.main_frame.child_frames, [0.3, 0.4], strict=True):
        assert frame.get_by_text(f"{duration:.2f} s").first.is_visible()
        assert frame.evaluate("places[0].layout.xaxis.range") == [0, duration]
        assert frame.evaluate("data.scenes.length") == frame.locator("iframe").count() == 1
        frame.wait_for_function("document.documentElement.scrollHeight <= innerHeight")
    assert not trouble


def test_a_run_is_shown_as_its_report_even_after_pickling(tmp_path):
    task = load_task(
        "cartpole", UPRIGHT | {"plant.push_times": [0.2], "plant.push_force": [0.01, 0, 0]}
    )
    run = simulate(task, 0.6, out=tmp_path / "run")
    page = html.unescape(pickle.loads(pickle.dumps(run))._repr_html_())
    inline, written = (
        json.loads(re.search(r"const data = (.*);\n", text)[1])
        for text in (page, (tmp_path / "run/report.html").read_text())
    )
    assert len(inline["marks"]) > 1 and inline["marks"] == written["marks"]
    assert len(inline["charts"]) > 3 and inline["charts"] == written["charts"]


def test_a_folder_that_is_no_recording_is_refused_and_stays(tmp_path):
    (tmp_path / "task.yaml").write_text("mine")
    with pytest.raises(InputError, match="new folder"):
        simulate("cartpole", 0.1, out=tmp_path)
    assert (tmp_path / "task.yaml").read_text() == "mine"


def test_the_lab_runs_and_shows_what_its_text_says(tmp_path):
    pytest.importorskip("control")
    lab = nbformat.read(ROOT / "examples/lab.ipynb", 4)
    assert not any(cell.get("outputs") for cell in lab.cells)
    outputs = execute(lab, tmp_path)
    assert not [each.text for each in outputs if each.get("name") == "stderr"]
    (run,) = shown(outputs)
    assert "<summary>Settled" in run
    printed = "".join(each.get("text", "") for each in outputs)
    (_, most, phase), (least, lagged_most, lagged_phase) = np.array(
        re.findall(r"margins (\S+) and (\S+), phase margin (\d+)", printed), float
    )
    assert least > 1 / 5 and 1 < lagged_most < most == np.inf and lagged_phase < 60 <= phase
    rescues = dict(re.findall(r"^(LQR / 5|LQR|MPC) .* (\d+)$", printed, re.MULTILINE))
    assert rescues["LQR"] == rescues["MPC"] == "0" != rescues["LQR / 5"]
