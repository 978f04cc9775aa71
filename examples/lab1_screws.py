"""Lab 1: two rotations about skew axes add up to a screw with pitch.

Axis A is the z axis. Axis B is horizontal, and passes it at a distance r.

1. For which r does the sum have no pitch, so that a point goes round in a circle?
2. Where does the sum's axis cross the gap between A and B when both turn equally fast? And when B is faster?
"""

import numpy as np
from lab_window import COLOURS, row, run

from velocity_kinematics import Screw, exp_twist, velocity_at

SLIDERS = {
    "distance": ("r (m)", -0.5, 0.5, 0.3),
    "heading": ("heading of B (°)", -180, 180, 0),
    "rate_a": ("rate of A (rad/s)", -2, 2, 1.0),
    "rate_b": ("rate of B (rad/s)", -2, 2, 0.6),
}
CHOICES = {}


def screws(distance, heading, rate_a, rate_b):
    """A, B and their sum. Twists add because the fields of velocities do."""
    cos, sin = np.cos(np.radians(heading)), np.sin(np.radians(heading))
    a = Screw(direction=(0, 0, 1), magnitude=rate_a)
    b = Screw(direction=(cos, sin, 0), point=(-distance * sin, distance * cos, 0), magnitude=rate_b)
    return a, b, Screw.from_twist(a.twist + b.twist)


def draw(figure, **values):
    a, b, total = screws(**values)
    axes = figure.add_axes((0, 0.05, 0.6, 0.92), projection="3d")
    above = figure.add_axes((0.67, 0.14, 0.3, 0.7))
    for screw, name, colour in zip((a, b, total), ("A", "B", "A + B"), COLOURS, strict=False):
        ends = screw.point + np.outer([-0.8, 0.8], screw.direction)
        axes.plot(*ends.T, color=colour, linewidth=3 if screw is total else 1.5, label=name)
        above.plot(*ends.T[:2], color=colour)
        above.plot(*screw.point[:2], "o", color=colour)
    # In a perspective, any two lines seem to meet. The shortest way from one to the other shows the gap.
    gap = np.array([a.point, b.point])
    axes.plot(*gap.T, "o--", color="red", markersize=4, label="the gap r")
    above.plot(*gap.T[:2], "--", color="red", zorder=1)
    axes.view_init(elev=30, azim=-20)

    # A point beside the sum's axis, carried by the sum for one turn each way.
    start = total.point + 0.12 * np.cross(b.direction, a.direction)
    unit = total.twist / (total.magnitude or 1.0)
    angles = np.linspace(-2 * np.pi, 2 * np.pi, 97)
    helix = np.array([exp_twist(unit * angle)[:3] @ np.append(start, 1) for angle in angles])
    axes.plot(*helix.T, color="grey", label="path of a point")
    axes.quiver(
        *helix[::12].T, *velocity_at(total.twist, helix[::12]).T, color="black", linewidth=1, length=0.6
    )

    box = (-0.8, 0.8)
    axes.set(
        xlim=box, ylim=box, zlim=box, xlabel="x (m)", ylabel="y (m)", zlabel="z (m)", box_aspect=(1, 1, 1)
    )
    axes.locator_params(nbins=4)
    above.set(xlim=box, ylim=box, aspect="equal", xlabel="x (m)", ylabel="y (m)")
    above.set_title("From above, where A is a point")
    figure.legend(loc="upper left")
    return [
        row("A: (ω, v)", a.twist),
        row("B: (ω, v)", b.twist),
        row("A + B", total.twist),
        "",
        row("axis direction", total.direction),
        row("axis point (m)", total.point),
        row("pitch h (m/rad)", [total.pitch]),
        row("velocity on the axis", velocity_at(total.twist, total.point)) + "  = h ω",
    ]


if __name__ == "__main__":
    run(draw, __doc__, SLIDERS, CHOICES)
