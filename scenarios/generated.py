"""URDFs of arms that no one sells: random chains, and the bundled arms at other sizes."""

from xml.etree import ElementTree

import numpy as np

from velocity_kinematics import Chain, bundled_urdf


def joint_xml(index, kind="revolute", xyz=(0.1, 0, 0.1), rpy=(0, 0, 0), axis=(0, 0, 1), extra="", travel=3.0):
    """Joint `j<index>`, from link `l<index - 1>` to the link `l<index>` that it declares."""
    xyz, rpy, axis = (" ".join(str(float(value)) for value in triple) for triple in (xyz, rpy, axis))
    return (
        f'<link name="l{index}"/><joint name="j{index}" type="{kind}">'
        f'<parent link="l{index - 1}"/><child link="l{index}"/><origin xyz="{xyz}" rpy="{rpy}"/>'
        f'<axis xyz="{axis}"/><limit lower="{-travel:.17g}" upper="{travel:.17g}" velocity="2" effort="1"/>'
        f"{extra}</joint>\n"
    )


def robot_xml(*joints):
    return f'<robot name="arm"><link name="l0"/>\n{"".join(joints)}</robot>'


def random_urdf(rng, kinds):
    """About a metre long, with a joint of each of these kinds."""
    step = 0.6 / len(kinds)
    return robot_xml(
        *(
            joint_xml(index, kind, rng.normal(0, step, 3), rng.uniform(-np.pi, np.pi, 3), rng.normal(size=3))
            for index, kind in enumerate(kinds, 1)
        )
    )


# Each joint's origin in its parent, and its axis; a third entry makes it a slide. The last row is the tip.
KINDS = {
    "offset_wrist": [
        ((0, 0, 0.15), (0, 0, 1)),
        ((0, 0.13, 0), (0, 1, 0)),
        ((0.4, -0.12, 0), (0, 1, 0)),
        ((0.36, 0, 0), (0, 1, 0)),
        ((0, 0.11, 0), (0, 0, -1)),
        ((0, 0, -0.11), (0, 1, 0)),
        ((0, 0.09, 0),),
    ],
    "five_joints": [
        ((0, 0, 0.07), (0, 0, 1)),
        ((0.03, 0, 0.05), (0, 1, 0)),
        ((0.12, 0, 0), (0, 1, 0)),
        ((0.14, 0, 0), (0, 1, 0)),
        ((0.06, 0, 0), (1, 0, 0)),
        ((0.09, 0, 0),),
    ],
    "four_joints": [
        ((0, 0, 0.4), (0, 0, 1)),
        ((0.35, 0, 0), (0, 0, 1)),
        ((0.25, 0, 0), (0, 0, 1), "prismatic"),
        ((0, 0, -0.1), (0, 0, 1)),
        ((0.02, 0, 0),),
    ],
}


def of_kind(name):
    """An arm of a common kind that the bundled ones are not: an offset wrist, a hobby arm, a SCARA."""
    *rows, (tip,) = KINDS[name]
    joints = [
        joint_xml(index, *kind, xyz=xyz, axis=axis, travel=0.15 if kind else 3.0)
        for index, (xyz, axis, *kind) in enumerate(rows, 1)
    ]
    return Chain.from_urdf(robot_xml(*joints, joint_xml(len(rows) + 1, "fixed", tip)))


def resized(name, factor):
    """A bundled arm with every length multiplied."""
    robot = ElementTree.parse(bundled_urdf(name)).getroot()
    for origin in robot.findall("joint/origin"):
        origin.set("xyz", " ".join(str(factor * float(word)) for word in origin.get("xyz", "0 0 0").split()))
    return Chain.from_urdf(ElementTree.tostring(robot))
