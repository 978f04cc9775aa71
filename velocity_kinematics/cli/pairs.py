"""For `inspect`: the pairs of links that are not checked for collisions, and the nearest ones that are."""

import argparse
import warnings
from typing import Any

from rich.table import Table

from velocity_kinematics.cli.output import progress, table
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.world.model import CollisionModel
from velocity_kinematics.world.pairs import RIGID

# m. Pairs further apart than this are of no interest, and only so many are listed.
_NEAR, _MOST_LISTED = 0.25, 8


def pairs_report(
    chain: Chain, q: Array, args: argparse.Namespace
) -> tuple[dict[str, Any], list[Table | str]]:
    """As data and as text. Geometry that does not load is an error only where a flag asks for it."""
    try:
        with progress("Reading the collision geometry", None), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # They are printed below.
            model = CollisionModel(chain, args.package_dir, args.srdf)
    except VelocityKinematicsError as error:
        if args.collisions or args.package_dir or args.srdf:
            raise
        return {"error": str(error)}, [f"Collisions cannot be checked: {error}"]
    checked = len({pair.names for pair in model.snapshot.arm.pairs})
    nearest = model.contacts(q, _NEAR)[:_MOST_LISTED]
    data = {
        "checked": checked,
        "skipped": [{"names": pair, "reason": reason} for pair, reason in model.skipped.items()],
        "nearest": [vars(contact) for contact in nearest],
        "warnings": model.warnings,
    }
    skipped = [[*pair, reason] for pair, reason in model.skipped.items() if reason != RIGID]
    rigid = len(model.skipped) - len(skipped)
    summary = f"Collisions: {checked} pairs of links are checked."
    text: list[Table | str] = [f"{summary} {rigid} more have {RIGID}." if rigid else summary]
    if skipped:
        text.append(table("Skipped pairs", ("link", "link", "why"), skipped))
    if nearest:
        rows = ([*contact.names, f"{1000.0 * contact.distance:.1f}"] for contact in nearest)
        where = "this" if args.q is not None else "the suggested"
        text.append(table(f"Nearest pairs at {where} posture", ("link", "link", "gap, mm"), rows))
    return data, [*text, *(f"Warning: {note}" for note in model.warnings)]
