"""Collisions of the joints that the servo does not drive, such as a gripper's.

A finger keeps the margin to what it heads for, unless it is closing: what it meets then is the part. It may
graze a surface more closely, so that a hand which rests at its margin above a table can still open and close.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.robot import Robot
from velocity_kinematics.model.se3 import inverse_pose
from velocity_kinematics.world.model import CollisionModel, Contact

# Cosines between a finger's motion and the way to an obstacle. Below the second, the gap does not change.
_HEAD_ON, _PARALLEL = 0.5, 1e-3
_GRAZING_SHARE = 0.25  # Of the collision margin. It lets a finger go 40 mm along a table at a tilt of 10°.
_NO_LENGTH = 1e-9  # m: too short to have a direction.
# m. Once a gripper is shut, the opposite finger is within `_PADDING` of a point this far ahead of a finger.
# The nearest point is clear of the finger itself, and the farthest allows for jaws that do not meet.
_AHEAD, _PADDING = np.arange(0.01, 0.05, 0.005), 0.004


class FingerGuard:
    def __init__(self, model: CollisionModel, robot: Robot) -> None:
        self._model, self._robot = model, robot
        self._closing: dict[tuple[str, str], dict[str, bool]] = {}
        """For a finger and a part that it has closed on: whether each joint's position rose."""
        model.body_filter(
            np.zeros(len(model.group.joint_names))
        )  # The first takes many cycles, and others none.

    def obstacle(
        self, q: Array, now: Mapping[str, float], stops: Mapping[str, float], settings: ServoSettings
    ) -> Report | None:
        """What is in the way if these joints go from `now` to `stops`, with the arm at `q`."""
        with self._joints_at(stops):
            contacts = self._model.violations(q, settings.collision_margin, settings.self_collision_margin)
        for contact in contacts:
            if self._in_the_way(contact, q, now, stops, settings.collision_margin):
                gap = f"{1000.0 * contact.distance:.0f} mm apart" if contact.distance > 0.0 else "in contact"
                return Report(Status.COLLISION, f"{' and '.join(contact.names)}, {gap}")
        return None

    def _in_the_way(
        self, contact: Contact, q: Array, now: Mapping[str, float], stops: Mapping[str, float], margin: float
    ) -> bool:
        rising = {name: stops[name] > now[name] for name in stops}
        # A simulated finger sinks into its part, and from in there every way out may look blocked.
        if contact.names in self._closing and (
            self._closing[contact.names] == rising or contact.distance < 0.0
        ):
            return False
        sides = list(zip(contact.names, contact.points, strict=True))
        moves = [point - self._carried(name, point, q, stops, now) for name, point in sides]
        travel = float(np.linalg.norm(moves[0] - moves[1]))
        if min(travel, abs(contact.distance)) < _NO_LENGTH:
            return False
        normal = (contact.points[1] - contact.points[0]) / contact.distance
        incidence = normal @ (moves[0] - moves[1]) / travel
        if incidence < _HEAD_ON:
            return bool(incidence > _PARALLEL and 0.0 < contact.distance < _GRAZING_SHARE * margin)
        finger, point = sides[int(np.linalg.norm(moves, axis=1).argmax())]
        if closes := self._closes(finger, point, q, now, stops):
            self._closing[contact.names] = rising
        return not closes

    def _closes(
        self, finger: str, point: Array, q: Array, now: Mapping[str, float], stops: Mapping[str, float]
    ) -> bool:
        """Whether this point of the finger faces another part of the hand at the end of its travel."""
        joints = {name: self._robot.joint(name) for name in stops}
        ends = {
            name: joint.upper if stops[name] > now[name] else joint.lower for name, joint in joints.items()
        }
        if not np.isfinite(list(ends.values())).all():
            return False
        nearly = {name: end - (stops[name] - now[name]) for name, end in ends.items()}
        last, before = (self._carried(finger, point, q, stops, each) for each in (ends, nearly))
        ahead = last + np.outer(_AHEAD, last - before) / max(float(np.linalg.norm(last - before)), _NO_LENGTH)
        with self._joints_at(ends):
            distances, _ = self._model.body_filter(q).distances(ahead, _PADDING)
        return bool(distances.min() < _PADDING)

    def _carried(
        self, name: str, point: Array, q: Array, start: Mapping[str, float], end: Mapping[str, float]
    ) -> Array:
        """Where a point of a link or a shape comes to be when the joints go from `start` to `end`."""
        attached = self._model.attached
        link = attached[name][1] if name in attached else name
        if link not in self._robot:
            return point
        poses = []
        for positions in (start, end):
            with self._joints_at(positions):
                poses.append(self._model.link_pose(link, q))
        return np.asarray((poses[1] @ inverse_pose(poses[0]) @ np.append(point, 1.0))[:3])

    @contextmanager
    def _joints_at(self, positions: Mapping[str, float]) -> Iterator[None]:
        model = self._model
        measured = dict(zip(model.other_joints, model.other_positions, strict=True))
        model.set_joints(positions)
        try:
            yield
        finally:
            model.set_joints(measured)
