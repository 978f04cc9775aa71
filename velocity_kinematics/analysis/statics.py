"""What each joint contributes to the tool's velocity, and to the force that the tool exerts."""

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.analysis.analysis import analyze
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.chain import Chain


def velocity_shares(chain: Chain, q: ArrayLike, rates: ArrayLike, point: ArrayLike | None = None) -> Array:
    """Each joint's part of the tool's twist, (n, 6): ω and the velocity of `point`, in base axes.

    `point` is in the tip frame, by default its origin. The rows add up to the twist.
    """
    return np.asarray(
        (chain.hybrid_jacobian(_per_joint(chain, q, "q"), point) * _per_joint(chain, rates, "rates")).T
    )


def joint_torques(chain: Chain, q: ArrayLike, wrench: ArrayLike, frame: str = "base") -> Array:
    """τ = JᵀF: what the joints apply for the tool to exert `wrench` on the world, gravity aside.

    The wrench is (moment about the tip's origin, force), in "base" or "tool" axes.
    """
    return as_array(wrench, (6,), "wrench") @ _tip_jacobian(chain, q, frame)


def wrench_from_torques(chain: Chain, q: ArrayLike, torques: ArrayLike, frame: str = "base") -> Array:
    """The wrench, as `joint_torques` takes it, that best explains these torques: F = (Jᵀ)⁺τ.

    Where the rank is below 6, any of the resisted wrenches could be added, and this is the smallest answer.
    """
    left, sigma, right = np.linalg.svd(_tip_jacobian(chain, q, frame), full_matrices=False)
    rank = analyze(chain, q).rank
    return np.asarray(left[:, :rank] @ (right[:rank] @ _per_joint(chain, torques, "torques") / sigma[:rank]))


def _tip_jacobian(chain: Chain, q: ArrayLike, frame: str) -> Array:
    if frame not in ("base", "tool"):
        raise InputError(f"a wrench's frame must be 'base' or 'tool', not {frame!r}")
    posture = _per_joint(chain, q, "q")
    return chain.hybrid_jacobian(posture) if frame == "base" else chain.body_jacobian(posture)


def _per_joint(chain: Chain, values: ArrayLike, name: str) -> Array:
    return as_array(values, (len(chain.joint_names),), name)
