"""Values on a square grid, as a table and as a picture.

A map's data has "rows" and "columns", each with its "axis" and the values "at", and the "best" place.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from rich.table import Table

from velocity_kinematics.cli.output import short, table
from velocity_kinematics.model.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TABLE_SIDE = 11  # Evenly spread points.


def map_table(title: str, data: dict[str, Any], values: Array) -> Table:
    rows, columns = data["rows"], data["columns"]
    shown = np.unique(np.linspace(0, len(values) - 1, _TABLE_SIDE).round().astype(int))
    headers = [f"{rows['axis']} \\ {columns['axis']} (m)", *map(short, columns["at"][shown].round(2))]
    words = [["·" if np.isnan(each) else f"{each:.2f}" for each in row] for row in values[:, shown]]
    return table(title, headers, ([round(rows["at"][row], 2), *words[row]] for row in shown[::-1]))


def draw_map(figure: Figure, title: str, data: dict[str, Any], values: Array, label: str) -> Axes:
    axes, rows, columns = figure.add_subplot(), data["rows"], data["columns"]
    most = None if data["best"] else 1.0  # An empty map has no range of its own.
    mesh = axes.pcolormesh(columns["at"], rows["at"], values, cmap="viridis", vmin=0.0, vmax=most)
    figure.colorbar(mesh, label=label)
    axes.set(xlabel=f"{columns['axis']} (m)", ylabel=f"{rows['axis']} (m)", title=title, aspect="equal")
    return axes


def mark_best(axes: Axes, x: float, y: float) -> None:
    axes.plot(x, y, "*", color="white", markeredgecolor="black", markersize=15, label="best place")
