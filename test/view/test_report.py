import html
import json
import re
import shutil

import numpy as np
import pytest
import trimesh
from flat_pages import on_a_phone
from helpers import ROOT, UPRIGHT, cli, cli_json, edited, write

from cartpole_mpc import load_task, simulate
from cartpole_mpc.recording.playback import read_run
from cartpole_mpc.recording.run import Run
from cartpole_mpc.view.animation import animation
from cartpole_mpc.view.charts import Chart, Line, run_charts
from cartpole_mpc.view.learning import changes, learning_findings
from cartpole_mpc.view.page import chart_place
from cartpole_mpc.view.page import page as html_page
from cartpole_mpc.view.report import write_report

NAME = "振り子の関節 <b>" + "x" * 80


def data_of(path):
    return json.loads(re.search(r"const data = (.*);\n", path.read_text("utf-8"))[1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run of a rig with an awkward name, a good mesh and a bad one."""
    top = tmp_path_factory.mktemp("report")
    trimesh.creation.box([0.3, 0.2, 0.1]).export(top / "good.stl")
    write(top / "bad.stl", "not a mesh")
    visuals = "".join(
        f'<visual><geometry><mesh filename="{name}.stl"/></geometry></visual>'
        for name in ("good", "bad")
    )
    cart = '<link name="cart">'
    urdf = edited(top, '"hinge"', f'"{NAME.replace("<", "&lt;")}"', cart, cart + visuals)
    keys = {f"joints.{NAME}.initial_position": 0.06, "mrt.rate": 100}
    keys |= {"plant.push_times": [0.5], "plant.push_force": [0.1, 0, 0]}
    simulate(load_task(urdf, keys), 4, out=top / "leaning")
    return top / "leaning"


def test_in_a_browser_it_is_offline_and_can_be_scrubbed_and_zoomed(folder, browser):
    page = browser.new_page(viewport={"width": 400, "height": 700}, color_scheme="dark")
    trouble = []
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url[:4] == "http" and trouble.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert page.title().startswith("leaning")
    for text in "Settled in", "Settled means", "bad.stl is not drawn", f"Position of {NAME}":
        assert page.get_by_text(text).count() == 1
    assert not page.get_by_text("good.stl is not drawn").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 400

    scene = page.frame_locator("iframe")
    track = scene.locator(".mantine-Slider-track")
    track.click(position={"x": 0.75 * track.bounding_box()["width"], "y": 3})
    clock = scene.locator(".mantine-NumberInput-input")
    scrubbed = clock.input_value()
    page.wait_for_timeout(300)
    assert float(scrubbed) == pytest.approx(3, abs=0.3) and clock.input_value() == scrubbed
    page.evaluate("document.querySelector('iframe').remove()")  # drawing it in software is slow

    plot = page.locator(".chart").nth(1)
    plot.hover(position={"x": 140, "y": 60})
    plot.locator(".hoverlayer").get_by_text(re.compile(r"measured : \S+ m")).wait_for()
    page.mouse.down()
    plot.hover(position={"x": 220, "y": 60}, force=True)
    page.mouse.up()
    page.wait_for_function("document.querySelector('.chart').layout.xaxis.range[0] > 0")
    ranges = page.locator(".chart").evaluate_all("all => all.map(c => c.layout.xaxis.range)")
    assert len(ranges) == 8 and all(each == ranges[0] for each in ranges)
    assert 0.5 < ranges[0][0] < ranges[0][1] < 3
    assert not trouble


def test_fingers_zoom_a_plot_and_still_scroll_the_page(folder, browser):
    page = on_a_phone(browser, folder / "report.html", has_touch=True, is_mobile=True)
    plot = page.locator(".chart").nth(2)
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    y = plot.bounding_box()["y"] + 70
    screen = page.context.new_cdp_session(page)

    def swipe(*fingers):
        """Each is from (x, y) to (x, y)."""
        for k, share in enumerate(np.linspace(0, 1, 5)):
            at = [np.add(start, share * np.subtract(end, start)) for start, end in fingers]
            points = [{"id": i, "x": x, "y": y} for i, (x, y) in enumerate(at)]
            kind = "touchMove" if k else "touchStart"
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def shown():
        ranges = page.locator(".chart").evaluate_all("all => all.map(c => c.layout.xaxis.range)")
        assert all(each == ranges[0] for each in ranges)
        return ranges[0]

    top = page.evaluate("scrollY")
    page.touchscreen.tap(200, y)
    plot.locator(".hoverlayer").get_by_text(re.compile(r"measured : \S+ rad")).wait_for()
    area = plot.locator(".nsewdrag").bounding_box()
    swipe([(area["x"] + share * area["width"], y) for share in (0.5, 0.75)])
    assert shown() == pytest.approx([2, 3], abs=0.05)
    swipe([(180, y), (140, y)], [(220, y), (260, y)])
    zoomed = shown()
    assert zoomed[1] - zoomed[0] == pytest.approx(1 / 3, abs=0.03)
    assert page.evaluate("[scrollY, visualViewport.scale]") == [top, 1]

    page.get_by_text("Reset zoom").tap()
    page.get_by_text("Reset zoom").wait_for(state="hidden")
    assert shown() == [0, 4]
    swipe([(200, y), (215, y - 200)])
    page.wait_for_function(f"scrollY > {top + 100}")
    assert shown() == [0, 4]


def test_hover_gains_digits_with_the_zoom(browser, tmp_path):
    t = np.arange(11.0)
    lines = [Line("up", "first", t, (t > 0) * (6.283 + 1e-6 * t)), Line("far", "second", t, 0 * t)]
    data = {"charts": [Chart("", "rad", lines).data()], "marks": [], "duration": 10}
    text = html_page("", chart_place(""), "report.js", data)
    page = on_a_phone(browser, write(tmp_path / "plot.html", text))
    box = page.locator(".nsewdrag").bounding_box()
    for start, share, label in (0, 0.7, "6.283"), (4, 0.5, "6.283007"):
        page.evaluate(f"zoom([{start}, 10])")
        page.mouse.move(box["x"] + share * box["width"], box["y"] + 50)
        page.get_by_text(f"up : {label} rad").wait_for()


def test_a_change_inside_its_uncertainty_is_no_finding():
    folder = ROOT / "test/data/release_2/adapt"
    run = read_run(folder, load_task(folder / "task.yaml"), None)
    assert "does not say how certain" in learning_findings(run)[0]
    run.deviations = {change.name: 0.2 for change in changes(run)}  # the cart gained 0.25 kg
    assert "no value by more than its uncertainty" in learning_findings(run)[0]
    run.deviations["cart.mass"] = 0.1
    assert "that cart.mass is 0.752 ± 0.1 kg, not 0.5. All" in learning_findings(run)[0]
    assert [c.title for c in run_charts(run) if "Learnt" in c.title] == ["Learnt cart.mass"]


def test_two_runs_are_laid_over_each_other_and_a_bare_file_finds_its_task(folder, tmp_path):
    simulate(load_task("cartpole", UPRIGHT), 1, out=tmp_path / "other")
    figures = cli_json("report", folder / "leaning.mcap", tmp_path / "other")
    assert figures["settled"] and NAME in figures["final_error"]
    assert figures["other"]["duration"] == 1
    cart = data_of(folder / "comparison.html")["charts"][0]
    assert {"leaning.mcap", "other"} < {line["name"] for line in cart["lines"]}
    kinds = {mark["kind"] for mark in data_of(folder / "report.html")["marks"]}
    assert kinds == {"mode", "push", "settled"}


def test_a_limit_that_was_tuned_is_drawn_from_then_on():
    run = Run(load_task())
    for t in 0.0, 0.5, 1.0:
        run.verdict.measure(t, [0.0, 0.0])
        run.readings.add(t, [0.0, 0.0])
    run.history = {0.0: run.settings, 0.5: run.settings.tuned({"joints.slider.max_position": 0.3})}
    (limits,) = (line for line in run_charts(run)[0].lines if line.name == "limits")
    assert limits.times[-5:-1].tolist() == [0, 0.5, 0.5, 1]
    assert limits.values[-5:-1].tolist() == [1, 1, 0.3, 0.3]


def test_an_hour_makes_a_small_page_that_keeps_its_peaks(tmp_path):
    run = Run(load_task("cartpole", {"mrt.rate": 10}))
    run.history[0.0] = run.settings
    for t in np.arange(36_000) / 10:
        q = [0.9 if t == 1234.5 else 0.1 * np.sin(t), 0.0]
        run.verdict.measure(t, q)
        run.readings.add(t, q)
    write_report(tmp_path / "report.html", {"hour": run})
    assert (tmp_path / "report.html").stat().st_size < 8e6
    measured = data_of(tmp_path / "report.html")["charts"][0]["lines"][0]
    assert len(measured["y"]) < 6100 and max(measured["y"]) == 0.9


def test_a_run_that_is_stamped_by_the_wall_clock_can_be_animated():
    run = Run(load_task("cartpole", {"mrt.rate": 10}))
    run.history[0.0] = run.settings
    for t in 1.8e9 + np.linspace(0, 10.00001, 101):
        run.verdict.measure(t, [0.0, 0.0])
        run.readings.add(t, [0.0, 0.0])
    assert animation(run).html


def test_the_changes_in_a_released_recording_are_marked(tmp_path):
    folder = shutil.copytree(ROOT / "test/data/release_1/up", tmp_path / "run")
    run = read_run(folder, load_task(folder / "task.yaml"), None)
    assert "target" in {mark.kind for mark in run.marks}
    assert not [mark for mark in run.marks if mark.text.endswith("running")]


def test_what_the_mrt_remarks_reaches_the_terminal_and_the_report(tmp_path):
    keys = ["joints.hinge.initial_position=0.02", "plant.joints.hinge.zero=0.04"]
    keys += ["plant.measure_velocity=false"]
    options = [word for key in keys for word in ("--set", key)]
    done = cli("run", "--duration", 8, "--out", tmp_path / "run", *options)
    remark = "The MRT saw that the zero of 'hinge' is 0.0"
    assert remark in done.stdout
    assert remark in html.unescape((tmp_path / "run/report.html").read_text("utf-8"))
