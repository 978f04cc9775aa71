"""Arms by name: bundled, generated, and manufacturers'.

A manufacturer's arm is NAME.urdf and NAME.json in `ROBOTS`. The JSON has the chain's `base`, `tip` and
`joints`, and `cases`: each a posture `q`, with its `pose` and its `space`, `body` and `hybrid` Jacobians.
"""

import json
import os
from functools import cache, partial
from pathlib import Path

import numpy as np

from scenarios.generated import KINDS, of_kind, resized
from scenarios.two_tips import two_arms
from velocity_kinematics import Chain, Tree, bundled_urdf

ROBOTS = Path(os.environ.get("VELOCITY_KINEMATICS_ROBOTS") or Path(__file__).parents[2] / "shared" / "robots")
PACKAGES = [ROBOTS / "packages"]
BUNDLED = ("arm6r", "arm7r", "two_arms", "arm6r_gripper", "mobile_arm")
SIZES = {"small": 0.6, "large": 3.0}  # Of arm6r.
HEALTHY = (0.3, -0.7, 1.2, 0.4, 0.8, -0.5)  # For arm6r.


def is_present(name):
    return name in (*BUNDLED, *SIZES, *KINDS, "no_waist") or ROBOTS.is_dir()


def arm_and_urdf(name):
    """A bundled or a manufacturer's arm, and its file."""
    if name == "two_arms":
        return two_arms()[0], bundled_urdf(name)
    if name in BUNDLED:
        tip = "tcp" if name == "arm6r_gripper" else None
        return Chain.from_urdf_file(bundled_urdf(name), tip=tip), bundled_urdf(name)
    ends, urdf = json.loads((ROBOTS / f"{name}.json").read_text()), ROBOTS / f"{name}.urdf"
    return Chain.from_urdf_file(urdf, ends["base"], ends["tip"]), urdf


def baxter():
    tree = Tree.from_urdf_file(ROBOTS / "baxter.urdf", "base", ["left_gripper", "right_gripper"])
    return tree, np.array([-0.6, -0.7, 0.0, 1.6, 0.0, 0.6, 0.0, 0.6, -0.7, 0.0, 1.6, 0.0, 0.6, 0.0])


# Each gives a tree, and a posture to work from.
TWO_HANDED = {"two_arms": two_arms, "no_waist": partial(two_arms, "torso"), "baxter": baxter}


@cache
def load(name):
    if name in SIZES:
        return resized("arm6r", SIZES[name])
    return of_kind(name) if name in KINDS else arm_and_urdf(name)[0]
