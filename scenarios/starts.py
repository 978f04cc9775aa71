"""Seeded start postures and directions for the scenarios, found without the servo."""

import numpy as np
from scipy.optimize import brentq

# Thresholds on the smallest singular value, with the linear rows divided by half the arm's size.
HEALTHY = 0.15
SINGULAR = 0.01


class NoStartError(LookupError):
    """The arm has no posture from which a scenario is possible."""


def sigma_min(chain, q):
    weights = np.repeat([1.0, 2.0 / chain.size], 3)[:, None]
    return np.linalg.svd(weights * chain.hybrid_jacobian(q), compute_uv=False)[-1]


def room(chain, q):
    return min((chain.limits.upper - q).min(), (q - chain.limits.lower).min())


def unit(vector):
    return vector / np.linalg.norm(vector)


def random_posture(chain, rng, share=0.7):
    lower, upper = np.maximum(chain.limits.lower, -np.pi), np.minimum(chain.limits.upper, np.pi)
    return (lower + upper) / 2 + share * (upper - lower) / 2 * rng.uniform(-1, 1, len(lower))


def search(attempt, tries=5000):
    for _ in range(tries):
        if (found := attempt()) is not None:
            return found
    raise NoStartError("this arm has no start for the scenario")


def healthy_posture(chain, rng):
    return search(lambda: q if sigma_min(chain, q := random_posture(chain, rng)) > HEALTHY else None)


def trace(chain, q, twist, seconds, frame="base", arc=0.04):
    """Postures and rates along the exact path of a twist, by the midpoint rule in steps of joint distance."""
    jacobian = chain.hybrid_jacobian if frame == "base" else chain.body_jacobian
    for _ in range(2000):
        rates = np.linalg.pinv(jacobian(q)) @ twist
        step = min(arc / np.linalg.norm(rates), seconds)
        q = q + step * np.linalg.pinv(jacobian(q + 0.5 * step * rates)) @ twist
        yield q, rates
        if (seconds := seconds - step) <= 0.0:
            return


def clear_path(chain, rng, make_twist, seconds, frame):
    """A start and a twist that stay far from every limit and singularity."""

    def attempt():
        start, twist = healthy_posture(chain, rng), make_twist()
        fine = all(
            sigma_min(chain, q) > 0.1
            and room(chain, q) > 0.15
            and (abs(rates) < 0.6 * chain.limits.velocity).all()
            for q, rates in trace(chain, start, twist, seconds, frame)
        )
        return (start, twist) if fine else None

    return search(attempt)


def outward_line(chain, rng):
    """A start, and a direction away from the shoulder in which the elbow stretches before any limit."""

    def attempt():
        start = healthy_posture(chain, rng)
        origins = chain.joint_origins(start)
        direction = unit(origins[4] - origins[1])
        for q, _ in trace(chain, start, np.r_[0, 0, 0, direction], 10.0, arc=0.02):
            if room(chain, q) < 0.15:
                return None
            if sigma_min(chain, q) < SINGULAR:
                gone = (chain.pose(q) - chain.pose(start))[:3, 3] @ direction
                elbow_moves = abs(np.linalg.svd(chain.hybrid_jacobian(q))[2][-1, 2]) > 0.4
                return (start, direction) if elbow_moves and 0.15 * chain.size < gone < 1.0 else None
        return None

    return search(attempt)


def near_miss(chain, rng, miss, length=0.16):
    """A start and a direction whose line comes closest to θ5 = 0, by `miss` rad, half way along."""

    def attempt():
        middle, direction = healthy_posture(chain, rng), unit(rng.normal(size=3))
        middle[4] = miss * rng.choice([-1, 1])

        def rates(theta4):
            middle[3] = theta4
            return np.linalg.solve(chain.hybrid_jacobian(middle), np.r_[0, 0, 0, direction])

        first = middle[3]
        if rates(first)[4] * rates(first + 1.0)[4] > 0.0:
            return None
        closest = brentq(lambda theta4: rates(theta4)[4], first, first + 1.0)
        if abs(rates(closest)[5]) < 0.5 / (miss * chain.size):
            return None  # The line runs beside the singularity, and not past it.
        for sign in (1, -1):
            for q, _ in trace(chain, middle, np.r_[0, 0, 0, sign * direction], length / 2, arc=0.02):
                elsewhere = np.r_[q[:4], 1.0, q[5]]
                if room(chain, q) < 0.1 or sigma_min(chain, elsewhere) < 0.08:
                    return None
        return q, direction

    return search(attempt)


def line_into_limit(chain, rng):
    """A start, and a direction in which a joint meets its limit within 0.4 m, far from any singularity."""

    def attempt():
        start, direction = random_posture(chain, rng, 0.9), unit(rng.normal(size=3))
        joint, side = rng.integers(len(start)), rng.choice([-1, 1])
        start[joint] = (chain.limits.upper if side > 0 else chain.limits.lower)[joint] - side * rng.uniform(
            0.2, 0.6
        )
        if not np.isfinite(start).all():
            return None
        for q, _ in trace(chain, start, np.r_[0, 0, 0, direction], 0.4):
            if sigma_min(chain, q) < 0.1:
                return None
            if room(chain, q) < 0.0:
                return start, direction
        return None

    return search(attempt)
