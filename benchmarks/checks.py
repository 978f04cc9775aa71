"""Before the arm moves: the inverse kinematics, `check_path` beside the servo, and a map of places."""

import io
import json
import os
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from rich.progress import track
from rich.table import Table
from scipy.spatial.transform import Rotation

from scenarios.seams import KINDS, SETTINGS, follow, random_seam, seam
from velocity_kinematics import Chain, bundled_urdf, check_path, good_posture, inverse_kinematics
from velocity_kinematics.analysis.good_posture import search_box
from velocity_kinematics.cli.main import main

POSES, UNREACHABLE_POSES, SEAMS = 1000, 50, 30
# s. A seam that takes longer than this creeps past a singularity, and is not simulated.
LONGEST = 20.0


def arms():
    """The bundled arms, and those in the folder that VELOCITY_KINEMATICS_ROBOTS names, as in the tests."""
    found = {name: Chain.from_urdf_file(bundled_urdf(name)) for name in ("arm6r", "arm7r")}
    folder = os.environ.get("VELOCITY_KINEMATICS_ROBOTS")
    for file in sorted(Path(folder).glob("*.json")) if folder else ():
        ends = json.loads(file.read_bytes())
        found[file.stem] = Chain.from_urdf_file(file.with_suffix(".urdf"), ends["base"], ends["tip"])
    return found


def timed(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def inverse_kinematics_table(poses=POSES):
    title = f"inverse_kinematics on {poses:,} poses of random postures; median CPU time"
    table = Table("arm", "% solved", "% with that posture", "ms", "ms if unreachable", title=title)
    for name, arm in track(arms().items(), "Solving", transient=True):
        postures = np.random.default_rng(1).uniform(*search_box(arm), (poses, len(arm.joint_names)))
        targets = arm.pose(postures)
        lists, seconds = zip(*(timed(inverse_kinematics, arm, pose) for pose in targets), strict=True)
        listed = [
            any(np.abs((each - q + np.pi) % (2 * np.pi) - np.pi).max() < 1e-3 for each in found)
            for q, found in zip(postures, lists, strict=True)
        ]
        targets[:, :3, 3] *= 1.3 * arm.size / np.linalg.norm(targets[:, :3, 3], axis=1, keepdims=True)
        far = [timed(inverse_kinematics, arm, pose) for pose in targets[:UNREACHABLE_POSES]]
        table.add_row(
            name,
            f"{100 * np.mean([bool(found) for found in lists]):.1f}",
            f"{100 * np.mean(listed):.1f}" if len(arm.joint_names) <= 6 else "redundant",
            f"{1e3 * np.median(seconds):.1f}",
            f"{1e3 * np.median([spent for found, spent in far if not found]):.1f}",
        )
    return table


def agreement_table(seams=SEAMS):
    title = f"check_path on {seams} seams of 200 poses, and the servo at 90% of max_speed; the worst of each"
    headers = (
        "arm",
        "s to check",
        "feasible",
        "followed",
        "mm off",
        "ms held up",
        "not feasible",
        "servo stops too",
    )
    table = Table(*headers, title=title)
    for name, arm in track(arms().items(), "Following", transient=True):
        if np.linalg.matrix_rank(arm.hybrid_jacobian(good_posture(arm)), 1e-3) < 6:
            continue
        seconds, feasible, blocked = [], [], []
        for index in range(seams):
            start, poses = random_seam(arm, np.random.default_rng(index), KINDS[index % len(KINDS)])
            check, spent = timed(check_path, arm, poses, SETTINGS, start=start)
            seconds.append(spent)
            if not check.feasible:
                blocked.append(follow(arm, poses, start, check.distances / 0.25, patience=1.0))
            elif check.distances[-1] < LONGEST * check.max_speed:
                feasible.append(follow(arm, poses, start, check.distances / (0.9 * check.max_speed)))
        table.add_row(
            name,
            f"{max(seconds):.2f}",
            str(seams - len(blocked)),
            f"{sum(run.done for run in feasible)} of {len(feasible)}",
            f"{1e3 * max(run.error for run in feasible):.2f}",
            f"{1e3 * max(run.held_up for run in feasible):.0f}",
            str(len(blocked)),
            str(sum(not run.done for run in blocked)),
        )
    return table


def place_line(name):
    arm = arms()[name]
    poses = seam(arm.pose(good_posture(arm)), "arc", np.array([0.0, 0.4, 0.0]), (0.0, 0.0, 1.0))
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        rows = np.hstack([poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat()])
        np.savetxt(file := Path(folder, "seam.csv"), rows, delimiter=",", header="x,y,z,qx,qy,qz,qw")
        status, seconds = timed(main, ["check", name, str(file), "--place"])
    assert status == 0
    return (
        f"check --place on {name}, 20 × 20 places for a seam of 200 poses and 0.4 m: {seconds:.0f} s of CPU"
    )


def report():
    yield inverse_kinematics_table()
    yield agreement_table()
    yield from map(place_line, ("arm6r", "arm7r"))
