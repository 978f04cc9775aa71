"""velocity-kinematics inspect | sweep | simulate | check URDF ..."""

import io
import os
import sys
from collections.abc import Sequence

from velocity_kinematics.cli import check, inspect, simulate, sweep
from velocity_kinematics.cli.arguments import (
    PLOT_FORMATS,
    Parser,
    add_arm_arguments,
    arm_of,
    protect_negative_numbers,
)
from velocity_kinematics.cli.output import ANIMATED, print_json, print_text, save_plot
from velocity_kinematics.errors import VelocityKinematicsError

PROGRAM = "velocity-kinematics"
# Exit statuses. The last two are the shell's for SIGINT and SIGPIPE.
MISTAKE, INTERRUPTED, READER_GONE = 2, 130, 141


def make_parser() -> Parser:
    parser = Parser(prog=PROGRAM, description="Study an arm's Jacobians and singularities, and check a path.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in {"inspect": inspect, "sweep": sweep, "simulate": simulate, "check": check}.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        add_arm_arguments(command, (*PLOT_FORMATS, ANIMATED) if module is simulate else PLOT_FORMATS)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Not every locale has σ and ω.
    try:
        args = make_parser().parse_args(protect_negative_numbers(sys.argv[1:] if argv is None else argv))
        result = args.run(arm_of(args), args)
        if args.plot:
            save_plot(result, args.plot)
        (print_json if args.json else print_text)(result)
    except VelocityKinematicsError as error:
        print(f"{PROGRAM}: {' '.join(str(error).split())}", file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # As after `| head`. Python would meet it again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return READER_GONE
    return 0
