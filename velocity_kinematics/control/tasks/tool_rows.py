"""Which rows of some tools' twists are servoed, and their Jacobian at a posture."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag

from velocity_kinematics.analysis.scaling import NEVER_USABLE, ControlledAxes, default_length, twist_weights
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.model.tree import Tree

_RANK_SAMPLES = 16  # Almost every posture has the full rank, so a few random ones find it.
_POSITION = ControlledAxes((3, 4, 5))

HeldTo = tuple[tuple[str, str | None], ...]
"""Tips, each with the one that it is held to."""


class ToolRows:
    """The matrix S that takes the servoed rows, scaled as in `analysis.scaling`, from six rows for each tip.

    A held tip has the rows of the chain from the other tip. Without `axes`, a tip gets all six if its joints
    have them, and else its position.
    """

    def __init__(
        self, arm: Chain | Tree, tips: HeldTo, axes: ControlledAxes | None, units: Sequence[float]
    ) -> None:
        self.chains = [
            arm.between(other, tip) if other and isinstance(arm, Tree) else arm.chains[tip]
            for tip, other in tips
        ]
        self.basis: Array = np.diag(units)[:, np.greater(units, 0.0)]
        """A column for each joint that may move, of one scaled unit."""
        length = default_length(arm)
        weights, spread = twist_weights(length), np.where(arm.prismatic, length, np.pi)
        postures = np.random.default_rng(0).uniform(-spread, spread, (_RANK_SAMPLES, len(spread)))

        def sampled(chain: Chain, chosen: ControlledAxes) -> Array:
            jacobians = (chain.body_jacobian if chosen.in_tool_frame else chain.hybrid_jacobian)(postures)
            return np.asarray((weights[:, None] * jacobians @ self.basis)[:, chosen.rows])

        self._axes: list[ControlledAxes] = []
        self.left_out: list[int] = []
        """The rotations, among six rows for each tip, for which there are too few joints."""
        for index, (chain, (_, other)) in enumerate(zip(self.chains, tips, strict=True)):
            chosen = axes if axes and not other else ControlledAxes()
            if chosen is not axes and _rank(sampled(chain, chosen)) < 6 and _rank(sampled(chain, _POSITION)):
                chosen = _POSITION
                self.left_out += range(6 * index, 6 * index + 3)
            self._axes.append(chosen)
        self.rank = _rank(np.concatenate([*map(sampled, self.chains, self._axes)], axis=1))
        """The most directions among the rows that the joints ever have."""
        self.tips = np.array([tip for tip, each in enumerate(self._axes) for _ in each.rows])
        self.turns = np.array([row < 3 for each in self._axes for row in each.rows])
        """For each row: the number of its tip, and whether it is a rotation."""
        self._matrix = block_diag(*(np.diag(weights)[list(each.rows)] for each in self._axes))

    def in_tool_axes(self, preferred: Sequence[bool]) -> tuple[bool, ...]:
        """Whether each tip's rows are read in its own axes. That is free if no axis is singled out."""
        pairs = zip(self._axes, preferred, strict=True)
        return tuple(
            axes.in_tool_frame or (own and (axes.complete or axes == _POSITION)) for axes, own in pairs
        )

    def selector(self, postures: Sequence[Posture], in_tool_axes: Sequence[bool]) -> Array:
        matrix: Array = self._matrix
        if True in in_tool_axes:
            matrix = matrix.copy()
            blocks = matrix.reshape(len(matrix), -1, 2, 3)
            for tip in np.flatnonzero(in_tool_axes).tolist():
                blocks[:, tip] = blocks[:, tip] @ postures[tip].rotation.T
        return matrix


tool_rows = lru_cache(maxsize=64)(ToolRows)  # Settings may change in motion, and sampling takes many steps.


def _rank(jacobians: Array) -> int:
    if not jacobians.size:
        return 0
    return int((np.linalg.svd(jacobians, compute_uv=False) > NEVER_USABLE).sum(axis=1).max())
