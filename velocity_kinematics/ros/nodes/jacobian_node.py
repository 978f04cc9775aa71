"""Joint states in; the arm's Jacobians and singular values out, on topics and from a service."""

from collections.abc import Callable
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header

from velocity_kinematics.analysis.monitor import AnalysisSettings
from velocity_kinematics.declare import declarations
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.ros.arm_node import REMINDER_PERIOD, ArmNode
from velocity_kinematics.ros.conversions import floats_to_msg, matrix_to_msg, point_to_msg, pose_to_msg
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.parameters import Parameters, settings_parameters
from velocity_kinematics.ros.spin import run_node
from velocity_kinematics.runtime.joint_states import JointStates

DEPTH = 10  # Messages kept for a slow subscriber: rclpy's customary queue.
JACOBIAN_LABELS = ("wx_wy_wz_vx_vy_vz", "joint")


class JacobianNode(ArmNode):
    def __init__(self) -> None:
        super().__init__("jacobian_node")
        declared = settings_parameters(AnalysisSettings, live=declarations(AnalysisSettings))
        self._apply(dict(Parameters(self, declared, self._apply)))
        self._stamp = Time()

    def on_arm(self, arm: JointGroup) -> None:
        self._settings.check(arm)
        self._messages: Any = import_optional(self, "velocity_kinematics.msg")
        services = import_optional(self, "velocity_kinematics.srv")
        topics: dict[str, tuple[Any, Callable[[Chain, Array], Any]]] = {
            "space": (Float64MultiArray, _space),
            "body": (Float64MultiArray, _body),
            "singular_values": (Float64MultiArray, self._singular_values),
        }
        if self._messages:
            topics["jacobians"] = (
                self._messages.Jacobians,
                lambda chain, q: self._jacobians(chain, q, self._stamp),
            )
        self._outputs = []
        for namespace, tip in self.tip_namespaces().items():
            chain = arm.chains[tip]
            for name, (kind, make) in topics.items():
                self._outputs.append((self.create_publisher(kind, namespace + name, DEPTH), make, chain))
            if services:
                self.create_service(
                    services.GetJacobians, f"{namespace}get_jacobians", partial(self._answer, chain)
                )
        self._states = self.listen_to_joint_states(self._publish)

    def _apply(self, values: dict[str, Any]) -> None:
        settings = AnalysisSettings(**values)
        if hasattr(self, "arm"):
            settings.check(self.arm)
        self._settings = settings

    def _publish(self, state: JointState) -> None:
        self._stamp = state.header.stamp
        try:
            for publisher, make, chain in self._outputs:
                if publisher.get_subscription_count():
                    publisher.publish(make(chain, self._states.positions))
        except ValueError as error:  # Ours, or NumPy's for a position so large that it overflows.
            self.get_logger().warning(
                f"ignored a joint state: {error}", throttle_duration_sec=REMINDER_PERIOD
            )

    def _answer(self, chain: Chain, request: Any, response: Any) -> Any:
        try:
            response.jacobians = self._jacobians(chain, *self._posture(request.joint_state))
            response.success = True
        except ValueError as error:
            response.message = str(error)
        return response

    def _posture(self, asked: JointState) -> tuple[Array, Time]:
        """The positions and stamp of the request's joint state, or the arm's own if that is empty."""
        if not asked.name and not asked.position:
            if not self._states.complete:
                raise InputError(f"the request is empty, and the node is waiting for {self.waiting_for()}")
            return self._states.positions, self._stamp
        states = JointStates(self.arm.joint_names)
        states.update(asked.name, asked.position, (), now=0.0)
        if missing := states.missing():
            raise InputError(f"the request names no finite position for {', '.join(missing)}")
        return states.positions, asked.header.stamp

    def _singular_values(self, chain: Chain, q: Array) -> Float64MultiArray:
        return matrix_to_msg(self._settings.analyze(chain, q).singular_values, "singular_value")

    def _jacobians(self, chain: Chain, q: Array, stamp: Time) -> Any:
        report = self._settings.analyze(chain, q)
        return self._messages.Jacobians(
            header=Header(stamp=stamp, frame_id=self.frame_id(chain.base)),
            tip_frame=self.frame_id(chain.tip),
            joint_names=list(chain.joint_names),
            positions=floats_to_msg(q),
            pose=pose_to_msg(chain.pose(q)),
            space=floats_to_msg(chain.space_jacobian(q)),
            body=floats_to_msg(chain.body_jacobian(q)),
            hybrid=floats_to_msg(chain.hybrid_jacobian(q)),
            singular_values=floats_to_msg(report.singular_values),
            characteristic_length=float(report.length),
            reference_point=point_to_msg(report.point),
            rank=report.rank,
            manipulability=report.manipulability,
            condition_number=report.condition_number,
        )


def _space(chain: Chain, q: Array) -> Float64MultiArray:
    return matrix_to_msg(chain.space_jacobian(q), *JACOBIAN_LABELS)


def _body(chain: Chain, q: Array) -> Float64MultiArray:
    return matrix_to_msg(chain.body_jacobian(q), *JACOBIAN_LABELS)


def main() -> int:
    return run_node(JacobianNode, takes_commands=False)
