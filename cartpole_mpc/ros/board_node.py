"""A board on a serial port as a node, in the simulator's place.

Subscribes to effort_command, mrt_state and mpc_settings.
Publishes joint_states, any imu, board_state and /diagnostics.
"""

import math
import time
import uuid
from itertools import compress
from time import monotonic
from typing import Any

import numpy as np
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from cartpole_mpc.analysis.samples import ImuMeasurement, Measurement
from cartpole_mpc.board import words
from cartpole_mpc.board.board import Board, Restarted
from cartpole_mpc.board.homing import Stage
from cartpole_mpc.board.numbers import check_baud
from cartpole_mpc.board.port import BoardError, ports_seen
from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import InputError
from cartpole_mpc.protocol import board_state, mrt_state
from cartpole_mpc.protocol.fields import bounded, pick
from cartpole_mpc.protocol.health import ERROR, OK, RUNNING, WARN
from cartpole_mpc.protocol.settings import Decoder
from cartpole_mpc.ros import messages
from cartpole_mpc.ros.inbox import stream
from cartpole_mpc.ros.node import run
from cartpole_mpc.ros.plant_node import PlantNode
from cartpole_mpc.task.schema import REHEARSAL

POLL = 0.001  # s
FIRST_LINES = 20  # by which a board has told of its motors
TIMEOUT = 0.05  # s for which a word from the MRT holds


class BoardNode(PlantNode):
    def __init__(self) -> None:
        super().__init__("board_node")
        task = self.task
        if not task.board.port:
            raise InputError(f"board.port is not set. {ports_seen()}")
        check_baud(task)
        self._board = Board(task)
        self._settings = Settings.initial(task)
        self._decode_settings = Decoder()
        self._session = uuid.uuid4().hex
        self._stop = ""  # until the MRT has heard it
        self._fault = ""  # why there is no board
        self._remarks: list[str] = []
        self._published: board_state.BoardState | None = None
        self._permitted_at = self._commanded_at = -math.inf
        self._path = task.board.port
        self._connect()
        self._counted = task.column("encoder") > 0
        self._message = JointState(name=list(compress(task.joints, self._counted)))
        self._imu_failures = 0
        if task.imu and task.reads_imu:
            self._imu_message = messages.empty_imu(task.imu.link)
            self._imu = self.create_publisher(Imu, "imu", 100)
        self._states = self.create_publisher(JointState, "joint_states", 100)
        self._board_states = self.create_publisher(String, "board_state", 1)
        self.inbox.listen(JointState, "effort_command", self._on_command, stream(1))
        self.inbox.listen(String, "mpc_settings", self._on_settings, stream(1))
        self.every(POLL, self._poll)
        self.every(TIMEOUT / 3, self._publish_state)
        self.every(0.25, self._keep_alive)

    def health(self) -> tuple[int, str, dict[str, Any]]:
        board = self._board
        values = {"port": self._path, "damaged_lines": board.port.damaged if board.port else 0}
        values["remarks"] = "; ".join(self._remarks)
        if self._fault:
            return ERROR, self._fault, values
        if not board.homed:
            doing = words.activity(self.task, board.homing)
            return WARN, f"homing: {doing}" if doing else "waiting to be enabled", values
        return WARN if self._remarks else OK, RUNNING, values

    def take_mrt_state(self, state: mrt_state.MrtState) -> None:
        super().take_mrt_state(state)
        if state.stop.cause is Cause.BOARD:
            self._stop = ""
        self._board.enabled = not (state.stop or self._stop)
        self._permitted_at = monotonic()

    def wind_down(self) -> None:
        """Homing is too slow to need braking, and ends at once."""
        self._publish_state()
        if self._board.homed:
            super().wind_down()

    def close(self) -> None:
        self._board.close()

    def _connect(self) -> None:
        """A board that does not work at the start ends the node, with the reason."""
        board = self._board
        if self._path == REHEARSAL:
            from cartpole_mpc.board.rehearsal import Rehearsal

            rehearsal = Rehearsal(self.task)
            self._path = rehearsal.path
            self.every(1 / self.task.mrt.rate, rehearsal.step)
            return board.open(self._path)
        board.open(self._path)
        heard = 0
        while (heard := heard + len(list(board.measurements()))) < FIRST_LINES:
            time.sleep(0.01)

    def _poll(self) -> None:
        board = self._board
        board.paused = monotonic() > self._permitted_at + TIMEOUT
        try:
            for measurement in board.measurements() if board.port else ():
                self._fault = ""
                self._answer()
                if board.knows_positions:
                    self._publish(measurement)
        except BoardError as error:
            if not isinstance(error, Restarted):
                board.close()
            self._lose(str(error))

    def _publish(self, measurement: Measurement | ImuMeasurement) -> None:
        t, position = measurement.time, measurement.position[self._counted]
        if measurement.imu is not None:
            self._imu.publish(messages.write_imu(self._imu_message, t, measurement.imu))
        self._states.publish(messages.write_state(self._message, t, position, None, None))

    def _answer(self) -> None:
        """Once it is homed, the MRT answers each measurement. If it does not, a zero does."""
        board = self._board
        if not board.homed:
            board.drive(board.homing.command * (not board.paused))
        elif monotonic() > self._commanded_at + TIMEOUT:
            board.stop()
        if board.homing.stage == Stage.FAILED and board.enabled:
            self._ask_to_stop(words.trouble(self.task, board.homing))

    def _lose(self, cause: str) -> None:
        if not self._fault:
            self._session = uuid.uuid4().hex
            self._ask_to_stop(cause)
        self._fault = cause

    def _ask_to_stop(self, cause: str) -> None:
        self._stop = cause
        self._board.enabled = False
        self.get_logger().error(cause)
        self._publish_state()

    def _on_command(self, message: JointState) -> None:
        command = bounded("effort", pick(message, "effort", self.task.actuated))
        if (steppers := self.task.rig.prescribed).any():
            velocity = pick(message, "velocity", self.task.actuated)
            command = bounded("velocity", np.where(steppers, velocity, command).tolist())
        if self._board.homed:
            self._commanded_at = monotonic()
            self._board.drive(command)

    def _on_settings(self, message: String) -> None:
        if not self._board.homed:  # from then on, the MRT keeps the limits
            self._board.limit(self._decode_settings(self._settings, message.data).task)

    def _publish_state(self, again: bool = False) -> None:
        board = self._board
        doing = "" if self._fault else words.activity(self.task, board.homing)
        quitting = not self.running
        state = board_state.BoardState(self._session, board.homed, doing, self._stop, quitting)
        if again or state != self._published or not board.homed:
            self._board_states.publish(String(data=board_state.encode(state)))
        if board.homed and not (self._published and self._published.homed):
            self._remarks = list(words.travels(self.task, board.homing))
            for remark in self._remarks:
                self.get_logger().warning(remark)
        self._published = state

    def _keep_alive(self) -> None:
        self._publish_state(again=True)
        failures = self._board.port.imu_failures if self._board.port else 0
        if failures > self._imu_failures:
            self.complain("imu", "it missed readings: check its power, and its wires")
        self._imu_failures = failures
        try:
            if self._board.port is None:
                self._board.open(self._path)
            elif not self._board.homed:
                self._board.send_rate()
        except BoardError as error:
            self._fault = str(error)


def main() -> None:
    run(BoardNode)


if __name__ == "__main__":
    main()
