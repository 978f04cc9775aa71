"""The goal that moves a gripper: a joint of the arm's controller, or one with an action of its own."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from velocity_kinematics.contact.frames import off_chain_joints
from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.runtime.commands.goals import Goal, Steps
from velocity_kinematics.runtime.outputs.finger_guard import FingerGuard
from velocity_kinematics.runtime.supervisor import Supervisor

# Shares of the joint's travel.
_STRIDE = 1 / 32  # Between two checks: a few mm at a fingertip, which is less than a margin.
_ARRIVED = 0.02  # More than a gripper's play.
_STILL = 0.002  # Fingers that move less than this in _STALL_TIME have stalled.
_STALL_TIME = 0.25  # s
_SAME = 1e-9  # rad or m
_MOST_TRIES = 20  # Fingers that press on a part start anew after each held-up cycle, and might never finish.


@dataclass(frozen=True)
class Grasp:
    """Where the fingers have stopped."""

    position: float = math.nan
    effort: float = 0.0
    stalled: bool = False


Driver = Callable[[float, float], Steps[Grasp]]
"""Takes a gripper that has a controller of its own to a position, with at most an effort."""


class Gripper:
    """The gripper of one tip. Without a `joint`, that is the only one that hangs on the tool."""

    def __init__(
        self, supervisor: Supervisor, tip: str, joint: str = "", driver: Driver | None = None
    ) -> None:
        chain, model = supervisor.arm.chains[tip], supervisor.servo.collisions
        if joint and joint not in (known := off_chain_joints(chain)):
            raise InputError(f"gripper_joint: no joint {joint!r} off the chain{suggestion(joint, known)}")
        self.driver, self.joints = driver, [joint] if joint else _finger_joints(chain)
        """More than one joint means that the user must choose."""
        can_move = driver or supervisor.output.others
        self.guard = FingerGuard(model, chain.robot) if can_move and model and chain.robot else None


class GripGoal(Goal):
    """The fingers' whole way is checked first. If they stall on a part, that is a grasp."""

    def __init__(
        self,
        supervisor: Supervisor,
        source: str,
        grippers: Mapping[str, Gripper],
        position: float,
        max_effort: float = 0.0,
        tip: str = "",
    ) -> None:
        super().__init__(supervisor, source)
        self._gripper = gripper = grippers[self.named_tip(tip)]
        if not math.isfinite(position) or not math.isfinite(max_effort):
            raise InputError("the gripper's command holds NaN or infinity")
        if len(gripper.joints) > 1:
            raise InputError(f"set gripper_joint to one of {listing(gripper.joints)}")
        self._joint = next(iter(gripper.joints), "")
        if not (gripper.driver or self._joint in supervisor.output.others):
            raise InputError("there is no gripper: set gripper_action, or add its joint to output_joints")
        self._position, self._max_effort = position, max_effort
        if self._joint and (robot := supervisor.arm.robot):
            joint = robot.joint(self._joint)
            self._travel = min(joint.upper - joint.lower, math.tau)
            self._position = min(max(position, joint.lower), joint.upper)
            if abs(position - self._position) > _ARRIVED * self._travel:
                limits = f"{joint.lower:g} to {joint.upper:g}"
                raise InputError(f"{self._joint} goes from {limits}, and not to {position:g}")
        self._grasp: Grasp | None = None

    @property
    def grasp(self) -> Grasp:
        """Where the fingers have stopped, or else where they are."""
        return self._grasp or Grasp(self._measured())

    def run(self) -> Steps[Report]:
        yield from self.rest()
        yield from self._check()
        driver = self._gripper.driver
        self._grasp = yield from (driver(self._position, self._max_effort) if driver else self._drive())
        return Report(Status.POSE_REACHED, "the gripper has stalled" if self._grasp.stalled else "", 1.0)

    def _check(self) -> Steps[None]:
        """One place in each cycle."""
        supervisor, guard, joint = self.supervisor, self._gripper.guard, self._joint
        if not (guard and joint):
            return
        if math.isnan(start := self._measured()):
            raise Fault(Status.NO_JOINT_STATES, joint)
        strides = (
            math.ceil(min(abs(self._position - start) / self._travel, 1.0) / _STRIDE) if self._travel else 0
        )
        places = np.linspace(start, self._position, strides + 1).tolist()
        for before, after in pairwise(places):
            q, settings = supervisor.states.positions, supervisor.servo.settings
            if obstacle := guard.obstacle(q, {joint: before}, {joint: after}, settings):
                raise Fault(Status.NO_ROUTE, f"the fingers would stop on the way ({obstacle.message})")
            yield

    def _drive(self) -> Steps[Grasp]:
        """The controller goes on holding the position that was asked for, and so the part."""
        servo = self.supervisor.servo
        yield from self._send()
        place, since = self._measured(), servo.time
        while abs(self._measured() - self._position) > _ARRIVED * self._travel:
            if abs(self._measured() - place) > _STILL * self._travel:
                place, since = self._measured(), servo.time
            elif servo.time - since >= _STALL_TIME:
                return Grasp(self._measured(), stalled=True)
            yield
        return Grasp(self._measured())

    def _send(self) -> Steps[None]:
        """Until the controller has the position. A cycle that is held up drops the target."""
        others = self.supervisor.output.others
        for _ in range(_MOST_TRIES):
            others.set_targets({self._joint: self._position})
            try:
                while self._joint in others.targets:
                    yield
            finally:
                if self._joint in others.targets:
                    others.cancel_targets()
            if stop := others.stopped_by:
                raise Fault(Status.GOAL_BLOCKED, stop.message)
            sent = others[self._joint].commanded
            yield from self.rest()
            if abs(sent - self._position) < _SAME:
                return
        raise Fault(Status.STALLED, f"{_MOST_TRIES} times, while {self._joint} moved")

    def _measured(self) -> float:
        output, model = self.supervisor.output, self.supervisor.servo.collisions
        if self._joint in output.others:
            return output.others[self._joint].measured
        if model and self._joint in {*model.other_joints} - model.snapshot.arm.unknown_joints:
            return model.other_positions[model.other_joints.index(self._joint)]
        return math.nan


def _finger_joints(chain: Chain) -> Sequence[str]:
    """The independent joints beyond the last one that moves the tool."""
    robot, last = chain.robot, chain.geometry.axes[-1].joint
    if robot is None:
        return []

    def is_beyond(link: str) -> bool:
        above = robot.above(link)
        return above is not None and (above[0] == last or is_beyond(above[1]))

    return [name for name in off_chain_joints(chain) if is_beyond(robot.joint(name).child)]
