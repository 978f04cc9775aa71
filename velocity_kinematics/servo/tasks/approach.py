"""How a goal's error is closed: as fast as lets the joints stop at the target."""

import math
from collections.abc import Sequence

import numpy as np

from velocity_kinematics.analysis.scaling import AXES
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.bounds import BRAKING, Bounds
from velocity_kinematics.servo.constraints.tool_speed import tool_load
from velocity_kinematics.servo.look_ahead import STILL
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.situation import Situation
from velocity_kinematics.servo.speed import braking_speed
from velocity_kinematics.servo.status import Status, rank_of
from velocity_kinematics.servo.task_space import NEAR, Inverse
from velocity_kinematics.servo.tasks import self_motion
from velocity_kinematics.servo.tasks.task import Goal

# 1/s. The last stretch to a target is covered at this rate, which also smooths a streamed target's steps.
_APPROACH_RATE = 20.0
# In the task's units per second: four times the arm's size. A tool that pushes this hard toward a far target
# finds the nearest place on the edge of its workspace at about 4/s.
_HARDEST_PUSH = 12.0
# rad of joint motion to a target at which it is reached: 0.02 mm on a 1 m arm.
AT_TARGET = 2e-5
# rad by which an arm of too few joints may miss the orientation of a pose without a word.
_ORIENTATION_MISS = 1e-3


class Approach:
    """Holds what follows from the settings. It has no state."""

    def __init__(self, settings: ServoSettings, bounds: Bounds) -> None:
        self._settings, self._bounds = settings, bounds

    def twists(self, goals: Sequence[Goal], at: Situation) -> tuple[Array, Status, str]:
        """Each goal's velocity, plus what closes its error; and the status if nothing is in the way."""
        if len(goals) == 1 and goals[0].error is None:
            return goals[0].velocity, goals[0].status, ""
        rate = min(_APPROACH_RATE, 0.5 / at.dt)
        if self._close_behind(goals, rate, at.inverse):
            twists = [
                goal.velocity if goal.error is None else goal.velocity + rate * goal.error for goal in goals
            ]
            if len(goals) == 1:
                return twists[0], goals[0].status, ""
            return np.concatenate(twists), min((goal.status for goal in goals), key=rank_of), ""
        twist, statuses, subject = np.concatenate([goal.velocity for goal in goals]), [], ""
        for index, goal in enumerate(goals):
            statuses.append(goal.status)
            if goal.error is None:
                continue
            # A tool that slides closes its two errors apart, so that neither waits for the other.
            parts = np.zeros((1 + goal.slides, len(twist)))
            parts[0, 6 * index : 6 * index + 3], parts[-1, 6 * index + 3 : 6 * index + 6] = (
                goal.error[:3],
                goal.error[3:],
            )
            ways = [self._way(part, goal.slides, at.inverse) for part in parts]
            if goal.arrived is not None:
                error = parts.sum(axis=0)
                way, rest = np.sum(ways, axis=0), at.inverse.tools.rows.dot(error)
                if max(way.dot(way), rest.dot(rest)) < AT_TARGET**2:
                    statuses[-1], missed = goal.arrived, at.inverse.space.left_out.dot(error)
                    if missed.dot(missed) > _ORIENTATION_MISS**2:
                        subject = f"too few joints for the orientation {about(missed)}"
                    continue
            rates = [self.rate(way, at) for way in ways]
            if goal.slides and at.denied.position:
                rates[-1] = _pressing(rates[-1], at.inverse.tools.rows.dot(parts[-1]), at)
            twist += np.dot(rates, parts)
        status = min(statuses, key=rank_of)
        return twist, status, subject if status in (Status.POSE_REACHED, Status.PATH_DONE) else ""

    def _close_behind(self, goals: Sequence[Goal], rate: float, inverse: Inverse) -> bool:
        """Whether the targets move, and are so near that even the weakest joint allows the full rate."""
        space, settings = inverse.space, self._settings
        if space.position_first or space.weighs_joints or space.scales_joints or not inverse.sigma:
            return False
        reach = 2.0 * BRAKING * self._bounds.least_acceleration / rate**2 * inverse.sigma[-1]
        for goal in goals:
            if goal.arrived is not None:
                return False
            if goal.error is not None:
                a, b, c, x, y, z = goal.error.tolist()
                turn, shift = math.hypot(a, b, c), math.hypot(x, y, z)
                if (
                    math.hypot(turn, shift / space.length) > reach
                    or turn * rate > settings.max_angular_speed
                    or shift * rate > settings.max_linear_speed
                ):
                    return False
        return True

    def _way(self, error: Array, slides: bool, inverse: Inverse) -> Array:
        """About how far the joints have to go to close an error."""
        wanted = inverse.tools.rows.dot(error)
        if slides:
            way = inverse.right.dot(inverse.left.dot(wanted) * np.minimum(inverse.gains, 1.0 / NEAR))
        else:
            need = inverse.left.dot(wanted)
            way = inverse.right.dot(need * inverse.gains_for(wanted, need))
        space = inverse.space
        return self_motion.orient(way, error, inverse) if space.position_first and space.redundant else way

    def rate(self, way: Array, at: Situation) -> float:
        """The share of the joints' `way` to a target to cover each second, so as to stop there."""
        rate, distance = min(_APPROACH_RATE, 0.5 / at.dt), math.hypot(*way.tolist())
        if distance < AT_TARGET:
            return rate
        speed = braking_speed(distance, distance / self._bounds.braking_time(way), at.dt)
        return min(
            rate, speed / distance, 1.0 / max(tool_load(at.tool_jacobian, way, self._settings)[0], STILL)
        )


def _pressing(rate: float, error: Array, at: Situation) -> float:
    """The rate for a tool that is held back by a boundary: what it is denied needs no braking."""
    distance = max(math.hypot(*error.tolist()), AT_TARGET)
    most = min(_HARDEST_PUSH / distance, _APPROACH_RATE, 0.5 / at.dt)
    return max(rate, min(math.hypot(rate, at.denied.position / distance), most))


def about(omega: Array) -> str:
    """Names the axis of the largest of some rotations."""
    return f"about the base's {AXES[3 + int(np.abs(omega).argmax()) % 3]} axis"
