"""A servo seen only over DDS, ours or MoveIt's: commands go in, and an ideal arm plays what comes out."""

import itertools
import os
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import yaml
from ament_index_python import PackageNotFoundError, get_package_share_directory
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from scenarios.arms import PACKAGES, ROBOTS, arm_and_urdf, load
from scenarios.contact_judge import Judge
from velocity_kinematics.contact.frames import off_chain_joints
from velocity_kinematics.demo.processes import node_command
from velocity_kinematics.ros.conversions import pose_to_msg, seconds_from_msg, twist_to_msg

MOVEIT = "moveit_servo"
ARRAY = "std_msgs/Float64MultiArray"
ARM_RATE, COMMAND_RATE = 250.0, 90.0  # Hz
DITHER = 1e-9  # rad. MoveIt does not start until the joint states have changed.
SETTLING = 0.6  # s, in which every servo times out and brakes, or finds the arm where it was put.
COMMANDS = "/arm_controller/commands"


@dataclass(frozen=True)
class Arm:
    """A manufacturer's arm, with the limits of its published MoveIt configuration."""

    name: str
    start: tuple[float, ...]
    """The tool points down."""
    acceleration: tuple[float, ...]
    jerk: float | None = None

    @property
    def chain(self):
        return load(self.name)

    @cached_property
    def judge(self):
        return Judge(*arm_and_urdf(self.name), PACKAGES)

    def description(self):
        """The URDF and the SRDF, as both servos take them."""
        urdf = (ROBOTS / f"{self.name}.urdf").read_text().replace("package://", f"file://{PACKAGES[0]}/")
        group = (
            f'<group name="arm"><chain base_link="{self.chain.base}" tip_link="{self.chain.tip}"/></group>'
        )
        srdf = f'<robot name="{self.chain.robot.name}">{group}{"".join(self._skipped_pairs())}</robot>'
        return {"robot_description": urdf, "robot_description_semantic": srdf}

    def moveit_limits(self):
        jerk = {"has_jerk_limits": True, "max_jerk": self.jerk} if self.jerk else {}
        return {
            joint: {"has_acceleration_limits": True, "max_acceleration": float(limit), **jerk}
            for joint, limit in zip(self.chain.joint_names, self.acceleration, strict=True)
        }

    def _skipped_pairs(self):
        """Those of the arm's own SRDF if it has one, and else those that the judge leaves out."""
        if (srdf := ROBOTS / f"{self.name}.srdf").exists():
            return [line for line in srdf.read_text().splitlines() if "<disable_collisions" in line]
        links = self.judge.links
        pairs = sorted(set(itertools.combinations(range(len(links)), 2)) - set(self.judge.pairs))
        return [f'<disable_collisions link1="{links[a]}" link2="{links[b]}"/>' for a, b in pairs]


ARMS = {
    "Panda": Arm(
        "franka_panda", (0, -0.785, 0, -2.356, 0, 1.571, 0.785), (15, 7.5, 10, 12.5, 15, 20, 20), 300.0
    ),
    "UR5e": Arm("ur5e", (0, -1.571, 1.571, -1.571, -1.571, 0), (5,) * 6),
}


@cache
def published_settings():
    """Those that MoveIt Servo ships for the Panda; `None` where it is not installed."""
    with suppress(PackageNotFoundError):
        file = Path(get_package_share_directory(MOVEIT), "config", "panda_simulated_config.yaml")
        return yaml.safe_load(file.read_text())
    return None


def moveit_parameters(arm, changes):
    """What a launch file gives MoveIt Servo: the published settings with these changes."""
    settings = published_settings() | {"move_group_name": "arm", "command_out_topic": COMMANDS} | changes
    return arm.description() | {
        MOVEIT: settings,
        "robot_description_planning": {"joint_limits": arm.moveit_limits()},
        "robot_description_kinematics": {
            "arm": {"kinematics_solver": "kdl_kinematics_plugin/KDLKinematicsPlugin"}
        },
        "update_period": settings["publish_period"],
        "planning_group_name": "arm",
    }


def own_parameters(arm, changes):
    ends = {"base_link": arm.chain.base, "tip_link": arm.chain.tip}
    return arm.description() | ends | {"output_topic": COMMANDS} | changes


class IdealArm:
    """It follows exactly, with cubics between a trajectory's points. `path` has each report."""

    def __init__(self, graph, arm, takes_arrays):
        self.q, self.path, self.commands = np.array(arm.start, dtype=float), [], 0
        self._joints, self._others = list(arm.chain.joint_names), off_chain_joints(arm.chain)
        self._clock, self._reports = graph.node.get_clock(), itertools.count()
        self._unread = self._trajectory = None
        self._states = graph.node.create_publisher(JointState, "joint_states", 1)
        if takes_arrays:
            graph.node.create_subscription(Float64MultiArray, COMMANDS, self._on_array, 1)
        else:
            graph.node.create_subscription(JointTrajectory, COMMANDS, self._on_trajectory, 10, raw=True)
        self._timer = graph.node.create_timer(1 / ARM_RATE, self._report)

    def put(self, q):
        self.q, self._unread, self._trajectory = np.array(q, dtype=float), None, None

    def _on_array(self, message):
        """MoveIt adds each step to the last report, so an old one would cost it speed."""
        self.q, self.commands = np.array(message.data), self.commands + 1
        self._timer.reset()
        self._report()

    def _on_trajectory(self, raw):
        self._unread, self.commands = raw, self.commands + 1

    def _report(self):
        stamp = self._clock.now().to_msg()
        now = seconds_from_msg(stamp)
        if self._unread:
            self._trajectory, self._unread = self._read(self._unread, now), None
        if self._trajectory:
            self.q = self._sample(now)
        self.path.append((now, self.q))
        positions = [*(self.q + DITHER * (next(self._reports) % 2)).tolist(), *self._others.values()]
        state = JointState(name=[*self._joints, *self._others], position=positions)
        state.header.stamp = stamp
        self._states.publish(state)

    def _read(self, raw, now):
        """Rows of time, positions and velocities. Before the first point, the arm comes from where it is."""
        message = deserialize_message(raw, JointTrajectory)
        assert list(message.joint_names) == self._joints
        start = seconds_from_msg(message.header.stamp) or now
        rows = [
            (start + seconds_from_msg(p.time_from_start), p.positions, p.velocities) for p in message.points
        ]
        return rows if rows[0][0] <= now else [(now, self.q, 0.0 * self.q), *rows]

    def _sample(self, now):
        rows = self._trajectory
        index = bisect_right(rows, now, key=lambda row: row[0])
        if index == len(rows):
            return np.array(rows[-1][1])
        (begin, q0, v0), (end, q1, v1) = rows[index - 1 : index + 1]
        span, u = end - begin, (now - begin) / (end - begin)
        way = np.dot(
            [u * u * (3 - 2 * u), span * u * (1 - u) ** 2, span * u * u * (u - 1)],
            [np.subtract(q1, q0), v0, v1],
        )
        return q0 + way


class BlackBox:
    """The `servo_node` of a package, with an ideal arm. Poses and twists are in the base's frame."""

    def __init__(self, graph, arm, package, parameters):
        self.graph, self.arm, self.chain = graph, arm, arm.chain
        self._has_types, self._type = MOVEIT in parameters, None
        arrays = (
            parameters.get("output") == "position"
            or parameters.get(MOVEIT, {}).get("command_out_type") == ARRAY
        )
        self.plays = IdealArm(graph, arm, arrays)
        self.process = graph.run(node_command(package, "servo_node", parameters, graph.folder / "servo.yaml"))
        self.twists = graph.publisher(TwistStamped, "servo_node/delta_twist_cmds")
        self._poses = {}
        graph.wait_for(self._answers, "the servo to move the arm")
        self.restart()

    def _answers(self):
        return np.ptp(self.twist(0.3, (0, 0, 0.05))[1], axis=0).max() > 1e-3

    @property
    def tool(self):
        return self.chain.pose(self.plays.q)

    def restart(self, q=None):
        """Put the arm at rest in a posture."""
        self.plays.put(self.arm.start if q is None else q)
        self.graph.spin_for(SETTLING)

    def select(self, kind):
        """Choose "TWIST", "POSE" or "JOINT_JOG", where the servo needs that."""
        if self._has_types and kind != self._type:
            from moveit_msgs.srv import ServoCommandType

            request = ServoCommandType.Request(command_type=getattr(ServoCommandType.Request, kind))
            assert self.graph.call(ServoCommandType, "servo_node/switch_command_type", request).success
            self._type = kind

    def twist(self, seconds, linear, angular=(0, 0, 0), frame=None, rest=SETTLING):
        """Hold a twist, whose `linear` part may be a function of time. The result is that of `send`."""

        def message(elapsed):
            return TwistStamped(
                twist=twist_to_msg([*angular, *(linear(elapsed) if callable(linear) else linear)])
            )

        self.select("TWIST")
        return self.send(self.twists, message, seconds, frame, rest)

    def poses(self, seconds, pose_at, topic="pose_target_cmds"):
        self.select("POSE")
        if topic not in self._poses:
            self._poses[topic] = self.graph.publisher(PoseStamped, f"servo_node/{topic}")
        return self.send(self._poses[topic], lambda t: PoseStamped(pose=pose_to_msg(pose_at(t))), seconds)

    def send(self, publisher, message_at, seconds, frame=None, rest=SETTLING):
        """Send stamped messages, and then none. Returns the times since the first, and the arm's postures."""
        clock, path = self.graph.node.get_clock(), self.plays.path

        def publish():
            stamp = clock.now().to_msg()
            message = message_at(seconds_from_msg(stamp) - began)
            message.header.stamp, message.header.frame_id = stamp, self.chain.base if frame is None else frame
            publisher.publish(message)

        began = seconds_from_msg(clock.now().to_msg())
        path[:] = [(began, self.plays.q)]
        publish()
        timer = self.graph.node.create_timer(1 / COMMAND_RATE, publish)
        self.graph.spin_for(seconds)
        self.graph.node.destroy_timer(timer)
        self.graph.spin_for(rest)
        times, postures = map(np.array, zip(*path, strict=True))
        return times - began, postures

    def set_table(self, box):
        """Add a `Box` to the scene, or with `None` take it away."""
        from moveit_msgs.msg import CollisionObject
        from shape_msgs.msg import SolidPrimitive

        message = CollisionObject(
            id="table", operation=CollisionObject.ADD if box else CollisionObject.REMOVE
        )
        message.header.frame_id = self.chain.base
        if box:
            message.primitives = [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=list(box.size))]
            message.primitive_poses = [pose_to_msg(np.eye(4))]
            message.pose.position.x, message.pose.position.y, message.pose.position.z = box.centre
        self._objects.publish(message)

    @cached_property
    def _objects(self):
        from moveit_msgs.msg import CollisionObject

        publisher = self.graph.publisher(CollisionObject, "collision_object")
        self.graph.spin_for(SETTLING)  # Until the servo has found the publisher too.
        return publisher

    def cpu_seconds(self):
        """Of all the servo's threads."""
        fields = Path(f"/proc/{self.process.popen.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        """Resident."""
        pages = int(Path(f"/proc/{self.process.popen.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
