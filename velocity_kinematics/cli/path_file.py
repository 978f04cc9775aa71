"""The poses in a CSV file, found by the names of its columns."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array

# In m and rad.
LENGTH_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_ANGLE_UNITS = {"rad": 1.0, "radians": 1.0} | dict.fromkeys(("deg", "degrees", "°"), math.pi / 180.0)
_POSITION, _QUATERNION, _ANGLES = ("x", "y", "z"), ("qx", "qy", "qz", "qw"), ("roll", "pitch", "yaw")
# Such as "x", "X (mm)", "roll [°]" or "yaw_deg", and the "# x" of NumPy's savetxt.
_HEADING = re.compile(
    rf"(?:# *)?({'|'.join(_POSITION + _QUATERNION + _ANGLES)})"
    rf"(?: *[(\[](.*)[)\]]|[ _/]+({'|'.join([*LENGTH_UNITS, *_ANGLE_UNITS])}))?"
)
# Each delimiter, and the decimal mark that goes with it.
_DELIMITERS = {",": ".", ";": ",", "\t": "."}
# The mark in 1,234 may also set off thousands.
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_MAX_BYTES, _MOST_TITLE_LINES = 4_000_000, 100
# A quaternion that was typed with two decimals is this near to length 1.
_QUATERNION_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class PathFile:
    poses: Array
    lines: list[int]
    """Where in the file each pose stands."""
    has_orientation: bool


class _Row(NamedTuple):
    line: int
    cells: list[str]


class _Column(NamedTuple):
    place: int
    unit: str


def read_path_file(path: Path, length_unit: str | None, degrees: bool) -> PathFile:
    """A unit in a column's heading holds for that column. Without one, the defaults are m and rad."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise InputError(f"it is larger than the limit of {_MAX_BYTES // 1_000_000} MB")
        return _parse(text, length_unit, degrees)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name}: it is not UTF-8 text; save it as CSV in UTF-8") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path.name}: {error}") from None


def _parse(text: str, length_unit: str | None, degrees: bool) -> PathFile:
    delimiter, header, rows = _table(io.StringIO(text).readlines())
    columns = _columns(header)
    values = dict(zip(columns, _numbers(header, rows, columns, _DELIMITERS[delimiter]).T, strict=True))
    lines = [row.line for row in rows]

    def in_si_units(names: Sequence[str], units: dict[str, float], default: str) -> Array:
        for name in names:
            if (unit := columns[name].unit) and unit not in units:
                raise InputError(f"line {header.line} gives {name} in {unit!r}; use {listing(units)}")
        return np.column_stack([values[name] * units[columns[name].unit or default] for name in names])

    for name in _POSITION:
        if length_unit and columns[name].unit not in ("", length_unit):
            raise InputError(f"line {header.line} gives {name} in {columns[name].unit}, not in {length_unit}")
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3, 3] = in_si_units(_POSITION, LENGTH_UNITS, length_unit or "m")
    if "qw" in columns:
        quaternions = np.column_stack([values[name] for name in _QUATERNION])
        for line, quaternion in zip(lines, quaternions.tolist(), strict=True):
            if abs((length := math.hypot(*quaternion)) - 1.0) > _QUATERNION_TOLERANCE:
                raise InputError(f"line {line} has a quaternion of length {length:.3g}, not 1")
        poses[:, :3, :3] = Rotation.from_quat(quaternions).as_matrix()
    elif "yaw" in columns:
        angles = in_si_units(_ANGLES, _ANGLE_UNITS, "deg" if degrees else "rad")
        guessed = [not (degrees or columns[name].unit) for name in _ANGLES]
        if (wide := (np.abs(angles[:, guessed]) > 2.01 * math.pi).any(axis=1)).any():
            raise InputError(f"line {lines[wide.argmax()]} has an angle of more than 2π; add --degrees")
        poses[:, :3, :3] = Rotation.from_euler("xyz", angles).as_matrix()
    return PathFile(poses, lines, len(columns) > len(_POSITION))


def _table(lines: list[str]) -> tuple[str, _Row, list[_Row]]:
    """The delimiter, the first line that names x, y and z, and the rows below it that hold something."""
    for above, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            names = next(csv.reader([line.lower()], delimiter=delimiter, skipinitialspace=True))
            cells = [" ".join(name.split()) for name in names]
            if {match[1] for cell in cells if (match := _HEADING.fullmatch(cell))} >= set(_POSITION):
                rows = _rows(lines, above + 1, delimiter)
                if not rows:
                    raise InputError(f"there are no poses below the names in line {above + 1}")
                return delimiter, _Row(above + 1, cells), rows
    raise InputError("no line names the columns x, y and z; put the names in line 1")


def _rows(lines: list[str], skipped: int, delimiter: str) -> list[_Row]:
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = [_Row(skipped, [])]
    try:
        for cells in reader:
            rows.append(_Row(skipped + reader.line_num, [cell.strip() for cell in cells]))
    except csv.Error as error:
        raise InputError(f"line {rows[-1].line + 1} is not CSV: {error}") from None
    return [row for row in rows if any(row.cells) and not row.cells[0].startswith("# ")]


def _columns(header: _Row) -> dict[str, _Column]:
    columns: dict[str, _Column] = {}
    for place, cell in enumerate(header.cells):
        if match := _HEADING.fullmatch(cell):
            if match[1] in columns:
                raise InputError(f"line {header.line} names the column {match[1]} twice")
            columns[match[1]] = _Column(place, (match[2] or match[3] or "").strip())
    given = [names for names in (_QUATERNION, _ANGLES) if columns.keys() & set(names)]
    if len(given) > 1:
        raise InputError(f"line {header.line} names both a quaternion and angles; keep one of them")
    if missing := [name for names in given for name in names if name not in columns]:
        raise InputError(f"line {header.line} lacks the column {listing(missing)}")
    return columns


def _numbers(header: _Row, rows: list[_Row], columns: dict[str, _Column], usual_mark: str) -> Array:
    """The decimal mark is the first that cannot be a mark of thousands, or else the usual one."""
    texts = []
    for line, cells in rows:
        if any(cells[len(header.cells) :]):
            raise InputError(f"line {line} has more values than there are columns; write a decimal as 0.5")
        padded = cells + [""] * len(header.cells)
        texts += [(line, name, padded[column.place]) for name, column in columns.items()]
    marks = (
        found[0]
        for *_, text in texts
        if not _MAYBE_THOUSANDS.fullmatch(text) and (found := re.search("[.,](?!.*[.,])", text))
    )
    mark = next(marks, usual_mark)
    other = "," if mark == "." else "."
    numbers = []
    for line, name, text in texts:
        try:
            number = math.nan if other in text else float(text.replace(mark, ".").replace("−", "-"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(
                f"line {line} has {text[:40]!r} for {name}; write a plain number, such as 1234{mark}5"
            )
        numbers.append(number)
    return np.reshape(numbers, (len(rows), -1))
