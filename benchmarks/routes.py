"""The scenarios in which an arm is given only its goal, arm by arm."""

import numpy as np
from contract import runs_of
from rich.table import Table

from scenarios.arms import is_present
from scenarios.contract import CONTRACT


def figures_by_arm(scenario, count):
    for arm in filter(is_present, CONTRACT[scenario].arms):
        runs = list(runs_of(scenario, range(count), arm))
        yield arm, {figure: np.array([run[figure] for run in runs]) for figure in runs[0]}


def wall_table(count):
    columns = "planned", "straight", "median s", "most s", "arrived", "touched", "past a limit"
    table = Table("arm", *columns, title=f"Over a wall and under a shelf: {count} routes for each arm")
    for arm, got in figures_by_arm("wall", count):
        planned, seconds = got["planned"].sum(), got["planning"]
        faults = map(np.count_nonzero, (got["contacts"], got["passed"]))
        times = f"{np.median(seconds):.2f}", f"{seconds.max():.2f}"
        row = planned, got["straight"].sum(), *times, planned - got["stuck"].sum(), *faults
        table.add_row(arm, *map(str, row))
    return table


def pick_table(count):
    columns = "most mm off", "touched something else", "median s", "most s"
    table = Table("arm", *columns, title=f"A cube from bin to bin, in physics: {count} runs for each arm")
    for arm, got in figures_by_arm("pick", count):
        times = f"{np.median(got['time']):.1f}", f"{got['time'].max():.1f}"
        table.add_row(arm, f"{1e3 * got['off'].max():.1f}", str(np.count_nonzero(got["touched"])), *times)
    return table
