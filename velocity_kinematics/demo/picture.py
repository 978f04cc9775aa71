"""The demo's picture: the markers that it received, the tool's trail, and the live numbers over time."""

from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure

from velocity_kinematics.demo.client import DemoClient
from velocity_kinematics.display.drawing import draw_shapes
from velocity_kinematics.display.glyphs import BLUE, VERMILION, Glyph

# Inches.
WIDTH, SCENE_HEIGHT, GAUGE_HEIGHT = 11.0, 4.8, 1.3
DOTS_PER_INCH = 110
CURVES = ({"color": VERMILION, "linewidth": 4.0, "alpha": 0.5}, {"color": BLUE})
HIDDEN = ("angular_ellipsoid",)  # It would cover the linear one.


def save_picture(client: DemoClient, file: Path) -> None:
    heights = (SCENE_HEIGHT, GAUGE_HEIGHT * (len(client.readings[-1].numbers) + len(client.plots)))
    figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(2, 1, height_ratios=heights)
    _draw_scenes(figure.add_subfigure(grid[0]), client)
    _draw_gauges(figure.add_subfigure(grid[1]), client)
    figure.savefig(file, dpi=DOTS_PER_INCH)


def _draw_scenes(figure: SubFigure, client: DemoClient) -> None:
    trail = client.chain.pose(client.postures)[:, :3, 3]
    # Unseen, it makes room for the whole trail in each view.
    extent = Glyph("extent", 0, "line", np.array([trail.min(axis=0), trail.max(axis=0)]), BLUE, opacity=0.0)
    for index, (title, (shapes, postures)) in enumerate(client.snapshots.items(), start=1):
        axes = figure.add_subplot(1, len(client.snapshots), index, projection="3d", title=title)
        draw_shapes(axes, [extent, *(shape for shape in shapes if shape.namespace not in HIDDEN)])
        (path,) = axes.plot(*trail[:postures].T, color="black", linewidth=1.0)
    figure.legend([path], ["the tool's path"], loc="lower left", frameon=False)


def _draw_gauges(figure: SubFigure, client: DemoClient) -> None:
    labels = client.readings[-1].numbers
    rows = figure.subplots(len(client.plots) + len(labels), sharex=True)
    for axes, (label, (times, curves)) in zip(rows, client.plots.items(), strict=False):
        # The last curve is thin and on top, so that one which it follows closely still shows.
        for (name, values), style in zip(curves.items(), CURVES[-len(curves) :], strict=True):
            axes.plot(times, values, label=name, **style)
        axes.set(ylabel=label, xmargin=0.0)
        if len(curves) > 1:
            axes.legend(loc="upper right", ncol=len(curves))
    for axes, label in zip(rows[len(client.plots) :], labels, strict=True):
        readings = [reading for reading in client.readings if label in reading.numbers]
        axes.plot([each.time for each in readings], [each.numbers[label] for each in readings], color=BLUE)
        axes.set(ylabel=label, xmargin=0.0)
    rows[-1].set_xlabel("time (s)")
    for phase, during in groupby(client.readings, key=lambda reading: reading.phase):
        start = next(during).time
        rows[0].annotate(phase, (start, 1.06), xycoords=("data", "axes fraction"), size=9)
        for axes in rows:
            axes.axvline(start, color="0.8", linewidth=0.8)
