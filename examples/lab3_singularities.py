"""Lab 3: through the shoulder, elbow and wrist singularities.

At s = 0 the last singular value is zero and the determinant changes sign, whatever the length and the
reference point. The other values, and the lost direction, depend on both.
"""

import numpy as np
from lab_window import row, run

from velocity_kinematics import Chain, analyze, bundled_urdf, draw_arm, find_singularity

ARM = Chain.from_urdf_file(bundled_urdf("arm6r"))
POINTS = {"wrist centre": ARM.wrist_centre, "tool tip": (0, 0, 0)}
CROSSINGS = {family: find_singularity(ARM, family) for family in ("elbow", "shoulder", "wrist")}
SLIDERS = {"s": ("s", -1, 1, 0), "length": ("length L (m)", 0.05, 1.05, 0.3)}
CHOICES = {"family": tuple(CROSSINGS), "point": tuple(POINTS)}


def posture(family, s):
    return CROSSINGS[family].posture + s * CROSSINGS[family].direction


def draw(figure, s, length, family, point):
    here = analyze(ARM, posture(family, s), length, POINTS[point])
    axes = figure.add_axes((0, 0.05, 0.55, 0.92), projection="3d")
    draw_arm(axes, ARM, posture(family, s), analysis=here)

    path = np.linspace(-1, 1, 81)
    reports = [analyze(ARM, posture(family, each), length, POINTS[point]) for each in path]
    sigmas, determinant = figure.subplots(2, sharex=True, gridspec_kw={"left": 0.65, "right": 0.97})
    sigmas.plot(path, [report.singular_values for report in reports])
    sigmas.set(ylabel="singular values (m)", ylim=(0, None))
    determinant.plot(path, [report.determinant for report in reports])
    determinant.set(ylabel="determinant (m⁶)", xlabel="s")
    for panel in (sigmas, determinant):
        panel.axvline(s, color="grey")
        panel.grid(alpha=0.3)
    return [
        row("posture (rad)", posture(family, s)),
        row("singular values (m)", here.singular_values),
        row("weakest: (ω, v)", here.weakest.twist),
        row("ellipsoid (m/s)", here.linear_ellipsoid.radii),
        "",
        f"rank {here.rank}; the weakest direction is a {here.weakest.kind}",
        here.describe(),
    ]


if __name__ == "__main__":
    run(draw, __doc__, SLIDERS, CHOICES)
