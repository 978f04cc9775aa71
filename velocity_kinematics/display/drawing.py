"""Shapes on Matplotlib's 3D axes. The caller makes the axes, so Matplotlib is not imported here."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.analysis.analysis import Analysis, analyze
from velocity_kinematics.analysis.monitor import MonitorSettings
from velocity_kinematics.display.arm_view import NAMESPACES, ArmView
from velocity_kinematics.display.glyphs import Glyph
from velocity_kinematics.errors import check_choice
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.chain import Chain

if TYPE_CHECKING:
    from mpl_toolkits.mplot3d import Axes3D

_SHOWN = tuple(name for name in NAMESPACES if name != "angular_ellipsoid")  # It would hide the linear one.
# Points of line width for a line as thick as the view is wide.
_POINTS_PER_VIEW = 380.0
_LABEL_COLUMNS = 44


def draw_arm(
    axes: Axes3D,
    chain: Chain,
    q: ArrayLike,
    rates: ArrayLike | None = None,
    *,
    analysis: Analysis | None = None,
    show: Collection[str] = _SHOWN,
    focus_joint: str = "",
) -> None:
    """Draw what `singularity_monitor` shows in RViz on Matplotlib axes made with `projection="3d"`.

    `show` names the monitor's namespaces to draw, and `analysis` defaults to `analyze(chain, q)`.
    """
    for name in [show] if isinstance(show, str) else show:
        check_choice("show", name, NAMESPACES)
    settings = MonitorSettings(focus_joint=focus_joint)
    settings.check(chain)
    count = (len(chain.joint_names),)
    posture = as_array(q, count, "q")
    report = analysis or analyze(chain, posture)
    speeds = None if rates is None else as_array(rates, count, "rates")
    scene = ArmView(chain, posture, report, settings, bool(report.families), speeds)
    draw_shapes(axes, [shape for shape in scene.shapes() if shape.namespace in show])


def draw_shapes(axes: Axes3D, shapes: Sequence[Glyph]) -> None:
    """Draw them, and fit the view around them with the same scale on each axis."""
    span = _fit_view(axes, shapes)
    for shape in shapes:
        paint = {"color": shape.colour, "alpha": shape.opacity}
        width = _POINTS_PER_VIEW * shape.width / span
        if shape.kind == "line":
            corners = {"marker": "o", "markersize": 1.3 * width} if len(shape.points) > 2 else {}
            axes.plot(*shape.points.T, linewidth=width, solid_capstyle="round", **corners, **paint)
        elif shape.kind == "arrow":
            tail, head = shape.points
            head_share = min(0.35, 5.0 * shape.width / float(np.linalg.norm(head - tail)))
            axes.quiver(*tail, *(head - tail), linewidth=width, arrow_length_ratio=head_share, **paint)
        elif shape.kind == "ellipsoid":
            axes.plot_surface(*_surface(shape), linewidth=0, **paint)
        else:
            words = textwrap.fill(shape.text, _LABEL_COLUMNS)
            ground = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
            axes.text(
                *shape.points[0],
                words,
                ha="center",
                size=9,
                parse_math=False,
                bbox=ground,
                zorder=99,
                in_layout=False,
                **paint,
            )


def _surface(shape: Glyph) -> Array:
    """x, y and z of a mesh on an ellipsoid."""
    around, down = np.meshgrid(np.linspace(0.0, 2.0 * np.pi, 25), np.linspace(0.0, np.pi, 13))
    sphere = np.array([np.cos(around) * np.sin(down), np.sin(around) * np.sin(down), np.cos(down)])
    return np.asarray(np.tensordot(shape.rotation * shape.radii, sphere, 1) + shape.points[0, :, None, None])


def _fit_view(axes: Axes3D, shapes: Sequence[Glyph]) -> float:
    """Returns the longest side, in m. The tool's screw axis may be far away, and does not count."""
    near = [shape for shape in shapes if shape.namespace != "tool_screw"] or shapes
    reaches = [(shape.points, np.linalg.norm(shape.rotation * shape.radii, axis=1)) for shape in near]
    corners = np.vstack(
        [points + sign * reach for points, reach in reaches for sign in (-1, 1)] or [np.eye(3)]
    )
    middle, sides = (corners.max(axis=0) + corners.min(axis=0)) / 2.0, np.ptp(corners, axis=0)
    sides = np.maximum(sides, 0.6 * sides.max() or 1.0)
    for name, centre, side in zip("xyz", middle, sides, strict=True):
        axes.set(**{f"{name}lim": (centre - side / 2.0, centre + side / 2.0), f"{name}label": f"{name} (m)"})
    axes.set_box_aspect(sides)
    axes.locator_params(nbins=4)
    return float(sides.max())
