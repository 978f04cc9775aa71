"""Scenarios for joints that the task does not need. Each returns its figures, in m, rad and s."""

from xml.etree import ElementTree

import numpy as np
from scipy.interpolate import interp1d

from scenarios import hands, starts, tracking
from scenarios.run import DT, Run, steps_past_a_limit
from scenarios.twists import along
from velocity_kinematics import Chain, PoseCommand, TwistCommand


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


def loop(law, chain, rng, by, laps=15, across=0.2, period=2.5):
    """The hand of a seven-joint arm goes round a circle `by` "twists", or round four "poses" on it."""
    first, second = 0.5 * across * np.linalg.qr(rng.normal(size=(3, 2)))[0].T
    angles = np.linspace(0.0, 2 * np.pi, 1 + (4 if by == "poses" else round(period / DT)))
    points = np.outer(np.sin(angles), first) + np.outer(1.0 - np.cos(angles), second)
    lap = interp1d(np.linspace(0.0, period, len(points)), np.hstack([0 * points, points]), axis=0)
    start, _, _ = tracking.followable(chain, rng, lambda: lap, period, smooth=False)
    run, legs = Run(law, chain, start), np.diff(points, axis=0)
    if by == "poses":
        for pose in list(hands.displaced(chain.pose(start), lap.y[1:])) * laps:
            run.go(PoseCommand(pose), period, lambda q, pose=pose: abs(chain.pose(q) - pose).max() < 1e-4)
            run.go(None, 0.1)
    else:
        run.play([TwistCommand(leg / DT) for leg in legs] * laps).go(TwistCommand(), 0.3)
    travel = np.linalg.norm(np.diff(run.moved(), axis=0), axis=1).sum()
    before, after = _arm_plane(chain, start), _arm_plane(chain, run.q[-1])
    return {
        "elbow": np.arctan2(np.linalg.norm(np.cross(before, after)), before @ after),
        "share": travel / (laps * np.linalg.norm(legs, axis=1).sum()),
        "passed": steps_past_a_limit(run),
    }


def _arm_plane(chain, q):
    """The normal of the plane through the shoulder, the elbow and the wrist."""
    shoulder, elbow, wrist = chain.joint_origins(q)[[1, 3, 5]]
    return np.cross(elbow - shoulder, wrist - shoulder)
