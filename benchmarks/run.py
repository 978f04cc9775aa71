"""Measure the library and the node beside their peers. With no part named, all of them run."""

import argparse
import logging
import os
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Read when NumPy loads. The peers have one thread too.
# The checkout is on the path only for this import, or its launch/ folder would pass for ROS 2's package.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import_module("scenarios")
del sys.path[0]

PARTS = (
    "contract",
    "speed",
    "scenarios",
    "reaches",
    "tracking",
    "two-arms",
    "checks",
    "routes",
    "collisions",
    "moving",
    "mobile",
    "physics",
    "contact",
    "clouds",
    "controller",
    "moveit",
    "moveit-cost",
    "stalls",
    "node",
)
REACHES = 200


def main():
    from scenarios.arms import is_present
    from scenarios.contract import CONTRACT

    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"{', '.join(PARTS)}. Names of scenarios may follow contract.",
    )
    parser.add_argument(
        "--steps", type=int, default=100_000, help="speed: steps over which memory is watched"
    )
    parser.add_argument(
        "--seeds", type=int, default=1, help="contract, scenarios, tracking, moving: postures for each arm"
    )
    parser.add_argument("--first-seed", type=int, default=0, help="contract: where the seeds begin")
    parser.add_argument("--arm", help="contract: this arm alone")
    parser.add_argument("--routes", type=int, default=25, help="routes: runs for each arm")
    parser.add_argument("--runs", type=int, default=1, help="moveit, moveit-cost: runs for each median")
    parser.add_argument("--urdf", default="arm7r", help="reaches: a redundant arm")
    parser.add_argument("--tip", help="reaches: its tip link")
    parser.add_argument("--minutes", default="0.25", help="node, clouds: length of each run")
    arguments = parser.parse_intermixed_args()
    names = CONTRACT if "contract" in arguments.parts else ()
    if unknown := set(arguments.parts) - {*PARTS, *names}:
        parser.error(f"no part {min(unknown)!r}; choose from {', '.join([*PARTS, *names])}")
    arms = sorted({arm for scenario in CONTRACT.values() for arm in scenario.arms if is_present(arm)})
    if arguments.arm not in (None, *arms):
        parser.error(f"no arm {arguments.arm!r}; choose from {', '.join(arms)}")
    if (
        arguments.steps < 10_000
        or min(arguments.seeds, arguments.routes, arguments.runs) < 1
        or arguments.first_seed < 0
    ):
        parser.error("the least --steps is 10000, --seeds, --routes and --runs 1, and --first-seed 0")
    logging.disable(logging.WARNING)  # Pink warns at each step past a limit, and the table counts those.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module="pink")
    parts, kept = arguments.parts or PARTS, True
    if "contract" in parts:
        import rich
        from contract import contract_table

        seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
        table, kept = contract_table(
            [name for name in parts if name in CONTRACT] or CONTRACT, seeds, arguments.arm
        )
        rich.print(table)
    return measure(parts, arguments) or int(not kept)


def measure(parts, arguments):
    import rich
    import speed
    from reaches import arrivals
    from twists import scenario_table

    from velocity_kinematics import Chain, VelocityKinematicsError
    from velocity_kinematics.bundled import locate_urdf

    try:
        redundant = Chain.from_urdf_file(locate_urdf(arguments.urdf), tip=arguments.tip)
    except VelocityKinematicsError as error:
        return str(error)
    if "speed" in parts:
        rich.print(speed.comparison())
        rich.print(speed.growth(arguments.steps))
    if "scenarios" in parts:
        rich.print(scenario_table(arguments.seeds))
    if "reaches" in parts:
        without, with_it = (arrivals(redundant, REACHES, gain) for gain in (0.0, 1.0))
        print(f"Of {REACHES} reaches, {with_it} arrive with limit avoidance, and {without} without.")
    if "tracking" in parts:
        import tracking

        rich.print(tracking.time_table())
        rich.print(tracking.error_table(arguments.seeds))
        rich.print(tracking.limits_table(arguments.seeds))
    if "two-arms" in parts:
        import two_arms

        rich.print(two_arms.time_table())
    if "checks" in parts:
        import checks

        for result in checks.report():
            rich.print(result)
    if "routes" in parts:
        import routes

        rich.print(routes.wall_table(arguments.routes))
        rich.print(routes.pick_table(arguments.routes))
    if "collisions" in parts:
        from collisions import tables

        rich.print(*tables())
    if "moving" in parts:
        import moving

        rich.print(moving.ball_table(arguments.seeds))
        rich.print(moving.twenty_table())
    if "mobile" in parts:
        import mobile

        rich.print(mobile.peer_table())
        rich.print(mobile.scenario_table())
    if "physics" in parts:
        from physics import physics_table

        rich.print(physics_table())
    if "contact" in parts:
        from contact import contact_table

        rich.print(contact_table())
    if "clouds" in parts:
        from clouds import cloud_table

        rich.print(cloud_table(60 * float(arguments.minutes)))
    if "controller" in parts and not find_spec("controller_manager"):
        print("The part controller is left out: it needs ros2_control and ros2_controllers.")
    elif "controller" in parts:
        import controller

        rich.print(*controller.tables())
    if {"moveit", "moveit-cost"} & set(parts):
        import beside_moveit

        for table in beside_moveit.tables(parts, arguments.runs):
            rich.print(table)
    if "stalls" in parts:
        import stalls

        for table in stalls.tables():
            rich.print(table)
    if "node" in parts:
        import node

        return node.main(["--minutes", arguments.minutes])
    return 0


if __name__ == "__main__":
    sys.exit(main())
