"""sweep --slice: a map of the nearness to a singularity, for deciding where a workpiece goes."""

from __future__ import annotations

import argparse
import re
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.table import Table

from velocity_kinematics.analysis.directions import vector_text
from velocity_kinematics.analysis.scaling import NEAR_SINGULAR, ControlledAxes, structural_rank
from velocity_kinematics.analysis.workspace import postures_on_grid
from velocity_kinematics.cli.arguments import analysis_at, axes_options, number, posture_of
from velocity_kinematics.cli.maps import draw_map, map_table, mark_best
from velocity_kinematics.cli.output import Result, numbers, progress, short
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The map goes this share of the arm's size to each side of the shoulder.
_HALF_SIDE = 1.05


def parse(word: str) -> tuple[str, float | None]:
    """The axis that the plane is square to, and where on it, if that is given."""
    if not (match := re.fullmatch(r"([xyz])(?:=(.+))?", word.lower())):
        raise argparse.ArgumentTypeError(f"{word.strip()!r} is not a plane such as z=0.2, y=0 or x=0.5")
    return match[1], None if match[2] is None else number(match[2])


def run(chain: Chain, args: argparse.Namespace, steps: int) -> Result:
    q = posture_of(chain, args)
    length = analysis_at(chain, q, args).length
    normal = "xyz".index(args.slice[0])
    level = chain.pose(q)[normal, 3] if args.slice[1] is None else args.slice[1]
    across, up = (axis for axis in range(3) if axis != normal)
    origins = chain.joint_origins(q)
    shoulder = np.append(origins[0, :2], origins[:2, 2][-1])
    sides = shoulder + _HALF_SIDE * chain.extent * np.linspace(-1.0, 1.0, steps)[:, None]
    grid = np.full((steps, steps, 3), level)
    grid[..., across], grid[..., up] = np.meshgrid(sides[:, across], sides[:, up])

    axes = ControlledAxes.named(*axes_options(args).values())
    if axes.complete and structural_rank(chain) < 6:
        axes = ControlledAxes.named(("x", "y", "z"))

    with progress("Mapping", 1) as update:
        postures = postures_on_grid(chain, q, grid, axes, lambda done: update(completed=done))
        margin = np.full((steps, steps), np.nan)
        for row, column in np.argwhere(~np.isnan(postures[..., 0])):
            margin[row, column] = analysis_at(chain, postures[row, column], args).margin

    data = {
        "plane": {"axis": args.slice[0], "at": level},
        "columns": {"axis": "xyz"[across], "at": sides[:, across]},
        "rows": {"axis": "xyz"[up], "at": sides[:, up]},
        "q": q,
        "holds_orientation": axes.rows[:3] == (0, 1, 2),
        "length": length,
        "margin": margin,
        "best": _best(margin, grid, postures),
    }
    return Result(data, _text(data), lambda figure: _draw(figure, data))


def _best(margin: Array, grid: Array, postures: Array) -> dict[str, Any] | None:
    """The point whose neighbourhood is healthiest at its worst, since a workpiece has a size."""
    if np.isnan(margin).all():
        return None
    padded = np.pad(np.nan_to_num(margin), 1)
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).min(axis=(2, 3))
    place = np.unravel_index(np.nanargmax(around + 1e-6 * margin), margin.shape)
    return {"position": grid[place], "margin": margin[place], "q": postures[place]}


def _title(data: dict[str, Any]) -> str:
    tool = "the tool's orientation held" if data["holds_orientation"] else "the tool free to turn"
    return f"σ / length in the plane {data['plane']['axis']} = {short(data['plane']['at'])} m, with {tool}"


def _text(data: dict[str, Any]) -> list[Table | str]:
    margin, best = data["margin"], data["best"]
    if best is None:
        return [
            _title(data),
            f"No point of this plane was reached with the tool turned as at q = {numbers(data['q'])}.",
        ]
    reached, near = int((~np.isnan(margin)).sum()), int((margin < NEAR_SINGULAR).sum())
    return [
        map_table(_title(data), data, margin),
        f"With the tool turned as at q = {numbers(data['q'])}, "
        f"{reached} of {margin.size} points were reached; "
        f"{near} of them are near a singularity (below {NEAR_SINGULAR}).",
        f"Best place: {vector_text(best['position'], 3)} m, with σ / length = {best['margin']:.2f} "
        f"at q = {numbers(best['q'].round(3))}",
    ]


def _draw(figure: Figure, data: dict[str, Any]) -> None:
    margin, rows, columns, best = data["margin"], data["rows"], data["columns"], data["best"]
    axes = draw_map(figure, _title(data), data, margin, "σ / length; white is out of reach")
    row, column = np.nonzero(margin < NEAR_SINGULAR)
    axes.plot(columns["at"][column], rows["at"][row], "x", color="tab:red", label=f"below {NEAR_SINGULAR}")
    if best:
        mark_best(axes, *(best["position"]["xyz".index(side["axis"])] for side in (columns, rows)))
    axes.legend(loc="upper left")
