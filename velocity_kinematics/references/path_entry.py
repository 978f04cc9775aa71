"""How the tool gets onto a new path: by a short lead-in from the pose and the twist that it has."""

import math
from typing import NamedTuple

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.references.path_curve import PathCurve
from velocity_kinematics.references.reference import MovingTool, error_to

# Share of the joints' acceleration that a lead-in adds to the path's own.
_GENTLE = 0.3
# s. Feedback does the work of a shorter lead-in, and a longer one would leave too much of the curve out.
_SHORTEST, _LONGEST = 0.03, 0.5
# A first pose that is due within this many of the path's own spans is taken as part of the curve.
_SAME_CURVE = 2.0


class Course(NamedTuple):
    """A lead-in, and the path's curve from where that ends. Its times are the path's own."""

    curve: PathCurve
    lead_in: PathCurve | None = None

    @property
    def end(self) -> float:
        return max(self.curve.end, self.lead_in.end) if self.lead_in else self.curve.end

    def at(self, time: float) -> tuple[Array, Array, Array]:
        return (self.lead_in if self.lead_in and time < self.lead_in.end else self.curve).at(time)

    def twists(self, times: Array) -> Array:
        """For increasing times."""
        twists = self.curve.twists(times)
        if self.lead_in and (count := np.searchsorted(times, self.lead_in.end)):
            twists[:count] = self.lead_in.twists(times[:count])
        return twists


class PathEntry(NamedTuple):
    """A course, the time on it at which the tool is now, and how fast that time runs for the tool."""

    course: Course
    time: float
    rate: float = 1.0


class _LeadIn(NamedTuple):
    """Between the tool and the curve at one time."""

    seconds: float
    """That a gentle lead-in takes."""
    time: float
    rate: float
    """The share of the curve's twist that the tool has."""


def enter(
    curve: PathCurve, first_span: float, tool: MovingTool, now: float, earliest: float, waits: bool
) -> PathEntry:
    """The way onto a curve, at the time `now` or, if the tool is not much nearer to that, at `earliest`.

    If the path `waits`, the tool first goes to that place and then follows all the rest. Otherwise it merges
    with the curve further on.
    """
    if now < curve.start and curve.start - now <= _SAME_CURVE * first_span:
        return PathEntry(_merging(curve, tool, now, curve.start), now)
    if now < curve.start:
        return PathEntry(_stopping(curve, tool, now, curve.start), now)
    gap = _gap(curve, tool, now)
    if earliest < now and (waits or gap.seconds > _LONGEST):
        earlier = _gap(curve, tool, max(earliest, curve.start))
        gap = gap if gap.seconds < 0.5 * earlier.seconds else earlier
    if gap.seconds < _SHORTEST:
        return PathEntry(Course(curve), gap.time, gap.rate)
    if waits:
        return PathEntry(_stopping(curve, tool, gap.time - gap.seconds, gap.time), gap.time - gap.seconds)
    return PathEntry(_merging(curve, tool, gap.time, gap.time + min(gap.seconds, _LONGEST)), gap.time)


def _gap(curve: PathCurve, tool: MovingTool, time: float) -> _LeadIn:
    """A cubic that closes a distance d and a velocity v in the time T accelerates at 6d/T² + 4v/T."""
    rotation, position, twist = curve.at(time)
    away, wanted, present = tool.efforts(np.array([error_to(tool, rotation, position), twist, tool.twist()]))
    rate = min(max(float(present.dot(wanted) / wanted.dot(wanted)), 0.0), 1.0) if wanted.any() else 1.0
    distance, velocity = float(np.abs(away).max()), float(np.abs(present - rate * wanted).max())
    seconds = (2.0 * velocity + math.sqrt(4.0 * velocity**2 + 6.0 * _GENTLE * distance)) / _GENTLE
    return _LeadIn(seconds, time, rate)


def _merging(curve: PathCurve, tool: MovingTool, start: float, end: float) -> Course:
    rotation, position, twist = curve.at(end)
    poses = make_pose(tool.rotation, tool.position), make_pose(rotation, position)
    return Course(curve, PathCurve((start, end), poses, np.array([tool.twist(), twist])))


def _stopping(curve: PathCurve, tool: MovingTool, start: float, end: float) -> Course:
    """Along a straight line to a rest. A tool that is moving keeps only what of its twist leads there."""
    rotation, position, _ = curve.at(end)
    mean = error_to(tool, rotation, position) / (end - start)
    wanted, present = tool.efforts(np.array([mean, tool.twist()]))
    # At more than three times its mean speed, a cubic would overshoot.
    share = min(max(float(present.dot(wanted) / wanted.dot(wanted)), 0.0), 3.0) if wanted.any() else 0.0
    poses = make_pose(tool.rotation, tool.position), make_pose(rotation, position)
    return Course(curve, PathCurve((start, end), poses, np.outer([share, 0.0], mean)))
