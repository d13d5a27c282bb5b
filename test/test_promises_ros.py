"""The ROS interface of each release keeps working. See test_promises.py."""

import ctypes.util
import importlib.util
import json

import numpy as np
import pytest
from helpers import cli_json
from releases import MANIFEST, missing

from cartpole_mpc import Status, load_task

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from rcl_interfaces.srv import DescribeParameters, ListParameters
from ros_rig import joint_state
from std_msgs.msg import Float64MultiArray, String
from std_srvs import srv

NODES = MANIFEST["nodes"]
HAS_CAMERA = bool(ctypes.util.find_library("OSMesa"))
HAS_DASHBOARD = bool(importlib.util.find_spec("viser"))


def endpoints(rig, topic):
    """Who publishes and who subscribes, in the manifest's words."""

    def described(infos):
        return {info.node_name: f"{info.topic_type}, {qos(info.qos_profile)}" for info in infos}

    def qos(profile):
        return f"{profile.reliability.name}, {profile.durability.name}".lower()

    return {
        "publishers": described(rig.node.get_publishers_info_by_topic(topic)),
        "subscribers": described(rig.node.get_subscriptions_info_by_topic(topic)),
    }


def assert_offers(rig, topic, promised):
    for role in ("publishers", "subscribers"):
        for node, qos in promised.get(role, {}).items():
            expected = f"{promised['type']}, {qos}"
            assert await_endpoint(rig, topic, role, node) == expected, (topic, node)


def await_endpoint(rig, topic, role, node):
    print(f"waiting for {node} among the {role} of {topic}")  # shown if it never comes
    return rig.wait(lambda: endpoints(rig, topic)[role].get(node), timeout=30)


def keys_of(status):
    return [pair.key for pair in status.values] if status else []


def assert_keeps_its_parameters(rig, node):
    promised = MANIFEST["node_parameters"]
    listed = rig.call(f"{node}/list_parameters", ListParameters).result.names
    assert missing(promised, listed) == []
    reply = rig.call(f"{node}/describe_parameters", DescribeParameters, names=list(promised))
    described = dict(zip(promised, reply.descriptors, strict=True))
    assert {name: described[name].type for name in promised} == promised
    assert [name for name in NODES[node]["writable"] if described[name].read_only] == []


def assert_keeps_its_services(rig, node):
    def offered():
        return dict(rig.node.get_service_names_and_types_by_node(node, "/"))

    for name, kind in NODES[node]["services"].items():
        assert rig.call(name, getattr(srv, kind.rpartition("/")[2])).success
        assert offered()[f"/{name}"] == [kind]


def test_the_nodes_keep_their_topics_parameters_and_services(rig, dashboard_port):
    """The camera and the dashboard take part where they are installed."""
    nodes = [node for node in NODES if node != "dashboard_node" or HAS_DASHBOARD]
    topics = MANIFEST["topics"] | (MANIFEST["camera_topics"] if HAS_CAMERA else {})
    keys = {
        "mrt.controller": "cart",
        "plant.wrench_sensors": "[hinge]",
        "plant.camera": HAS_CAMERA,
        "dashboard.port": dashboard_port,
        "mrt.estimator": True,
        "joints.hinge.initial_position": 0.02,
        "plant.joints.hinge.zero": 0.01,
    }
    rig.start(*nodes, keys=keys)
    rig.wait(lambda: MANIFEST["estimated_zero"] in keys_of(rig.health("mrt_node")))
    for topic, promised in topics.items():
        assert_offers(rig, topic, promised)
    for node in nodes:
        assert_keeps_its_parameters(rig, node)
        assert_keeps_its_services(rig, node)


def test_the_mrt_keeps_what_it_says_of_itself(rig):
    states, observations = rig.watch("mrt_state", String), rig.watch("mpc_observation")
    keys = {"joints.slider.max_slew": 1000, "joints.slider.lag": 0.01, "mrt.rate": 100}
    keys |= {"mrt.adapt": True, "mrt.standby": True, "plant.measure_velocity": False}
    rig.start("mrt_node", keys=keys)
    for topic, promised in MANIFEST["standby_topics"].items():
        assert_offers(rig, topic, promised)
    assert missing(MANIFEST["mrt_state"], json.loads(rig.wait(lambda: states)[0].data)) == []

    for k in range(1, 20):
        rig.publish("joint_states", joint_state(k / 100, position=[0, 0.01]))
        rig.pause(0.01)
    names = rig.wait(lambda: observations)[0].name
    assert names[: len(MANIFEST["observed"])] == MANIFEST["observed"]
    rig.enable(False)
    said = keys_of(rig.await_health("disabled"))
    assert missing(MANIFEST["mrt_diagnostics"] + MANIFEST["learnt"], said) == []


def test_the_policy_and_the_settings_keep_their_layout(rig):
    promised, key = MANIFEST["policy"], "joints.slider.max_effort"
    policies = rig.watch("mpc_policy", Float64MultiArray)
    shared = rig.watch("mpc_settings", String)
    rig.start(keys={"plant.backend": "dummy", "plant.lockstep": True, "mrt.rate": 100})
    first = rig.wait(lambda: policies)[0]
    assert rig.set(key, 4.0).successful

    settings = rig.wait(lambda: [json.loads(m.data) for m in shared if key in m.data])[0]
    assert set(settings) >= set(MANIFEST["settings"]["keys"])
    assert set(settings["target"]) >= set(MANIFEST["settings"]["target"])
    assert settings["changes"][key] == 4
    revision = promised["header"].index("revision")
    rig.wait(lambda: policies[-1].data[revision] == settings["revision"])

    message, task = policies[-1], load_task("cartpole")
    assert message.layout.data_offset >= len(promised["header"])
    header = dict(zip(promised["header"], message.data, strict=False))
    assert header["version"] == promised["version"]
    assert header["robot"] == MANIFEST["bundled_tasks"]["cartpole"]["checksum"]
    assert header["status"] in range(len(Status))
    assert header["iterations"] in range(10_000)
    assert header["cost"] > header["violation"] >= 0
    assert header["solve_time"] > 0

    rows = np.reshape(first.data[first.layout.data_offset :], (first.layout.dim[0].size, -1))
    widths = promised["cartpole_row"]
    assert rows.shape[1] == sum(widths.values())
    row = dict(zip(widths, np.hsplit(rows, np.cumsum([*widths.values()])[:-1]), strict=True))
    assert row["time"][-1] - row["time"][0] == pytest.approx(task.mpc.horizon)
    plant = task.model.system(task.actuated)
    step = (row["time"][11] - row["time"][10]).item()
    reached = plant.step(row["states"][10], row["inputs"][10], step)
    assert reached == pytest.approx(row["states"][11], abs=1e-3)
    assert row["gains"].any()


def test_the_bundled_robots_keep_their_checksums(rig, monkeypatch):
    monkeypatch.setenv("CC", "false")  # nothing is solved, so spare the compiling
    promised = {name: task["checksum"] for name, task in MANIFEST["bundled_tasks"].items()}
    shared = {name: rig.watch(f"{name}/mpc_settings", String) for name in promised}
    for name in promised:
        rig.start("mpc_node", keys={"task": name}, namespace=name)
    rig.wait(lambda: all(shared.values()))
    assert {name: json.loads(shared[name][0].data)["robot"] for name in promised} == promised


def test_up_keeps_its_json():
    flags = ["--plant", "dummy", "--lockstep", "--namespace", "rig", "--duration", 0.1]
    figures = cli_json("up", *flags)
    for key, kinds in MANIFEST["commands"]["up"]["json"].items():
        assert type(figures[key]).__name__ in kinds.split(" or "), key
