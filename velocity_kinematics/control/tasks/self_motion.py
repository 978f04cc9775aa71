"""What spare joints do with the freedom that the command leaves: the z of q̇ = J⁺ξ + (I − J⁺J) z."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from velocity_kinematics.analysis.scaling import NEAR_SINGULAR
from velocity_kinematics.control.bounds import Bounds, arm_mask, per_joint
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.tasks.command import CommandTask
from velocity_kinematics.control.tasks.task import Task, weighted_rows
from velocity_kinematics.model.arrays import Array, largest, norm
from velocity_kinematics.model.group import JointGroup

RETURN = 0.4  # Per rad that the joints travel: the share of the way back to the first posture that they make.
AVOIDED = 0.25  # Share of a joint's travel at each end, and at most 1 rad, that self-motion turns away from.
AVOIDANCE = 3.0  # The same per rad, away from a limit: at the limit itself, and falling off as a square.
MOST_LOAD = 0.5  # Share of a joint's velocity and acceleration that the wishes may take.
MET = 1e-4  # rad/s. Wishes that ask for less have been met.


class Wishes(NamedTuple):
    """What is asked of the spare joints in one step."""

    rates: Array
    """z."""
    jacobian: Array
    wanted: Array
    """The weighted rows of all tasks of the user's."""


class SelfMotion:
    """Holds what follows from the settings. It has no state."""

    def __init__(
        self, arm: JointGroup, settings: ServoSettings, bounds: Bounds, units: Array, costs: Array
    ) -> None:
        self._settings, self._bounds, self._endless = settings, bounds, arm.continuous
        self._arm_mask = arm_mask(arm)
        self._preferred = None
        if settings.preferred_posture:
            self._preferred = per_joint(settings.preferred_posture, arm, "preferred_posture")
        self._units, self._metric = units, costs / units**2
        self._avoidance = AVOIDANCE * settings.limit_avoidance * units
        self._zone = np.clip(AVOIDED * (bounds.upper - bounds.lower), 1e-6, units)
        self._inner = bounds.lower + self._zone, bounds.upper - self._zone

    def wishes(self, q: Array, z: Array | None, tasks: Sequence[Task]) -> Wishes | None:
        """`None` if there are none. Raises `InputError` for a task that returns nonsense."""
        rows = [each for task in tasks if (each := weighted_rows(task, q))[0].any()]
        if z is None and not rows and self._preferred is None and not self._settings.manipulability_gain:
            return None
        rates = np.zeros(len(q)) if z is None else z
        if self._preferred is not None:
            way = (self._preferred - q) * self._arm_mask
            way = np.where(self._endless, (way + np.pi) % (2.0 * np.pi) - np.pi, way)
            rates = rates + self._settings.posture_gain * way
        return Wishes(
            rates, *map(np.concatenate, zip((np.empty((0, len(q))), np.empty(0)), *rows, strict=True))
        )

    def along(self, task: CommandTask, q: Array, first: Array) -> Array:
        """The self-motion back to the posture `first`, and away from the joints' limits.

        It is in proportion to the command, so it is part of the path: it slows and rests with the tool.
        """
        way = (first - q) * self._arm_mask
        depth = self._depth(q)
        z = way * (RETURN / max(largest(way / self._units), 1.0)) + depth * np.abs(depth) * self._avoidance
        return self._projected(task, z * norm(task.wanted))

    def crowding(self, q: Array, first: Array) -> Array:
        """How much deeper than at `first` each joint is in its avoided travel, as a share of that."""
        return np.asarray(np.abs(self._depth(q)) - np.abs(self._depth(first)))

    def wished(self, task: CommandTask, wishes: Wishes, beside: Array, velocity: Array, dt: float) -> Array:
        """The self-motion that serves the wishes best, while the joints also move at the rates `beside`.

        It takes only a share of each joint's velocity and acceleration, and leaves the rest to the tool.
        """
        inverse, z = task.inverse, wishes.rates
        if self._settings.manipulability_gain and task.hessian:  # ∂ log w / ∂q[j] = tr(J⁺ ∂J/∂q[j])
            weights = (inverse.right / np.maximum(inverse.sigma, NEAR_SINGULAR)).dot(inverse.left.T).T
            z = z + self._settings.manipulability_gain * task.hessian(weights).sum(axis=0)
        if wishes.wanted.size:
            missing = wishes.wanted - wishes.jacobian.dot(beside + self._projected(task, z))
            z = z + inverse.serving(wishes.jacobian).dot(missing)
        motion = self._projected(task, z)
        if norm(motion) < MET:
            return 0.0 * motion
        bounds = self._bounds
        share = self._settings.speed_override * min(MOST_LOAD / largest(motion / bounds.velocity), 1.0)
        soonest = largest(self._projected(task, velocity) / bounds.acceleration) + MOST_LOAD * dt
        return motion * min(share, soonest / largest(motion / bounds.acceleration))

    def _depth(self, q: Array) -> Array:
        return np.asarray((np.minimum(np.maximum(q, self._inner[0]), self._inner[1]) - q) / self._zone)

    def _projected(self, task: CommandTask, z: Array) -> Array:
        """(I − J⁺J) z. An arm of too few joints needs its self-motion for the orientation first."""
        motion = task.inverse.base_held(task.inverse.null.dot((z * self._metric).dot(task.inverse.null)))
        if task.left_out:
            motion -= task.inverse.serving(task.left_out[0]).dot(task.left_out[0].dot(motion))
        return motion
