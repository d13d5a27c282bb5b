"""The simulated plant as a node.

Subscribes to effort_command, external_wrench and mrt_state. Serves simulator_reset.
Publishes joint_states, imu if the rig has one, /clock, /diagnostics and the sensors in sensors.py.
"""

from itertools import compress
from time import monotonic
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState

from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.protocol.fields import (
    NEW_SIMULATOR,
    SIMULATOR,
    bounded,
    pick,
    read_wrench,
    seconds,
)
from cartpole_mpc.protocol.health import ERROR, OK, RUNNING, WARN
from cartpole_mpc.ros import messages
from cartpole_mpc.ros.inbox import stream
from cartpole_mpc.ros.node import run
from cartpole_mpc.ros.plant_node import PlantNode
from cartpole_mpc.ros.sensors import CameraSensor, WrenchSensors
from cartpole_mpc.simulation.plants import MujocoPlant
from cartpole_mpc.simulation.simulator import Simulator, asks_to_halt

REPEAT_PERIOD = 0.03  # s between repeats of a state that has had no answer
WALL_CLOCK = 1e8  # s: a later stamp was typed or taken from the wall, and answers no measurement


class SimulatorNode(PlantNode):
    def __init__(self) -> None:
        super().__init__("simulator_node")
        task = self.task
        self._simulator = Simulator(task)
        self._lockstep = task.plant.lockstep
        self._listed = task.column("encoder") > 0
        self._message = JointState(name=list(compress(task.joints, self._listed)))
        self._message.header.frame_id = NEW_SIMULATOR
        self._tick = Clock()
        self._states = self.create_publisher(JointState, "joint_states", 100)
        if task.imu and task.reads_imu:
            self._reading = messages.empty_imu(task.imu.link)
            self._readings = self.create_publisher(Imu, "imu", 100)
        self._times = self.create_publisher(Clock, "/clock", 10)
        self._keeps_time = True
        self._wrenches: WrenchSensors | None = None
        self._camera: CameraSensor | None = None
        if isinstance(plant := self._simulator.plant, MujocoPlant):
            self._wrenches = WrenchSensors(self, plant)
            if task.plant.camera:
                self._camera = camera = CameraSensor(self, plant)
                self.every(1 / task.plant.camera_rate, lambda: camera.publish(self._simulator.time))
        self.inbox.listen(JointState, "effort_command", self._on_command, stream(5))
        self.inbox.listen(WrenchStamped, "external_wrench", self._on_wrench, 10)
        self.serve("simulator_reset", self._reset)
        self.every(REPEAT_PERIOD, self._repeat)
        self.every(0.5, self._elect_clock)
        if not self._lockstep:
            self.every(1 / task.mrt.rate, self._step_in_real_time)
        self._reset()

    def health(self) -> tuple[int, str, dict[str, Any]]:
        values = {"time": self._simulator.time, "backend": self.task.plant.backend}
        if self._fault:
            return ERROR, self._fault, values
        if not self._started:
            return WARN, "waiting for the first command", values
        if self._timed_out():
            return WARN, "commands stopped, so the effort is zero", values
        return OK, RUNNING, values

    def close(self) -> None:
        if self._camera is not None:
            self._camera.close()

    def _reset(self) -> str:
        self._simulator.reset()
        self._effort = self._simulator.applied
        self._halt = False
        self._started = False
        self._fault = ""
        self._answered = self._commanded_at = self._published_at = 0.0
        return "the simulator is back at its start"

    def _on_command(self, message: JointState) -> None:
        effort = bounded("effort", pick(message, "effort", self.task.actuated))
        stamp, now = seconds(message.header.stamp), self._simulator.time
        if self._lockstep and stamp != now:
            return  # a second answer to a state that was repeated
        if 0 < stamp < WALL_CLOCK:
            if not self._answered <= stamp <= now:
                raise InputError(
                    f"out of order or from before a reset: stamp {stamp:.3f} s at {now:.3f} s"
                )
            self._answered = stamp
        self._effort = effort
        self._halt = asks_to_halt(effort, message.velocity)
        self._started = True
        self._message.header.frame_id = SIMULATOR
        self._commanded_at = now
        if self._lockstep:
            self._step()

    def _on_wrench(self, message: WrenchStamped) -> None:
        self._simulator.push(message.header.frame_id, read_wrench(message))

    def _timed_out(self) -> bool:
        silence = self._simulator.time - self._commanded_at
        return not self._lockstep and silence > self.task.plant.command_timeout

    def _step_in_real_time(self) -> None:
        if self._started:
            if self._timed_out():
                self._effort = 0 * self._effort
                self._halt = True
                self.complain("effort_command", "commands stopped, so the effort is zero")
            self._step()

    def _step(self) -> None:
        if self._fault:
            return
        try:
            self._simulator.step(self._effort, self._halt)
        except RunError as error:
            self._fault = f"{error} Call simulator_reset to start again."
            self.get_logger().error(self._fault)
            return self.report()
        self._publish()

    def _repeat(self) -> None:
        waiting = self._lockstep or not self._started
        if waiting and not self._fault and monotonic() - self._published_at > REPEAT_PERIOD / 2:
            self._publish()

    def _publish(self) -> None:
        measurement, listed = self._simulator.measurement, self._listed
        t, position, velocity = measurement[:3]
        if measurement.imu is not None:
            self._readings.publish(messages.write_imu(self._reading, t, measurement.imu))
        v = None if velocity is None else velocity[listed]
        applied = (self.task.rig.selection @ self._simulator.applied)[listed]
        self._states.publish(messages.write_state(self._message, t, position[listed], v, applied))
        self._published_at = monotonic()
        if self._keeps_time and self._times.get_subscription_count():
            self._tick.clock = self._message.header.stamp
            self._times.publish(self._tick)
        if self._wrenches is not None:
            self._wrenches.publish(t)

    def _elect_clock(self) -> None:
        """There is one /clock, so of several rigs only the first by namespace gives it."""
        namespaces = [info.node_namespace for info in self.get_publishers_info_by_topic("/clock")]
        self._keeps_time = all(self.get_namespace() <= other for other in namespaces)


def main() -> None:
    run(SimulatorNode)


if __name__ == "__main__":
    main()
