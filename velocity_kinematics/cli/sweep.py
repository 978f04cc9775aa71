"""Nearness to a singularity along a joint path, through a family, or over a plane of the workspace."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.table import Table

from velocity_kinematics.analysis.analysis import Analysis
from velocity_kinematics.analysis.crossing import find_singularity
from velocity_kinematics.analysis.families import FAMILIES
from velocity_kinematics.cli import plane
from velocity_kinematics.cli.arguments import (
    Numbers,
    add_analysis_arguments,
    analysis_at,
    posture_of,
    steps_of,
)
from velocity_kinematics.cli.output import Result, limit_notes, numbers, progress, short, table
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Postures along a path, and points along each side of a plane: the default, and the most.
_PATH_STEPS, _PLANE_STEPS = (101, 10_001), (41, 301)
_TABLE_ROWS = 21


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "--to", action=Numbers, metavar="Q", help="along the straight joint path from --q to here"
    )
    what.add_argument("--family", choices=FAMILIES, help="through a singular posture, found by itself")
    what.add_argument(
        "--slice",
        type=plane.parse,
        nargs="?",
        const="z",
        metavar="AXIS=M",
        help="over a plane such as z=0.2, the tool turned as at --q (default: level with the tool)",
    )
    parser.add_argument(
        "--steps",
        type=int,
        help=f"postures on the path (default: {_PATH_STEPS[0]}), or along a slice's side ({_PLANE_STEPS[0]})",
    )
    add_analysis_arguments(parser)


def run(chain: Chain, args: argparse.Namespace) -> Result:
    if args.slice:
        return plane.run(chain, args, steps_of(args, *_PLANE_STEPS))
    steps = steps_of(args, *_PATH_STEPS)
    s, postures = _path(chain, args, steps)
    samples = []
    with progress("Sweeping", steps) as update:
        for place, q in zip(s, postures, strict=True):
            report = analysis_at(chain, q, args)
            samples.append({"s": place, "q": q} | _sample(report))
            update(advance=1)

    outside, notes = limit_notes(chain, postures)
    nearest = int(np.argmin([sample["margin"] for sample in samples]))
    data = {"joint_names": chain.joint_names, "length": report.length, "point": report.point}
    worst = samples[nearest]
    text: list[Table | str] = [
        f"From q = {numbers(postures[0])} to q = {numbers(postures[-1])}",
        _table(samples, nearest, report.length),
        f"Nearest at s = {short(worst['s'])}, q = {numbers(worst['q'])}: {worst['description']}",
        *notes,
    ]
    data |= {"outside_limits": outside, "nearest": nearest, "samples": samples}
    return Result(data, text, lambda figure: _draw(figure, samples, worst))


def _path(chain: Chain, args: argparse.Namespace, steps: int) -> tuple[Array, Array]:
    """The values of s, and the postures there."""
    if not args.family:
        return np.linspace(0.0, 1.0, steps), np.linspace(
            posture_of(chain, args), posture_of(chain, args, "to"), steps
        )
    if args.q is not None:
        raise InputError("--family finds its own posture; leave out --q, or sweep from it with --to")
    with progress("Searching", None):
        crossing = find_singularity(chain, args.family)
    s = np.linspace(-1.0, 1.0, steps)
    return s, crossing.posture + np.outer(s, crossing.direction)


def _sample(report: Analysis) -> dict[str, Any]:
    fields = ("singular_values", "sigma_min", "margin", "rank", "determinant", "families")
    words = {"weakest": vars(report.weakest), "description": report.describe()}
    return {name: getattr(report, name) for name in fields} | words


def _table(samples: list[dict[str, Any]], nearest: int, length: float) -> Table:
    """Evenly spread rows, and the nearest one."""
    shown = sorted({*np.linspace(0, len(samples) - 1, _TABLE_ROWS).round().astype(int).tolist(), nearest})
    square = samples[0]["determinant"] is not None
    sigmas = [f"σ{index + 1}" for index in range(len(samples[0]["singular_values"]))]
    rows = []
    for each in (samples[index] for index in shown):
        words = each["description"] if each["families"] else "healthy"
        rows.append([each["s"], *each["singular_values"].round(3), *[each["determinant"]] * square, words])
    title = f"Singular values in m, with a length of {short(length)} m"
    return table(title, ["s", *sigmas, *["det"] * square, "verdict"], rows)


def _draw(figure: Figure, samples: list[dict[str, Any]], worst: dict[str, Any]) -> None:
    s = [sample["s"] for sample in samples]
    square = worst["determinant"] is not None
    panels = figure.subplots(2 + square, sharex=True)
    sigmas = np.array([sample["singular_values"] for sample in samples])
    panels[0].plot(s, sigmas, label=[f"σ{index + 1}" for index in range(sigmas.shape[1])])
    panels[0].set(ylabel="singular values (m)", ylim=(0.0, None))
    if square:
        panels[1].plot(s, [sample["determinant"] for sample in samples])
        panels[1].set(ylabel="determinant")

    twists = np.array([sample["weakest"]["twist"] for sample in samples])
    # A direction has no sign of its own: take the one that continues the curve.
    twists[1:] *= np.cumprod(np.where((twists[1:] * twists[:-1]).sum(axis=1) < 0.0, -1.0, 1.0))[:, None]
    panels[-1].plot(s, twists[:, :3], "--", label=["ωx", "ωy", "ωz"])
    panels[-1].set_prop_cycle(None)
    panels[-1].plot(s, twists[:, 3:], label=["vx", "vy", "vz"])
    panels[-1].set(ylabel="weakest twist (rad/s, m/s)", xlabel="s along the path", ylim=(-1.05, 1.05))
    for panel in panels:
        panel.grid(alpha=0.3)
    for panel in (panels[0], panels[-1]):
        panel.legend(loc="center left", bbox_to_anchor=(1.0, 0.5))
    figure.suptitle(f"At s = {short(worst['s'])}, {worst['description']}")
