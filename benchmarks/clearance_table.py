"""The clearance scenarios on the bundled arms, and on manufacturers' arms where their meshes are at hand."""

from contextlib import suppress
from functools import partial

import numpy as np
from rich.progress import track
from rich.table import Table

from scenarios import clearance
from scenarios.arms import ROBOTS
from scenarios.clearance import cell
from scenarios.two_tips import two_arms

BUNDLED = ("arm6r", "arm7r")
WITH_MESHES = ("franka_panda", "ur5e", "xarm6", "abb_irb120", "baxter")

# Each figure: its label, its factor, and how the runs are summed up.
CONTACTS, PASSED = (
    ("contacts", "runs with contact", 1, np.count_nonzero),
    ("past_limits", "steps past a limit", 1, sum),
)
GAPS = [("gap", "mm gap, least", 1e3, min), ("gap", "mm gap, most", 1e3, max)]
OFF, ALONG = ("off", "mm off the line", 1e3, max), ("along", "% of the way", 100, min)
LANDING = [*GAPS, ("rest", "rad/s at rest", 1, max), OFF, ("back", "m back", 1, min)]
ROWS = [
    (
        "crash",
        [partial(clearance.crash, on_limit=each) for each in ("stop", "slide")],
        [CONTACTS, PASSED, ("speed", "rad/s, mean", 1, np.mean)],
    ),
    ("free", [clearance.free], [("arrived", "% arrive", 100, np.mean)]),
    ("approach", [partial(clearance.approach, speed=each) for each in (0.1, 0.5)], LANDING),
    ("cloud", [partial(clearance.cloud, speed=each) for each in (0.1, 0.5)], LANDING),
    (
        "slide",
        [partial(clearance.slide, flat=each) for each in (False, True)],
        [
            ALONG,
            ("least_gap", *GAPS[0][1:]),
            GAPS[1],
            ("turn", "mrad of turn", 1e3, max),
            ("roughness", "rad/s² RMS", 1, max),
        ],
    ),
    ("dodge", [clearance.dodge], [ALONG, OFF, CONTACTS]),
]


def clearance_table(seeds):
    names = [*BUNDLED, *(WITH_MESHES if ROBOTS.is_dir() else ())]
    table = Table("scenario", "figure", "no jerk limit", "200 rad/s³", title=f"Clearance: {', '.join(names)}")
    for name, variants, figures in track(ROWS, "clearance", transient=True):
        arms = [each for each in names if name != "dodge" or len(cell(each).arm.joint_names) == 7]
        cases = [partial(run, cell(arm)) for run in variants for arm in arms]
        _add_rows(table, name, cases, figures, seeds)
    clap = partial(clearance.clap, cell("two_arms"), start=two_arms()[1])
    _add_rows(table, "clap", [clap], [CONTACTS, ("back", "m back", 1, min)], seeds)
    return table


def _add_rows(table, name, cases, figures, seeds):
    columns = {None: [], 200.0: []}
    for jerk, results in columns.items():
        for number, seed in np.ndindex(len(cases), seeds):
            with suppress(LookupError):  # The count of runs shows where an arm had no start.
                results.append(cases[number](np.random.default_rng([seed, number]), max_jerk=jerk))
    table.add_row(name, "runs", *(str(len(results)) for results in columns.values()))
    for key, label, factor, summed in figures:
        table.add_row(
            "",
            label,
            *(f"{factor * summed([each[key] for each in results]):.3g}" for results in columns.values()),
        )
    table.add_section()
