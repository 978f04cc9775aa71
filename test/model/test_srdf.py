"""Reading an SRDF."""

import pytest
from arm_zoo import ROBOTS, load

from velocity_kinematics import UrdfError, bundled_urdf
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.srdf import Group, Srdf

JOINTS = tuple(f"joint{number}" for number in range(1, 7))


def srdf(body):
    return Srdf.from_text(f'<robot name="arm6r"><virtual_joint name="floor"/>{body}</robot>')


@pytest.mark.parametrize(
    "members",
    [
        '<chain base_link="base_link" tip_link="tool0"/>',
        "".join(f'<joint name="{name}"/>' for name in ("floor", *JOINTS, "tool_mount")),
        '<link name="base_link"/><group name="upper"/><chain base_link="link2" tip_link="tool0"/>',
    ],
)
def test_every_way_to_write_a_group_gives_the_same_ends(members):
    upper = '<group name="upper"><link name="link1"/><link name="link2"/></group>'
    found = srdf(f'{upper}<group name="arm">{members}</group>').group("arm", load("arm6r").robot)
    assert found == Group("base_link", ("tool0",), JOINTS)


def test_a_group_of_two_arms_has_two_tips():
    robot = load("baxter").robot
    chains = "".join(f'<chain base_link="torso" tip_link="{side}_gripper"/>' for side in ("left", "right"))
    found = srdf(f'<group name="both">{chains}</group>').group("both", robot)
    assert (found.base, found.tips, len(found.joints)) == ("torso", ("left_gripper", "right_gripper"), 14)


@pytest.mark.parametrize(
    ("passive", "base", "tip"),
    [("joint1", "link1", "tool0"), ("joint3", "base_link", "tool0"), ("joint6", "base_link", "link5")],
)
def test_a_passive_joint_is_not_among_a_groups_joints(passive, base, tip):
    group = '<group name="arm"><chain base_link="base_link" tip_link="tool0"/></group>'
    found = srdf(f'{group}<passive_joint name="{passive}"/>').group("arm", load("arm6r").robot)
    assert found == Group(base, (tip,), tuple(name for name in JOINTS if name != passive))


@pytest.mark.parametrize(
    ("kind", "member"), [("planar", '<joint name="wheels"/>'), ("floating", '<link name="base_link"/>')]
)
def test_a_mobile_joint_has_several_values_and_a_group_starts_below_it(kind, member):
    joint = f'<joint name="wheels" type="{kind}"><parent link="odom"/><child link="base_link"/></joint>'
    robot = Robot.from_text(bundled_urdf("arm6r").read_text("utf-8").replace("</robot>", f"{joint}</robot>"))
    found = srdf(
        f'<group name="arm">{member}<chain base_link="base_link" tip_link="tool0"/></group>'
        '<group_state name="up" group="arm"><joint name="wheels" value="1 2 0.5"/></group_state>'
    )
    assert found.states["arm", "up"] == {"wheels": (1.0, 2.0, 0.5)}
    assert found.group("arm", robot) == Group("base_link", ("tool0",), JOINTS)


def test_the_pandas_file():
    robot, panda = load("franka_panda").robot, Srdf.from_file(ROBOTS / "franka_panda.srdf")
    assert panda.group("arm", robot).tips == ("panda_link7",)
    assert panda.states["arm_and_hand", "default"]["panda_joint4"] == -2.35619
    assert panda.reason_to_skip("panda_link7", "panda_link5") == "Default"
    assert panda.reason_to_skip("panda_link7", "panda_link0") is None


def test_a_link_that_is_disabled_by_default_keeps_its_enabled_pairs():
    found = srdf('<disable_default_collisions link="a"/><enable_collisions link1="b" link2="a"/>')
    assert [found.reason_to_skip(*pair) is None for pair in ("ab", "ac", "bc")] == [True, False, True]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<group name="arms"/>', "did you mean 'arms'"),
        ('<group name="arm"><group name="arm"/></group>', "contains itself"),
        ('<group name="arm"><joint name="joint_1"/></group>', "did you mean 'joint1'"),
        ('<group name="arm"><joint name="tool_mount"/></group>', "no moving joint"),
        ('<disable_collisions link1="a"/>', "has no link2"),
        ('<group_state name="up" group="arm"><joint name="j" value="1,5"/></group_state>', "'1,5'"),
    ],
)
def test_a_fault_is_named(body, message):
    with pytest.raises(UrdfError, match=message):
        srdf(body).group("arm", load("arm6r").robot)


def test_a_urdf_is_not_taken_for_an_empty_srdf():
    with pytest.raises(UrdfError, match="is a URDF"):
        Srdf.from_file(bundled_urdf("arm6r"))
