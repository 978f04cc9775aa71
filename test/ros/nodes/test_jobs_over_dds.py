"""Each job's figure, through the real nodes with the shipped configuration. `-s` prints what is measured."""

import math

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import PointStamped, Twist, TwistStamped, WrenchStamped
from job_client import SteppedArm, configured, wrench_message
from job_rig import CAMERA
from rclpy.time import Time
from servo_client import twist_message
from servo_rig import arm6r
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from velocity_kinematics import Status
from velocity_kinematics.demo.figures import aim_error, press_figures
from velocity_kinematics.model.links import Links
from velocity_kinematics.ros.conversions import point_to_msg, seconds_from_msg, twist_to_msg, wrench_from_msg

GAP = 5e-4  # m


def land(graph, stiffness):
    """Press with 5 N on press.yaml's tilted table. Returns the arm, the press, and the force at points."""
    arm = SteppedArm(graph, "press.yaml", surface_stiffness=stiffness, surface_gap=GAP)
    press = arm.publisher(WrenchStamped, "servo_node/wrench_cmds")(wrench_message((0, 0, -5), "base_link"))
    start, normal = (
        arm6r().pose(arm.q)[:3, 3],
        np.array(configured("press.yaml", "sim_arm")["surface_normal"]),
    )

    def force_at(points):
        return stiffness * np.maximum((start - points) @ normal / np.linalg.norm(normal) - GAP, 0.0)

    times, points = arm.run(2.3 if stiffness > 1e4 else 1.2, press)
    figures, drift = press_figures(times, force_at(points), 5.0), np.abs(points - start)[:, :2].max()
    print(f"{stiffness:g} N/m: {figures}, drift {drift * 1e3:.4f} mm")
    assert figures.settling < times[-1] - times[0] - 0.5
    assert (figures.peak < 13.0, figures.lowest > 1.0, drift < 2e-4) == (True, True, True)
    return arm, press, force_at


def test_a_press_settles_on_the_stiffest_surface_and_too_much_force_stops_the_arm(graph):
    arm, _, force_at = land(graph, 1e5)
    with arm.ticking():
        readings = graph.record(WrenchStamped, "servo_node/wrench")
        graph.wait_for(lambda: readings, "a reading")
    assert (arm6r().pose(arm.q)[:3, :3] @ wrench_from_msg(readings[-1].wrench)[3:])[2] == pytest.approx(
        5, abs=1
    )

    twists = arm.publisher(TwistStamped, "servo_node/delta_twist_cmds")
    arm.run_until(Status.FORCE_LIMIT, twists(twist_message((0, 0, -0.003))))
    _, points = arm.run(0.5, twists(twist_message((0, 0, -0.003))))
    assert (force_at(points).max() < 75.0, force_at(points[-1]) < 40.0) == (True, True)
    _, points = arm.run(0.3, twists(twist_message((0, 0, 0.01))))
    assert force_at(points[-1]) == 0.0


def test_a_wipe_there_and_back_holds_the_force(graph):
    arm, press, force_at = land(graph, 1e4)
    twists = arm.publisher(TwistStamped, "servo_node/delta_twist_cmds")
    arm.run(0.1, press)
    points = np.concatenate([arm.run(0.7, press, twists(twist_message((0, v, 0))))[1] for v in (0.05, -0.05)])
    error = np.abs(force_at(points) - 5.0).max()
    print(f"wiping: {error:.2f} N")
    assert (error < 1.0, np.ptp(points[:, 1]) > 0.03) == (True, True)

    turning = wrench_message((0, 0, -5))
    turning.wrench.torque.z = 1.0
    presses = arm.publisher(WrenchStamped, "servo_node/wrench_cmds")
    assert "torque must be zero" in arm.run_until(Status.INVALID_COMMAND, presses(turning))
    arm.run(0.1, press)
    assert "NaN" in arm.run_until(Status.INVALID_COMMAND, presses(wrench_message((0, math.nan, 0))))


def test_a_hand_guides_the_tool_which_rests_when_let_go(graph):
    arm = SteppedArm(graph, "guide.yaml")
    push = arm.publisher(WrenchStamped, "sim_arm/push")(wrench_message((0, 14, 0)))

    def guide():
        return arm.call(SetBool, "servo_node/guide", SetBool.Request(data=True))

    arm.run(0.3)
    assert "has not been tared" in guide().message
    assert arm.call(Trigger, "servo_node/tare").message.startswith("took out 3.")
    assert guide().success
    arm.run(0.5, push)
    times, points = arm.run(0.4, push)
    velocity = (points[-1] - points[0]) / (times[-1] - times[0])
    arm.run(0.6)
    sent, drift = len(arm.commands), np.ptp(arm.run(1.0)[1], axis=0).max()
    print(f"guiding: {velocity} m/s, drift {drift * 1e3:.6f} mm")
    assert velocity == pytest.approx([0, (14 - 2) / 150, 0], abs=2e-3)
    assert (drift < 1e-6, len(arm.commands), arm.status) == (True, sent, Status.GUIDING)

    arm.call(SetBool, "servo_node/pause_servo", SetBool.Request(data=True))
    assert guide().message == "cannot guide while paused"
    arm.call(SetBool, "servo_node/pause_servo", SetBool.Request(data=False))
    assert np.ptp(arm.run(0.2, push)[1], axis=0).max() < 1e-6

    assert arm.call(SetBool, "servo_node/comply", SetBool.Request(data=True)).message == "complying"
    lift = arm.publisher(TwistStamped, "servo_node/delta_twist_cmds")(twist_message((0, 0, 0.01)))
    assert np.ptp(arm.run(0.9, push, lift)[1][:, 1]) > 0.005


def test_the_camera_stays_on_a_target_that_it_sees_late(graph):
    arm, links = SteppedArm(graph, "look.yaml"), Links(arm6r())
    points = arm.publisher(PointStamped, "servo_node/look_at")
    first, start, late, errors = links.pose(CAMERA, arm.q), arm.now, [], []

    def sight():
        stamp, camera = seconds_from_msg(arm.states[-1].header.stamp), links.pose(CAMERA, arm.q)
        elapsed = stamp - start
        target = (first @ [0.1 * (1.5 - abs(elapsed - 1.5)), 0, 0.5, 1])[:3]
        if elapsed % 1.5 > 1.0:
            errors.append(aim_error(camera, target))
        if not late or int(30 * stamp) > int(30 * late[-1][0]):
            late.append((stamp, (target - camera[:3, 3]) @ camera[:3, :3]))
        if late[0][0] <= arm.now - 0.066:
            taken, point = late.pop(0)
            header = Header(frame_id=CAMERA, stamp=Time(seconds=taken).to_msg())
            points(PointStamped(header=header, point=point_to_msg(point)))()

    arm.run(3.0, sight, every=1)
    print(f"looking: {max(errors):.3f}°")
    assert (len(errors) > 200, max(errors) < 1.0, arm.status) == (True, True, Status.LOOKING)
    arm.run_until(Status.TARGET_LOST)


def test_a_device_s_twists_move_the_tool_in_either_frame_but_not_inside_the_dead_band(graph):
    arm = SteppedArm(graph, "teleop.yaml")
    cmd_vel = arm.publisher(Twist, "servo_node/cmd_vel")

    def velocity(twist):
        send = cmd_vel(twist_to_msg(twist))
        arm.run(0.2, send)
        times, points = arm.run(0.1, send)
        return np.median(np.diff(points, axis=0) / np.diff(times)[:, None], axis=0)

    # A SpaceMouse that is barely touched; pushed, with crosstalk; a device that asks for too much.
    assert (velocity([0.01, 0, -0.015, 0.004, -0.002, 0]).tolist(), arm.commands) == ([0, 0, 0], [])
    assert velocity([0.01, 0, 0, 0.003, 0.05, 0]) == pytest.approx([0, 0.05, 0], abs=1e-3)
    assert velocity([0, 0, 0, 0, 0, 2.0]) == pytest.approx([0, 0, 0.5], abs=2e-3)
    with arm.ticking():
        assert graph.set_parameters("servo_node", command_frame="tool0").successful
    arm.run(0.2, cmd_vel(Twist()))
    assert velocity([0, 0, 0, 0, 0, 0.05]) == pytest.approx(0.05 * arm6r().pose(arm.q)[:3, 2], abs=1e-3)
    arm.run_until(Status.IDLE, cmd_vel(Twist()))
