"""The last check, which every velocity passes, whatever has made it."""

import math
from collections.abc import Sequence

import numpy as np

from velocity_kinematics.model.arrays import Array
from velocity_kinematics.servo.bounds import Bounds
from velocity_kinematics.servo.constraints.constraint import Margins
from velocity_kinematics.servo.ramp import ramp_share

# A step may move a margin by this times its squared length more than the gradient says.
_CURVATURE = 5.0


def last_check(
    wanted: Array,
    speed: float,
    old: Array,
    q: Array,
    bounds: Bounds,
    constraints: Sequence[Margins],
    dt: float,
) -> Array:
    """`wanted`, of length `speed`, corrected where the step would end past a margin or a joint's limit.

    Braking keeps the path inside. This keeps inside the straight joint steps that approximate the path,
    which stray by tenths of a millimetre when dt is long. If nothing needs changing, it is `wanted` itself.
    """
    if not math.isfinite(speed):
        return bounds.enforce(np.zeros(len(q)), q, old, dt)
    velocity = wanted
    for margins in constraints if speed else ():
        if not margins.of_joints and margins.room < speed * dt:
            corrected = _kept_out(velocity, margins, speed, dt)
            if corrected is not velocity and not bounds.can_change(old, corrected, dt):
                # The correction has the first claim on the acceleration, and the ramp gets what is left.
                held, box = _kept_out(old, margins, speed, dt), bounds.reachable(old, dt)
                if bounds.can_change(old, held, dt):
                    corrected = held + ramp_share(held, corrected, *box)[0] * (corrected - held)
            velocity = corrected
    return bounds.enforce(velocity, q, old, dt)


def _kept_out(velocity: Array, margins: Margins, speed: float, dt: float) -> Array:
    gaps, slopes = margins.distances, margins.gradients.dot(velocity).tolist()
    rows, bend = zip(gaps, slopes, margins.norms(), strict=True), _CURVATURE * (speed * dt) ** 2
    if all(max(gap, 0.0) + slope * dt >= bend * norm for gap, slope, norm in rows):
        return velocity
    change, moving = np.zeros(len(velocity)), velocity != 0.0  # A joint that stands still may be locked.
    for gap, after, gradient in zip(
        gaps, margins.after(velocity * dt), margins.gradients * moving, strict=True
    ):
        missing, norm = (min(gap, 0.0) - after) / dt - gradient.dot(change), math.sqrt(gradient.dot(gradient))
        if missing > 0.0 and norm:
            change += gradient * (min(missing / norm, speed) / norm)
    return velocity + change if change.any() else velocity
