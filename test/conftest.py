import itertools
import os
import shutil

import pytest

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("ROS_STATIC_PEERS", None)

# pytest-xdist's workers each have their own share of the ROS domains, and their own ports.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
_DOMAINS = range(20, 70)[_WORKER::_WORKERS]
_TURNS = itertools.count(os.getpid())


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    run = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        run = run.parent  # the workers share one cache, so that each solver is compiled once
    os.environ["XDG_CACHE_HOME"] = str(run / "cache")
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("log"))


@pytest.fixture(autouse=True)
def private_domain(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(_DOMAINS[next(_TURNS) % len(_DOMAINS)]))


@pytest.fixture
def dashboard_port():
    """The dashboard goes on to the next port if this one is taken."""
    return 18080 + 100 * _WORKER


@pytest.fixture
def rig():
    pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")
    from ros_rig import Rig

    with Rig() as started:
        yield started


@pytest.fixture
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("the pages' tests need chromium on PATH")
    flags = ["--disable-background-networking", "--enable-unsafe-swiftshader"]
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield launched
        launched.close()
