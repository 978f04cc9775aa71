"""Lab 3: through the shoulder, elbow and wrist singularities.

The slider s moves one joint through a singular posture, which lies at s = 0.

1. At s = 0, can another length or point lift the last singular value from zero? What do they change?
2. In which family does the ellipsoid of linear velocities not go flat, and what is lost there?
"""

from contextlib import suppress
from functools import cache

import numpy as np
from lab_window import row, run_on_arm

from velocity_kinematics import InputError, analyze, draw_arm, find_singularity

POINTS = {"wrist": None, "tip": (0, 0, 0)}


@cache
def crossings(arm):
    """Those of the three families that this arm has."""
    found = {}
    for family in ("elbow", "shoulder", "wrist"):
        with suppress(InputError):
            found[family] = find_singularity(arm, family)
    if not found:
        raise InputError("this arm has no shoulder, elbow or wrist singularity inside its limits")
    return found


def controls(arm):
    sliders = {
        "s": ("s", -1, 1, 0),
        "length": ("length L (m)", 0.05 * arm.size, 1.2 * arm.size, arm.size / 3),
    }
    return sliders, {"family": tuple(crossings(arm)), "point": tuple(POINTS)}


def posture(arm, family, s):
    crossing = crossings(arm)[family]
    return crossing.posture + s * crossing.direction


def draw(figure, arm, s, length, family, point):
    here = analyze(arm, posture(arm, family, s), length, POINTS[point])
    axes = figure.add_axes((0, 0.1, 0.55, 0.82), projection="3d")
    draw_arm(axes, arm, posture(arm, family, s), analysis=here)

    path = np.linspace(-1, 1, 81)
    reports = [analyze(arm, posture(arm, family, each), length, POINTS[point]) for each in path]
    sigmas, determinant = figure.subplots(2, sharex=True, gridspec_kw={"left": 0.65, "right": 0.97})
    sigmas.plot(path, [report.singular_values for report in reports])
    sigmas.set(ylabel="singular values (m)", ylim=(0, None))
    product = "manipulability" if here.determinant is None else "determinant"  # Only a square matrix has one.
    determinant.plot(path, [getattr(report, product) for report in reports])
    determinant.set(ylabel=product, xlabel="s")
    for panel in (sigmas, determinant):
        panel.axvline(s, color="grey")
        panel.grid(alpha=0.3)
    return [
        row("posture (rad)", posture(arm, family, s)),
        row("singular values (m)", here.singular_values),
        row("weakest: (ω, v)", here.weakest.twist),
        row("ellipsoid (m/s)", here.linear_ellipsoid.radii),
        "",
        f"rank {here.rank}; the weakest direction is a {here.weakest.kind}",
        here.describe(),
    ]


if __name__ == "__main__":
    run_on_arm(draw, __doc__, controls)
