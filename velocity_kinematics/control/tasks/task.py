"""Tasks of a user's own: wishes that use the freedom which the commands leave."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.analysis.scaling import default_length
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.arrays import Array, as_array, as_rows, frozen, norm, require_finite
from velocity_kinematics.model.bodies import Bodies
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree

LINK_GAIN = 4.0  # 1/s at which a `LinkTask` closes on its position.


@runtime_checkable
class Task(Protocol):
    """A wish of your own, such as "keep the elbow low". It never moves a tool, nor holds one up."""

    name: str
    weight: float
    """How much it counts where wishes conflict."""

    def velocity(self, q: Array) -> tuple[ArrayLike, ArrayLike]:
        """An m×n Jacobian, and the m velocities that are wanted of it. With m = 0 there is no wish."""


class LinkTask:
    """Draws a link's origin, such as the elbow, toward `position` in the base frame."""

    def __init__(self, arm: Chain | Tree, link: str, position: ArrayLike | None, weight: float = 1.0) -> None:
        links = arm.robot.links if arm.robot else {}
        if not isinstance(link, str) or link not in links:
            raise InputError(f"no link {link!r}{suggestion(str(link), links)} Links: {listing(links)}")
        self._bodies = Bodies(arm, [link])
        self._body, body_T_link = self._bodies.mounts[link]
        if not self._body:
            raise InputError(f"none of the arm's joints moves the link {link!r}")
        self._origin, self._length = body_T_link[:, 3], default_length(arm)
        self.name, self.weight, self.position = link, weight, position

    @property
    def position(self) -> Array | None:
        """May be set between steps. `None` is no wish."""
        return self._position

    @position.setter
    def position(self, position: ArrayLike | None) -> None:
        self._position = None if position is None else frozen(as_array(position, (3,), "position"))

    def velocity(self, q: Array) -> tuple[Array, Array]:
        if (position := self._position) is None:
            return np.empty((0, len(q))), np.empty(0)
        bodies, body = self._bodies, self._body
        frames = bodies.frames(q)
        origin = self._origin @ frames[4 * body : 4 * body + 4]
        jacobian = bodies.gradients(frames, bodies.carried[[body] * 3], np.tile(origin, (3, 1)), np.eye(3))
        way = (position - origin) / self._length
        # A far position pulls no harder than a near one, or the link would swing about its nearest place.
        return jacobian / self._length, LINK_GAIN * way / max(norm(way), 1.0)


def weighted_rows(task: Task, q: Array) -> tuple[Array, Array]:
    """What a task returns, checked, and multiplied by the root of its weight."""
    if type(task) is LinkTask and task.position is None:  # The node always has one, and checks cost time.
        return task.velocity(q)
    what = f"the velocity of task {task.name!r}"
    weight, result = as_array(task.weight, (), f"the weight of task {task.name!r}"), task.velocity(q.copy())
    if weight < 0.0:
        raise InputError(f"the weight of task {task.name!r} is negative")
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise InputError(f"{what} must be a pair of a Jacobian and velocities, not {result!r}")
    wanted, jacobian = as_rows(result[1], result[0], len(q), what)
    require_finite(np.column_stack([jacobian, wanted]), what)
    return np.sqrt(weight) * jacobian, np.sqrt(weight) * wanted
