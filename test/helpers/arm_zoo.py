"""Arms for the tests: bundled, manufacturers', and built from a list of axes."""

import numpy as np
import pytest

from scenarios import arms
from velocity_kinematics import Chain

ROBOTS, HEALTHY = arms.ROBOTS, arms.HEALTHY
X, Y, Z = np.eye(3)


def load(name):
    if not arms.is_present(name):
        pytest.skip("needs the manufacturers' robots, in the folder that VELOCITY_KINEMATICS_ROBOTS names")
    return arms.load(name)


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
