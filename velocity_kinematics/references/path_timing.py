"""How fast a path's own time may run, so that the joints can take the bends and the stops that lie ahead.

With the rate r of the path's time, the joints accelerate at r² u′ + r ṙ u, where u is their velocity at the
full rate. The first term caps r at each place, and the second bounds how fast r² can fall toward that cap.
"""

import math
from bisect import bisect_right

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.references.path_entry import Course
from velocity_kinematics.references.reference import MovingTool

# s of the path's time. The places that are looked at lie dense nearby, to find a corner as it comes.
_AHEAD = np.append(0.0, np.geomspace(2e-6, 0.8, 47))
_SPANS = np.diff(_AHEAD)
_OFFSETS: list[float] = _AHEAD.tolist()
# s. A plan is used for this long.
_LIFETIME = 0.02
# Shares of the joints' acceleration: up to which a path keeps its time, to which a harder bend is slowed,
# and for changing the rate.
_FEASIBLE, _BENDING, _CHANGING = 0.95, 0.4, 0.4
# A path makes up for a delay of up to this many seconds, such as that of starting from rest. It does so at
# this gain, in 1/s, and no faster than this rate. After a longer one it goes on at its own speed.
# The rate keeps a weld within 2% of its speed.
_SHORT_DELAY, _CATCHING_UP, _FASTEST = 0.1, 40.0, 1.015
# s. A jump of the velocity that a joint makes in less time than this is no corner.
_SLIGHT = 3e-4
# s. A joint that needs less to reach its speed is at rest.
_NO_EFFORT = 1e-9


class Timing:
    """A plan for the next moments, from the Jacobian at the present posture."""

    def __init__(self, course: Course, tool: MovingTool, time: float, now: float) -> None:
        self._time, self._expiry = time, now + _LIFETIME
        efforts = tool.efforts(course.twists(time + _AHEAD))
        loads = np.maximum(np.abs(efforts[1:] - efforts[:-1]).max(axis=1) - _SLIGHT, _NO_EFFORT) / _SPANS
        sizes = np.abs(efforts).max(axis=1) + _NO_EFFORT
        self._sizes: list[float] = np.maximum(sizes[1:], sizes[:-1]).tolist()
        caps = np.maximum(_BENDING / loads, 1.0 + _FEASIBLE - loads)
        falls = 2.0 * _CHANGING * _SPANS / self._sizes
        self._caps: list[float] = caps.tolist()
        self._loads: list[float] = loads.tolist()
        # The highest r² at the start of each span, and beyond the last.
        self._squares = [_FASTEST**2]
        for cap, fall in zip(reversed(self._caps), reversed(falls.tolist()), strict=True):
            self._squares.append(min(cap, self._squares[-1] + fall))
        self._squares.reverse()

    def holds(self, now: float) -> bool:
        return now < self._expiry

    def rate(self, time: float, behind: float, last: float, dt: float) -> float:
        """The rate for a step from the path's time `time`, after a step at the rate `last`."""
        offset = time - self._time + last * dt
        span = min(bisect_right(_OFFSETS, offset), len(self._caps)) - 1
        change = _CHANGING / self._sizes[span]
        braking = self._squares[span + 1] + 2.0 * change * max(_OFFSETS[span + 1] - offset, 0.0)
        late = max(behind, 0.0) if behind < _SHORT_DELAY else 0.0
        wanted = 1.0 + min(min(_CATCHING_UP, 0.5 / dt) * late, math.sqrt(change * late), _FASTEST - 1.0)
        spare = max(_FEASIBLE - self._loads[span] * last * last, _CHANGING)
        return min(wanted, math.sqrt(min(self._caps[span], braking)), last + spare / self._sizes[span] * dt)


def stopping_share(twist: Array, tool: MovingTool, left: float) -> float:
    """The share of a twist from which the tool can stop within `left` seconds' worth of it."""
    if left > _OFFSETS[-1]:
        return 1.0
    size = float(np.abs(tool.efforts(twist)).max()) + _NO_EFFORT
    return min(math.sqrt(2.0 * _CHANGING * max(left, 0.0) / size), 1.0)
