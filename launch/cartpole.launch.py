"""ros2 launch cartpole_mpc cartpole.launch.py [task:=furuta] [rviz:=true] ..."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown, TimerAction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from cartpole_mpc.control.mpc.mpc import check_terms
from cartpole_mpc.control.mpc.terms import load_terms
from cartpole_mpc.ros.processes import (
    ENVIRONMENT,
    Process,
    Restarts,
    discovery,
    launcher_environment,
    parameters,
    processes,
)
from cartpole_mpc.ros.tools import tools
from cartpole_mpc.ros.transport import dds_profile
from cartpole_mpc.task.load import load_task, with_shorthand
from cartpole_mpc.task.schema import Key
from launch import Action, LaunchContext, LaunchDescription

ARGUMENTS = {
    "task": ("cartpole", "A bundled task, or the path of a task file, URDF, xacro or MJCF file."),
    "plant": ("", "mujoco, dummy or external; by default the task's."),
    "port": ("", "A board's serial port, or rehearsal; by default the task's."),
    "lockstep": ("", "true to step once for each command; by default the task's."),
    "set": ("", "Task keys, as 'KEY=VALUE KEY=VALUE'."),
    "terms": ("", "A Python file with costs and limits of your own."),
    "law": ("", "In the MPC's place: energy, lqr, or a Python file with a function law(task)."),
    "namespace": ("", "The rig's namespace."),
    "rviz": ("false", "Start RViz and robot_state_publisher."),
    "plot": ("false", "Start rqt_plot."),
    "dashboard": ("false", "Serve the browser dashboard on 127.0.0.1."),
    "network": ("false", "Let other machines find the nodes, and command the motor."),
    "use_sim_time": ("", "true to follow /clock, as under Gazebo; by default with our simulator."),
}
FLAG = Key(bool, False, "")


def nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    assignments = shlex.split(given["set"])
    overrides = with_shorthand(assignments, given["plant"], given["port"], given["lockstep"])
    task = load_task(given["task"], overrides)  # bad input stops the launch before anything starts
    rviz, plot, dashboard = (FLAG.parse(n, given[n]) for n in ("rviz", "plot", "dashboard"))
    reach = discovery(FLAG.parse("network", given["network"]))
    namespace = given["namespace"]
    terms = Path(given["terms"]).expanduser() if given["terms"] else None
    check_terms(task, load_terms(terms))
    values: dict[str, Any] = parameters(given["task"], overrides)
    sim_time = task.plant.backend != "external"
    if given["use_sim_time"]:
        sim_time = values["use_sim_time"] = FLAG.parse("use_sim_time", given["use_sim_time"])

    actions = [LogInfo(msg=f"note: {note}") for note in task.notes]
    for process in processes(task, dashboard, terms, given["law"]):
        node = partial(
            Node,
            package="cartpole_mpc",
            executable=process.executable,
            name=None if process.name == process.executable else process.name,
            namespace=namespace,
            arguments=list(process.arguments),
            parameters=[_as_typed(values)],
            output="screen",
        )
        actions.append(_kept_running(process, node, ENVIRONMENT | reach))
    for tool in tools(task, namespace, rviz, plot, sim_time):
        action = Node(
            package=tool.package,
            executable=tool.executable,
            namespace=namespace,
            arguments=tool.arguments,
            parameters=[_as_typed(tool.parameters)],
            remappings=tool.remappings,
            additional_env=dds_profile() | reach,
        )
        actions.append(TimerAction(period=tool.delay, actions=[action]))
    return actions


def _kept_running(process: Process, node: Callable[..., Node], environment: dict[str, str]) -> Node:
    """launch's own limit on respawns counts every death, however long the node had run."""
    restarts = Restarts()

    def start(restarted: bool) -> Node:
        return node(on_exit=on_exit, additional_env=environment | launcher_environment(restarted))

    def on_exit(event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        if process.respawn and restarts.allows(event.returncode):
            return [TimerAction(period=0.5, actions=[start(restarted=True)])]
        if restarts.has_run or process.name == "dashboard_node":  # the rest may hold the pole up
            return [LogInfo(msg=f"{process.name} keeps failing, so it is not started again")]
        return [Shutdown(reason=f"{process.name} ended")]

    return start(restarted=False)


def _as_typed(values: dict) -> dict:
    """Stop launch from reading text as YAML."""
    return {name: ParameterValue(value, value_type=type(value)) for name, value in values.items()}


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
