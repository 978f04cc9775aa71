"""Joint states in; the arm's Jacobians and singular values out, on topics and from a service."""

from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header

from velocity_kinematics.analysis.analysis import SCALE_RANGE, Analysis, analyze, named_point
from velocity_kinematics.analysis.monitor import MonitorSettings
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.arm_node import REMINDER_PERIOD, ArmNode
from velocity_kinematics.ros.conversions import floats_to_msg, matrix_to_msg, point_to_msg, pose_to_msg
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.parameters import Parameters, settings_parameters
from velocity_kinematics.ros.spin import run_node
from velocity_kinematics.supervision.joint_states import JointStates

DEPTH = 10  # Messages kept for a slow subscriber: rclpy's customary queue.
JACOBIAN_LABELS = ("wx_wy_wz_vx_vy_vz", "joint")
SCALING = ("characteristic_length", "reference_point")  # The parameters that it shares with the monitor.


class JacobianNode(ArmNode):
    def __init__(self) -> None:
        super().__init__("jacobian_node")
        declared = settings_parameters(MonitorSettings, live=SCALING)
        self._scaling = Parameters(self, [parameter for parameter in declared if parameter.name in SCALING])
        self._stamp = Time()

    def on_arm(self, chain: Chain) -> None:
        topics = [
            (Float64MultiArray, "~/space", self._space),
            (Float64MultiArray, "~/body", self._body),
            (Float64MultiArray, "~/singular_values", self._singular_values),
        ]
        self._messages: Any = import_optional(self, "velocity_kinematics.msg")
        if self._messages:
            topics.append(
                (self._messages.Jacobians, "~/jacobians", lambda q: self._jacobians(q, self._stamp))
            )
        self._outputs = [(self.create_publisher(kind, name, DEPTH), make) for kind, name, make in topics]
        self._states = self.listen_to_joint_states(self._publish)
        if services := import_optional(self, "velocity_kinematics.srv"):
            self.create_service(services.GetJacobians, "~/get_jacobians", self._answer)

    def _analyze(self, q: Array) -> Analysis:
        length, point = (self._scaling[name] for name in SCALING)
        return analyze(self.chain, q, max(length, SCALE_RANGE[0]) if length else None, named_point(point))

    def _publish(self, state: JointState) -> None:
        self._stamp = state.header.stamp
        try:
            for publisher, make in self._outputs:
                if publisher.get_subscription_count():
                    publisher.publish(make(self._states.positions))
        except ValueError as error:  # Ours, or NumPy's for a position so large that it overflows.
            self.get_logger().warning(
                f"ignored a joint state: {error}", throttle_duration_sec=REMINDER_PERIOD
            )

    def _answer(self, request: Any, response: Any) -> Any:
        try:
            response.jacobians = self._jacobians(*self._posture(request.joint_state))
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
        states = JointStates(self.chain.joint_names)
        states.update(asked.name, asked.position, (), now=0.0)
        if missing := states.missing():
            raise InputError(f"the request names no finite position for {', '.join(missing)}")
        return states.positions, asked.header.stamp

    def _space(self, q: Array) -> Float64MultiArray:
        return matrix_to_msg(self.chain.space_jacobian(q), *JACOBIAN_LABELS)

    def _body(self, q: Array) -> Float64MultiArray:
        return matrix_to_msg(self.chain.body_jacobian(q), *JACOBIAN_LABELS)

    def _singular_values(self, q: Array) -> Float64MultiArray:
        return matrix_to_msg(self._analyze(q).singular_values, "singular_value")

    def _jacobians(self, q: Array, stamp: Time) -> Any:
        chain, report = self.chain, self._analyze(q)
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


def main() -> int:
    return run_node(JacobianNode)
