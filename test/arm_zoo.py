"""Arms for the tests: bundled, manufacturers', and built from a list of axes.

A manufacturer's arm is NAME.urdf and NAME.json in `ROBOTS`. The JSON has the chain's `base`, `tip` and
`joints`, and `cases`: each a posture `q`, with its `pose` and its `space`, `body` and `hybrid` Jacobians.
"""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from velocity_kinematics import Chain, bundled_urdf

ROBOTS = Path(os.environ.get("VELOCITY_KINEMATICS_ROBOTS") or Path(__file__).parents[2] / "shared" / "robots")
X, Y, Z = np.eye(3)
HEALTHY = (0.3, -0.7, 1.2, 0.4, 0.8, -0.5)  # For arm6r.


@cache
def load(name):
    if name in ("arm6r", "arm7r"):
        return Chain.from_urdf_file(bundled_urdf(name))
    if not ROBOTS.is_dir():
        pytest.skip("needs the manufacturers' robots, in the folder that VELOCITY_KINEMATICS_ROBOTS names")
    ends = json.loads((ROBOTS / f"{name}.json").read_text())
    return Chain.from_urdf_file(ROBOTS / f"{name}.urdf", ends["base"], ends["tip"])


def from_axes(axes, tip):
    """Each axis is (direction, point), or (direction, None) for a slide."""
    screws = [
        np.r_[0, 0, 0, along] if at is None else np.r_[along, np.cross(at, along)] for along, at in axes
    ]
    home = np.eye(4)
    home[:3, 3] = tip
    return Chain.from_screws(screws, home)


def planar(*lengths):
    reach = np.cumsum([0, *lengths])
    return from_axes([(Z, x * X) for x in reach[:-1]], reach[-1] * X)


def scara(scale=1.0):
    return from_axes([(Z, 0 * X), (Z, 0.4 * scale * X), (Z, None), (Z, 0.7 * scale * X)], 0.7 * scale * X)


def changed(q, **joints):
    """`changed(q, q3=0)` has its third joint at zero."""
    return np.array([joints.get(f"q{index + 1}", value) for index, value in enumerate(q)], dtype=float)


def assert_parallel(actual, expected, atol=1e-9):
    """The same line: any length, either sign."""
    actual, expected = (np.asarray(each) / np.linalg.norm(each) for each in (actual, expected))
    np.testing.assert_allclose(actual * np.sign(actual @ expected), expected, atol=atol)
