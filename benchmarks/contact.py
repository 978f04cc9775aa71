"""The force jobs in MuJoCo: the worst figure over several arms, for each kind of drives and delay."""

from itertools import product

import numpy as np
from rich.table import Table

from scenarios import contact
from scenarios.arms import is_present

ARMS = [name for name in ("arm6r", "franka_panda", "ur5e") if is_present(name)]
DRIVES = list(product(("stiff", "soft"), (0.004, 0.04)))
SLOPES = [{"slope": np.radians(15.0), "friction": 0.8}, {"slope": np.radians(-15.0), "friction": 0.3}]
# A scenario, its variants, and its figures: a title, the key, which is the worst, and a factor to the unit.
WORK = [
    (
        contact.wipe,
        [*SLOPES, {"slope": np.radians(15.0), "radius": 0.2}],
        [("in contact, %", "contact", min, 100), ("peak, N", "peak", max, 1), ("way, mm", "way", min, 1e3)],
    ),
    (contact.edge, [{}], [("sunk, mm", "sunk", max, 1e3)]),
    (contact.drawer, [{}, {"guided": True}], [("way, mm", "way", min, 1e3), ("peak, N", "peak", max, 1)]),
    (contact.door, [{}], [("angle, °", "angle", min, np.degrees(1.0)), ("peak, N", "peak", max, 1)]),
    (contact.peg, [{"heading": 0.7}], [("30 mm in, s", "time", max, 1), ("peak, N", "peak", max, 1)]),
    (contact.bump, [{}], [("peak, N", "peak", max, 1), ("afterwards, N", "force", max, 1)]),
    (contact.hand, [{}], [("peak, N", "peak", max, 1)]),
]


def contact_table():
    columns = [f"{drives}, {1e3 * delay:g} ms" for drives, delay in DRIVES]
    table = Table("scenario", "figure", *columns, title=f"Contact, the worst of {', '.join(ARMS)}")
    for scenario, variants, figures in WORK:
        runs = [
            [scenario(arm, drives, delay=delay, **each) for arm, each in product(ARMS, variants)]
            for drives, delay in DRIVES
        ]
        for title, key, worst, factor in figures:
            cells = (f"{factor * worst(run[key] for run in column):.1f}" for column in runs)
            table.add_row(scenario.__name__, title, *cells)
    return table
