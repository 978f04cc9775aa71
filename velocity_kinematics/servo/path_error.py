"""How far the tool is from the path that it was meant to take."""

import math
from operator import sub

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.model.se3 import pose_error

# rad, or shares of the task's length: about 2 mm on a 1 m arm. What is lost beyond this is not chased.
_LEASH = 4e-3


class PathError:
    """The sum, over the steps, of the motion that was meant less the motion that came of it."""

    def __init__(self) -> None:
        self.value: Array | None = None
        """In the task's rows; `None` while there is no path."""
        self.size = 0.0
        self._last: tuple[Posture, list[float]] | None = None

    def clear(self) -> None:
        """Take the path to be wherever the tool is."""
        self.value, self.size, self._last = None, 0.0, None

    def expect(self, start: Posture, twist: Array, turning: bool, dt: float) -> None:
        """Note that the next step is meant to follow `twist`, which may be `turning` with the tool."""
        a, b, c, x, y, z = twist.tolist()
        a, b, c, x, y, z = a * dt, b * dt, c * dt, x * dt, y * dt, z * dt
        if turning:  # The chord of a helix.
            x, y, z = x + 0.5 * (b * z - c * y), y + 0.5 * (c * x - a * z), z + 0.5 * (a * y - b * x)
        self._last = start, [a, b, c, x, y, z]

    def observe(self, posture: Posture, rows: Array) -> None:
        """Compare the step that has been taken with the one that was expected."""
        if self._last is None:
            return
        (start, meant), self._last = self._last, None
        error = rows.dot(
            np.array(
                [
                    *map(
                        sub,
                        meant,
                        pose_error(start.rotation, start.position, posture.rotation, posture.position),
                    )
                ]
            )
        )
        if self.value is not None:
            error += self.value
        size = math.hypot(*error.tolist())
        self.value, self.size = (error, size) if size <= _LEASH else (error * (_LEASH / size), _LEASH)
