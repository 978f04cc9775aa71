"""Hold a twist for a time, under one control law or several side by side."""

from __future__ import annotations

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.table import Table

from velocity_kinematics.analysis.directions import vector_text
from velocity_kinematics.cli.arguments import Numbers, add_axes_arguments, axes_options, number, posture_of
from velocity_kinematics.cli.output import Result, limit_notes, numbers, progress, table
from velocity_kinematics.control.settings import LAWS
from velocity_kinematics.display.animation import animate
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.planning.check_path import JOINTS_ONLY
from velocity_kinematics.references.commands import TwistCommand
from velocity_kinematics.sim.rollout import Rollout, simulate, step_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MILLI = 1e3
# Each row of the table: its label, its key in the JSON, and the factor to the label's unit.
_ROWS = (
    ("largest path error, mm", "max_path_error", _MILLI),
    ("largest turn error, mrad", "max_turn_error", _MILLI),
    ("short of the target at the end, mm", "end_error", _MILLI),
    ("fastest joint, rad/s or m/s", "max_rate", 1.0),
    ("fastest joint, share of its limit", "max_rate_share", 1.0),
    ("smallest singular value, m", "min_sigma", 1.0),
)
# mm: a logarithmic axis needs a floor, and nothing below a nanometre matters.
_LEAST_ERROR = 1e-6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, usual = parser.add_argument, " (default: %(default)s)"
    add("--linear", action=Numbers, metavar="V", help="the tool's velocity x y z, in m/s")
    add("--angular", action=Numbers, metavar="W", help="its angular velocity x y z, in rad/s")
    add("--frame", choices=("base", "tool"), default="base", help=f"whose axes these are in{usual}")
    add("--duration", type=number, default=2.0, metavar="S", help=f"seconds{usual}")
    add("--dt", type=number, default=0.002, metavar="S", help=f"the control period{usual}")
    add("--law", nargs="+", action="extend", choices=LAWS, help="path is this package's (default: all three)")
    add("--damping", type=number, default=JOINTS_ONLY.damping, help=f"λ of the damped law{usual}")
    add("--pose-gain", type=number, default=0.0, metavar="K", help=f"the textbook laws' feedback, 1/s{usual}")
    add(
        "--max-acceleration",
        type=number,
        default=JOINTS_ONLY.max_acceleration,
        metavar="A",
        help=f"the path law's limit for each joint, rad/s²{usual}",
    )
    add_axes_arguments(parser)


def run(chain: Chain, args: argparse.Namespace) -> Result:
    if args.linear is None and args.angular is None:
        raise InputError("give a twist: --linear X Y Z, --angular X Y Z, or both")
    q, laws = posture_of(chain, args), dict.fromkeys(args.law or LAWS)
    linear, angular = (np.zeros(3) if part is None else part for part in (args.linear, args.angular))
    command = TwistCommand(linear, angular, args.frame)
    # The textbook laws have no limit on the tool's speed, so ours is compared without one.
    settings = replace(JOINTS_ONLY, max_acceleration=args.max_acceleration, **axes_options(args))
    with progress("Simulating", len(laws) * step_count(args.duration, args.dt)) as update:
        options = {
            "damping": args.damping,
            "pose_gain": args.pose_gain,
            "on_step": partial(update, advance=1),
        }
        runs = {
            law: simulate(chain, q, command, args.duration, args.dt, law=law, settings=settings, **options)
            for law in laws
        }

    summaries = {law: _summary(chain, rollout) for law, rollout in runs.items()}
    twist = f"{vector_text(command.linear, 4)} m/s and {vector_text(command.angular, 4)} rad/s"
    title = f"{twist} in {args.frame} axes, for {args.duration:g} s in steps of {args.dt:g} s"
    rows = [[label, *(each[key] * factor for each in summaries.values())] for label, key, factor in _ROWS]
    rows.append(
        ["joints past a limit", *(", ".join(each["outside_limits"]) or "none" for each in summaries.values())]
    )
    text: list[Table | str] = [f"From q = {numbers(q)}", table(title, ["", *runs], rows)]
    if "path" in runs:
        spans = Counter(runs["path"].messages[1:])
        times = ([message, count * args.dt] for message, count in spans.items())
        text.append(table("What the path law said", ["status", "for, s"], times))
    data = {"joint_names": chain.joint_names, "q": q, "command": vars(command), "dt": args.dt}
    data["laws"] = {law: summaries[law] | vars(rollout) for law, rollout in runs.items()}
    return Result(
        data, text, lambda figure: _draw(figure, runs, title), lambda figure: animate(figure, chain, runs)
    )


def _summary(chain: Chain, rollout: Rollout) -> dict[str, Any]:
    return {
        "max_path_error": rollout.path_error.max(),
        "max_turn_error": rollout.turn_error.max(),
        "end_error": np.linalg.norm(rollout.tool[-1] - rollout.reference[-1]),
        "max_rate": np.abs(rollout.rates).max(),
        "max_rate_share": np.abs(rollout.rates / chain.limits.velocity).max(),
        "min_sigma": rollout.sigma_min.min(),
        "outside_limits": limit_notes(chain, rollout.postures)[0],
    }


def _draw(figure: Figure, runs: dict[str, Rollout], title: str) -> None:
    error, rates, sigma = panels = figure.subplots(3, sharex=True)
    for order, (law, run) in enumerate(runs.items()):
        line = {"label": law, "linewidth": 1.2, "zorder": 9 - order}
        error.semilogy(run.time[1:], np.maximum(run.path_error[1:] * _MILLI, _LEAST_ERROR), **line)
        rates.plot(run.time, np.abs(run.rates).max(axis=1), **line)
        sigma.plot(run.time, run.sigma_min, **line)
    error.set(ylabel="path error (mm)")
    rates.set_yscale("symlog", linthresh=1.0)
    rates.set(ylabel="fastest joint (rad/s or m/s)", ylim=(0.0, max(rates.get_ylim()[1], 1.0)))
    sigma.set(ylabel="smallest singular value (m)", xlabel="time (s)", ylim=(0.0, None))
    for panel in panels:
        panel.grid(alpha=0.3)
        # The usual labels of a logarithmic axis are mathtext, which `save_plot` switches off.
        panel.yaxis.set_major_formatter("{x:g}")
        panel.tick_params(which="minor", labelleft=False)
    error.legend()
    figure.suptitle(title)
