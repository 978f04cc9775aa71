import math

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Point, Pose, Quaternion, Twist, Vector3, Wrench

from velocity_kinematics import InputError
from velocity_kinematics.ros import conversions

X, Y = Vector3(x=1.0), Vector3(y=2.0)


def test_the_angular_part_comes_first():
    assert conversions.twist_from_msg(Twist(linear=X, angular=Y)).tolist() == [0, 2, 0, 1, 0, 0]
    assert conversions.wrench_from_msg(Wrench(force=X, torque=Y)).tolist() == [0, 2, 0, 1, 0, 0]
    assert conversions.twist_to_msg([0, 2, 0, 1, 0, 0]) == Twist(linear=X, angular=Y)
    assert conversions.wrench_to_msg([0, 2, 0, 1, 0, 0]) == Wrench(force=X, torque=Y)


@pytest.mark.parametrize("length", [1e-3, math.sqrt(0.5), 1e300])
def test_a_quaternion_of_any_length_is_a_rotation(length):
    pose = conversions.pose_from_msg(Pose(position=Point(x=3.0), orientation=Quaternion(z=length, w=length)))
    np.testing.assert_allclose(pose, [[0, -1, 0, 3], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], atol=1e-12)
    assert conversions.pose_to_msg(pose).orientation.z == pytest.approx(math.sqrt(0.5))


@pytest.mark.parametrize(
    ("convert", "message", "reason"),
    [
        (conversions.pose_from_msg, Pose(orientation=Quaternion(w=0.0)), "quaternion is zero"),
        (conversions.pose_from_msg, Pose(position=Point(y=math.inf)), "position holds NaN or infinity"),
        (conversions.twist_from_msg, Twist(linear=Vector3(z=math.nan)), "twist holds NaN"),
        (conversions.wrench_from_msg, Wrench(torque=Vector3(z=math.nan)), "wrench holds NaN"),
    ],
)
def test_a_message_that_means_nothing_is_refused(convert, message, reason):
    with pytest.raises(InputError, match=reason):
        convert(message)


def test_a_duration_rounds_into_the_next_second():
    duration = conversions.duration_to_msg(1.9999999999)
    assert (duration.sec, duration.nanosec) == (2, 0)
