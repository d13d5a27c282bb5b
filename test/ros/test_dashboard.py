import json
import re
import socket
import sys

import pytest
from helpers import ROOT, UPRIGHT

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from geometry_msgs.msg import WrenchStamped
from ros_rig import stamp
from std_msgs.msg import String
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect


def serve(rig, port, keys=None):
    rig.start("dashboard_node", keys={"dashboard.port": port} | (keys or {}))
    found = rig.wait(lambda: re.search(r"http://127.0.0.1:(\d+)", rig.log("dashboard_node")))
    return int(found[1])


def visit(browser, port):
    page = browser.new_page(viewport={"width": 900, "height": 700})
    page.set_default_timeout(60_000)
    page.route("**/scene", lambda route: route.abort())  # drawing it in software starves the nodes
    page.goto(f"http://127.0.0.1:{port}")
    return page


def enter(page, label, text):
    box = page.get_by_label(label, exact=True)
    page.wait_for_function("box => box.value", arg=box.element_handle())
    box.select_text()
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    return box


def test_only_its_own_page_on_a_loopback_host_may_connect(rig, dashboard_port):
    port = serve(rig, dashboard_port)
    with pytest.raises(ConnectionRefusedError):  # it would answer if it took all addresses
        socket.create_connection(("127.0.0.2", port))

    def accepts(host, origin, path):
        with socket.create_connection(("127.0.0.1", port)) as sock:
            try:
                connect(f"ws://{host}{path}", sock=sock, origin=origin).close()
            except InvalidStatus as refusal:
                assert refusal.response.status_code == 403
                return False
            return True

    ours = f"127.0.0.1:{port}"
    for path in "/", "/scene", "/panel":
        assert accepts(ours, f"http://{ours}", path)
        assert accepts("localhost:9000", "http://localhost:9000", path)  # through a tunnel
        for origin in "http://site.example", "http://127.0.0.1:1", "null", None:
            assert not accepts(ours, origin, path)
        for host in f"site.example:{port}", "127.0.0.1.site.example":
            assert not accepts(host, f"http://{host}", path)


def test_what_is_typed_is_sent_once_or_refused_with_the_reason(rig, browser, dashboard_port):
    settings = rig.watch("mpc_settings", String)
    pushes = rig.watch("external_wrench", WrenchStamped)
    rig.start(keys=UPRIGHT | {"plant.lockstep": True, "mrt.rate": 100})
    page = visit(browser, serve(rig, dashboard_port))
    page.get_by_text("tracking: following the MPC").wait_for()
    enter(page, "slider target", "-0.5")
    rig.await_cart(-0.5)
    assert {json.loads(message.data)["revision"] for message in settings} <= {0, 1}

    for text, reason in ("1.5", "out of reach"), ("0,3", "such as 2.5"):
        box = enter(page, "slider target", text)
        page.get_by_text(re.compile(f"Refused: .*{reason}")).wait_for()
        assert box.input_value() == "-0.5"
    enter(page, "slider min position", "-0.3")
    page.get_by_text(re.compile("Refused: .*move the target first")).wait_for()
    assert page.get_by_text("Refused").count() == 1
    box = enter(page, "slider position", "400")
    page.wait_for_function("box => box.value === '400'", arg=box.element_handle())
    assert rig.get("joints.slider.position_weight") == 400
    box.fill("7")
    box.blur()
    assert box.input_value() == "400"

    enter(page, "push on the tip", "0.3")
    page.get_by_role("button", name="Push left").click()
    assert rig.wait(lambda: pushes)[0].wrench.force.x == pytest.approx(-0.3)
    page.get_by_text("Pushed with 0.3 N").wait_for()
    page.get_by_label("equilibrium").select_option("down")
    rig.wait(lambda: abs(rig.states[-1].position[1]) > 3)
    before = stamp(rig.states[-1])
    page.get_by_role("button", name="Reset").click()
    rig.wait(lambda: stamp(rig.states[-1]) < before)
    page.get_by_text("The simulator is back at its start.", exact=True).wait_for()
    page.get_by_role("button", name="Stop").click()
    page.get_by_text("Stopped, because").wait_for()
    page.get_by_role("button", name="Reset").click()
    page.get_by_text("The rig stays stopped").wait_for()
    assert "Traceback" not in rig.log("dashboard_node")


def test_it_enables_limits_and_stops_an_external_plant(rig, browser, dashboard_port):
    keys = {"plant.backend": "external", "mrt.rate": 200}
    keys["mrt.guard"] = False  # a busy machine stalls the stand-in for the board
    rig.start("mpc_node", "mrt_node", keys=keys)
    rig.spawn("driver", [sys.executable, ROOT / "examples/hardware_driver.py"])
    page = visit(browser, serve(rig, dashboard_port, keys))
    page.get_by_text("it starts disabled").wait_for()
    assert not page.get_by_role("button", name="Push").count()
    box = enter(page, "slider max effort", "3")
    page.wait_for_function("box => box.value === '3'", arg=box.element_handle())
    page.get_by_role("button", name="Enable").click()
    rig.wait(lambda: sum(abs(command.effort[0]) == 3 for command in rig.commands) > 20)
    assert max(abs(command.effort[0]) for command in rig.commands) == 3
    page.set_viewport_size({"width": 390, "height": 700})
    place = page.locator("#stop").bounding_box()
    assert page.evaluate("samples.at(-1).time") < 1000
    page.get_by_role("button", name="Stop").click()
    page.get_by_text("Stopped, because it was told to stop.").wait_for()
    assert page.locator("#stop").bounding_box() == place
    rig.wait(lambda: rig.commands[-1].effort[0] == 0)

    page.get_by_role("button", name="Enable").click()
    rig.await_health("tracking")
    rig.end("mrt_node")
    page.get_by_role("button", name="Stop").click()  # it must reach the next MRT
    page.get_by_text("The MRT did not answer.").wait_for()
    rig.start("mrt_node", keys=keys)
    rig.await_health("stopped: disabled: by the enable service")
    rig.end("mpc_node")
    page.get_by_text("No word from the MPC").wait_for()
    rig.end("dashboard_node")
    page.get_by_text("The connection is lost").wait_for()
    assert box.is_disabled()
