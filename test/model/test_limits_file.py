"""joint_limits.yaml, as MoveIt and Universal Robots write it and as people save it."""

import math

import pytest
from servo_rig import arm6r

from velocity_kinematics import InputError, Servo, ServoSettings, Tree, bundled_urdf
from velocity_kinematics.model.limits_file import read_limits_file
from velocity_kinematics.model.limits_table import apply_limits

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
        (
            LIMITS.replace("max_velocity: !", "max_velocty: !"),
            "joint 'joint1'.*'max_velocty'.*'max_velocity'",
        ),
        (LIMITS.replace("max_position", "max_positon"), "joint 'joint1'.*'max_positon'.*'max_position'"),
        (LIMITS.replace("    max_acceleration: 2e0\n", ""), "joint 'joint3'.*no max_acceleration"),
        (LIMITS.replace("joint3", "joint1"), "line 14 lists 'joint1' twice under 'joint_limits'"),
        (LIMITS.replace("max_effort", "max_velocity"), "line 13 lists 'max_velocity' twice under 'joint1'"),
        (LIMITS + "    joint4: {max_velocity: 1}", "joint 'tool_mount'.*'joint4' indented under it"),
        (LIMITS + "joint4: {max_velocity: 1}", "joint 'joint4'.*indented under 'joint_limits'"),
        (LIMITS + "other: {joint_limits: {}}", "'joint_limits' in 2 places"),
        (LIMITS.replace("limits: false", "limits: maybe"), "joint 'joint1'.*has_acceleration_limits must be"),
        (LIMITS.replace("-90", "-pie"), "joint 'joint1'.*min_position.*'!degrees -pie'"),
        (LIMITS.replace("!degrees -90", "!grad -90"), "joint 'joint1'.*min_position.*'!grad -90'"),
        ("joint1: {limit: {lower: -2.7, upper: 2.7, velocity: 2.6}}", "Franka's.*URDF already has"),
        (LIMITS.replace("-90", "200"), "joint 'joint1'.*outside the URDF's"),
        ("joint_limits: {joint1: 3}", "joint 'joint1'.*keys such as"),
        ("", "no joints under 'joint_limits'"),
        ("a: &a {b: *a}", "no joints under 'joint_limits'"),
        ("joint_limits: [", "not YAML"),
        ("- " * 2000, "not YAML"),
        ("joint_limits: !!python/name:os.getcwd", "not YAML"),
        (("\n" + LIMITS).encode("cp1252"), "line 2; save it as UTF-8"),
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


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("has_velocity_limits: 'false', max_velocity: 0.1", {}),
        ("has_velocity_limits: 0, max_velocity: 0.1", {}),
        ("has_velocity_limits: 'True', max_velocity: 0.1", {"velocity": 0.1}),
        ("max_acceleration: 3, has_deceleration_limits: true, max_deceleration: -2", {"acceleration": 2}),
        ("max_acceleration: 3, max_deceleration: 4", {"acceleration": 3}),
        ("has_jerk_limits: true, max_jerk: 300", {"jerk": 300}),
        ("has_soft_limits: true, soft_lower_limit: -1, soft_upper_limit: 9, k_position: 1", {"lower": -1}),
        ("has_soft_limits: false, soft_lower_limit: .nan, angle_wraparound: false", {}),
        ("max_position: !radians pi/4", {"upper": math.pi / 4}),
        ("max_position: !degrees 90 - 30", {"upper": math.pi / 3}),
        ("<<: {max_jerk: 1, max_velocity: 0.5}, max_jerk: 7", {"jerk": 7, "velocity": 0.5}),
    ],
)
def test_each_key_changes_its_own_limit_and_no_other(tmp_path, entry, expected):
    limits = read(tmp_path, f"joint_limits: {{joint1: {{{entry}}}}}").limits
    for name, before in vars(arm6r().limits).items():
        assert getattr(limits, name).tolist() == pytest.approx([expected.get(name, before[0]), *before[1:]])


def test_a_tree_takes_a_mapping_whose_virtual_joints_are_skipped_with_a_line_each():
    tree, lines = Tree.from_urdf_file(bundled_urdf("arm6r"), tips=["tool0", "link3"]), []
    table = {name: {"max_velocity": 0.3} for name in ("position/x", "joint2", "world_joint/rot_w")}
    limited = apply_limits(table, tree, "the parameters", lines.append)
    assert limited.chain("link3").limits.velocity[1] == limited.limits.velocity[1] == 0.3
    assert ["'position/x'" in line for line in lines] == [True, False]
