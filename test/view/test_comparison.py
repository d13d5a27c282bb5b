import math
import re

import numpy as np
import pytest
from flat_pages import on_a_phone
from helpers import ROOT, UPRIGHT, cli, edited, write

from cartpole_mpc import load_task, simulate
from cartpole_mpc.recording.run import Run
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.differences import differences
from cartpole_mpc.view.page import page as html_page
from cartpole_mpc.view.page import table
from cartpole_mpc.view.report import ranking

# The numbers in tables that are broken over lines, or reach out of their cell or the screen.
CUT_NUMBERS = r"""() => [...document.querySelectorAll("td, td *")].flatMap((parent) =>
  [...parent.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).flatMap((node) =>
    [...node.data.matchAll(/(?<!\S)[-+]?\d[-+.\de]*/g)].filter((match) => {
      const range = new Range();
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      const [box, ...more] = range.getClientRects();
      const edges = ["td", ".wide"].map((up) => parent.closest(up).getBoundingClientRect().right);
      return more.length || box.right > Math.min(...edges) + 1;
    }).map((match) => match[0])))"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    top = tmp_path_factory.mktemp("runs")
    for name, force in ("weak", 5), ("strong", 12):
        keys = {"joints.slider.max_effort": force, "mrt.rate": 100}
        simulate(load_task("cartpole", keys), 8, out=top / name)
    return top / "weak", top / "strong"


def recorded(source, keys=None, up_at=math.inf, duration=0.0):
    """A run whose task states every key, and whose pole hangs until it is suddenly up."""
    task = load_task(source, keys)
    run = Run(Task(task.model, task.stated()))
    for t in np.arange(0, duration, 0.01):
        run.verdict.measure(t, [0.0, 3.1 * (t < up_at)])
    return run


def test_a_comparison_says_which_is_better_and_why_and_keeps_an_earlier_one(runs, browser):
    assert cli("report", *runs).stdout.startswith("strong is better: it settled in")
    assert "comparison-2.html" in cli("report", *runs).stdout

    page = on_a_phone(browser, runs[0] / "comparison.html", color_scheme="light")
    assert page.get_by_text("strong is better").count()
    differing = page.locator("tr", has_text="joints.slider.max_effort").first
    assert differing.inner_text().split()[-2:] == ["5", "12"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert "`" not in page.locator("body").inner_text()

    chart = page.locator(".chart").nth(1)
    chart.scroll_into_view_if_needed()
    page.wait_for_function("document.querySelectorAll('.chart')[1].data")
    lines = chart.evaluate("chart => chart.data.map(line => [line.name, line.line?.color])")
    weak, strong = ({c for name, c in lines if run.name in name} for run in runs)
    assert weak and strong and not weak & strong
    light = chart.evaluate("chart => chart.layout.font.color")
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"document.querySelector('.chart').layout.font.color != '{light}'")


def test_two_urdfs_are_compared_by_what_was_edited_and_not_ranked(tmp_path, browser):
    edits = {"heavy": [], "light": ['<mass value="2"/>', '<mass value="1"/>']}
    edits["light"] += ['ixx="0.005"', 'ixx="1.7e-05"']
    for duration, (name, edit) in enumerate(edits.items(), 1):
        task = load_task(edited(tmp_path, *edit), {"mrt.rate": 100})
        simulate(task, duration / 10, out=tmp_path / name, law=lambda t, x: [5.0])
    expected = [
        "What differs heavy light",
        "link 'cart': inertial mass value 2 1",
        "link 'cart': inertial inertia ixx 0.005 1.7e-05",
    ]
    said = cli("report", tmp_path / "heavy", tmp_path / "light").stdout.splitlines()
    assert said[0] == "They are not ranked, as their tasks describe different rigs."
    assert [" ".join(line.split()) for line in said[1:4]] == expected

    page = on_a_phone(browser, tmp_path / "heavy/comparison.html")
    assert page.locator(".verdict").inner_text() == said[0]
    rows = page.locator("table", has_text="What differs").locator("tr").all_inner_texts()
    assert [" ".join(row.split()) for row in rows] == expected
    saturated = page.locator("tr", has_text="Time at the command limit").inner_text()
    assert re.findall(r"(\S+) s", saturated) == ["0.10", "0.20"]
    assert page.evaluate(CUT_NUMBERS) == []


def test_on_a_phone_no_table_cuts_a_number(browser, tmp_path):
    name = "joints.a_joint_with_a_name_that_goes_on_and_on.final_velocity_weight"
    fit = [["value", "before", "after", "+/-", "unit", ""]]
    fit += [[name, "-1.234e-05", "-0.0001234", "1.7e-05", "N m s/rad", "cannot be separated"]]
    laws = [["Figures", *(f"a_long_name_of_law_{k}" for k in range(4))]]
    laws += [["Final error", *["-0.0024 rad"] * 4], ["Solve time", *["0.05, 4.11, 16.25 ms"] * 4]]
    pair = [["Figures", ""], [name, "1.7e-05 m"]]
    body = f'<main class="report">{table(fit)}{table(laws)}{table(pair)}</main>'
    text = html_page("", body, "report.js", {"charts": [], "marks": [], "scenes": []})
    page = on_a_phone(browser, write(tmp_path / "tables.html", text))
    assert page.evaluate(CUT_NUMBERS) == []
    assert page.locator(".wide").evaluate_all("all => all.every(e => e.scrollWidth <= 358)")


@pytest.mark.parametrize(
    ("source", "key", "before", "after"),
    [
        ("cartpole", "mpc.urgency", "0.5", "0.8"),  # which moves stated weights
        ("dc_cart", "mpc.urgency", "0.5", "0.9"),  # and derived ones
        ("dc_cart", "joints.slider.max_voltage", "12", "9"),
        ("dc_cart", "joints.hinge.counts", "2400", "600"),
        ("dc_cart", "joints.slider.max_velocity", "not set", "2"),
        ("cartpole", "joints.hinge.position_weight", "10", "1000000"),
        ("dc_cart", "mrt.adapt", "false", "true"),
        ("cartpole", "joints.hinge.velocity_weight", "0.1", "0.1000000001"),
        ("cartpole", "plant.push_times", "[]", "[1, 2.5]"),
        ("cartpole", "mpc.equilibrium", "up", "down"),
    ],
)
def test_one_changed_key_is_listed_alone_as_it_was_typed(source, key, before, after):
    runs = {"a": recorded(source), "b": recorded(source, {key: after})}
    assert differences(runs)[1:] == [[key, before, after]]


def test_what_was_tuned_during_a_run_is_listed():
    runs = {"a": recorded("dc_cart"), "b": recorded("dc_cart")}
    assert differences(runs) == []
    runs["b"].settings = runs["b"].settings.tuned({"mpc.urgency": "0.7"})
    assert differences(runs)[1:] == [["mpc.urgency, as tuned during the run", "not set", "0.7"]]


def test_released_recordings_are_compared_without_their_derived_keys():
    folder = ROOT / "test/data/release_2/adapt"
    runs = {
        "a": Run(load_task(folder / "task.yaml")),
        "b": Run(load_task(folder / "learnt/task.yaml")),
    }
    rows = differences(runs)
    assert ["link 'cart': inertial mass value", "0.5", "0.7516983"] in rows
    assert [name for name, *_ in rows if "weight" in name or "mpc." in name] == []


@pytest.mark.parametrize(
    ("source", "keys", "up_at", "duration", "words"),
    [
        ("cartpole", {"joints.slider.max_effort": 9}, 2, 4, "b is better"),
        (
            "cartpole",
            {"joints.slider.friction": 1, "plant.joints.slider.friction": 0},
            4,
            6,
            "a is",
        ),
        ("cartpole", {}, math.inf, 6, "and b did not"),
        ("cartpole", {}, math.inf, 2, "not ranked, as b ended after 1.99 s"),
        ("furuta", {}, 2, 6, "different rigs"),
        ("cartpole", {"plant.joints.slider.mass_scale": 0.5}, 2, 6, "different rigs"),
        ("cartpole", {"joints.hinge.initial_position": 0}, 0, 6, "their starts differ"),
        ("cartpole", {"joints.slider.target_position": 0.5}, 2, 6, "their targets differ"),
        ("cartpole", {"mrt.excite": True}, math.inf, 6, "b is an excitation"),
    ],
)
def test_only_runs_with_the_same_job_are_ranked(source, keys, up_at, duration, words):
    runs = {"a": recorded("cartpole", {}, 3, 6), "b": recorded(source, keys, up_at, duration)}
    assert words in ranking(runs)


def test_of_two_failures_neither_is_called_near():
    runs = {name: recorded("cartpole", duration=1) for name in "ab"}
    assert ranking(runs) == "None of them settled."


def test_laws_are_not_compared_on_an_excitation(tmp_path):
    done = cli("compare", "--set", "mrt.excite=true", "--out", tmp_path, status=2)
    assert "an excitation has no target" in done.stderr


def test_the_report_shows_who_had_the_rig(tmp_path, browser):
    called = []

    def wrong(t, x):
        called.append(t)
        return [-20 * x[1]]

    task = load_task("cartpole", UPRIGHT | {"mrt.assist": True, "mrt.rate": 100})
    verdict = simulate(task, 3, law=wrong, out=tmp_path / "run").verdict
    page = on_a_phone(browser, tmp_path / "run/report.html")
    page.wait_for_function("document.querySelector('.chart').data")
    law, mpc = page.evaluate("document.querySelector('.chart').data.map(t => [t.base, t.x])")
    assert sum(law[1]) + sum(mpc[1]) == pytest.approx(3, abs=0.02)
    assert law[0][0] == pytest.approx(called[0], abs=0.02)
    assert verdict["rescues"] == sum(start > law[0][0] for start in mpc[0]) > 0
