"""The parameters by which a node scales and places `analyze`."""

from collections.abc import Mapping
from typing import Any

from velocity_kinematics.errors import InputError
from velocity_kinematics.kinematics.analysis import REFERENCE_POINTS, SCALE_RANGE, named_point
from velocity_kinematics.ros.parameters import Parameter

ANALYSIS_PARAMETERS = (
    Parameter(
        "characteristic_length",
        0.0,
        "Multiplies the Jacobian's rotation rows. 0: in proportion to the arm's size",
        "m",
        (0.0, SCALE_RANGE[1]),
        live=True,
    ),
    Parameter(
        "reference_point",
        "wrist",
        "Where the Jacobian is analysed. An arm whose last three axes do not meet always uses its tip",
        choices=REFERENCE_POINTS,
        live=True,
    ),
)


def analysis_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments of `analyze` that these parameters' values stand for."""
    length = values["characteristic_length"]
    if 0.0 < length < SCALE_RANGE[0]:
        raise InputError(f"parameter characteristic_length must be 0 or at least {SCALE_RANGE[0]:g} m")
    return {"length": length or None, "point": named_point(values["reference_point"])}
