"""The scenarios on the bundled arms, for our law and its peers."""

from functools import partial

import numpy as np
from rich.progress import track
from rich.table import Table

from scenarios import peers, twists
from scenarios.generated import resized
from scenarios.run import our_law

LAWS = {
    "ours": our_law,
    "Pink": peers.pink_law,
    "pseudo-inverse": peers.textbook_law(0.0),
    "damped, λ = 0.05": peers.textbook_law(0.05),
}
SIX = [("arm6r", 0.7), ("arm6r", 1.0), ("arm6r", 2.0)]
ANY = [*SIX, ("arm7r", 1.0)]

# Each figure: its label, its factor, and which end is the worst.
OFF, TURN = ("off", "mm off", 1e3, max), ("turn", "mrad off", 1e3, max)
SHARE, BACK = ("share", "% done", 100, min), ("back", "m back", 1, min)
PASSED = ("passed", "steps past a limit", 1, sum)
ROWS = [
    ("line", [twists.line], ANY, [OFF, TURN, SHARE]),
    ("screw", [twists.screw], ANY, [OFF, SHARE]),
    ("reach", [twists.reach], SIX, [OFF, ("flips", "elbow flips", 1, sum), BACK]),
    ("escape", [twists.escape], ANY, [BACK, OFF]),
    (
        "wrist",
        [partial(twists.wrist, miss=miss) for miss in (0.1, 0.03, 0.01)],
        SIX,
        [OFF, TURN, ("time", "s", 1, max)],
    ),
    ("through", [twists.through], SIX, [OFF, SHARE]),
    (
        "joint limit",
        [partial(twists.joint_limit, speed=speed) for speed in (0.1, 0.25, 0.5)],
        ANY,
        [OFF, PASSED],
    ),
    ("thrash", [twists.thrash], ANY, [PASSED]),
    (
        "real arm",
        [twists.real_arm],
        ANY,
        [("speed_error", "% speed error", 100, max), ("creep", "mm creep", 1e3, max)],
    ),
]


def scenario_table(seeds):
    table = Table("scenario", "worst figure", *LAWS, title="Scenarios")
    for name, variants, arms, figures in track(ROWS, "scenarios", transient=True):
        cases = [
            (run, resized(*arm), [seed, k])
            for run in variants
            for k, arm in enumerate(arms)
            for seed in range(seeds)
        ]
        results = [
            [run(law, chain, np.random.default_rng(seed)) for run, chain, seed in cases]
            for law in LAWS.values()
        ]
        for figure in figures:
            table.add_row(name, figure[1], *(_worst(runs, figure) for runs in results))
            name = ""
        table.add_section()
    return table


def _worst(runs, figure):
    key, _, factor, worst = figure
    value = factor * worst(run[key] for run in runs)
    return f"{value:,.0f}" if value >= 1000 else f"{round(value, 4):.3g}"
