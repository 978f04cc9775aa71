"""The bundled robot with two arms: the time of a step beside mink's."""

from functools import partial
from itertools import product

import numpy as np
from peers.following import mink_law
from rich.table import Table
from tracking import step_times

from scenarios import hands, tracking, two_tips
from scenarios.run import our_law
from velocity_kinematics import CollisionModel, Servo, TwistCommand, bundled_urdf


def time_table():
    """Each hand has a twist or a stream of its own, and the waist is free."""
    (tree, ready), rng = two_tips.two_arms(), np.random.default_rng(0)
    angles = np.linspace(1.0, 4.0, 1500)
    works = {
        "twists": [
            [TwistCommand((0.05 * np.cos(angle), side * 0.05 * np.sin(angle), 0.0)) for angle in angles]
            for side in (1, -1)
        ],
        "streams": [
            tracking.streamed(hands.sines(rng, 0.15, 0.05), tree.pose(ready, tip), 90, 3.0, rng)
            for tip in tree.tips
        ],
    }
    titles = ("commands", "collision checks", "ours, µs", "mink, µs", "ratio", "target")
    table = Table(*titles, title="A step for two arms")
    for (work, of_tips), checked in product(works.items(), (False, True)):
        commands = [dict(zip(tree.tips, each, strict=True)) for each in zip(*of_tips, strict=True)]
        ours = partial(our_law, make=partial(Servo, collisions=CollisionModel(tree) if checked else None))
        mink = partial(
            mink_law, urdf=bundled_urdf("two_arms"), gain=0.04, check_collisions=checked, start=ready
        )
        mine, theirs = step_times([ours, mink], tree, ready, commands)
        figures = f"{mine:.0f}", f"{theirs:.0f}", f"{mine / theirs:.2f}"
        table.add_row(work, "on" if checked else "off", *figures, "≤ 1.5")
    return table
