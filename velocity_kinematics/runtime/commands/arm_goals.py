"""The goals that move the arm. Each begins at rest, and is planned or rehearsed before anything moves."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.status import ARRIVALS, Status
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.planning.plan_route import plan_route
from velocity_kinematics.references.commands import JOINTS, Command, PathCommand, PoseCommand, RouteCommand
from velocity_kinematics.runtime.commands.arbiter import FRAME_FAULTS, FRAME_PATIENCE
from velocity_kinematics.runtime.commands.forked import in_a_fork
from velocity_kinematics.runtime.commands.goal_watch import GoalWatch
from velocity_kinematics.runtime.commands.goals import Goal, Steps
from velocity_kinematics.runtime.commands.path_request import PathRequest
from velocity_kinematics.runtime.commands.rehearsal import apart, is_there, rehearse
from velocity_kinematics.runtime.commands.requests import (
    PoseRequest,
    Request,
    RequestContext,
    nearest_turn,
    within_range,
)
from velocity_kinematics.runtime.states import Event
from velocity_kinematics.runtime.supervisor import Supervisor

T = TypeVar("T")

MOST_PLANS = 4  # For one goal. What blocks the last route too is likely to move with the arm.
_STANDSTILL = 0.3  # s without progress, after which a route is given up. What only passes takes less.
_PLANNING = Report(Status.PLANNING)
_SETTLING = 0.5  # s that an arm which has arrived gets to come within a trajectory's goal tolerance.
_LEVER = 0.2  # m: in a line's progress, a turn of 1 rad counts as this much.


class UnknownJointError(InputError):
    """A goal names a joint that the servo does not drive."""


class ArmGoal(Goal):
    def __init__(self, supervisor: Supervisor, source: str, speed: float = 0.0) -> None:
        super().__init__(supervisor, source, speed)
        self.route: Array | None = None
        """The postures that the arm follows, if it follows any."""
        self._ends: dict[str, Array] = {}  # base_T_tool at the goal, by tip

    def errors(self) -> tuple[float, float]:
        """The m and rad from the measured tool to the goal; the most, of several. NaN if not known."""
        states, chains = self.supervisor.states, self.supervisor.arm.chains
        if not (self._ends and states.complete):
            return math.nan, math.nan
        errors = [apart(chains[tip].pose(states.positions), end) for tip, end in self._ends.items()]
        return max(each[0] for each in errors), max(each[1] for each in errors)

    @property
    def posture(self) -> Array:
        """As last commanded, with the sag that the servo allows for."""
        servo = self.supervisor.servo
        return self.supervisor.states.positions if servo.position is None else servo.position + servo.trim

    def _columns(self, names: Sequence[str]) -> list[int]:
        known = self.supervisor.arm.joint_names
        for name in names:
            if name not in known:
                raise UnknownJointError(
                    f"no joint {name!r}{suggestion(name, known)} Joints: {listing(known)}"
                )
        if not 0 < len(names) == len(set(names)):
            raise UnknownJointError(f"the goal must name its joints, each once, not {list(names)}")
        return [known.index(name) for name in names]

    def _end_at(self, q: Array) -> None:
        self._ends = {tip: chain.pose(q) for tip, chain in self.supervisor.arm.chains.items()}

    def _place(self, request: Request, tip: str) -> Steps[Command]:
        """The command in the base frame. Its frame is waited for as on a topic."""
        supervisor, began = self.supervisor, self.now
        settings, servo = supervisor.settings, supervisor.servo
        while True:
            arm = supervisor.arm.chains[tip], supervisor.frames[tip], self.posture
            measured, offset = supervisor.states.positions, servo.time - self.now
            try:
                return request.command(
                    RequestContext(settings, servo, *arm, measured, self.now, offset, 0.0, None, False)
                )
            except Fault as fault:
                if fault.report.status not in FRAME_FAULTS or abs(self.now - began) >= FRAME_PATIENCE:
                    raise
            yield

    def _think(self, work: Callable[[], T]) -> Steps[T]:
        machine, steps = self.supervisor.machine, in_a_fork(work)
        try:
            while True:
                machine.fire(Event.DONE, _PLANNING)
                try:
                    next(steps)
                except StopIteration as end:
                    result: T = end.value
                    return result
                yield
        finally:
            steps.close()
            if machine.report is _PLANNING:
                machine.fire(Event.DONE)

    def _rehearse(self, command: Command, tip: str = JOINTS) -> Steps[None]:
        return self._think(partial(rehearse, self.supervisor, self.posture, tip, command))

    def _follow(self, command: Command, tip: str = JOINTS) -> Steps[Report]:
        """Returns, at rest, the arrival or what `_at_a_standstill` has decided."""
        supervisor, servo, arbiter = self.supervisor, self.supervisor.servo, self.supervisor.arbiter
        request, watch, time, whole = _Fixed(command), GoalWatch(servo), servo.time, self._way_left()
        patience, end = min(_STANDSTILL, supervisor.settings.blocked_timeout / 2), None
        arbiter.submit(request, self.source, self.now, tip or supervisor.arm.tips[0])
        try:
            while end is None and request in arbiter.requests:
                yield
                self._on_the_way()
                dt, time, step = servo.time - time, servo.time, supervisor.last_step
                if step and step.progress is not None:
                    self.progress = step.progress
                elif whole and isinstance(command, PoseCommand):
                    self.progress = max(1.0 - self._way_left() / whole, self.progress)
                if blocked := watch.running(supervisor.runner.wanted, supervisor.report, dt, patience):
                    end = self._at_a_standstill(blocked)
        finally:
            arbiter.withdraw(self.source)
        if end is None:
            end = supervisor.machine.report or Report(Status.REPLACED, "a tip was locked")
            if end.status not in ARRIVALS:
                raise Fault(end.status, end.subject)
        if end.status in ARRIVALS:
            self.progress = 1.0
        yield from self.rest()
        return end

    def _on_the_way(self) -> None:
        """Called in each cycle of the motion. It may raise a `Fault`."""

    def _at_a_standstill(self, blocked: Report) -> Report | None:
        """How the motion ends. With `None` the arm waits, as it does for any command."""
        return None

    def _way_left(self) -> float:
        distance, angle = self.errors()
        return distance + _LEVER * angle


class MoveGoal(ArmGoal):
    """To a pose, or to the positions of some joints: by a planned route, or else `straight`."""

    def __init__(
        self,
        supervisor: Supervisor,
        source: str,
        target: PoseRequest | Mapping[str, float],
        tip: str = "",
        speed: float = 0.0,
        straight: bool = False,
    ) -> None:
        super().__init__(supervisor, source, speed)
        self._target, self._straight = target, straight
        if isinstance(target, PoseRequest):
            self._tip = self.named_tip(tip)
        else:
            self._named = self._columns(list(target))
            within_range(np.array(list(target.values())), "the joint target")

    def run(self) -> Steps[Report]:
        if isinstance(self._target, PoseRequest):
            command = yield from self._place(self._target, self._tip)
            assert isinstance(command, PoseCommand)
            self._ends = {self._tip: command.pose}
            yield from self.rest()
            if not self._straight:
                return (yield from self._by_route(self._ends))
            yield from self._rehearse(command, self._tip)
            return (yield from self._follow(command, self._tip))
        yield from self.rest()
        start, end = self.posture, self.posture.copy()
        end[self._named] = list(self._target.values())
        self._end_at(end := nearest_turn(end, start, self.supervisor.arm))
        if not self._straight:
            return (yield from self._by_route(end))
        line = RouteCommand([start, end])
        yield from self._rehearse(line)
        self.route = line.positions
        return (yield from self._follow(line))

    def _by_route(self, goal: Array | Mapping[str, Array]) -> Steps[Report]:
        servo = self.supervisor.servo

        def plan() -> Array:
            cell: dict[str, Any] = {"collisions": servo.collisions, "workcell": servo.workcell}
            timeout = self.supervisor.settings.planning_timeout
            return plan_route(servo.arm, self.posture, goal, settings=servo.settings, timeout=timeout, **cell)

        for _ in range(MOST_PLANS):
            self.route, self.progress = None, 0.0
            self.route = yield from self._think(plan)
            outcome = yield from self._follow(RouteCommand(self.route))
            if outcome.status in ARRIVALS:
                return outcome
        raise Fault(outcome.status, outcome.subject)

    def _at_a_standstill(self, blocked: Report) -> Report | None:
        if isinstance(self._target, PoseRequest) and is_there(self.errors(), self.supervisor.servo.settings):
            return Report(Status.POSE_REACHED)
        return None if self._straight else blocked


class PathGoal(ArmGoal):
    """Along a path of poses."""

    def __init__(
        self, supervisor: Supervisor, source: str, path: PathRequest, tip: str = "", speed: float = 0.0
    ) -> None:
        super().__init__(supervisor, source, speed)
        self._path = path.prepare(supervisor.settings, supervisor.servo.settings)
        self._tip = self.named_tip(tip)

    def run(self) -> Steps[Report]:
        yield from self.rest()
        command = yield from self._place(self._path, self._tip)
        assert isinstance(command, PathCommand)
        self._ends, began = {self._tip: command.poses[-1]}, self.supervisor.servo.time
        yield from self._rehearse(command, self._tip)
        delay = self.supervisor.servo.time - min(began, command.times[0])  # None of it is skipped.
        return (yield from self._follow(command.placed(np.eye(4), delay), self._tip))


class TrajectoryGoal(ArmGoal):
    """Through the postures of some joints, no sooner than their `times` after `start`, a time of the node."""

    def __init__(
        self,
        supervisor: Supervisor,
        source: str,
        names: Sequence[str],
        positions: Sequence[ArrayLike],
        times: Sequence[float],
        start: float = 0.0,
        path_tolerance: Mapping[str, float] | None = None,
        goal_tolerance: Mapping[str, float] | None = None,
    ) -> None:
        """The tolerances say how near some joints must be measured to their commands, and to their ends."""
        super().__init__(supervisor, source)
        self._named, self._start = self._columns(names), start
        self._path_tolerance, self._goal_tolerance = map(self._per_joint, (path_tolerance, goal_tolerance))
        if not len(positions) or any(np.size(row) != len(names) for row in positions):
            raise InputError(f"the trajectory must have points, each with {len(names)} positions")
        self._positions = within_range(np.array(positions, dtype=float), "the trajectory")
        self._times = np.array(times, dtype=float)
        if self._times[0] < 0.0 or (np.diff(self._times) <= 0.0).any():
            raise InputError("the trajectory's time_from_start must increase from point to point")

    def run(self) -> Steps[Report]:
        yield from self.rest()
        q, arm, settings = self.posture, self.supervisor.arm, self.supervisor.servo.settings
        rows = np.tile(q, (len(self._times) + 1, 1))
        rows[1:, self._named] = self._positions
        rows[:, arm.continuous] = np.unwrap(rows[:, arm.continuous], axis=0)
        times = np.append(0.0, self._times)
        if not self._times[0]:  # That point is where its planner measured the arm, with the sag.
            gaps = np.abs(rows[1] - q)
            if gaps.max() > settings.max_following_error:
                joint = arm.joint_names[int(gaps.argmax())]
                raise InputError(f"the trajectory starts {gaps.max():.3f} away from where {joint} is")
            rows, times = np.delete(rows, 1, axis=0), times[1:]
        command = RouteCommand(rows, times)
        self._end_at(rows[-1])
        yield from self._rehearse(command)
        self.route = command.positions
        while self.now < self._start:
            yield
        yield from self._follow(command)
        until = self.supervisor.servo.time + _SETTLING
        while fault := self._beyond(rows[-1], self._goal_tolerance, "goal_tolerance"):
            if self.supervisor.servo.time > until:
                raise fault
            yield
        return Report(Status.PATH_DONE)

    def _on_the_way(self) -> None:
        if fault := self._beyond(self.posture, self._path_tolerance, "path_tolerance"):
            raise fault

    def _per_joint(self, given: Mapping[str, float] | None) -> Array:
        tolerance = np.full(len(self.supervisor.arm.joint_names), math.inf)
        if given:
            tolerance[self._columns(list(given))] = list(given.values())
        return tolerance

    def _beyond(self, q: Array, tolerance: Array, name: str) -> Fault | None:
        arm = self.supervisor.arm
        errors = np.abs(nearest_turn(self.supervisor.states.positions, q, arm) - q)
        worst = int((errors - tolerance).argmax())
        subject = f"{arm.joint_names[worst]} is {errors[worst]:.4f} away, beyond its {name}"
        return Fault(Status.NOT_FOLLOWING, subject) if errors[worst] > tolerance[worst] else None


class _Fixed(Request):
    """A command that is in the base frame and on the servo's time already."""

    has_end = is_goal = True

    def __init__(self, command: Command) -> None:
        self._command, self.for_joints = command, isinstance(command, RouteCommand)

    def command(self, context: RequestContext) -> Command:
        return self._command
