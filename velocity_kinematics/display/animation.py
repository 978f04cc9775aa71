"""Simulated runs side by side, frame by frame."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from velocity_kinematics.analysis.lines import AxisLines
from velocity_kinematics.display.glyphs import BLUE, GREY, VERMILION
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.sim.rollout import Rollout

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from mpl_toolkits.mplot3d import Axes3D

FRAME_RATE = 20
# A longer run is shown faster than it went.
_MOST_FRAMES = 200
_PANEL_INCHES, _CAPTION_COLUMNS = (4.2, 3.4), 48
_TITLES = {
    "path": "velocity_kinematics",
    "pseudo_inverse": "pseudo-inverse",
    "damped": "damped least squares",
}


def animate(figure: Figure, chain: Chain, runs: Mapping[str, Rollout]) -> Iterator[None]:
    """A panel for each law. Yields whenever the figure holds the next frame."""
    time = next(iter(runs.values())).time
    count = int(np.clip(time[-1] * FRAME_RATE + 1, 2, _MOST_FRAMES))
    steps = np.linspace(0, len(time) - 1, count).round().astype(int)
    arms = {
        law: np.array([AxisLines(chain, q).skeleton() for q in run.postures[steps]])
        for law, run in runs.items()
    }
    corners = np.concatenate(list(arms.values())).reshape(-1, 3)
    figure.set_size_inches(_PANEL_INCHES[0] * len(runs), _PANEL_INCHES[1])
    panels = []
    for index, (law, run) in enumerate(runs.items()):
        axes = figure.add_axes((index / len(runs), 0.12, 1.0 / len(runs), 0.82), projection="3d")
        _set_stage(axes, corners)
        figure.text((index + 0.5) / len(runs), 0.93, _TITLES[law], ha="center", weight="bold", size=12)
        panels.append((_panel(axes, run), arms[law]))
    for frame, step in enumerate(steps):
        for show, arm in panels:
            show(step, arm[frame])
        yield


def _set_stage(axes: Axes3D, corners: Array) -> None:
    """A floor under the whole motion, in place of the axes."""
    low, high = corners.min(axis=0), corners.max(axis=0)
    room = 0.15 * (high - low).max()
    low, high = low - (room, room, 0.0), high + room * np.array([1.0, 1.0, 0.3])
    x, y = np.meshgrid(np.linspace(low[0], high[0], 11), np.linspace(low[1], high[1], 5))
    axes.plot_wireframe(x, y, np.full_like(x, low[2]), color="0.85", linewidth=0.8, clip_on=False)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    axes.set_box_aspect(high - low, zoom=1.2)
    axes.view_init(elev=14, azim=-75)
    axes.set_axis_off()


def _panel(axes: Axes3D, run: Rollout) -> Callable[[int, Array], None]:
    """Gives the function that shows a step of the run, with the arm's skeleton."""
    axes.plot(*run.reference.T, ":", color="black", linewidth=1.2)
    joints = {"marker": "o", "markersize": 11, "markerfacecolor": "white", "markeredgewidth": 2.5}
    (links,) = axes.plot([], [], [], color=GREY, linewidth=9, solid_capstyle="round", clip_on=False, **joints)
    (trail,) = axes.plot(
        [], [], [], color=BLUE if run.messages[-1] else VERMILION, linewidth=2.5, clip_on=False
    )
    caption = axes.text2D(
        0.5, 0.05, "", transform=axes.transAxes, ha="center", va="top", size=10, parse_math=False
    )

    def show(step: int, skeleton: Array) -> None:
        links.set_data_3d(*skeleton.T)
        links.set_markevery(list(range(1, len(skeleton) - 1)))
        trail.set_data_3d(*run.tool[: step + 1].T)
        off, fastest = 1e3 * run.path_error[: step + 1].max(), np.abs(run.rates[: step + 1]).max()
        status = textwrap.shorten(run.messages[max(step, 1)], _CAPTION_COLUMNS, placeholder="…")
        caption.set_text(f"{status}\n{off:.2f} mm off the path, joints up to {fastest:.1f} rad/s")

    return show
