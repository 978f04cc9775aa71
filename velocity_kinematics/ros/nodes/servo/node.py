"""`servo_node`: commands for the tool or the joints in, joint commands out. The `Supervisor` decides."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.executors import Executor

from velocity_kinematics.control.bounds import per_joint
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.declare import declarations
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.limits_file import read_limits_file
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.nodes.servo.actions import Actions
from velocity_kinematics.ros.nodes.servo.commands import CommandTopics
from velocity_kinematics.ros.nodes.servo.controllers import ControllerLink, declare_controllers
from velocity_kinematics.ros.nodes.servo.gamepad import RosGamepad
from velocity_kinematics.ros.nodes.servo.grippers import GRIPPER_PARAMETERS
from velocity_kinematics.ros.nodes.servo.handle import HANDLE, Handles
from velocity_kinematics.ros.nodes.servo.jobs import RosJobs
from velocity_kinematics.ros.nodes.servo.joint_states import JointStateReader
from velocity_kinematics.ros.nodes.servo.loop import Loop, put_cycles_first
from velocity_kinematics.ros.nodes.servo.state import StatePublisher
from velocity_kinematics.ros.nodes.servo.status import StatusReporter
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.parameters import Parameters, settings_parameters
from velocity_kinematics.ros.scene.service import SceneService
from velocity_kinematics.ros.scene.servo_scene import ServoScene
from velocity_kinematics.ros.surroundings import RosSurroundings
from velocity_kinematics.ros.workcell_parameters import declare_workcell
from velocity_kinematics.runtime.commands.elbow import elbow_tasks
from velocity_kinematics.runtime.joint_states import JointStates
from velocity_kinematics.runtime.outputs.output import Commands, Output
from velocity_kinematics.runtime.settings import FIXED_SETTINGS, SupervisorSettings
from velocity_kinematics.runtime.supervisor import Supervisor

_WATCH_PERIOD = 0.01  # s between looks at a simulated clock, and between braking steps while it stands.
_FAREWELL = 0.2  # s that the last command gets to reach the controller before the process ends.


class ServoNode(ArmNode):
    supervisor: Supervisor
    reporter: StatusReporter
    status_topic = "~/status"
    foreign_parameters: tuple[str, ...] = ()
    """The starts of those names that a subclass reads without declaring them."""

    def __init__(self, **options: Any) -> None:
        super().__init__("servo_node", **options)
        # First, because the servo may refuse to take a change back: see `Parameters`.
        live = declarations(ServoSettings)
        self._servo = Parameters(self, settings_parameters(ServoSettings, live), self._change_servo)
        own_live = declarations(SupervisorSettings).keys() - FIXED_SETTINGS
        self._own = Parameters(self, settings_parameters(SupervisorSettings, own_live), self._change_own)
        self._workcell = declare_workcell(self)
        self._controllers = declare_controllers(self)
        self._jobs, self._gamepad = RosJobs(self), RosGamepad(self)
        self.scene = ServoScene(self)
        self._grippers = Parameters(self, GRIPPER_PARAMETERS)
        self._wants_handles = Parameters(self, [HANDLE])["handle"]
        self._handles: Handles | None = None
        self._last_sent = -_FAREWELL
        self._loop: Loop | None = None

    def load_arm(self) -> bool:
        self.refuse_misspellings(self.foreign_parameters)
        return super().load_arm()

    def on_arm(self, arm: Chain | Tree) -> None:
        settings = SupervisorSettings(**self._own)
        if settings.joint_limits_file:
            path = Path(settings.joint_limits_file).expanduser()
            arm = read_limits_file(path, arm, log=self.get_logger().info)
        elbows = elbow_tasks(arm, settings.elbow_link)
        servo = Servo(
            arm,
            self._servo_settings(self._servo),
            self._workcell,
            collisions=self.scene.load(arm),
            tasks=list(elbows.values()),
        )
        self.joint_states = states = JointStates.to_command(arm)
        output = Output(servo, arm, settings, self._controllers)
        self._link = ControllerLink(self, output)
        simulated, surroundings = self.get_parameter("use_sim_time").value, RosSurroundings(self)
        supervisor = Supervisor(servo, states, surroundings, settings, output, simulated, elbows)
        self.supervisor, self.reporter = supervisor, StatusReporter(self, supervisor, self.status_topic)
        self._reader = JointStateReader(self, supervisor, self.scene, surroundings)
        self.listen_to_commands()
        self._jobs.attach(supervisor)
        self._expect_force_sensors()
        self._gamepad.attach(supervisor)
        self.scene.attach(supervisor, self.reporter)
        SceneService(self, supervisor, self.scene.followers)
        self._actions = Actions(self, supervisor, self._grippers)
        if self._wants_handles and (markers := import_optional(self, "interactive_markers")):
            self._handles = Handles(self, supervisor, self._actions.runner, markers)

        self.schedule.every(1 / settings.status_rate, self.reporter.publish)
        every = self.create_timer if simulated else self.schedule.every
        if messages := import_optional(self, "velocity_kinematics.msg"):
            every(1 / settings.state_rate, StatePublisher(self, supervisor, messages.ServoState).publish)
        if simulated:
            self.create_timer(1 / settings.rate, self._cycle)
            self.schedule.every(_WATCH_PERIOD, self._watch_clock)
        else:
            self._loop = Loop(supervisor, self.schedule, self._cycle)
        put_cycles_first(supervisor, self.schedule)

    def spin_briefly(self, executor: Executor) -> None:
        if self._loop:
            self._loop.spin_briefly(executor)
        else:
            super().spin_briefly(executor)

    def listen_to_commands(self) -> None:
        CommandTopics(self, self.supervisor).listen()

    def waiting_for(self) -> str | None:
        if (subject := super().waiting_for()) or not hasattr(self, "supervisor"):
            return subject
        return "simulated time on /clock" if self.now() == 0.0 else self._link.waiting_for()

    def begin_shutdown(self) -> None:
        if self._actions.runner.goal:
            self._last_sent = time.monotonic()  # Its result, too, must get out.
        self.supervisor.stop()

    def ready_to_exit(self) -> bool:
        return self.supervisor.finished and time.monotonic() - self._last_sent > _FAREWELL

    def destroy_node(self) -> None:
        """Also after an unforeseen error, a velocity must not stay in force."""
        if hasattr(self, "supervisor") and not self.supervisor.finished:
            while (commands := self.supervisor.output.brake(_WATCH_PERIOD)) is not None:
                self._link.send(commands)
                time.sleep(_WATCH_PERIOD)
            time.sleep(_FAREWELL)
        self.scene.close()
        if hasattr(self, "_actions"):
            self._actions.close()
        if self._handles:
            self._handles.close()
        super().destroy_node()

    def _expect_force_sensors(self) -> None:
        """A user who has connected a sensor, or has set a limit for the only one, relies on it."""
        limited = len(self.arm.tips) == 1 and self.startup.keys() & {"max_force", "max_torque"}
        for namespace, tip in self.tip_namespaces().items():
            if limited or self.is_remapped(f"{namespace}wrench"):
                self.supervisor.runner.jobs[tip].sensor.expected = True

    def _cycle(self) -> None:
        self._reader.read()
        self.scene.on_cycle()
        self._send(self.supervisor.cycle(self.now(), time.monotonic()))

    def _watch_clock(self) -> None:
        self._reader.read()
        self._send(self.supervisor.watch_clock(self.now(), time.monotonic(), _WATCH_PERIOD))

    def _send(self, commands: Commands | None) -> None:
        if commands is not None:
            self._link.send(commands)
            self._last_sent = time.monotonic()
        self._actions.on_cycle()
        self.reporter.on_cycle()

    def _change_own(self, values: dict[str, Any]) -> None:
        if hasattr(self, "supervisor"):
            self.supervisor.settings = SupervisorSettings(**values)

    def _change_servo(self, values: dict[str, Any]) -> None:
        settings = self._servo_settings(values)
        if hasattr(self, "supervisor"):
            self.supervisor.set_servo_settings(settings)

    def _servo_settings(self, values: Mapping[str, Any]) -> ServoSettings:
        """A joint that the SRDF calls passive is locked, whatever `joint_weights` says."""
        settings, srdf = ServoSettings(**values), self.scene.srdf
        if not (srdf and hasattr(self, "arm")) or srdf.passive_joints.isdisjoint(self.arm.joint_names):
            return settings
        weights = per_joint(settings.joint_weights or 1.0, self.arm, "joint_weights")
        weights = np.where([name in srdf.passive_joints for name in self.arm.joint_names], np.inf, weights)
        return replace(settings, joint_weights=weights.tolist())
