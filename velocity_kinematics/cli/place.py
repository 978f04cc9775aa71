"""check --place: the highest speed along a path, for each place of the part on a table."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.table import Table

from velocity_kinematics.analysis.directions import vector_text
from velocity_kinematics.cli.arguments import steps_of
from velocity_kinematics.cli.maps import draw_map, map_table, mark_best
from velocity_kinematics.cli.output import Result, numbers, progress
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.planning.check_path import PathChecker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STEPS, _MOST_STEPS = 20, 100
_TITLE = "Highest speed in m/s, by the place of the part's middle"


def run(chain: Chain, checker: PathChecker, poses: Array, args: argparse.Namespace) -> Result:
    steps = steps_of(args, STEPS, _MOST_STEPS)
    if not np.ptp(poses[:, :3, 3], axis=0).any():
        raise InputError("--place needs a path on which the tool moves; for one pose, use sweep --slice")
    base = chain.joint_origins(np.zeros(len(chain.joint_names)))[0, :2]
    area = args.area or (base[:, None] + (-chain.extent, chain.extent)).ravel().tolist()
    if len(area) != 4 or area[0] >= area[1] or area[2] >= area[3]:
        raise InputError("--area needs four values: the least and the greatest x, then those of y")
    x, y = np.linspace(area[::2], area[1::2], steps).T
    points = poses[:, :2, 3]
    middle = 0.5 * (points.min(axis=0) + points.max(axis=0))
    shifts = np.stack(np.meshgrid(x, y), axis=-1) - middle

    speeds = np.zeros((steps, steps))
    with progress("Placing", steps**2) as update:
        for cell in np.ndindex(steps, steps):
            speeds[cell] = checker.quick_speed(_shifted(poses, shifts[cell]))
            update(advance=1)
    best = _place(checker, poses, np.zeros(2), middle)  # Where the part is may beat every point of the grid.
    if speeds.any():
        # Among places that are as fast, the nearest to where the part is.
        merit = speeds.round(3) - 1e-6 * np.linalg.norm(shifts, axis=-1) - (speeds == 0.0)
        cell = np.unravel_index(merit.argmax(), speeds.shape)
        moved = _place(checker, poses, shifts[cell], middle)
        if moved and not (best and best["max_speed"] >= moved["max_speed"]):
            best = moved
    data = {
        "columns": {"axis": "x", "at": x},
        "rows": {"axis": "y", "at": y},
        "max_speed": np.where(speeds > 0.0, speeds, np.nan),
        "best": best,
    }
    return Result(data, _text(data), lambda figure: _draw(figure, data, points, base))


def _place(checker: PathChecker, poses: Array, shift: Array, middle: Array) -> dict[str, Any] | None:
    """The full check of one place; `None` if the path is not feasible there."""
    check = checker.check(_shifted(poses, shift))
    if not check.feasible:
        return None
    found = {"max_speed": check.max_speed, "limited_by": check.limited_by, "q": check.positions[0]}
    return {"position": shift + middle, "shift": shift} | found


def _shifted(poses: Array, shift: Array) -> Array:
    moved = poses.copy()
    moved[:, :2, 3] += shift
    return moved


def _text(data: dict[str, Any]) -> list[Table | str]:
    speeds, best = data["max_speed"], data["best"]
    if best is None:
        return [f"The path is feasible at none of {speeds.size} places. Without --place, check says why."]
    return [
        map_table(_TITLE, data, speeds),
        f"The path is feasible at {(~np.isnan(speeds)).sum()} of {speeds.size} places.\n"
        f"Best place: {vector_text(best['position'], 3)} m, at up to {best['max_speed']:.3g} m/s. "
        f"Move the part by {vector_text(best['shift'], 3)} m.\n"
        f"Start at q = {numbers(best['q'].round(4))}.",
    ]


def _draw(figure: Figure, data: dict[str, Any], points: Array, base: Array) -> None:
    axes, best = draw_map(figure, _TITLE, data, data["max_speed"], "m/s; white is not feasible"), data["best"]
    axes.plot(*base, "ks", markersize=9, label="the arm's base")
    axes.plot(*points.T, color="black", linestyle="--", label="the path as given")
    if best:
        axes.plot(
            *(points + best["shift"]).T, color="tab:red", linewidth=2, label="the path at the best place"
        )
        mark_best(axes, *best["position"])
    figure.legend(loc="lower center", ncol=4, frameon=False)
    figure.supxlabel(" ")  # Leaves room for the legend.
