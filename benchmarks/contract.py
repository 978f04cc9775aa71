"""Each scenario's worst figures beside their bounds, over all the arms that are at hand."""

from itertools import product

from rich.table import Table

from scenarios.arms import is_present
from scenarios.contract import CONTRACT, measure, misses
from scenarios.starts import NoStartError


def runs_of(name, seeds, only_arm):
    """The figures of each run. A miss is printed at once, with the command that repeats it."""
    scenario = CONTRACT[name]
    arms = [arm for arm in scenario.arms if is_present(arm) and only_arm in (None, arm)]
    for seed, arm, variant in product(seeds, arms, scenario.variants):
        case = ", ".join([name, arm, f"seed {seed}", *(f"{key}={value}" for key, value in variant.items())])
        try:
            run = measure(name, arm, seed, **variant)
        except NoStartError:
            print(f"NO START {case}", flush=True)
            continue
        if missed := misses(name, run):
            again = f"./run bench contract {name} --arm {arm} --first-seed {seed}"
            print(f"MISS {case}: {'; '.join(missed)}.  {again}", flush=True)
        yield run


def contract_table(names, seeds, only_arm=None):
    """The table, and whether every bound holds."""
    table, kept = Table("scenario", "runs", "figure", "worst", "bound", "", title="The contract"), True
    for name in names:
        if not (runs := list(runs_of(name, seeds, only_arm))):
            table.add_row(name, "0", end_section=True)
            continue
        heading = name, str(len(runs))
        for bound in CONTRACT[name].bounds:
            figure, holds = bound.figure + ", mean" * bound.on_average, bound.holds(runs)
            table.add_row(
                *heading, figure, f"{round(bound.worst(runs), 4):.4g}", str(bound), "" if holds else "MISS"
            )
            heading, kept = ("", ""), kept and holds
        table.add_section()
    return table, kept
