"""How a Jacobian's mixed units are made comparable, and how much rank a chain has at best."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain

# σ / length below which a posture is near a singularity: about 5° from a straight elbow or wrist.
NEAR_SINGULAR = 0.05
# And below which it is as good as at one: about 1°.
AT_SINGULAR = 0.01
# A direction whose σ / length is below this everywhere exists only through rounding or calibration.
NEVER_USABLE = 5e-3
# Almost every posture has the full rank, so a few random ones find it.
_RANK_SAMPLES = 32


def default_length(chain: Chain) -> float:
    """A third of the arm's size, in m: at mid reach, turning and moving then weigh about the same."""
    return chain.size / 3.0


def scaled(chain: Chain, jacobian: Array, length: float) -> Array:
    """Jacobians (..., 6, n) with every entry in m: a turn of 1 rad counts as a slide of `length`."""
    matrix = jacobian.copy()
    matrix[..., :3, :] *= length
    if any(chain.prismatic):
        matrix[..., chain.prismatic] *= length
    return matrix


def relative_singular_values(chain: Chain, q: ArrayLike) -> Array:
    """σ / length with the default length and point, for one posture or a batch."""
    length = default_length(chain)
    matrix = scaled(chain, chain.hybrid_jacobian(q, chain.wrist_centre), length)
    return np.asarray(np.linalg.svd(matrix, compute_uv=False) / length)


@lru_cache(maxsize=64)
def structural_rank(chain: Chain) -> int:
    """The most rank that the chain has anywhere: 6 for a general arm, 4 for a SCARA, 3 for a planar one."""
    spread = np.where(chain.prismatic, chain.size, np.pi)
    postures = np.random.default_rng(0).uniform(-spread, spread, (_RANK_SAMPLES, len(spread)))
    best = relative_singular_values(chain, postures).max(axis=0)
    return max(int((best > NEVER_USABLE).sum()), 1)


def margins(chain: Chain, q: ArrayLike) -> Array:
    """`analyze(chain, q).margin` for a batch of postures."""
    return relative_singular_values(chain, q)[..., structural_rank(chain) - 1]
