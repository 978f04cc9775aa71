"""`servo_node` with MoveIt Servo's parameters, and a client that does what MoveIt's keyboard demo does."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import PoseStamped, TwistStamped
from sensor_msgs.msg import JointState
from servo_client import SIM_ARM, fitted_velocity, pose_message, twist_message
from servo_rig import START, Rig, arm6r
from std_msgs.msg import Int8, String
from std_srvs.srv import SetBool, Trigger

from velocity_kinematics import InputError, ServoStep, Status, bundled_urdf
from velocity_kinematics.contact.reports import Report
from velocity_kinematics.model.srdf import Srdf
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.ros.arm_node import LATCHED
from velocity_kinematics.ros.conversions import seconds_from_msg
from velocity_kinematics.ros.moveit import parameters
from velocity_kinematics.ros.moveit.arm import chain_of_group, subgroup_weights, with_margins
from velocity_kinematics.ros.moveit.commands import (
    AdjointTwistRequest,
    jog_in_speed_units,
    time_of,
    twist_in_speed_units,
)
from velocity_kinematics.ros.moveit.status import Code, humble_number, leaves_singularity, moveit_code

SRDF = """<robot name="arm6r">
  <group name="arm"><chain base_link="base_link" tip_link="tool0"/></group>
  <group name="wrist"><chain base_link="link3" tip_link="tool0"/></group>
  <group name="shoulder"><joint name="joint1"/><joint name="joint2"/></group>
  <group name="gap"><joint name="joint1"/><joint name="joint3"/></group>
</robot>"""
PATIENT = {"stall_timeout": 2.0, "joint_state_timeout": 2.0}


def given(**values):
    return {parameters.PREFIX + name.replace("__", "."): value for name, value in values.items()}


def taken(**values):
    return parameters.read_taken(given(**values))


@pytest.mark.parametrize(
    ("unit", "humble", "twist", "expected"),
    [
        ("unitless", False, [0.5, 0, 0, 0.05, 0, -1], [0.4, 0, 0, 0.02, 0, -0.4]),
        ("unitless", False, [0, 0, 0, 100, 50, 0], [0, 0, 0, 0.4, 0.2, 0]),
        ("speed_units", False, [0.5, 0, 0, 3, 0, 4], [0.5, 0, 0, 0.24, 0, 0.32]),
        ("speed_units", False, [0, 2, 0, 0.02, 0, 0], [0, 0.8, 0, 0.02, 0, 0]),
        ("speed_units", True, [0, 2, 0, 0.5, 0, 0], [0, 2, 0, 0.5, 0, 0]),
    ],
)
def test_the_scales_multiply_a_unitless_twist_and_limit_any_other(unit, humble, twist, expected):
    result = twist_in_speed_units(np.array(twist, dtype=float), taken(command_in_type=unit), humble)
    assert result == pytest.approx(expected)


@pytest.mark.parametrize(("linear", "angular"), [(0.05, 0.0), (0.0, 0.05), (0.0, 5.0)])
def test_moveits_adjoint_swaps_the_halves_of_a_twist_before_the_scales_limit_it(linear, angular):
    rig, moveit = Rig(), taken(command_in_type="speed_units", scale__linear=0.1)
    rig.run(0.2, AdjointTwistRequest(np.array([0, 0, angular, 0, 0, linear]), "tool0", moveit))
    axis, place = rig.tool[:3, 2], rig.tool[:3, 3]
    wanted = [*linear * axis, *(linear * np.cross(place, axis) + min(angular, 0.1) * axis)]
    step = rig.supervisor.last_step
    assert rig.chain.hybrid_jacobian(step.position) @ step.velocity == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize("rate", [0.1, -0.1])
def test_a_wrist_that_bends_leaves_its_singularity(rate):
    q = np.array([*START[:4], 0.01, 0.0])
    assert leaves_singularity(arm6r(), ServoStep(q, rate * np.eye(6)[4], 0.5, Status.SINGULARITY)) == (
        rate > 0
    )


def test_only_a_unitless_jog_is_scaled():
    assert jog_in_speed_units([1.0, -0.5], taken()) == [0.5, -0.25]
    assert jog_in_speed_units([1.0], taken(command_in_type="speed_units", scale__joint=0.01)) == [1.0]


def test_a_command_lives_from_its_stamp_and_never_from_the_future():
    assert [time_of(stamp, 10.0, taken()) for stamp in (9.95, 0.0, 99.0)] == [9.95, 10.0, 10.0]
    with pytest.raises(InputError, match=r"0\.2 s old"):
        time_of(9.8, 10.0, taken())


def test_moveits_parameters_set_ours_unless_the_user_has():
    array = {"command_out_type": parameters.ARRAY, "publish_joint_positions": False}
    own = parameters.own_parameters(
        given(publish_period=0.004, check_collisions=False, **array) | {"speed_override": 0.5}
    )
    assert (own["rate"], own["output"], own["check_collisions"]) == (250, "velocity", "false")
    assert "speed_override" not in own
    assert parameters.own_parameters(given(override_velocity_scaling_factor=0.0))["speed_override"] == 1.0
    with pytest.raises(InputError, match="exactly one"):
        parameters.own_parameters(given(command_out_type=parameters.ARRAY))


def test_every_given_parameter_is_accounted_for_once():
    startup = given(scale__linear=0.2, scale__liner=0.2, use_smoothing=True, publish_joint_velocities=False)
    startup |= {
        "ompl.a": 1,
        "ompl.b": 2,
        "update_period": 0.01,
        f"{parameters.LIMITS_PREFIX}joint1.max_jerk": 9.0,
    }
    used, idle = parameters.account(startup, [each.name for each in parameters.TAKEN])
    assert used == ["scale.linear=0.2", "robot_description_planning.joint_limits.* of joint1"]
    reasons = {name: reason for reason, names in idle.items() for name in names}
    assert sorted(reasons) == [
        "ompl.*",
        "publish_joint_velocities",
        "scale.liner",
        "update_period",
        "use_smoothing",
    ]
    assert "did you mean 'scale.linear'" in reasons["scale.liner"]


def test_a_group_gives_the_chain_and_a_subgroup_locks_the_rest():
    srdf, robot = Srdf.from_text(SRDF), arm6r().robot
    wrist = chain_of_group(robot, srdf, "wrist")
    assert (wrist.base, wrist.tip, len(wrist.joint_names)) == ("link3", "tool0", 3)
    assert subgroup_weights(arm6r(), srdf, "wrist") == [np.inf] * 3 + [1.0] * 3
    with pytest.raises(InputError, match="ends at tool0"):
        subgroup_weights(arm6r(), srdf, "shoulder")
    with pytest.raises(InputError, match="leaves out joint2"):
        chain_of_group(robot, srdf, "gap")


def test_a_passive_joint_within_a_group_stays_in_its_chain():
    srdf = Srdf.from_text(SRDF.replace("</robot>", '<passive_joint name="joint3"/></robot>'))
    assert chain_of_group(arm6r().robot, srdf, "arm").joint_names == arm6r().joint_names


def test_margins_are_one_for_all_joints_or_one_for_each():
    assert with_margins(arm6r(), [0.1]).limits.upper == pytest.approx(arm6r().limits.upper - 0.1)
    with pytest.raises(InputError, match="has 2 numbers"):
        with_margins(arm6r(), [0.1, 0.2])


@pytest.mark.parametrize(
    ("status", "scale", "jazzy", "humble"),
    [
        (Status.OK, 1.0, 0, 0),
        (Status.COMMAND_TIMEOUT, 0.0, 0, 0),
        (Status.UNKNOWN_FRAME, 0.0, -1, -1),
        (Status.STALE_CLOUD, 0.0, -1, -1),
        (Status.SINGULARITY, 0.5, 1, 1),
        (Status.SINGULARITY, 0.0, 2, 2),
        (Status.ESCAPING, 0.0, 3, 6),
        (Status.COLLISION, 0.5, 4, 3),
        (Status.COLLISION, 0.0, 5, 4),
        (Status.JOINT_LIMIT, 0.0, 6, 5),
    ],
)
def test_our_status_has_moveits_code(status, scale, jazzy, humble):
    code = moveit_code(Report(status, scale=scale))
    assert (code, humble_number(code)) == (jazzy, humble)


class Keyboard:
    """Sends stamped commands while a key is held, and watches the arm."""

    def __init__(self, graph, **moveit):
        self.graph = graph
        limits = {
            f"{parameters.LIMITS_PREFIX}joint1.{key}": value
            for key, value in {"has_position_limits": True, "max_position": 0.9}.items()
        }
        graph.start(
            "sim_arm",
            remap=["joint_states:=arm/states", "joint_trajectory_controller/joint_trajectory:=arm/goal"],
            **SIM_ARM,
        )
        self.srdf = graph.node.create_publisher(String, "robot_description_semantic", LATCHED)
        self.srdf.publish(String(data=SRDF))
        topics = {
            "joint_topic": "/arm/states",
            "command_out_topic": "/arm/goal",
            "cartesian_command_in_topic": "/keys",
        }
        self.servo = graph.start(
            "servo_node",
            robot_description=bundled_urdf("arm6r").read_text("utf-8"),
            **given(
                move_group_name="arm", incoming_command_timeout=1.0, use_smoothing=True, **topics, **moveit
            ),
            **limits,
            **PATIENT,
        )
        self.states = graph.record(JointState, "arm/states")
        self.details = graph.record(ServoStatus, "servo_node/detailed_status")
        self.twists = graph.publisher(TwistStamped, "keys")
        graph.wait_for(
            lambda: self.states and self.details and self.details[-1].code in (Status.IDLE, Status.PAUSED),
            "the nodes",
        )

    @property
    def q(self):
        return np.array(self.states[-1].position)

    def hold(self, publisher, message):
        def stamped():
            message.header.stamp = self.graph.node.get_clock().now().to_msg()
            return message

        return self.graph.stream(publisher, stamped, rate=30)

    def speeds(self, publisher, message):
        """Of the tool and of the joints, while the message is held."""
        start, timer = self.q, self.hold(publisher, message)
        self.graph.wait_for(lambda: np.abs(self.q - start).max() > 0.03, "the arm to move")
        first = len(self.states)
        self.graph.wait_for(lambda: len(self.states) > first + 40, "joint states")
        self.graph.node.destroy_timer(timer)
        times = np.array([seconds_from_msg(state.header.stamp) for state in self.states[first:]])
        postures = np.array([state.position for state in self.states[first:]])
        return fitted_velocity(times, arm6r().pose(postures)[:, :3, 3]), fitted_velocity(times, postures)

    def is_ignored(self, publisher, message):
        start, timer = self.q, self.hold(publisher, message)
        self.graph.spin_for(0.4)
        self.graph.node.destroy_timer(timer)
        return np.allclose(self.q, start, atol=1e-6)


def test_a_jazzy_client_gets_its_units_types_limits_and_status(graph):
    messages = pytest.importorskip("moveit_msgs.msg", reason="needs moveit_msgs, which the ROS 2 wheels lack")
    from control_msgs.msg import JointJog
    from moveit_msgs.srv import GetPlanningScene, ServoCommandType

    def switch(kind):
        request = ServoCommandType.Request(command_type=kind)
        return graph.call(ServoCommandType, "servo_node/switch_command_type", request).success

    assert {code.name: code.value for code in Code} == {
        code.name: getattr(messages.ServoStatus, code.name) for code in Code
    }
    graph.environment = graph.environment | {"ROS_DISTRO": "jazzy"}
    answer = GetPlanningScene.Response()
    answer.scene.world.collision_objects = [messages.CollisionObject(id="shapeless")]
    graph.node.create_service(GetPlanningScene, "get_planning_scene", lambda *_: answer)
    margins = [0.15, 0.1, 0.1, 0.1, 0.1, 0.1]
    keys = Keyboard(
        graph, scale__linear=0.1, joint_limit_margins=margins, is_primary_planning_scene_monitor=False
    )
    graph.wait_for(lambda: "'shapeless' was left out" in keys.servo.output, "move_group's scene to be read")
    codes = graph.record(messages.ServoStatus, "servo_node/status")
    up = twist_message((0, 0, 0.2), frame="base_link")
    assert keys.is_ignored(keys.twists, up)
    assert (switch(7), switch(ServoCommandType.Request.TWIST)) == (False, True)
    assert keys.speeds(keys.twists, up)[0] == pytest.approx([0, 0, 0.02], abs=0.002)
    assert graph.set_parameters("servo_node", **given(scale__linear=0.15)).successful
    assert keys.speeds(keys.twists, up)[0] == pytest.approx([0, 0, 0.03], abs=0.003)

    assert switch(ServoCommandType.Request.POSE)
    far = arm6r().pose(keys.q)
    far[1, 3] -= 0.3
    poses = graph.publisher(PoseStamped, "servo_node/pose_target_cmds")
    assert keys.speeds(poses, pose_message(far, "base_link"))[0] == pytest.approx([0, -0.15, 0], abs=0.015)

    assert switch(ServoCommandType.Request.JOINT_JOG)
    jogs, jog = (
        graph.publisher(JointJog, "servo_node/delta_joint_cmds"),
        JointJog(joint_names=["joint1"], velocities=[1.0]),
    )
    graph.wait_for(lambda: keys.details[-1].code == Status.IDLE, "rest")
    assert keys.speeds(jogs, jog)[1][0] == pytest.approx(
        0.5, abs=0.05
    )  # Faster at the tool than scale.linear
    keys.hold(jogs, jog)
    graph.wait_for(lambda: codes[-1].code == Code.JOINT_BOUND and keys.q[0] > 0.745, "the limit")
    assert keys.q[0] <= 0.9 - 0.15
    assert graph.call(SetBool, "servo_node/pause_servo", SetBool.Request(data=True)).success
    log = keys.servo.output
    assert log.count("Taken: ") == log.count("No effect: use_smoothing") == 1
    assert keys.servo.stop() == 0


def test_a_humble_client_starts_the_servo_and_reads_a_bare_code(graph):
    graph.environment = graph.environment | {"ROS_DISTRO": "humble"}
    keys = Keyboard(graph, robot_link_command_frame="tool0")
    codes = graph.record(Int8, "servo_node/status")
    forward = twist_message((0, 0, 0.05))
    assert keys.is_ignored(keys.twists, forward)
    assert graph.call(Trigger, "servo_node/start_servo").success
    assert keys.speeds(keys.twists, forward)[0] == pytest.approx(
        0.02 * arm6r().pose(keys.q)[:3, 2], abs=0.002
    )
    assert not graph.set_parameters("servo_node", **given(scale__linear=1e-9)).successful
    graph.wait_for(lambda: keys.details[-1].code == Status.IDLE, "rest")
    assert graph.set_parameters(
        "servo_node", **given(active_subgroup="wrist", use_smoothing=False)
    ).successful
    rates = keys.speeds(keys.twists, twist_message(angular=(0, 0, 0.5)))[1]
    assert rates == pytest.approx([0, 0, 0, 0, 0, 0.4], abs=0.04)
    timer = keys.hold(keys.twists, twist_message((0, 0, 5.0)))
    graph.wait_for(lambda: codes and codes[-1].data == -1, "the code for an invalid command")
    timer.cancel()
    assert graph.call(Trigger, "servo_node/pause_servo").success
    graph.wait_for(lambda: keys.details[-1].code == Status.PAUSED, "the pause")
    assert graph.call(Trigger, "servo_node/unpause_servo").success
    graph.wait_for(lambda: keys.details[-1].code == Status.IDLE, "the end of the pause")
