"""OMPL's RRT-Connect through the free space, and its shortening of the route."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from velocity_kinematics.errors import MissingDependencyError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.planning.free_space import FreeSpace

# The longest edge of the trees, in scaled units of joint motion.
_RANGE = 1.0
# Near goals make short routes. So their number doubles only each time that this many postures were tried.
_TRIES = 400
# Attempts to skip corners, and to cut them.
_SKIPS, _CUTS = 20, 15


def search(
    space: FreeSpace,
    start: Array,
    goals: Sequence[Array],
    more_goals: Iterator[Array],
    box: tuple[Array, Array],
    units: Array,
    timeout: float,
) -> list[Array] | None:
    """A route to any goal with its corners inside the box, or `None` if the time runs out.

    A joint whose side of the box has no width stays at `start`.
    """
    base, geometric = _load_ompl()
    out_of_time = base.timedPlannerTerminationCondition(timeout)
    states = _States(space, start, box, units)
    joints = base.RealVectorStateSpace()
    for lower, upper in zip(
        *map(states.scaled, (np.minimum(box[0], start), np.maximum(box[1], start))), strict=True
    ):
        joints.addDimension(lower, upper)
    information = base.SpaceInformation(joints)

    class Lines(base.MotionValidator):  # type: ignore[misc, name-defined]
        def checkMotion(self, a: Any, b: Any) -> bool:
            return not out_of_time() and states.line_is_free(a, b)

    lines = Lines(information)
    information.setStateValidityChecker(states.is_valid)
    information.setMotionValidator(lines)
    information.setup()
    problem, ends = base.ProblemDefinition(information), base.GoalStates(information)
    problem.addStartState(states.end(information.allocState(), start))
    problem.setGoal(ends)
    planner = geometric.RRTConnect(information)
    planner.setRange(_RANGE)
    planner.setProblemDefinition(problem)

    pause = base.PlannerTerminationCondition(lambda: states.tries >= _TRIES or out_of_time())
    while not problem.hasExactSolution():
        if out_of_time():
            return None
        for goal in goals:
            ends.addState(states.end(information.allocState(), goal))
        states.tries = 0
        problem.clearSolutionPaths()
        planner.solve(pause)
        goals = [] if problem.hasExactSolution() else list(islice(more_goals, ends.getStateCount()))

    path, simplifier = problem.getSolutionPath(), geometric.PathSimplifier(information)
    simplifier.reduceVertices(path, _SKIPS, _SKIPS, 1.0)
    simplifier.partialShortcutPath(path, _CUTS, _CUTS, 1.0)
    simplifier.reduceVertices(path, _SKIPS, _SKIPS, 1.0)
    return [states.posture(state) for state in path.getStates()]


class _States:
    """OMPL's states, which hold the joints that may move, in scaled units."""

    def __init__(self, space: FreeSpace, start: Array, box: tuple[Array, Array], units: Array) -> None:
        self._space, self._start, self._box = space, start, box
        self._moving = box[0] < box[1]
        self._units = units[self._moving]
        self._ends: dict[tuple[float, ...], Array] = {}
        self._lines: dict[tuple[bytes, bytes], bool] = {}
        self.tries = 0

    def scaled(self, q: Array) -> tuple[float, ...]:
        return tuple((q[self._moving] / self._units).tolist())

    def end(self, state: Any, q: Array) -> Any:
        """`state`, set to the start or a goal. Those are no corners, and need no room for one."""
        state[0 : len(self._units)] = values = self.scaled(q)
        self._ends[values] = q
        return state

    def posture(self, state: Any) -> Array:
        values = tuple(state[0 : len(self._units)])
        if (q := self._ends.get(values)) is None:
            q = self._start.copy()
            q[self._moving] = self._units * values
        return q

    def is_valid(self, state: Any) -> bool:
        if tuple(state[0 : len(self._units)]) in self._ends:
            return True
        self.tries += 1
        q = self.posture(state)
        return bool(((self._box[0] <= q) & (q <= self._box[1])).all()) and self._space.allows_corner(q)

    def line_is_free(self, first: Any, second: Any) -> bool:
        a, b = self.posture(first), self.posture(second)
        if (key := (a.tobytes(), b.tobytes())) not in self._lines:
            self._lines[key] = (
                self.is_valid(second) and self.is_valid(first) and self._space.line_is_free(a, b)
            )
        return self._lines[key]


def _load_ompl() -> tuple[Any, Any]:
    try:
        from ompl import base, geometric, util
    except ImportError as error:
        raise MissingDependencyError(
            f"the straight line to the goal is not free, and a route round needs ompl ({error}): "
            "pip install 'velocity_kinematics[planning]'"
        ) from None
    util.setLogLevel(util.LOG_NONE)
    return base, geometric
