"""ROS's own tools that the launch file can start, set up for a task. This imports no ROS."""

from typing import Any, NamedTuple

from cartpole_mpc.paths import share
from cartpole_mpc.protocol.fields import topic_prefix
from cartpole_mpc.task.task import Task


class Tool(NamedTuple):
    package: str  # and its executable
    arguments: list[str]
    parameters: dict[str, Any]
    delay: float = 0.0  # s


def tools(task: Task, namespace: str, rviz: bool, plot: bool) -> list[Tool]:
    wanted, clock = [], {"use_sim_time": task.plant.backend != "external"}
    if rviz:
        robot = {"robot_description": task.model.tree.description.xml, "publish_frequency": 60.0}
        view = ["-d", str(share() / "config/cartpole.rviz"), "-f", task.model.link_names[0]]
        wanted += [Tool("robot_state_publisher", [], clock | robot), Tool("rviz2", view, clock)]
    if plot:
        fields = [f"joint_states/position[{i}]" for i in range(len(task.joints))]
        fields += [f"effort_command/effort[{i}]" for i in range(len(task.actuated))]
        prefix = topic_prefix(namespace)
        # rqt_plot drops any topic that does not exist when it starts.
        wanted.append(Tool("rqt_plot", [prefix + field for field in fields], clock, delay=6.0))
    return wanted
