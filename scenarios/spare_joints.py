"""Scenarios for joints that the task does not need. Each returns its figures, in m, rad and s."""

from xml.etree import ElementTree

import numpy as np

from scenarios import starts
from scenarios.run import Run
from scenarios.twists import along
from velocity_kinematics import Chain, TwistCommand


def on_slide(urdf, tip, axis, travel, speed):
    """The arm of a URDF file on a prismatic joint, whose travel ends at 0."""
    robot = ElementTree.parse(urdf).getroot()
    children = {joint.find("child").get("link") for joint in robot.findall("joint")}
    (root,) = {link.get("name") for link in robot.findall("link")} - children
    robot.append(ElementTree.Element("link", name="floor"))
    robot.append(
        ElementTree.fromstring(
            f'<joint name="slide" type="prismatic"><parent link="floor"/><child link="{root}"/>'
            f'<axis xyz="{" ".join(map(str, axis))}"/>'
            f'<limit lower="{-travel}" upper="0" velocity="{speed}" effort="1"/></joint>'
        )
    )
    return Chain.from_urdf(ElementTree.tostring(robot), "floor", tip)


def _line(law, chain, rng, arm, direction, slide_at):
    """0.1 m/s for 1.5 s along the slide, from a posture in which the arm alone can do that."""
    start, twist = starts.clear_path(arm, rng, lambda: along(direction, 0.1), 1.5, "base")
    run = Run(law, chain, np.r_[slide_at, start]).go(TwistCommand(twist[3:]), 1.5)
    return {"share": run.moved()[-1] @ direction / 0.15, **run.off_line(direction)}


def rail(law, urdf, arm, rng, short=0.0):
    """The rail is at the end of its travel, or `short` of it."""
    return _line(law, on_slide(urdf, arm.tip, (0, 1, 0), 1.0, 0.5), rng, arm, np.array([0.0, 1, 0]), -short)


def slow_torso(law, urdf, arm, rng):
    return _line(law, on_slide(urdf, arm.tip, (0, 0, 1), 0.4, 0.013), rng, arm, np.array([0.0, 0, 1]), -0.3)


def long_rail(law, urdf, arm, rng):
    """2 m at 0.25 m/s, along a rail of 3 m."""
    chain, direction = on_slide(urdf, arm.tip, (0, 1, 0), 3.0, 0.5), np.array([0.0, 1, 0])
    run = Run(law, chain, np.r_[-2.5, starts.healthy_posture(arm, rng)]).go(
        TwistCommand(0.25 * direction), 8.0
    )
    return {"share": run.moved()[-1] @ direction / 2.0, **run.off_line(direction)}
