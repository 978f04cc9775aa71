"""The topics, services and parameters of `servo_node` for pressing, hand guiding and look-at."""

from typing import Any

from geometry_msgs.msg import PointStamped, WrenchStamped
from std_srvs.srv import SetBool, Trigger

from velocity_kinematics.declare import declarations
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.jobs.job_set import JobSet
from velocity_kinematics.jobs.settings import JobSettings
from velocity_kinematics.jobs.vectors import length
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import seconds_from_msg, vector_from_msg, wrench_from_msg
from velocity_kinematics.ros.parameters import Parameters, settings_parameters
from velocity_kinematics.ros.servo_commands import subscribe
from velocity_kinematics.supervision.supervisor import Supervisor


class RosJobs:
    """Declares the parameters at once; `attach` adds the rest when the arm is known."""

    def __init__(self, node: ArmNode) -> None:
        self._node = node
        self._change(
            dict(Parameters(node, settings_parameters(JobSettings, declarations(JobSettings)), self._change))
        )

    def attach(self, chain: Chain, supervisor: Supervisor) -> None:
        node, self._supervisor = self._node, supervisor
        self._jobs = JobSet(chain, supervisor.servo, self._settings)
        supervisor.jobs.append(self._jobs)
        subscribe(node, supervisor, WrenchStamped, "wrench", self._feel)
        subscribe(node, supervisor, WrenchStamped, "wrench_cmds", self._press)
        subscribe(node, supervisor, PointStamped, "look_at", self._look_at)
        node.create_service(Trigger, "~/tare", self._tare)
        node.create_service(SetBool, "~/guide", self._guide)

    def _change(self, values: dict[str, Any]) -> None:
        self._settings = JobSettings(**values)
        if hasattr(self, "_jobs"):
            self._jobs.settings = self._settings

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
        return str(
            message.header.frame_id or self._supervisor.settings.command_frame or self._node.chain.base
        )

    def _tare(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            moment, force = self._jobs.tare(self._supervisor.present(self._node.now()))
        except VelocityKinematicsError as error:
            return Trigger.Response(success=False, message=str(error))
        message = f"took out {length(force):.2f} N and {length(moment):.3f} N·m"
        return Trigger.Response(success=True, message=message)

    def _guide(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        try:
            if not request.data:
                self._jobs.stop_guiding()
            elif self._supervisor.paused:
                raise InputError("cannot guide while paused")
            else:
                self._jobs.start_guiding(self._supervisor.present(self._node.now()))
        except VelocityKinematicsError as error:
            return SetBool.Response(success=False, message=str(error))
        return SetBool.Response(success=True, message="guiding" if request.data else "not guiding")
