"""The demo's command line. A demo is a module with a `DEMO`, listed in `DEMOS`."""

import argparse
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table

from velocity_kinematics.bundled import locate_urdf
from velocity_kinematics.demo import (
    door,
    evade,
    guide,
    hand,
    look,
    mobile,
    obstacles,
    pick,
    press,
    tour,
    tray,
)
from velocity_kinematics.demo.client import Demo, DemoClient
from velocity_kinematics.demo.film import FRAME_RATE
from velocity_kinematics.demo.nodes import DemoNodes
from velocity_kinematics.demo.picture import save_picture
from velocity_kinematics.display.solids import save_animation
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.model.chain import Chain

DEMOS: dict[str, Demo] = {
    "tour": tour.DEMO,
    "press": press.DEMO,
    "guide": guide.DEMO,
    "door": door.DEMO,
    "look": look.DEMO,
    "obstacles": obstacles.DEMO,
    "hand": hand.DEMO,
    "tray": tray.DEMO,
    "pick": pick.DEMO,
    "evade": evade.DEMO,
    "mobile": mobile.DEMO,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run demo",
        description="Servo a simulated arm through the real nodes, in a private ROS domain.",
    )
    summaries = "; ".join(f"{name}: {demo.summary}" for name, demo in DEMOS.items())
    parser.add_argument("demo", nargs="?", default="tour", choices=DEMOS, help=summaries)
    parser.add_argument(
        "--urdf", default="arm6r", metavar="FILE", help="a URDF or xacro file, arm6r or arm7r"
    )
    parser.add_argument("--base", metavar="LINK", help="default: the URDF's root")
    parser.add_argument("--tip", metavar="LINK", help="default: tool0, else the only leaf")
    parser.add_argument(
        "--plot",
        type=Path,
        default="demo.png",
        metavar="FILE",
        help="default: demo.png. An animation ends in .gif",
    )
    parser.add_argument("--no-rviz", action="store_true", help="do not open RViz, even where it could be")
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> None:
    demo = DEMOS[arguments.demo]
    name, two_arms = demo.urdf if arguments.urdf == "arm6r" else arguments.urdf, demo.urdf == "two_arms"
    if demo.tip and (name != demo.urdf or arguments.base or arguments.tip):
        raise InputError(f"the demo {arguments.demo} runs only on the whole of the bundled {demo.urdf}")
    urdf, tip = locate_urdf(name).absolute(), demo.tip or arguments.tip
    chain = tray.robot().chain(tip) if two_arms else Chain.from_urdf_file(urdf, arguments.base, tip)
    chain = chain.on_base(demo.base) if demo.base else chain
    if demo.urdf == "arm7r" and len(chain.joint_names) < 7:
        raise InputError(f"the demo {arguments.demo} needs an arm with seven joints or more")
    if not arguments.plot.parent.is_dir():
        raise InputError(f"cannot write {arguments.plot}: there is no folder {arguments.plot.parent}")
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"{urdf.name}: {len(chain.joint_names)} joints from {chain.base} to {chain.tip}")
    with DemoNodes(urdf, chain, demo.parameters(chain), rviz=not arguments.no_rviz) as nodes:
        console.print(f"ROS domain {nodes.domain}: starting {', '.join(nodes.processes)}")
        with DemoClient(nodes, chain, console, two_arms) as client:
            results = demo.run(client)

    table = Table(*results[0])
    for row in results:
        table.add_row(*row.values())
    console.print(table)
    file = arguments.plot.with_suffix(".gif") if client.animation else arguments.plot
    try:
        if client.animation:
            save_animation(client.animation, FRAME_RATE, file)
        else:
            save_picture(client, file)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {file}: {error}") from None
    what = "The animation" if client.animation else "The picture, from the monitor's markers"
    console.print(f"{what}: {file}", soft_wrap=True)


def main() -> int:
    try:
        run(parse_arguments())
    except VelocityKinematicsError as error:
        print(f"demo: {error}", file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1  # The user's mistake, or a node that failed.
    return 0
