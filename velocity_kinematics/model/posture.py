"""A chain at one posture, with the derivatives that a control cycle needs."""

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.se3 import skew


def _bracket_table() -> Array:
    """(6, 36): this times the flattened outer product of two twists is their Lie bracket."""
    table = np.zeros((6, 6, 6))
    for index, cross in enumerate(map(skew, np.eye(3))):
        table[:3, index, :3] = table[3:, index, 3:] = table[3:, index + 3, :3] = cross
    return table.reshape(6, 36)


_BRACKET = _bracket_table()
_LINEAR = np.repeat([[0.0], [1.0]], 3, axis=0)


class Posture:
    """The pose and the hybrid Jacobian of the tip, from one pass. `q` is not checked."""

    __slots__ = ("_coupling", "_screws", "jacobian", "position", "rotation")

    def __init__(self, chain: Chain, q: Array) -> None:
        table = chain.product.frames(q)
        self.rotation, self.position = table[-4:-1].T, table[-1].copy()
        self._screws = chain.product.screws(table, self.position)
        self._coupling = chain.coupling
        self.jacobian = chain.fold(self._screws)

    def hessian(self, wrenches: Array, turning: bool = False) -> Array:
        """H[i, j] = wrenches[:, i] · ∂J[:, i]/∂q[j], for wrenches of (6, n).

        It is in the base's axes, or in axes `turning` with the tool. Each axis is carried by the twist of the
        joints up to it, less the observer's own, so its rate is the Lie bracket of that twist with itself.
        """
        screws, coupling = self._screws, self._coupling
        if coupling is not None:
            wrenches = wrenches @ (coupling != 0.0).T
        work = (wrenches.T @ _BRACKET).reshape(-1, 6, 6) @ screws.T[:, :, None]  # of each carrier component
        observer = screws if turning else screws * _LINEAR
        hessian: Array = np.tril(work[..., 0] @ screws) - work[..., 0] @ observer
        return hessian if coupling is None else coupling.T @ hessian @ coupling
