import pytest
from helpers import cli

from cartpole_mpc import load_task, simulate


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    top = tmp_path_factory.mktemp("runs")
    for name, force in ("weak", 5), ("strong", 12):
        keys = {"joints.slider.max_effort": force, "mrt.rate": 100}
        simulate(load_task("cartpole", keys), 8, out=top / name)
    return top / "weak", top / "strong"


def test_a_comparison_says_which_is_better_and_why_and_keeps_an_earlier_one(runs, browser):
    assert cli("report", *runs).stdout.startswith("strong is better: it settled in")
    assert "comparison-2.html" in cli("report", *runs).stdout

    page = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme="light")
    page.goto((runs[0] / "comparison.html").as_uri())
    page.evaluate("document.querySelectorAll('iframe').forEach(frame => frame.remove())")
    assert page.get_by_text("strong is better").count()
    differing = page.locator("tr", has_text="joints.slider.max_effort").first
    assert differing.inner_text().split()[-2:] == ["5.0", "12.0"]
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
