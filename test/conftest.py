import os

import pytest

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("ROS_STATIC_PEERS", None)
_DOMAINS = iter(range(os.getpid(), 2**31))


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("log"))


@pytest.fixture(autouse=True)
def private_domain(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(20 + next(_DOMAINS) % 50))


@pytest.fixture
def rig():
    pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")
    from ros_rig import Rig

    with Rig() as started:
        yield started
