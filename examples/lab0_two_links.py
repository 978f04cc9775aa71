"""Lab 0: two links in a plane, and their 2×2 Jacobian.

Each column of the Jacobian is the velocity that one joint gives the tip at 1 rad/s. It stands square to the
line from that joint to the tip. The ellipse holds every velocity that joint rates of norm 1 can give.

1. At which elbow angles θ2 does the ellipse become a line, and in which direction can the tip not move then?
2. At which θ2 is |det J|, and so the ellipse's area, largest? Does θ1 change it?
"""

import numpy as np
from lab_window import COLOURS, row, run

from velocity_kinematics import Chain, exp_twist

SLIDERS = {
    "q1": ("θ1 (°)", -180, 180, 20),
    "q2": ("θ2 (°)", -180, 180, 70),
    "upper": ("first link (m)", 0.1, 0.6, 0.5),
    "fore": ("second link (m)", 0.1, 0.6, 0.4),
}
CHOICES = {}
SHOWN_FOR = 0.5  # s: an arrow shows where its velocity leads in this time.


def two_links(upper, fore):
    """Both joints turn about z. A joint at the point p has the screw (ω, p × ω)."""
    screws = [(0, 0, 1, 0, 0, 0), (0, 0, 1, 0, -upper, 0)]
    return Chain.from_screws(screws, home=exp_twist((0, 0, 0, upper + fore, 0, 0)))


def planar_jacobian(arm, q):
    """The rows for the tip's velocity along x and y."""
    return arm.hybrid_jacobian(q)[..., 3:5, :]


def draw(figure, q1, q2, upper, fore):
    arm, q = two_links(upper, fore), np.radians([q1, q2])
    joints, tip, jacobian = arm.joint_origins(q)[:, :2], arm.pose(q)[:2, 3], planar_jacobian(arm, q)
    plane, curve = figure.subplots(1, 2, gridspec_kw={"wspace": 0.25})
    plane.plot(*np.vstack([joints, tip]).T, "o-", color="grey", linewidth=6, markersize=10)
    for index, (joint, column) in enumerate(zip(joints, jacobian.T, strict=True)):
        plane.plot(*np.transpose([joint, tip]), ":", color=COLOURS[index])
        arrow = {"color": COLOURS[index], "width": 0.012, "length_includes_head": True, "zorder": 3}
        plane.arrow(*tip, *SHOWN_FOR * column, label=f"column {index + 1}", **arrow)
    angles = np.linspace(-np.pi, np.pi, 121)
    ellipse = tip[:, None] + SHOWN_FOR * jacobian @ [np.cos(angles), np.sin(angles)]
    plane.fill(*ellipse, facecolor="#0073b322", edgecolor="black", label="joint rates of norm 1")
    side = (-1.25 * (upper + fore), 1.25 * (upper + fore))
    plane.set(xlim=side, ylim=side, aspect="equal", xlabel="x (m)", ylabel="y (m)")
    plane.legend(loc="lower left")

    postures = np.column_stack([np.full_like(angles, q[0]), angles])
    curve.plot(np.degrees(angles), np.linalg.det(planar_jacobian(arm, postures)), color="black")
    curve.axvline(q2, color="grey")
    curve.set(xlabel="θ2 (°)", ylabel="det J (m²)", xticks=range(-180, 181, 90))
    curve.grid(alpha=0.3)
    directions, radii, _ = np.linalg.svd(jacobian)
    return [
        row("J, row x (m/rad)", jacobian[0]),
        row("J, row y (m/rad)", jacobian[1]),
        "",
        row("det J (m²)", [np.linalg.det(jacobian)]) + "  = l₁ l₂ sin θ2",
        row("ellipse radii (m/s)", radii),
        row("weakest direction", directions[:, 1]),
    ]


if __name__ == "__main__":
    run(draw, __doc__, SLIDERS, CHOICES)
