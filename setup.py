from glob import glob

from setuptools import find_packages, setup

NAME = "cartpole_mpc"
MESSAGES = ("std", "sensor", "geometry", "nav", "trajectory", "visualization", "diagnostic")
SHARED = ("config", "config/diagnostics", "launch", "urdf", *glob("firmware/*"))
NODES = ("mpc_node", "mrt_node", "simulator_node", "board_node", "dashboard_node")

setup(
    name=NAME,
    version="1.0.0",
    description="Model predictive control for a cart-pole, or any small underactuated rig.",
    license="MIT",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "view/static/*", "export/c/*", "runtime/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{folder}", glob(f"{folder}/*.*")) for folder in SHARED),
    ],
    python_requires=">=3.11",
    install_requires=[
        "casadi>=3.8,<3.9",
        "mcap>=1.5",
        "msgspec>=0.18.6",
        "mujoco>=3.3",
        "numpy>=1.26",
        "pin>=2.7",
        "plotly>=5.15",
        "pycollada>=0.8",
        "pyserial>=3.5",
        "pyyaml>=6",
        "rich>=13.3",
        "rosbags>=0.11",
        "scipy>=1.11",
        "tqdm>=4.66",
        "trimesh>=4",
        "viser>=1.1,<1.2",
        "websockets>=14",
        "xacro>=2",
        "zstandard>=0.19",
    ],
    extras_require={
        "ros": [
            "ros-jazzy-rclpy[fastrtps]",
            "ros-jazzy-std-srvs",
            *(f"ros-jazzy-{name}-msgs" for name in MESSAGES),
        ],
        "compiler": ["ziglang"],
        "gym": ["gymnasium>=1.1"],
        "test": ["pytest"],
    },
    entry_points={
        "console_scripts": [
            f"cartpole-mpc = {NAME}.cli.main:main",
            *(f"{node} = {NAME}.ros.{node}:main" for node in NODES),
        ]
    },
)
