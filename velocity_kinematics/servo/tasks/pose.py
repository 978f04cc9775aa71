"""Bring the tool to a pose, or keep the pose that it has."""

import math

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.model.se3 import pose_error
from velocity_kinematics.servo.commands import HUGE, HoldCommand, PoseCommand, capped
from velocity_kinematics.servo.look_ahead import STILL
from velocity_kinematics.servo.settings import ServoSettings
from velocity_kinematics.servo.status import Status
from velocity_kinematics.servo.tasks.task import Clock, Goal, Tip, TipTask


def error_to(tool: Posture, rotation: Array, position: Array) -> Array:
    """The way from the tool to a target."""
    return capped(pose_error(tool.rotation, tool.position, rotation, position))[0]


def pursuit(tool: Posture, rotation: Array, position: Array, twist: Array, dt: float) -> tuple[Array, Array]:
    """The velocity and the error of a goal, for a target that has this pose and twist in mid-step."""
    rates, share = twist.tolist(), 1.0
    if not STILL < math.hypot(*rates) < HUGE:
        twist, share = capped(rates)
    half, errors = 0.5 * dt * share, pose_error(tool.rotation, tool.position, rotation, position)
    return twist, capped([error - rate * half for error, rate in zip(errors, rates, strict=True)])[0]


class PoseTask(TipTask[PoseCommand]):
    def goal(self, command: PoseCommand, tip: Tip, clock: Clock, settings: ServoSettings) -> Goal:
        error = error_to(tip.tool, command.pose[:3, :3], command.pose[:3, 3])
        return Goal(error=error, slides=settings.on_limit == "slide", arrived=Status.POSE_REACHED)


class HoldTask(TipTask[HoldCommand]):
    """Its tool ends the chain from the other tip, so the pose is the relative one. It never slides."""

    def __init__(self) -> None:
        self._held: Posture | None = None

    def goal(self, command: HoldCommand, tip: Tip, clock: Clock, settings: ServoSettings) -> Goal:
        held = self._held = self._held or tip.tool
        return Goal(
            error=error_to(tip.tool, held.rotation, held.position), status=Status.IDLE, arrived=Status.IDLE
        )
