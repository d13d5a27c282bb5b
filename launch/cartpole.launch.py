"""ros2 launch cartpole_mpc cartpole.launch.py [task:=furuta] [rviz:=true] ..."""

import shlex
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown, TimerAction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from cartpole_mpc.control.mpc import check_terms
from cartpole_mpc.control.terms import load_terms
from cartpole_mpc.ros.processes import ENVIRONMENT, parameters, processes
from cartpole_mpc.ros.tools import tools
from cartpole_mpc.task.load import load_task, parse_overrides
from cartpole_mpc.task.schema import Key
from launch import Action, LaunchContext, LaunchDescription

ARGUMENTS = {
    "task": ("cartpole", "A bundled task, or the path of a task file, URDF or xacro file."),
    "plant": ("", "mujoco, dummy or external; by default the task's."),
    "lockstep": ("", "true to step once for each command; by default the task's."),
    "set": ("", "Task keys, as 'KEY=VALUE KEY=VALUE'."),
    "terms": ("", "A Python file with costs and limits of your own."),
    "namespace": ("", "The rig's namespace."),
    "rviz": ("false", "Start RViz and robot_state_publisher."),
    "plot": ("false", "Start rqt_plot."),
    "dashboard": ("false", "Serve the browser dashboard on 127.0.0.1."),
}


def nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    overrides = parse_overrides(shlex.split(given["set"]))
    shorthand = {"plant.backend": given["plant"], "plant.lockstep": given["lockstep"]}
    overrides |= {key: value for key, value in shorthand.items() if value}
    task = load_task(given["task"], overrides)  # bad input stops the launch before anything starts
    rviz, plot, dashboard = (
        Key(bool, False, "").parse(n, given[n]) for n in ("rviz", "plot", "dashboard")
    )
    namespace = given["namespace"]
    terms = Path(given["terms"]).expanduser() if given["terms"] else None
    check_terms(task, load_terms(terms))

    actions = [
        Node(
            package="cartpole_mpc",
            executable=process.name,
            namespace=namespace,
            arguments=list(process.arguments),
            parameters=[_as_typed(parameters(given["task"], overrides))],
            additional_env=ENVIRONMENT,
            output="screen",
            respawn=process.respawn,
            respawn_delay=0.5,
            on_exit=None if process.respawn else Shutdown(reason=f"{process.name} ended"),
        )
        for process in processes(task, dashboard, terms)
    ]
    for tool in tools(task, namespace, rviz, plot):
        node = Node(
            package=tool.package,
            executable=tool.package,
            namespace=namespace,
            arguments=tool.arguments,
            parameters=[_as_typed(tool.parameters)],
            remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
        )
        actions.append(TimerAction(period=tool.delay, actions=[node]))
    return actions


def _as_typed(values: dict) -> dict:
    """Stop launch from reading text as YAML."""
    return {name: ParameterValue(value, value_type=type(value)) for name, value in values.items()}


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
