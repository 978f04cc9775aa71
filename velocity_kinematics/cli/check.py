"""Whether the tool can follow the poses in a CSV file, how fast, and where to put the part."""

from __future__ import annotations

import argparse
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.table import Table

from velocity_kinematics.analysis.scaling import NEAR_SINGULAR
from velocity_kinematics.cli import place
from velocity_kinematics.cli.arguments import (
    Numbers,
    add_axes_arguments,
    add_collision_arguments,
    axes_options,
    number,
    posture_of,
)
from velocity_kinematics.cli.output import Result, numbers, progress, table
from velocity_kinematics.cli.path_file import LENGTH_UNITS, PathFile, read_path_file
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.limits_file import read_limits_file
from velocity_kinematics.planning.check_path import JOINTS_ONLY, PathCheck, PathChecker
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.shapes import Plane

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Coordinates of more than this many times the arm's extent were probably not meant as metres.
_FAR = 5.0
_TITLE_COLUMNS = 115


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a CSV file with x, y, z, and qx, qy, qz, qw or roll, pitch, yaw")
    add("--units", choices=LENGTH_UNITS, help="of x, y and z in the file (default: m)")
    add_axes_arguments(parser)
    add(
        "--max-acceleration",
        type=number,
        default=JOINTS_ONLY.max_acceleration,
        metavar="A",
        help="the servo's limit for each joint, rad/s² (default: %(default)s)",
    )
    add("--limits", metavar="FILE", help="a joint_limits.yaml")
    add_collision_arguments(parser)
    add("--table", type=number, metavar="Z", help="keep the arm above this height in m; implies --collisions")
    add("--place", action="store_true", help="move the part along x and y, and map the highest speed")
    add(
        "--area",
        action=Numbers,
        metavar="M",
        help="for the part's middle: x from, to, y from, to (default: all in reach)",
    )
    add("--steps", type=int, help=f"places along each side of the map (default: {place.STEPS})")


def run(chain: Chain, args: argparse.Namespace) -> Result:
    if args.place and args.q is not None:
        raise InputError("--place finds a start for each place; leave out --q")
    if not args.place and (args.area or args.steps is not None):
        raise InputError("--area and --steps belong to --place")
    settings = replace(JOINTS_ONLY, max_acceleration=args.max_acceleration, **axes_options(args))
    file = read_path_file(Path(args.path).expanduser(), args.units, args.degrees)
    if not file.has_orientation and not {"x", "y", "z"} >= set(settings.controlled_axes or ["all"]):
        raise InputError(
            f"{Path(args.path).name} has no columns qx, qy, qz, qw or roll, pitch, yaw; "
            "add them, or leave the orientation free with --controlled-axes x y z"
        )
    if args.limits:
        chain = read_limits_file(Path(args.limits).expanduser(), chain)
    checker = PathChecker(chain, settings, _collisions(chain, args))
    if args.place:
        found = place.run(chain, checker, file.poses, args)
        return replace(found, text=[*found.text, *([] if found.data["best"] else _unit_hint(chain, file))])
    start = None if args.q is None else posture_of(chain, args)
    with progress("Checking", None):
        check = checker.check(file.poses, start)
    line = None if check.feasible else file.lines[min(len(check.positions), len(file.lines) - 1)]
    data: dict[str, Any] = vars(check) | {
        "joint_names": chain.joint_names,
        "line": line,
        "profile": vars(check.profile),
    }
    text = _text(chain, check, line) + ([] if check.feasible else _unit_hint(chain, file))
    return Result(data, text, lambda figure: _draw(figure, chain, check))


def _collisions(chain: Chain, args: argparse.Namespace) -> CollisionModel | None:
    if not (args.collisions or args.package_dir or args.srdf or args.table is not None):
        return None
    with progress("Reading the collision geometry", None):
        model = CollisionModel(chain, args.package_dir, args.srdf)
    if args.table is not None:
        model.add(Plane("table", (0.0, 0.0, args.table), (0.0, 0.0, 1.0)))
    return model


def _unit_hint(chain: Chain, file: PathFile) -> list[Table | str]:
    farthest = np.abs(file.poses[:, :3, 3]).max()
    hint = f"The file has a coordinate of {farthest:g} m. If it is in millimetres, add --units mm."
    return [hint] if farthest > _FAR * chain.extent else []


def _verdict(check: PathCheck) -> str:
    if not check.feasible:
        return f"Not feasible: {check.reason}."
    poses, length = len(check.distances), check.distances[-1]
    if not length:
        return "Feasible: the path is a single pose."
    speed = f"at up to {check.max_speed:.3g} m/s"
    return f"Feasible: {poses} poses, {length:.3f} m long, {speed}.\nSlowest: {check.limited_by}."


def _text(chain: Chain, check: PathCheck, line: int | None) -> list[Table | str]:
    verdict, profile = _verdict(check) + (f"\nSee line {line} of the file." if line else ""), check.profile
    if not len(check.positions):
        return [verdict]
    ranges = profile.postures.min(axis=0).round(3), profile.postures.max(axis=0).round(3)
    rows = zip(chain.joint_names, chain.limits.lower, *ranges, chain.limits.upper, strict=True)
    return [
        f"{verdict}\nStart at q = {numbers(check.positions[0].round(4))}. "
        f"The least σ / length is {profile.margins.min():.3f}.",
        table(
            "The joints' travel, in rad or m", ("joint", "lower limit", "least", "most", "upper limit"), rows
        ),
    ]


def _draw(figure: Figure, chain: Chain, check: PathCheck) -> None:
    joints, margin, speed = panels = figure.subplots(3, sharex=True)
    profile, limits = check.profile, chain.limits
    lines = joints.plot(profile.distances, profile.postures)
    joints.set_ylim(joints.get_ylim())  # Only the limits that the joints come near are shown.
    for line, *bounds in zip(lines, limits.lower, limits.upper, strict=True):
        for bound in filter(np.isfinite, bounds):
            joints.axhline(bound, color=line.get_color(), linestyle=":", linewidth=1)
    names = [f" {name}" for name in chain.joint_names]  # "_a" would be left out.
    joints.legend(lines, names, loc="center left", bbox_to_anchor=(1.0, 0.5), title="dotted: limits")
    joints.set(ylabel="joints (rad or m)")
    margin.plot(profile.distances, profile.margins, color="black")
    margin.axhline(NEAR_SINGULAR, color="tab:red", linestyle="--", label="near a singularity")
    margin.set(ylabel="margin, σ / length", ylim=(0.0, None))
    speed.plot(profile.distances, profile.speeds, color="black")
    if check.feasible and check.limited_by:
        speed.axhline(check.max_speed, color="tab:green", linestyle="--", label="highest constant speed")
    speed.set(ylabel="allowed speed (m/s)", xlabel="along the path (m)", ylim=(0.0, None))
    for panel in panels:
        panel.grid(alpha=0.3)
        if not check.feasible:
            end = profile.distances.max(initial=0.0)
            panel.axvspan(
                end, check.distances[-1], color="0.85", label="not reached" if panel is speed else None
            )
    for panel in (margin, speed):
        if panel.get_legend_handles_labels()[0]:
            panel.legend(loc="center left", bbox_to_anchor=(1.0, 0.5))
    title = (textwrap.fill(line, _TITLE_COLUMNS) for line in _verdict(check).splitlines())
    figure.suptitle("\n".join(title), size=10)
