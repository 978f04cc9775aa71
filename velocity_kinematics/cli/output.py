"""A command's result as tables, as JSON and as a picture."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table
from rich.text import Text

from velocity_kinematics.display.animation import FRAME_RATE
from velocity_kinematics.display.glyphs import joint_colour
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A file or a pipe has no width of its own, and a row reads best on one line.
_PIPE_COLUMNS = 200
_FIGURE_INCHES, _DOTS_PER_INCH = (9.0, 7.0), 110
ANIMATED, _ANIMATION_DOTS_PER_INCH = ".gif", 80
# Below this, a table shows rounding error as the zero that it is.
_ROUNDING = 1e-12
# rad or m. A posture that passes a limit by less than this is at the limit, but for rounding.
_AT_LIMIT = 1e-9


@dataclass(frozen=True)
class Result:
    data: dict[str, Any]
    text: Sequence[Table | str]
    draw: Callable[[Figure], None]
    animate: Callable[[Figure], Iterator[None]] | None = None
    """Yields whenever the figure holds the next frame."""


def table(title: str, headers: Sequence[str], rows: Iterable[Iterable[object]]) -> Table:
    """Floats get four digits and stand to the right. No text is read as markup, and none is cut off."""
    cells = [list(row) for row in rows]
    columns = [
        Column(Text(header), justify="left" if isinstance(first, str) else "right", overflow="fold")
        for header, first in zip(headers, cells[0], strict=True)
    ]
    result = Table(
        *columns, title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, min_width=len(title)
    )
    result.collapse_padding = True
    result.show_header, result.show_edge, result.pad_edge = any(headers), False, False
    for row in cells:
        result.add_row(*(Text(short(cell) if isinstance(cell, float) else str(cell)) for cell in row))
    return result


def short(value: float) -> str:
    return "0" if abs(value) < _ROUNDING else f"{value:.4g}"


def numbers(values: Array) -> str:
    return " ".join(map(short, values.tolist()))


def limit_notes(chain: Chain, postures: Array) -> tuple[list[str], list[str]]:
    """The joints that are outside their limits in any of these postures, and a line that says so."""
    rows = np.atleast_2d(postures)
    outside = np.maximum(chain.limits.lower - rows, rows - chain.limits.upper).max(axis=0) > _AT_LIMIT
    names = [name for name, out in zip(chain.joint_names, outside, strict=True) if out]
    return names, [f"Outside the joint limits: {', '.join(names)}"] if names else []


def print_text(result: Result) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_COLUMNS
    for index, part in enumerate(result.text):
        if index:
            console.print()
        console.print(part)


def print_json(result: Result) -> None:
    print(json.dumps(_plain(result.data), allow_nan=False), flush=True)


def _plain(value: Any) -> Any:
    """JSON has no infinity and no NaN: they become null."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def save_plot(result: Result, path: Path) -> None:
    # Imported here because it takes longer than most commands do.
    from matplotlib import rc_context, rcsetup
    from matplotlib.figure import Figure
    from matplotlib.text import Text as Label

    colours = rcsetup.cycler("color", [joint_colour(index) for index in range(7)])
    with rc_context({"axes.prop_cycle": colours}):
        try:
            if path.suffix.lower() == ANIMATED:
                _save_animation(result, Figure(), path)
            else:
                figure = Figure(figsize=_FIGURE_INCHES, layout="constrained")
                result.draw(figure)
                for label in figure.findobj(Label):
                    label.set_parse_math(False)  # A name may hold dollar signs.
                figure.savefig(path, dpi=_DOTS_PER_INCH)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None


def _save_animation(result: Result, figure: Figure, path: Path) -> None:
    from matplotlib.animation import PillowWriter

    assert result.animate is not None
    writer, frames = PillowWriter(fps=FRAME_RATE), result.animate(figure)
    with progress("Drawing", None), writer.saving(figure, path, _ANIMATION_DOTS_PER_INCH):
        for _ in frames:
            writer.grab_frame()


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[..., None]]:
    """A bar on a terminal's stderr, gone when the work ends. Gives a function of `advance` or `completed`."""
    console = Console(stderr=True)
    console.quiet = not console.is_terminal  # Rich 13 writes a blank line even for a disabled bar.
    with Progress(console=console, transient=True, disable=console.quiet) as bar:
        yield partial(bar.update, bar.add_task(description, total=total))
