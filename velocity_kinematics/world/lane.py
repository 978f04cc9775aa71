"""The lane in which a mobile base can go on, such as through a doorway that it would just miss.

Margins alone cannot find it: a flat front that meets a door post has no gradient to the side.
"""

import math

import numpy as np

from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.mobile_base import turned
from velocity_kinematics.model.se3 import exp_twist, make_pose
from velocity_kinematics.world.convex import box
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.narrow_phase import tracker
from velocity_kinematics.world.scene import Scene
from velocity_kinematics.world.solids import Solid

_AHEAD = 1.0  # m for which a lane must be clear.
_AMPLE = 0.1  # m beside the base, beyond which more room is no better.
_SPACING = 0.025  # m between lanes, and the way after which they are looked at again.
_WIDEST = 0.35  # Share of the arm's size by which the base leaves its own lane at most.
_GAIN = 0.25  # m of room for which a lane that is 1 m further away is worth taking.


class Lanes:
    def __init__(self, model: CollisionModel) -> None:
        self._model, count = model, math.ceil(_WIDEST * model.group.size / _SPACING)
        self._shifts = sorted((_SPACING * lane for lane in range(-count, count + 1)), key=abs)
        self._looked, self._shift = np.full(4, math.inf), 0.0
        self._scene: Scene | None = None

    def shift(self, place: Array, ahead: Array) -> float:
        """How far to its left a base at (x, y, yaw) has the most room to go `ahead`, in m; 0 if none has."""
        now = np.append(place[:2], ahead * _AHEAD)
        if (scene := self._model.world.still) is not self._scene or norm(now - self._looked) > _SPACING:
            self._looked, self._scene, self._shift = now, scene, self._best(scene, place, ahead)
        return self._shift

    def _best(self, scene: Scene, place: Array, ahead: Array) -> float:
        arm, heading = scene.arm, math.atan2(ahead[1], ahead[0])
        if not (scene.count and arm.base):
            return 0.0
        # The body as it will stand to the lane: a differential base turns its front or its back to it.
        base = self._model.group.mobile_base
        assert base
        angle = place[2] - heading if base.moves[1] else math.pi * round((place[2] - heading) / math.pi)
        corners = turned(np.array(np.meshgrid(*arm.base_box.T)).reshape(3, -1), angle)
        low, high = corners.min(axis=1), np.add(corners.max(axis=1), (_AHEAD, 0.0, 0.0))
        piece, rotation = box(high - low), exp_twist((0.0, 0.0, heading, 0.0, 0.0, 0.0))[:3, :3]
        centre = rotation.dot(0.5 * (low + high)) + np.append(place[:2], 0.0)

        (obstacles, boxes), reach = scene.boxes, piece.radius + abs(self._shifts[-1]) + _AMPLE
        near = (centre + reach > boxes[:3].T) & (centre - reach < boxes[3:].T)
        found = (
            arm.above_the_floor(obstacles[each], boxes[5, each]) for each in near.all(axis=1).nonzero()[0]
        )
        others, at = [each for each in found if each], arm.linkage.place(np.zeros(len(arm.linkage.joints)))

        best, most = 0.0, -math.inf
        for shift in self._shifts:
            if _AMPLE - _GAIN * abs(shift) <= most:
                break
            pose = make_pose(rotation, centre + shift * rotation[:, 1])
            lane, room = Solid("", piece, 0, pose, np.empty(0)), _AMPLE
            for other in others:
                if room > 0.0 and (nearest := tracker(lane, other).nearest(at, room)):
                    room = nearest.distance
            if room > 0.0 and room - _GAIN * abs(shift) > most:
                best, most = shift, room - _GAIN * abs(shift)
        return best
