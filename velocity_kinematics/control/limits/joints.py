"""The joints' position limits."""

from collections.abc import Sequence

import numpy as np

from velocity_kinematics.control.bounds import Bounds
from velocity_kinematics.control.limits.margins import Horizon, Kind, Margins
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array


class JointRange:
    """Two margins for each joint: the n upper limits, then the n lower ones."""

    def __init__(self, names: Sequence[str], bounds: Bounds) -> None:
        self._names, self._bounds = names, bounds
        self._gradients = np.vstack([-np.eye(len(names)), np.eye(len(names))])

    def margins(self, q: Array, horizon: Horizon) -> Margins | None:
        gaps = self._bounds.gaps(q)
        rows = (gaps < horizon.reach).nonzero()[0]
        if not rows.size:
            return None

        def cause(row: int) -> tuple[Status, str]:
            advice = (
                ""
                if gaps[rows[row]] >= 0.0
                else ", which began at it; jog it away first, or set on_limit to slide"
            )
            return Status.JOINT_LIMIT, self._names[rows[row] % len(q)] + advice

        return Margins(gaps[rows], self._gradients[rows], cause, Kind.JOINTS)
