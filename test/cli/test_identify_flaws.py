"""`identify` on the logs that hobby rigs give."""

import numpy as np
import pytest
from cart_logs import HEADER, Cart, save
from flawed_logs import FLAWS, error, flawed

from cartpole_mpc.cli.arguments import parse
from cartpole_mpc.cli.identify import command
from cartpole_mpc.errors import RunError


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def identify(rows, *options, header=HEADER):
    words = ["identify", "cartpole", save("log.csv", rows, header), *options, "--out", "fit"]
    figures = command(parse(words)).figures
    return figures, {name: value["after"] for name, value in figures["values"].items()}


@pytest.mark.parametrize("flaw", FLAWS[1:])
def test_a_flawed_log_is_fitted_and_its_pushes_are_named(flaw):
    log = flawed(FLAWS.index(flaw))
    figures, values = identify(log.rows)
    assert figures["verdict"] == "good" and error(log, values) < 0.05
    assert len(figures["left_out"]) == len(log.push_times)
    for stretch, time in zip(figures["left_out"], log.push_times, strict=True):
        assert stretch["start"] < time + 0.05 < stretch["end"]
    if flaw == "free swing":
        assert values["pole.mass"] == pytest.approx(0.2, rel=0.02)
        assert "scale of the masses" in figures["remarks"][0]


def test_a_cart_that_was_slid_by_hand_is_named_and_its_pole_is_fitted():
    rows = Cart(length=0.7).record(seconds=16) * [1, 1, 1, 0]
    figures, values = identify(rows)
    assert "'slider' moved with no command" in figures["remarks"][0]
    assert values["cart.mass"] == 2 and values["slider.lag"] == 0
    arm = values["pole.centre"]
    length = arm + values["pole.inertia"] / (values["pole.mass"] * arm)
    assert length == pytest.approx(0.7 * 2 / 3, rel=0.02)


def test_a_column_is_scaled_and_flipped_and_a_large_change_is_remarked_on(browser, tmp_path):
    rows = Cart(mass=6).record(force=12) * [1, -1000, 1, 1]
    header = HEADER.replace("slider.position", "x")
    figures, values = identify(rows, "--column", "slider.position=x*-0.001", header=header)
    assert values["cart.mass"] + values["pole.mass"] == pytest.approx(6.2, rel=0.02)
    assert any("cart.mass" in remark and "large" in remark for remark in figures["remarks"])

    page = browser.new_page()
    for width in 380, 440, 500:
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((tmp_path / "fit/report.html").as_uri())
        assert page.get_by_text("The fit is good").count()
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("tr", has_text="cart.mass").bounding_box()["height"] < 90


def test_a_log_that_no_model_explains_is_not_called_good():
    rows = Cart().record()
    rows[:, 2] += 0.3 * np.sin(rows[:, 0] ** 2)
    with pytest.raises(RunError, match="poor"):
        identify(rows)
