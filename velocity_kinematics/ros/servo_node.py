"""`servo_node`: twists, poses and jogs in, joint commands out. The `Supervisor` decides everything."""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.clock import Clock, ClockType

from velocity_kinematics.declare import Settings, declarations
from velocity_kinematics.jobs.frames import Frames
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.limits_file import read_limits_file
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.controllers import ControllerLink, declare_controllers
from velocity_kinematics.ros.parameters import Parameters, settings_parameters
from velocity_kinematics.ros.servo_commands import listen_to_commands
from velocity_kinematics.ros.servo_jobs import RosJobs
from velocity_kinematics.ros.servo_status import StatusReporter
from velocity_kinematics.ros.spin import run_node
from velocity_kinematics.ros.surroundings import RosSurroundings
from velocity_kinematics.ros.workcell_parameters import declare_workcell
from velocity_kinematics.servo.servo import Servo
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.supervision.output_settings import FIXED_OUTPUT_SETTINGS
from velocity_kinematics.supervision.outputs import Commands, Output
from velocity_kinematics.supervision.settings import SupervisorSettings
from velocity_kinematics.supervision.supervisor import Supervisor

# The settings that cannot change while the node runs.
FIXED = {"status_rate", "joint_limits_file", *FIXED_OUTPUT_SETTINGS}
_WATCH_PERIOD = 0.01  # s between looks at a simulated clock, and between braking steps while it stands.
_FAREWELL = 0.2  # s that the last command gets to reach the controller before the process ends.


class ServoNode(ArmNode):
    supervisor: Supervisor

    def __init__(self) -> None:
        super().__init__("servo_node")
        self._own = self._declare(SupervisorSettings, self._change_own)
        self._servo = self._declare(ServoSettings, self._change_servo)
        self._workcell = declare_workcell(self)
        self._controllers = declare_controllers(self)
        self._jobs = RosJobs(self)
        self.refuse_misspellings()
        self._last_sent = -_FAREWELL

    def on_arm(self, chain: Chain) -> None:
        settings = SupervisorSettings(**self._own)
        if settings.joint_limits_file:
            chain = read_limits_file(Path(settings.joint_limits_file).expanduser(), chain)
        servo = Servo(chain, ServoSettings(**self._servo), self._workcell)
        output = Output(servo, chain, settings, self._controllers)
        self._controller = ControllerLink(self, output)
        frames = Frames(chain, RosSurroundings(self), settings.transform_timeout)
        self.supervisor = Supervisor(
            servo, self.listen_to_joint_states(self._controller.on_joint_state), frames, settings, output
        )
        self._reporter = StatusReporter(self, self.supervisor)
        listen_to_commands(self, self.supervisor)
        self._jobs.attach(chain, self.supervisor)

        self.create_timer(1 / settings.rate, self._cycle)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1 / settings.status_rate, self._reporter.publish, clock=steady)
        if self.get_parameter("use_sim_time").value:
            self.create_timer(_WATCH_PERIOD, self._watch_clock, clock=steady)
        gc.freeze()  # A full collection would walk all that was imported, which takes as long as a stall.

    def waiting_for(self) -> str | None:
        if (subject := super().waiting_for()) or not hasattr(self, "supervisor"):
            return subject
        if self.now() == 0.0:
            return "simulated time on /clock"
        return self._controller.waiting_for()

    def begin_shutdown(self) -> None:
        self.supervisor.stop()

    def ready_to_exit(self) -> bool:
        return self.supervisor.finished and time.monotonic() - self._last_sent > _FAREWELL

    def destroy_node(self) -> None:
        """Also after an unforeseen error, a velocity must not stay in force."""
        if hasattr(self, "supervisor") and not self.supervisor.finished:
            while (command := self.supervisor.output.brake(_WATCH_PERIOD)) is not None:
                self._controller.send(command)
                time.sleep(_WATCH_PERIOD)
            time.sleep(_FAREWELL)
        super().destroy_node()

    def _cycle(self) -> None:
        self._send(self.supervisor.cycle(self.now()))

    def _watch_clock(self) -> None:
        self._send(self.supervisor.watch_clock(self.now(), time.monotonic(), _WATCH_PERIOD))

    def _send(self, command: Commands | None) -> None:
        if command is not None:
            self._controller.send(command)
            self._last_sent = time.monotonic()
        self._reporter.on_cycle()

    def _declare(self, settings: type[Settings], on_change: Callable[[dict[str, Any]], None]) -> Parameters:
        return Parameters(
            self, settings_parameters(settings, declarations(settings).keys() - FIXED), on_change
        )

    def _change_own(self, values: dict[str, Any]) -> None:
        if hasattr(self, "supervisor"):
            self.supervisor.settings = SupervisorSettings(**values)

    def _change_servo(self, values: dict[str, Any]) -> None:
        settings = ServoSettings(**values)
        if hasattr(self, "supervisor"):
            self.supervisor.servo.settings = settings


def main() -> int:
    return run_node(ServoNode)
