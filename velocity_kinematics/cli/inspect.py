"""The joints, limits, screw axes and collision pairs; at --q, the Jacobians and the analysis."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.table import Table

from velocity_kinematics.analysis.analysis import Analysis
from velocity_kinematics.analysis.directions import vector_text
from velocity_kinematics.analysis.scaling import structural_rank
from velocity_kinematics.cli.arguments import (
    add_analysis_arguments,
    add_collision_arguments,
    analysis_at,
    posture_of,
)
from velocity_kinematics.cli.output import Result, limit_notes, numbers, short, table
from velocity_kinematics.cli.pairs import pairs_report
from velocity_kinematics.display.drawing import draw_arm
from velocity_kinematics.display.glyphs import joint_colour
from velocity_kinematics.errors import GimbalLockError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TWIST_ROWS = ("ωx", "ωy", "ωz", "vx", "vy", "vz")
_JACOBIANS = {
    "space": ("about the base's origin, in base axes", _TWIST_ROWS),
    "body": ("about the tip, in its own axes", _TWIST_ROWS),
    "hybrid": ("about the tip, in base axes", _TWIST_ROWS),
    "analytic": ("rates of the position and the ZYX angles", ("x", "y", "z", "yaw", "pitch", "roll")),
}
_ANALYSIS_FIELDS = (
    *("length", "point", "singular_values", "sigma_min", "margin", "rank", "manipulability"),
    *("condition_number", "determinant", "families", "elbow"),
    *("lost_twists", "resisted_wrenches", "null_space"),
)
# rad or m: where a central difference's truncation and rounding errors are both about 1e-10.
_DIFFERENCE = 1e-5
_JOINTS_IN_LEGEND = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_analysis_arguments(parser)
    add_collision_arguments(parser)


def run(chain: Chain, args: argparse.Namespace) -> Result:
    q = posture_of(chain, args)
    report = analysis_at(chain, q, args)
    data = _arm_data(chain)
    data["collisions"], pairs = pairs_report(chain, q, args)
    text: list[Table | str] = [*_arm_text(chain, data), *pairs]
    if args.q is None:
        data["good_posture"] = q
        text.append(f"For the Jacobians, give a posture, such as: --q {numbers(q)}")
    else:
        outside, notes = limit_notes(chain, q)
        data |= {"q": q, "outside_limits": outside, "pose": chain.pose(q), "jacobians": _jacobians(chain, q)}
        data |= {"finite_difference_error": _difference_errors(chain, q), "analysis": _analysis_data(report)}
        text += [*_jacobian_text(chain, data), _analysis_text(report), *notes]
    return Result(data, text, lambda figure: _draw(figure, chain, q, report))


def _analysis_data(report: Analysis) -> dict[str, Any]:
    data = {name: getattr(report, name) for name in _ANALYSIS_FIELDS}
    parts = {
        name: vars(getattr(report, name)) for name in ("weakest", "linear_ellipsoid", "angular_ellipsoid")
    }
    return data | parts | {"description": report.describe()}


def _arm_data(chain: Chain) -> dict[str, Any]:
    limits, screws = chain.limits, chain.space_jacobian(np.zeros(len(chain.joint_names))).T
    joints = [
        {
            "name": name,
            "type": "prismatic" if chain.prismatic[index] else "revolute",
            "lower": limits.lower[index],
            "upper": limits.upper[index],
            "velocity": limits.velocity[index],
            "screw": screws[index],
        }
        for index, name in enumerate(chain.joint_names)
    ]
    arm = {
        "base": chain.base,
        "tip": chain.tip,
        "size": chain.size,
        "structural_rank": structural_rank(chain),
    }
    return arm | {"wrist_centre": chain.wrist_centre, "joints": joints}


def _arm_text(chain: Chain, data: dict[str, Any]) -> Iterator[Table | str]:
    centre = chain.wrist_centre
    wrist = (
        "no wrist centre"
        if centre is None
        else f"wrist centre at {vector_text(centre, 4)} m in the tip frame"
    )
    rank = data["structural_rank"]
    yield f"{chain.base} to {chain.tip}: size {short(chain.size)} m, rank {rank} at best, {wrist}"
    rows = (
        [*list(joint.values())[:-1], *(vector_text(part, 4) for part in joint["screw"].reshape(2, 3))]
        for joint in data["joints"]
    )
    headers = ("joint", "type", "lower", "upper", "velocity", "ω", "v")
    yield table("Limits in rad or m, and per second; screw axes at q = 0", headers, rows)


def _jacobians(chain: Chain, q: Array) -> dict[str, Array | None]:
    try:
        analytic = chain.analytic_jacobian(q)
    except GimbalLockError:
        analytic = None
    space, body, hybrid = chain.space_jacobian(q), chain.body_jacobian(q), chain.hybrid_jacobian(q)
    return {"space": space, "body": body, "hybrid": hybrid, "analytic": analytic}


def _difference_errors(chain: Chain, q: Array) -> dict[str, float]:
    """How far the Jacobians are from central differences of the pose T: Ṫ T⁻¹, T⁻¹ Ṫ and (ω, ṗ)."""
    steps = _DIFFERENCE * np.eye(len(q))
    rates = (chain.pose(q + steps) - chain.pose(q - steps)) / (2.0 * _DIFFERENCE)
    inverse = np.linalg.inv(chain.pose(q))
    space, body = (
        each[:, [2, 0, 1, 0, 1, 2], [1, 2, 0, 3, 3, 3]].T for each in (rates @ inverse, inverse @ rates)
    )
    estimates = {"space": space, "body": body, "hybrid": np.vstack([space[:3], rates[:, :3, 3].T])}
    exact = _jacobians(chain, q)
    return {name: float(np.abs(estimate - exact[name]).max()) for name, estimate in estimates.items()}


def _jacobian_text(chain: Chain, data: dict[str, Any]) -> Iterator[Table | str]:
    yield f"At q = {numbers(data['q'])} the tip is at {vector_text(data['pose'][:3, 3], 4)} m."
    for name, (meaning, labels) in _JACOBIANS.items():
        if (matrix := data["jacobians"][name]) is None:
            yield "No analytic Jacobian: a pitch of ±90° is gimbal lock, which is no singularity of the arm."
        else:
            rows = ([label, *row] for label, row in zip(labels, matrix.round(4).tolist(), strict=True))
            yield table(f"{name.capitalize()} Jacobian: {meaning}", ("", *chain.joint_names), rows)
    errors = ", ".join(f"{name} {error:.1e}" for name, error in data["finite_difference_error"].items())
    yield f"Largest difference from finite differences of the pose: {errors}"


def _analysis_text(report: Analysis) -> Table:
    rows = [
        ("verdict", report.describe()),
        *([("elbow", report.elbow)] if report.elbow else []),
        ("weakest direction", f"a {report.weakest.kind}, (ω, v) = {vector_text(report.weakest.twist, 3)}"),
        ("rank", f"{report.rank} of {report.structural_rank}"),
        ("singular values", numbers(report.singular_values)),
        ("margin, σ / length", short(report.margin)),
        ("manipulability", short(report.manipulability)),
        ("condition number", short(report.condition_number)),
        *([] if report.determinant is None else [("determinant", short(report.determinant))]),
        ("linear radii, m/s", numbers(report.linear_ellipsoid.radii)),
        ("angular radii, rad/s", numbers(report.angular_ellipsoid.radii)),
        *(("lost twist (ω, v)", vector_text(row, 3)) for row in report.lost_twists),
        *(("resisted wrench (m, f)", vector_text(row, 3)) for row in report.resisted_wrenches),
        *(("self-motion", vector_text(row, 3)) for row in report.null_space),
    ]
    where = f"{vector_text(report.point, 4)} m in the tip frame"
    return table(f"Analysis at {where}, with a length of {short(report.length)} m", ("", ""), rows)


def _draw(figure: Figure, chain: Chain, q: Array, report: Analysis) -> None:
    axes = figure.add_subplot(projection="3d")
    draw_arm(axes, chain, q, analysis=report)
    names = chain.joint_names[:_JOINTS_IN_LEGEND]
    keys = [axes.plot([], [], color=joint_colour(index))[0] for index in range(len(names))]
    figure.legend(keys, [f" {name}" for name in names], loc="center left")  # "_a" would be left out.
    figure.suptitle(f"Screw axes and linear-velocity ellipsoid, σ / length = {short(report.margin)}")
