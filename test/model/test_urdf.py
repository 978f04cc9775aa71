import numpy as np
import pytest
from arm_zoo import load
from numpy.testing import assert_allclose

from scenarios.generated import joint_xml, robot_xml
from velocity_kinematics import Chain, UrdfError, exp_twist

CLEAN = robot_xml(joint_xml(1), joint_xml(2, axis=(1, 0, 0)), joint_xml(3, "fixed"))
LIMIT = '<limit lower="-3" upper="3" velocity="2" effort="1"/>'
Q = (0.3, -0.8)
POSE = Chain.from_urdf(CLEAN).pose(Q)
BOMB = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))


def edited(old, new, text=CLEAN):
    assert old in text
    return text.replace(old, new, 1)


def added(xml):
    return edited("</robot>", xml + "</robot>")


def mimic(leader):
    return edited(LIMIT, f'{LIMIT}<mimic joint="{leader}"/>')


@pytest.mark.parametrize(
    "text",
    [
        added(
            '<transmission><joint name="j1"/></transmission><ros2_control><joint name="j9"/></ros2_control>'
        ),
        added('<gazebo><joint name="j2" type="floating"/></gazebo><xacro:include filename="x"/><drake:tag/>'),
        added('<link name="alone"/>'),
        edited('<axis xyz="1.0 0.0 0.0"/>', ""),
        edited('<axis xyz="0.0 0.0 1.0"/>', '<axis xyz=" 0\n0\t+2.5E0 "/>'),
        edited(' rpy="0.0 0.0 0.0"', ""),
        edited('<link name="l0"/>', ""),
        CLEAN.replace("l1", "upper arm"),
        robot_xml(joint_xml(3, "fixed", axis=(0, 0, 0)), joint_xml(2, axis=(1, 0, 0)), joint_xml(1)),
        "\n<?xml version='1.0' encoding='UTF-16'?><!DOCTYPE robot>" + CLEAN,
    ],
)
def test_oddities_of_real_files_change_nothing(text):
    assert_allclose(Chain.from_urdf(text).pose(Q), POSE, atol=1e-15)


@pytest.mark.parametrize(
    ("codec", "declared", "mark"),
    [
        ("utf-8", "UTF-8", ""),
        ("utf-8", "UTF-8", "\r\n\r\n  "),
        ("utf-8", "UTF-8", "\ufeff"),
        ("utf-16-le", "UTF-16", "\ufeff"),
        ("utf-16-be", "UTF-16", "\ufeff"),
        ("latin-1", "ISO-8859-1", ""),
    ],
)
@pytest.mark.parametrize("suffix", [".urdf", ".urdf.xacro"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, codec, declared, mark, suffix):
    text = f'{mark}<?xml version="1.0" encoding="{declared}"?>\n' + edited('"j1"', '"épaule"')
    path = tmp_path / f"my arm{suffix}"
    path.write_bytes(text.replace(">\n", ">\r\n").encode(codec))
    chain = Chain.from_urdf_file(path)
    assert chain.joint_names == ("épaule", "j2")
    assert_allclose(chain.pose(Q), POSE, atol=1e-15)


@pytest.mark.parametrize(
    ("kind", "limit", "expected"),
    [
        ("revolute", LIMIT, (-3, 3, 2)),
        ("continuous", LIMIT, (-np.inf, np.inf, 2)),
        ("revolute", "", (-np.inf, np.inf, 1)),
        ("revolute", '<limit velocity="4"/>', (-np.inf, np.inf, 4)),
        ("prismatic", '<limit upper="0.5" velocity="0"/>', (0, 0.5, 0.25)),
    ],
)
def test_limits_and_their_defaults(kind, limit, expected):
    limits = Chain.from_urdf(edited(LIMIT, limit, robot_xml(joint_xml(1, kind)))).limits
    assert (limits.lower[0], limits.upper[0], limits.velocity[0]) == expected


@pytest.mark.parametrize(
    ("rates", "soft", "expected"),
    [
        ('acceleration="4" jerk="90"', 'soft_lower_limit="-2" soft_upper_limit="5"', (-2, 3, 4, 90)),
        ('acceleration="4" deceleration="2.5"', 'soft_upper_limit="1"', (-3, 1, 2.5, np.inf)),
        ('acceleration="0" jerk="inf"', 'soft_lower_limit="0" soft_upper_limit="0"', (-3, 3, np.inf, np.inf)),
    ],
)
def test_soft_limits_and_limits_on_acceleration_and_jerk_tighten(rates, soft, expected):
    text = edited(LIMIT, f'<limit lower="-3" upper="3" {rates}/><safety_controller k_velocity="1" {soft}/>')
    limits = Chain.from_urdf(text).limits
    assert (limits.lower[0], limits.upper[0], limits.acceleration[0], limits.jerk[0]) == expected


def test_an_origin_may_be_a_quaternion():
    text = edited('rpy="0.0 0.0 0.0"', 'quat_xyzw="0 0 0.7071 0.7071"', robot_xml(joint_xml(1)))
    assert_allclose(Chain.from_urdf(text).pose([0])[:3, :3], [[0, -1, 0], [1, 0, 0], [0, 0, 1]], atol=1e-15)


def test_a_mimic_of_a_mimic_follows_a_driver_off_the_chain():
    middle = joint_xml(8, extra='<mimic joint="j9" multiplier="3" offset="0.1"/>').replace("l7", "l0")
    driver = joint_xml(9).replace("l8", "l0").replace('upper="3"', 'upper="0.5"')
    follower = joint_xml(1, xyz=(0, 0, 0), extra='<mimic joint="j8" multiplier="-2" offset="0.4"/>')
    chain = Chain.from_urdf(robot_xml(follower, middle, driver), tip="l1")
    assert (chain.joint_names, chain.limits.upper[0]) == (("j9",), 0.5)
    assert_allclose(chain.pose([0.2]), exp_twist([0, 0, -2 * (3 * 0.2 + 0.1) + 0.4, 0, 0, 0]), atol=1e-14)


def test_joints_that_are_not_on_the_chain_may_be_anything():
    text = robot_xml(joint_xml(1, "floating"), joint_xml(2), joint_xml(3, axis=(0, 0, 0)))
    assert Chain.from_urdf(text, base="l1", tip="l2").joint_names == ("j2",)


def test_the_base_may_be_fixed_beside_the_chain():
    side = joint_xml(9, "fixed", (1, 0, 0), (0, 0, np.pi)).replace("l8", "l0")
    expected = np.array([[-1, 0, 0, 1], [0, -1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]) @ POSE
    assert_allclose(Chain.from_urdf(added(side), "l9", "l3").pose(Q), expected, atol=1e-15)


def test_xacro_takes_its_arguments_and_includes_files_beside_it(tmp_path):
    head = '<robot name="a" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    joint = joint_xml(1).replace('"0.1 0.0 0.1"', '"${2 * $(arg reach)} 0 0"')
    (tmp_path / "part.xacro").write_text(f"{head}{joint}</robot>")
    path = tmp_path / "arm.xacro"
    path.write_text(
        f'{head}<xacro:arg name="reach" default="1"/><xacro:include filename="part.xacro"/></robot>'
    )
    assert Chain.from_urdf_file(path).pose([0])[0, 3] == 2.0
    assert Chain.from_urdf_file(path, xacro_args={"reach": "0.2"}).pose([0])[0, 3] == 0.4
    with pytest.raises(UrdfError, match=r"xacro cannot expand arm.xacro: .*far"):
        Chain.from_urdf_file(path, xacro_args={"reach": "far"})


BAD = {
    "is empty": " \n",
    "not valid XML: .*line 1": "<robot><link></robot>",
    "root element is <sdf>": "<sdf/>",
    "has no joints": robot_xml(),
    "'j4' .*closes a loop": added(joint_xml(4).replace('child link="l4"', 'child link="l1"')),
    "has a loop": added(joint_xml(4).replace('child link="l4"', 'child link="l0"')),
    "'j1' .*defined twice": added(joint_xml(4).replace("j4", "j1")),
    "undeclared link 'l11'; did you mean 'l1'": edited('parent link="l1"', 'parent link="l11"'),
    "undeclared child link 'l9'": edited('child link="l3"', 'child link="l9"'),
    "'j1' .*needs a name, a parent": edited('<parent link="l0"/>', ""),
    "several roots": added('<link name="l7"/>' + joint_xml(8)),
    "give the tip. Leaves: l3, l8": added(joint_xml(8).replace("l7", "l1")),
    "'j1' .*mimics 'nothing', which does not exist": mimic("nothing"),
    "'j1' .*mimics 'j1', and so itself": mimic("j1"),
    "'j1' .*mimics 'j3', which is fixed": mimic("j3"),
    "'j1' .*axis is zero": edited("0.0 0.0 1.0", "0 0 0"),
    "'j1' .*swapped": edited('lower="-3"', 'lower="4"'),
    "'j1' .*velocity limit -2 is negative": edited('velocity="2"', 'velocity="-2"'),
    "'j1' .*origin xyz.*NaN": edited("0.1 0.0 0.1", "nan 0 0"),
    "'j1' .*has 2 numbers, not 3": edited("0.1 0.0 0.1", "0 0"),
    "'j1' .*unexpanded xacro": edited("0.1 0.0 0.1", "${length} 0 0"),
    "'j1' .*has a comma": edited("0.1 0.0 0.1", "0,1 0 0,1"),
    "'j1' .*not made of numbers": edited("0.1 0.0 0.1", "1m 0 0"),
    "'j1' .*'floating'": edited("revolute", "floating"),
    "declares the XML entity": f'<!DOCTYPE robot [<!ENTITY e0 "x">{BOMB}]><robot name="&e9;"/>',
    "'j1' .*both rpy and quat_xyzw": edited(" rpy=", ' quat_xyzw="0 0 0 1" rpy='),
    "'j1' .*quat_xyzw has a length of 0,": edited('rpy="0.0 0.0 0.0"', 'quat_xyzw="0 0 0 0"'),
    "'j1' .*jerk limit -1 is negative": edited('velocity="2"', 'jerk="-1"'),
    "'j1' .*soft limits 4 and inf": edited(LIMIT, LIMIT + '<safety_controller soft_lower_limit="4"/>'),
    "has no joints. It holds xacro macros: .*ends in .xacro": robot_xml('<xacro:arm prefix=""/>'),
    "undeclared child link 'l9'.*holds xacro macros": added("<xacro:arm/>" + joint_xml(9).split("/>", 1)[1]),
    "mismatched tag in line 4": "\n\n<robot>\n<link></robot>",
    "line 3, .*save the file as UTF-8": f"\n<!-- -->\n<!-- 90° -->{CLEAN}".encode("cp1252"),
    "line 1, .*save the file as UTF-8": edited('"j1"', '"épaule"').replace("\n", "").encode("cp1252"),
    "the limit is 1,000": robot_xml(*map(joint_xml, range(1, 1002))),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_description_gets_one_line_with_the_cause(cause):
    with pytest.raises(UrdfError, match=cause) as raised:
        Chain.from_urdf(BAD[cause])
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("base", "tip", "cause"),
    [
        (None, "l33", r"no link 'l33' in the URDF; did you mean 'l3'\? .*Leaves: l3"),
        ("floor", None, "no link 'floor'"),
        ("l2", "l1", "the base 'l2' is not above the tip 'l1'"),
        ("l2", "l3", "no joint moves"),
    ],
)
def test_ends_that_make_no_chain_are_refused(base, tip, cause):
    with pytest.raises(UrdfError, match=cause):
        Chain.from_urdf(CLEAN, base, tip)


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    path = tmp_path / "arm.urdf"
    with pytest.raises(UrdfError, match=r"cannot read .*arm.urdf: No such file"):
        Chain.from_urdf_file(path)
    path.write_text(CLEAN + " " * 33_000_000)
    with pytest.raises(UrdfError, match="limit of 32 MB"):
        Chain.from_urdf_file(path)


def test_the_longest_chain_loads():
    chain = Chain.from_urdf(robot_xml(*map(joint_xml, range(1, 1001))))
    assert_allclose(chain.pose(np.zeros(1000))[:3, 3], [100, 0, 100], atol=1e-9)


def test_the_tip_defaults_to_tool0():
    assert (load("arm6r").base, load("arm6r").tip) == ("base_link", "tool0")
