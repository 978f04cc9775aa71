"""joint_limits.yaml, as MoveIt and Universal Robots write it and as people save it."""

import math

import pytest
from servo_rig import arm6r

from velocity_kinematics import InputError, Servo, ServoSettings
from velocity_kinematics.model.limits_file import read_limits_file

LIMITS = """\
# ±90°
default_velocity_scaling_factor: 0.1
joint_limits:
  joint1:
    has_velocity_limits: true
    max_velocity: !degrees 180.0
    has_acceleration_limits: false
    max_acceleration: 0
    has_position_limits: true
    min_position: !degrees -90
    max_position: !degrees  360.0
    has_effort_limits: true
    max_effort: 150.0
  joint3:
    has_velocity_limits: false
    max_velocity: 0
    has_acceleration_limits: true
    max_acceleration: 2e0
  tool_mount:
    has_velocity_limits: true
"""


def read(tmp_path, content):
    file = tmp_path / "joint_limits.yaml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_limits_file(file, arm6r())


def nested(text):
    return "/**:\n ros__parameters:\n  robot_description_planning:\n" + "".join(
        f"   {line}\n" for line in text.splitlines()
    )


@pytest.mark.parametrize(
    "content",
    [
        LIMITS,
        LIMITS.encode("utf-8-sig"),
        LIMITS.replace("\n", "\r\n"),
        LIMITS.encode("utf-16"),
        ("\ufeff" + LIMITS).encode("utf-16-be"),
        "\n\n" + LIMITS,
        nested(LIMITS),
    ],
    ids=["clean", "BOM", "CRLF", "UTF-16", "UTF-16 BE", "blank lines", "parameter file"],
)
def test_the_file_tightens_positions_and_gives_velocities_and_accelerations(tmp_path, content):
    chain = read(tmp_path, content)
    limits = chain.limits
    assert (limits.lower[0], limits.upper[0]) == pytest.approx((-math.pi / 2, 3.1))
    assert limits.velocity.tolist() == pytest.approx([math.pi, *arm6r().limits.velocity[1:]])
    assert list(Servo(chain, ServoSettings(max_acceleration=4)).limits.acceleration) == [
        4,
        4,
        2,
        4,
        4,
        4,
    ]
    assert Servo(chain, ServoSettings(max_acceleration=1.0)).limits.acceleration.tolist() == [1] * 6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LIMITS.replace("joint3", "joint_3"), "'joint_3', which is no joint.*did you mean 'joint3'"),
        (LIMITS.replace("2e0", "2,5"), "joint 'joint3'.*max_acceleration.*decimal point"),
        (LIMITS.replace("180.0", "180,5"), "joint 'joint1'.*max_velocity.*decimal point"),
        ("joint_limits: {joint2: {max_velocity: 2,5}}", "joint 'joint2'.*decimal point"),
        (LIMITS.replace("2e0", ".nan"), "joint 'joint3'.*finite"),
        (LIMITS.replace("2e0", "true"), "joint 'joint3'.*finite"),
        (LIMITS.replace("2e0", "[1]"), "joint 'joint3'.*must be a number"),
        (LIMITS.replace("2e0", "-1"), "joint 'joint3'.*positive"),
        (LIMITS.replace("max_velocity: !", "max_velocty: !"), "joint 'joint1'.*no max_velocity"),
        (LIMITS.replace("-90", "200"), "joint 'joint1'.*outside the URDF's"),
        ("joint_limits: {joint1: 3}", "joint 'joint1'.*keys such as"),
        ("", "no joints under 'joint_limits'"),
        ("a: &a {b: *a}", "no joints under 'joint_limits'"),
        ("joint_limits: [", "not YAML"),
        ("- " * 2000, "not YAML"),
        ("joint_limits: !!python/name:os.getcwd", "not YAML"),
        (LIMITS.encode("latin-1"), "UTF-8"),
        ("#" * 300_000, "larger than"),
    ],
    ids=lambda value: repr(value[-25:]),
)
def test_a_fault_in_the_file_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read joint_limits_file .*gone\.yaml"):
        read_limits_file(tmp_path / "gone.yaml", arm6r())
