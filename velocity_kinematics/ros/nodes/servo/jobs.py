"""The topics, services and parameters of `servo_node` for pressing, guiding, complying and look-at."""

from dataclasses import replace
from typing import Any

from geometry_msgs.msg import PointStamped, WrenchStamped
from std_srvs.srv import Trigger

from velocity_kinematics.contact.job import Cycle
from velocity_kinematics.contact.job_set import JobSet
from velocity_kinematics.contact.settings import JobSettings
from velocity_kinematics.declare import declarations
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.model.arrays import norm
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import seconds_from_msg, vector_from_msg, wrench_from_msg
from velocity_kinematics.ros.nodes.servo.commands import serve_switch, subscribe
from velocity_kinematics.ros.parameters import Parameters, settings_parameters
from velocity_kinematics.runtime.supervisor import Supervisor

_FRAME = "look_at_frame"


class RosJobs:
    """Declares the parameters at once; `attach` adds the jobs of each tip when the arm is known."""

    def __init__(self, node: ArmNode) -> None:
        self._node = node
        self._jobs: dict[str, JobSet] = {}
        declared = settings_parameters(JobSettings, live=declarations(JobSettings))
        # The frame is a group of its own, since setting it asks for the look even if it is the same.
        self._settings = JobSettings(
            **Parameters(node, [each for each in declared if each.name == _FRAME], self._look_at_frame),
            **Parameters(node, [each for each in declared if each.name != _FRAME], self._change),
        )

    def attach(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        for tip, chain in supervisor.arm.chains.items():
            self._jobs[tip] = supervisor.runner.jobs[tip] = JobSet(chain, supervisor.servo, self._settings)
        self._change({})
        for namespace, tip in self._node.tip_namespaces().items():
            _JobTopics(self._node, supervisor, self._jobs[tip], tip).listen(namespace)

    def _change(self, values: dict[str, Any]) -> None:
        """The tips share their settings, but only the one with the camera looks at a frame."""
        self._settings = settings = replace(self._settings, **values)
        others = sorted(
            self._jobs, key=lambda tip: self._supervisor.frames[tip].fixed_to(settings.camera_frame) != "tool"
        )[1:]
        for tip, jobs in self._jobs.items():
            jobs.settings = replace(settings, look_at_frame="") if tip in others else settings

    def _look_at_frame(self, values: dict[str, Any]) -> None:
        self._change(values)
        for jobs in self._jobs.values():
            jobs.watch_frame()


class _JobTopics:
    def __init__(self, node: ArmNode, supervisor: Supervisor, jobs: JobSet, tip: str) -> None:
        self._node, self._supervisor, self._jobs, self._tip = node, supervisor, jobs, tip

    def listen(self, namespace: str) -> None:
        node, supervisor = self._node, self._supervisor
        subscribe(node, supervisor, WrenchStamped, f"{namespace}wrench", self._feel)
        subscribe(node, supervisor, WrenchStamped, f"{namespace}wrench_cmds", self._press)
        subscribe(node, supervisor, PointStamped, f"{namespace}look_at", self._look_at)
        node.create_service(Trigger, f"{namespace}tare", self._tare)
        serve_switch(node, f"{namespace}guide", self._guide)
        serve_switch(node, f"{namespace}comply", self._comply)

    def _feel(self, message: WrenchStamped) -> None:
        self._jobs.sensor.take(wrench_from_msg(message.wrench), message.header.frame_id, self._node.now())

    def _press(self, message: WrenchStamped) -> None:
        wrench = wrench_from_msg(message.wrench)
        if wrench[:3].any():
            raise InputError("the torque must be zero; only a force is held")
        self._jobs.press(wrench[3:], self._frame_of(message), self._node.now())

    def _look_at(self, message: PointStamped) -> None:
        point, stamp = vector_from_msg(message.point), seconds_from_msg(message.header.stamp)
        self._jobs.look_at(point, self._frame_of(message), stamp, self._node.now())

    def _frame_of(self, message: WrenchStamped | PointStamped) -> str:
        return str(message.header.frame_id or self._supervisor.settings.command_frame or self._node.arm.base)

    def _tare(self, _: Trigger.Request, __: Trigger.Response) -> Trigger.Response:
        try:
            moment, force = self._jobs.tare(self._supervisor.present(self._node.now(), self._tip))
        except VelocityKinematicsError as error:
            return Trigger.Response(success=False, message=str(error))
        message = f"took out {norm(force):.2f} N and {norm(moment):.3f} N·m"
        return Trigger.Response(success=True, message=message)

    def _guide(self, on: bool) -> str:
        if on:
            self._jobs.start_guiding(self._ready_to("guide"))
        else:
            self._jobs.stop_guiding()
        return "guiding" if on else "not guiding"

    def _comply(self, on: bool) -> str:
        if on:
            self._jobs.start_complying(self._ready_to("comply"))
        else:
            self._jobs.stop_complying()
        return "complying" if on else "not complying"

    def _ready_to(self, job: str) -> Cycle:
        supervisor = self._supervisor
        if supervisor.paused:
            raise InputError(f"cannot {job} while paused")
        cycle = supervisor.present(self._node.now(), self._tip)
        if not supervisor.machine.takes_commands:
            raise InputError(f"cannot {job}: {supervisor.report.message}")
        return cycle
