"""The dashboard's page with no ROS: the test plays the node."""

import json
import math
import re
from contextlib import closing

import numpy as np
import pytest
from helpers import ROOT, write
from websockets.sync.client import connect

from cartpole_mpc import load_task
from cartpole_mpc.control.laws.scope import Scope
from cartpole_mpc.control.modes import Cause, Condition, Mode, Stop
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.model.shapes import shapes
from cartpole_mpc.protocol.health import ERROR, Health
from cartpole_mpc.view.dashboard import Dashboard
from cartpole_mpc.view.scene import Frame
from cartpole_mpc.view.server import Server

TRACKING = Health.of_mrt(Condition(Mode.TRACKING, "following the MPC", Stop(), {}))


def started(name, port, keys=None):
    return Settings.initial(load_task(name, {"dashboard.port": port} | (keys or {})))


def frame(settings, t, position):
    return Frame(t, np.array(position), np.zeros(1), settings, None, [])


def show_until(condition, page, dashboard, settings, mrt=TRACKING, scope=None):
    for k in range(1200):
        at = frame(settings, k / 20, [0.0, 3.0])
        dashboard.show(mrt, [], scope or Scope(), settings, at)
        page.wait_for_timeout(50)
        if condition():
            return
    pytest.fail("timed out")


def test_an_open_page_follows_each_new_run_from_the_moment_that_its_port_opens(
    browser, dashboard_port
):
    page = browser.new_page()
    pictures = []  # each time that the 3D picture is loaded; drawing it in software takes long
    page.route("**/scene", lambda route: pictures.append(route.fulfill(body="<p>")))
    with closing(Server(dashboard_port)) as opening:
        port = opening.viser.get_port()
        page.goto(f"http://127.0.0.1:{port}")
        page.route("**/", lambda route: route.fulfill(body=opening.page, content_type="text/html"))
    settings = started("cartpole", port)
    for _ in range(2):  # the same task, so that the pages are alike
        pictures.clear()
        with closing(Dashboard(settings)) as dashboard:
            page.unroute("**/")  # until now, the port was open and the page not yet made
            live = page.get_by_text("Tracking: following the MPC")
            show_until(live.is_visible, page, dashboard, settings)
            assert pictures
        page.get_by_text("The connection is lost").wait_for()


def test_a_narrow_page_shows_what_acts_what_is_learnt_and_all_that_is_wrong(
    browser, dashboard_port
):
    settings = started("cartpole", dashboard_port, {"mrt.adapt": True})
    page = browser.new_page(viewport={"width": 390, "height": 700})
    page.route("**/scene", lambda route: route.abort())
    boxes = page.locator("form[data-key]:visible label")
    with closing(Dashboard(settings)) as dashboard:
        page.goto(dashboard.address)

        def show(text, **state):
            show_until(page.get_by_text(text).is_visible, page, dashboard, settings, **state)

        limits = ["slider max effort", "slider min position", "slider max position"]
        limits += ["slider max velocity"]
        weak = TRACKING.values | {"remarks": "the motor is weak", "cart.mass": "2.71"}
        show("the motor is weak", mrt=TRACKING._replace(values=weak), scope=Scope("energy"))
        assert boxes.all_inner_texts() == ["slider target", "equilibrium", *limits]
        assert not page.locator(".good:visible").count()
        assert page.locator("tr", has_text="cart.mass").inner_text().split()[-2:] == ["2", "2.71"]

        place = page.locator("#stop").bounding_box()
        stop = Stop.of(Cause.LOST_STEPS, "slider")
        stopped = Health.of_mrt(Condition(Mode.STOPPED, "", stop, {}))
        show("has lost steps", mrt=stopped, scope=Scope("mine.py", follows_target=False))
        assert boxes.all_inner_texts() == limits and not page.get_by_text("Goal").is_visible()
        for part in "header", "#mode":
            assert page.locator(part).evaluate("e => e.scrollHeight <= e.clientHeight + 1")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("#stop").bounding_box() == place

        show("following the MPC")
        assert boxes.count() == 13
        refusal = page.get_by_text("Refused")
        for outdated_by_time in False, True:
            page.get_by_label("urgency").fill("7")
            page.keyboard.press("Enter")
            dashboard.answer(dashboard.requests.get(timeout=60), "Refused", ERROR)
            refusal.wait_for()
            if outdated_by_time:
                page.evaluate("answeredAt.forEach((at, e) => answeredAt.set(e, at - ANSWER_TIME))")
            else:
                settings = settings.tuned({"mpc.urgency": 0.7})
                dashboard.show(TRACKING, [], Scope(), settings, None)
            refusal.wait_for(state="hidden", timeout=10_000)


def test_a_pole_is_plotted_with_no_jump_while_it_hangs_and_at_its_target_once_up(dashboard_port):
    settings = started("cartpole", dashboard_port)
    swing = [math.pi + 2 * math.sin(k / 2) for k in range(30)]
    lift = np.linspace(swing[-1], math.tau, 10).tolist()
    plotted = []
    with closing(Dashboard(settings)) as dashboard:
        address = dashboard.address
        with connect(f"{address.replace('http', 'ws')}/panel", origin=address) as panel:
            panel.send("{}")
            dashboard.requests.get(timeout=60)
            for t, angle in enumerate(swing + lift):
                dashboard.show(TRACKING, [], Scope(), settings, frame(settings, t, [0, angle]))
                plotted.append(json.loads(panel.recv(60))["sample"]["values"][1])
    assert np.diff(plotted[:30]) == pytest.approx(np.diff(swing))
    assert plotted[-1] == pytest.approx(0)


def test_a_rig_with_no_visuals_gets_a_rail_over_its_travel(tmp_path):
    urdf = re.search(r"```xml\n(.*?)```", (ROOT / "docs/first_rig.md").read_text(), re.DOTALL)[1]
    task = load_task(write(tmp_path / "rig.urdf", urdf), {"joints.rail.max_effort": 5})
    (rail,) = (shape for shape in shapes(task.model) if shape.link == "base")
    ends = [(rail.pose @ [0, 0, side * rail.size[2] / 2, 1])[:3] for side in (-1, 1)]
    assert np.array(ends) == pytest.approx(np.array([[-0.35, 0, 0], [0.35, 0, 0]]), abs=0.03)
    assert sum(shape.link == "rail" for shape in shapes(load_task("cartpole").model)) == 3


def test_a_two_wheeler_is_driven_only_while_a_key_or_the_pad_is_held(browser, dashboard_port):
    settings = started("balancer", dashboard_port)
    page = browser.new_page(viewport={"width": 1000, "height": 700})
    page.route("**/scene", lambda route: route.fulfill(body="<p>", content_type="text/html"))
    with closing(Dashboard(settings)) as dashboard:
        asked = []

        def wait_for(condition):
            for _ in range(1200):
                dashboard.show(TRACKING, [], Scope(), settings, None)
                page.wait_for_timeout(50)
                while not dashboard.requests.empty():
                    asked.append([float(x) for x in dashboard.requests.get().text.split()])
                if condition():
                    return
            pytest.fail(f"timed out after {asked[-3:]}")

        def drives(*speeds):
            wait_for(lambda: asked[-2:] == [list(speeds)] * 2)  # so it is repeated

        def stops():
            wait_for(lambda: asked[-1] == [0, 0])
            asked.clear()

        page.goto(dashboard.address)
        page.evaluate("showScene(true)")
        wait_for(page.get_by_label("speed").is_enabled)
        labels = " ".join(page.locator("form[data-key] label").all_inner_texts())
        assert not re.search("target|equilibrium|(min|max) position", labels)

        page.get_by_label("speed").fill("0.25")
        page.get_by_label("turn").fill("2")
        page.get_by_label("urgency").focus()
        page.keyboard.type("wasd")
        page.keyboard.press("Escape")
        page.locator("#mode").click()
        page.keyboard.down("w")
        drives(0.25, 0)
        assert all(speeds == [0.25, 0] for speeds in asked)
        page.keyboard.down("ArrowLeft")
        drives(0.25, 2)
        page.keyboard.up("w")
        page.keyboard.up("ArrowLeft")
        stops()

        page.keyboard.down("s")
        drives(-0.25, 0)
        page.locator("iframe").click()  # which takes the focus from the page
        stops()
        page.keyboard.down("d")
        drives(0, -2)
        page.keyboard.up("d")
        stops()

        pad = page.locator("#pad").bounding_box()
        page.locator("#pad").hover()
        page.mouse.down()
        page.mouse.move(pad["x"] - 20, pad["y"] - 20)
        drives(0.25, 2)
        page.mouse.up()
        stops()

        page.keyboard.down("ArrowUp")
        drives(0.25, 0)
        page.close()
        while dashboard.requests.get(timeout=60).text != "0 0":
            pass
