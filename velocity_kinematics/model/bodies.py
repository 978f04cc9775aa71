"""Any links of the robot as rigid bodies, placed all at once by a group's joints."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.geometry import axes_between
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.product import Axis, Product, coupling_of
from velocity_kinematics.model.se3 import inverse_pose

_AHEAD, _BEHIND = np.array([1, 2, 0]), np.array([2, 0, 1])


class Bodies:
    """Body 0 is the base, and body i is what axis i − 1 carries.

    A posture has the group's joints and then those of `extra`. Any other stands as near to zero as it can.
    """

    def __init__(self, group: JointGroup, links: Iterable[str], extra: Sequence[str] = ()) -> None:
        self.axes: list[Axis] = []
        self.parents: list[int] = []
        """The body that each axis is fixed to."""
        numbers: dict[tuple[str, int], int] = {}
        joints = (*group.joint_names, *extra)

        def mount(axes: Sequence[Axis], base_T_link: Array) -> tuple[int, Array]:
            body = 0
            for axis in axes:
                if (axis.joint, axis.driver) not in numbers:
                    self.axes.append(axis)
                    self.parents.append(body)
                    numbers[axis.joint, axis.driver] = len(self.axes)
                body = numbers[axis.joint, axis.driver]
            return body, inverse_pose(axes[-1].frame) @ base_T_link if axes else base_T_link

        self.mounts: dict[str, tuple[int, Array]] = {}
        """Each link's body, and body_T_link."""
        for link in (*(group.tips if group.robot else ()), *links):
            if group.robot is None:
                raise InputError("a chain that is made from screws has no links")
            self.mounts[link] = mount(*axes_between(group.robot, group.base, link, joints))
        self.tools = {
            tip: mount(each.geometry.axes, each.geometry.home) for tip, each in group.chains.items()
        }
        """The same for each tip, with its tool's offset."""
        self.carried = np.eye(len(self.axes) + 1, len(self.axes), -1)
        """(bodies, axes): 1 where the axis moves the body."""
        for body, parent in enumerate(self.parents, 1):
            self.carried[body] += self.carried[parent]
        self.coupling = coupling_of(self.axes, len(joints))
        self._product = Product(self.axes, np.eye(4), self.parents)

    def frames(self, q: Array) -> Array:
        """Four rows for each body: its x, y, z and origin in the base frame. `q` is not checked."""
        return self._product.frames(q)

    def gradients(self, frames: Array, carried: Array, points: Array, directions: Array) -> Array:
        """The speed of each of m points along its direction, per unit joint rate: (m, n).

        `carried` has each point's row of `self.carried`, or for a pair of bodies the difference of two.
        """
        moments = _take(points, _AHEAD) * _take(directions, _BEHIND)
        moments -= _take(points, _BEHIND) * _take(directions, _AHEAD)
        rates: Array = np.concatenate((moments, directions), axis=1).dot(self._product.screws(frames))
        rates *= carried
        return rates if self.coupling is None else rates.dot(self.coupling)


def _take(vectors: Array, order: NDArray[np.int_]) -> Array:
    return vectors.take(order, axis=1)
