"""A posture to start from, for any arm."""

from functools import lru_cache

import numpy as np

from velocity_kinematics.analysis.scaling import margins
from velocity_kinematics.model.arrays import Array, frozen
from velocity_kinematics.model.chain import Chain

# The search: random postures, the best few of which then take the best of some random moves, many times.
_SAMPLES, _CLIMBERS, _MOVES, _ROUNDS = 2048, 12, 32, 28
# rad. Postures lie on this grid, so that they read well and rounding error does not choose between them.
_GRID = 0.05
# rad from a limit, beyond which more room is no better.
_AMPLE_ROOM = 0.9
# Where the tool should be, as shares of the arm's size: ahead of the first joint, and above the base.
_AHEAD, _ABOVE = 0.55, 0.3
# σ / length beyond which a posture is no healthier for practical purposes.
_AMPLE_MARGIN = 0.6


def good_posture(chain: Chain) -> Array:
    """A well-conditioned posture, well inside the limits: elbow up, the tool ahead (+x) and above the base.

    It is the same at every call. Collisions are not considered. A mobile base stands at the origin.
    """
    if chain.mobile_base:
        return np.append(np.zeros(3), _search(chain.without_base))
    return _search(chain).copy()


def search_box(chain: Chain) -> tuple[Array, Array]:
    """The joint limits, cut to one turn, or for an endless slide to twice the arm's extent, around zero."""
    lower, upper = chain.limits.lower, chain.limits.upper
    half = np.where(chain.prismatic, chain.extent, np.pi)
    width = np.minimum(upper - lower, 2.0 * half)
    start = np.maximum(np.minimum(-half, upper - width), lower)
    return start, start + width


@lru_cache(maxsize=64)
def _search(chain: Chain) -> Array:
    rng = np.random.default_rng(0)
    lower, upper = search_box(chain)
    count = len(lower)
    grid = _GRID * np.minimum(upper - lower, 1.0)
    grid[grid == 0.0] = _GRID

    def snapped(q: Array) -> Array:
        return np.asarray(np.clip((np.round(q / grid) * grid).round(9) + 0.0, lower, upper))

    # Half of the joints start at zero, where an arm's roll joints look most natural.
    samples = snapped(rng.uniform(lower, upper, (_SAMPLES, count)) * rng.integers(2, size=(_SAMPLES, count)))
    best = samples[np.argsort(_cost(chain, samples), kind="stable")[:_CLIMBERS]]
    for reach in np.geomspace(12.0, 1.5, _ROUNDS):
        shape = (_CLIMBERS, _MOVES, count)
        moves = rng.normal(0.0, reach, shape) * grid * (rng.random(shape) < 2.0 / count)
        moves[:, 0] = 0.0
        tried = snapped(best[:, None] + moves)
        best = tried[np.arange(_CLIMBERS), _cost(chain, tried).argmin(axis=1)]
    return frozen(best[_cost(chain, best).argmin()])


def _cost(chain: Chain, q: Array) -> Array:
    """For postures (..., n). Each term is about 1 where its aim is clearly missed."""
    lower, upper = chain.limits.lower, chain.limits.upper
    ample = np.clip((upper - lower) / 2.0, 1e-9, _AMPLE_ROOM)
    cramped = np.maximum(1.0 - np.minimum(q - lower, upper - q) / ample, 0.0)
    ill = np.log(np.clip(margins(chain, q) / _AMPLE_MARGIN, 1e-9, 1.0))

    joints, tool = chain.joint_origins(q) / chain.size, chain.pose(q)[..., :3, 3] / chain.size
    ahead, aside, _ = np.moveaxis(tool - joints[..., 0, :], -1, 0)
    misplaced = (ahead - _AHEAD) ** 2 + aside**2 + np.minimum(tool[..., 2] - _ABOVE, 0.0) ** 2

    # The elbow is up where the joints lie above the chord from the second joint to the tool.
    shoulder = joints[..., min(1, joints.shape[-2] - 1), :]
    chord, limbs = (tool - shoulder)[..., None, :], joints[..., 1:, :] - shoulder[..., None, :]
    along = (limbs * chord).sum(axis=-1) / np.maximum((chord**2).sum(axis=-1), 1e-9)
    sag = (along * chord[..., 2] - limbs[..., 2]).max(axis=-1, initial=0.0)

    # Among equals: a hand that points down, the first joint facing forward, and small angles.
    hand = tool - joints[..., max(joints.shape[-2] - 2, 0), :]
    raised = hand[..., 2] / np.maximum(np.linalg.norm(hand, axis=-1), 1e-9)
    angles = np.abs(np.where(chain.prismatic, 0.0, q))
    untidy = 0.5 * (raised + np.abs(tool[..., 2]) + angles[..., 0]) + 0.1 * angles.sum(axis=-1)
    cost = 4.0 * (cramped**2).sum(axis=-1) - 2.0 * ill + 12.0 * misplaced + 8.0 * sag + untidy
    return np.asarray(cost.round(9))
