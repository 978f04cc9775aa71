"""The joint states, for each part of `servo_node` that needs some of them."""

from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import seconds_from_msg
from velocity_kinematics.ros.inbox import Inbox
from velocity_kinematics.ros.parameters import topic_errors
from velocity_kinematics.ros.scene.servo_scene import ServoScene
from velocity_kinematics.ros.surroundings import RosSurroundings
from velocity_kinematics.runtime.supervisor import Supervisor

_DEPTH = 100  # Messages: a gripper's rare one must outlast those that a fast driver sends during a standby.
_SAME_CLOCK = 0.1  # s. Odometry that is stamped so shortly before its arrival was measured then.


class JointStateReader:
    """From a relay, it takes only the joints that the driver's own topic lacks."""

    def __init__(
        self, node: ArmNode, supervisor: Supervisor, scene: ServoScene, surroundings: RosSurroundings
    ) -> None:
        self._node, self._supervisor, self._scene, self._surroundings = node, supervisor, scene, surroundings
        self._driver = Inbox(node, JointState, node.joint_states_topic, _DEPTH)
        self._relay = Inbox(node, JointState, "joint_states", _DEPTH) if node.has_relay else ()
        with topic_errors("parameter base.odom_topic", topic := node.base.odom_topic):
            self._odometry = Inbox(node, Odometry, topic, 1) if topic else ()
        self._from_driver = set(supervisor.states.names)
        self._clock_joint = supervisor.output.controllers[0].joints[0]

    def read(self) -> None:
        """Call before the joint states are used."""
        node, supervisor = self._node, self._supervisor
        for message, waited in self._driver:
            received, positions = node.now(ago=waited), _by_name(message)
            self._from_driver.update(message.name)
            self._pass_on(message, positions, received)
            if node.take_joint_state(message, received):
                supervisor.keep_up()
        for odometry, waited in self._odometry:
            if state := node.joint_state_of(odometry):
                received, stamp = node.now(ago=waited), seconds_from_msg(state.header.stamp)
                node.take_joint_state(state, stamp if 0.0 <= received - stamp < _SAME_CLOCK else received)
        for message, waited in self._relay:
            rest = {name: at for name, at in _by_name(message).items() if name not in self._from_driver}
            self._pass_on(message, rest, node.now(ago=waited))

    def _pass_on(self, message: JointState, positions: dict[str, float], received: float) -> None:
        if self._clock_joint in positions:  # Another driver's states may come from another computer.
            self._supervisor.output.clock.observe(seconds_from_msg(message.header.stamp), received)
        self._supervisor.output.others.measure(positions)
        self._scene.measure_others(positions)
        self._surroundings.measure_others(positions, received)


def _by_name(message: JointState) -> dict[str, float]:
    names, positions = message.name, message.position
    return dict(zip(names, positions, strict=True)) if len(names) == len(positions) else {}
