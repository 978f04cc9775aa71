"""The arguments that the commands share."""

import argparse
import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from scipy.spatial.transform import Rotation

from velocity_kinematics.analysis.analysis import LARGEST, REFERENCE_POINTS, Analysis, analyze, named_point
from velocity_kinematics.analysis.good_posture import good_posture
from velocity_kinematics.analysis.scaling import AXES, AXES_FRAMES
from velocity_kinematics.bundled import BUNDLED_ARMS, locate_urdf
from velocity_kinematics.cli.output import progress
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.se3 import make_pose

PLOT_FORMATS = (".png", ".svg", ".pdf")


class Parser(argparse.ArgumentParser):
    """A mistake is one line, like any other error, and no flag is taken for the start of a longer one."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


class Numbers(argparse.Action):
    """A list of numbers: as separate words, or as one word with commas, as a program would print it."""

    def __init__(self, option_strings: Sequence[str], dest: str, **options: Any) -> None:
        super().__init__(option_strings, dest, nargs="+", **options)

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        text = " ".join(values).strip(" []()")
        if re.search(r",\S", text) and re.search(r"[^,\s]\s+[^,\s]", text):
            raise argparse.ArgumentError(self, f"{text!r} mixes commas and spaces; write a decimal as 0.5")
        try:
            setattr(namespace, self.dest, [number(word) for word in text.replace(",", " ").split()])
        except argparse.ArgumentTypeError as error:
            raise argparse.ArgumentError(self, str(error)) from None


def number(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not abs(value) <= LARGEST:
        raise argparse.ArgumentTypeError(f"{word.strip()!r} is not a finite number within ±{LARGEST:g}")
    return value


def protect_negative_numbers(words: Sequence[str]) -> list[str]:
    """argparse takes -1e-3 and -1,2 for flags, but not with a space before them."""
    return [f" {word}" if re.match(r"-\.?\d", word) else word for word in words]


def add_arm_arguments(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument("urdf", metavar="URDF", help=f"a URDF or xacro file, or {' or '.join(BUNDLED_ARMS)}")
    parser.add_argument("--base", metavar="LINK", help="where the chain starts (default: the root)")
    parser.add_argument("--tip", metavar="LINK", help="where it ends (default: tool0, else the only leaf)")
    parser.add_argument(
        "--xacro-arg",
        type=_xacro_argument,
        action="append",
        default=[],
        metavar="NAME:=VALUE",
        help="may be repeated",
    )
    parser.add_argument(
        "--tool",
        action=Numbers,
        metavar="X",
        help="the tool in the tip link: x y z in m, then maybe roll pitch yaw",
    )
    parser.add_argument("--q", action=Numbers, help="the posture: one value for each joint, in rad or m")
    parser.add_argument("--degrees", action="store_true", help="angles are given in degrees")
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    parser.add_argument(
        "--plot", type=partial(_plot_file, formats), metavar="FILE", help=f"draw to {listing(formats)}"
    )


def arm_of(args: argparse.Namespace) -> Chain:
    chain = Chain.from_urdf_file(locate_urdf(args.urdf), args.base, args.tip, xacro_args=dict(args.xacro_arg))
    if args.tool is None:
        return chain
    if len(args.tool) not in (3, 6):
        raise InputError(f"--tool needs x y z, or x y z roll pitch yaw, not {len(args.tool)} values")
    position, angles = np.pad(args.tool, (0, 6 - len(args.tool))).reshape(2, 3)
    return chain.with_tool(make_pose(Rotation.from_euler("xyz", angles, args.degrees).as_matrix(), position))


def add_collision_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--collisions", action="store_true", help="use the URDF's collision geometry")
    add("--package-dir", action="append", default=[], metavar="DIR", help="where package:// is looked up")
    add("--srdf", metavar="FILE", help="an SRDF with the pairs of links that may touch")


def add_axes_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--controlled-axes",
        type=lambda word: word.replace(",", " ").split(),
        nargs="+",
        default=[],
        metavar="AXIS",
        help=f"those of {listing(AXES)} that matter; the tool is free along the others (default: all)",
    )
    parser.add_argument(
        "--controlled-axes-frame",
        choices=AXES_FRAMES,
        default="base",
        help="whose axes these are (default: base)",
    )


def axes_options(args: argparse.Namespace) -> dict[str, Any]:
    """The two keywords, as `analyze` and `ServoSettings` take them."""
    names = [name for word in args.controlled_axes for name in word]
    return {"controlled_axes": names, "controlled_axes_frame": args.controlled_axes_frame}


def add_analysis_arguments(parser: argparse.ArgumentParser) -> None:
    add_axes_arguments(parser)
    parser.add_argument(
        "--point",
        choices=REFERENCE_POINTS,
        default="wrist",
        help="where the analysis reads the Jacobian (default: wrist, or the tip if some axes are free)",
    )
    scales = parser.add_mutually_exclusive_group()
    scales.add_argument("--length", type=number, help="m; multiplies the rotation rows (default: size / 3)")
    scales.add_argument("--weights", action=Numbers, metavar="W", help="multiply the six rows, angular first")


def analysis_at(chain: Chain, q: Array, args: argparse.Namespace) -> Analysis:
    return analyze(chain, q, args.length, named_point(args.point), args.weights, **axes_options(args))


def posture_of(chain: Chain, args: argparse.Namespace, name: str = "q") -> Array:
    """In rad and m. A good posture, where the argument is not given."""
    values, names = getattr(args, name), chain.joint_names
    if values is None:
        with progress("Choosing a posture", None):
            return good_posture(chain)
    if len(values) != len(names):
        raise InputError(f"--{name} needs {len(names)} values ({listing(names)}), not {len(values)}")
    return np.where(chain.prismatic, values, np.radians(values)) if args.degrees else np.array(values)


def steps_of(args: argparse.Namespace, default: int, most: int) -> int:
    steps: int = default if args.steps is None else args.steps
    if not 2 <= steps <= most:
        raise InputError(f"--steps must be from 2 to {most:,}, not {steps:,}")
    return steps


def _xacro_argument(word: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([^=:]+):?=(.*)", word)):
        raise argparse.ArgumentTypeError(f"{word!r} is not NAME:=VALUE")
    return match[1], match[2]


def _plot_file(formats: Sequence[str], word: str) -> Path:
    """Checked before the work begins, which may be long."""
    path = Path(word).expanduser()
    if path.suffix.lower() not in formats:
        raise argparse.ArgumentTypeError(f"{word!r} must end in one of {listing(formats)}")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {str(path.parent)!r}")
    return path
