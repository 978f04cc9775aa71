"""The limits on how fast each tool moves and turns. They slow a motion as a whole, and never steer it."""

import math

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.settings import ServoSettings


def tool_load(jacobian: Array, rates: Array, settings: ServoSettings) -> tuple[float, str]:
    """The largest share of a speed limit that any tool uses at these joint rates, and that setting's name.

    `jacobian` has six rows for each tool.
    """
    twists, linear, angular = jacobian.dot(rates).tolist(), 0.0, 0.0
    for row in range(0, len(twists), 6):
        a, b, c, x, y, z = twists[row : row + 6]
        linear, angular = max(linear, math.hypot(x, y, z)), max(angular, math.hypot(a, b, c))
    linear, angular = linear / settings.max_linear_speed, angular / settings.max_angular_speed
    return (angular, "max_angular_speed") if angular > linear else (linear, "max_linear_speed")
