"""Seeded seams, and what the servo makes of the speed that `check_path` promises for them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from scenarios.run import DT, SETTINGS
from scenarios.starts import healthy_posture, unit
from velocity_kinematics import PathCommand, Servo, Status

KINDS = ("line", "arc", "weave")


def seam(first, kind, along, across, turn=(0.0, 0.0, 0.0), count=200):
    """Poses from `first` on, about as long as the vector `along`, turning by the vector `turn` on the way."""
    s = np.linspace(0.0, 1.0, count)[:, None]
    aside = np.linalg.norm(along) * unit(np.cross(along, across))
    offsets = {
        "line": s * along,
        "arc": (np.sin(3.0 * s) * along + (1.0 - np.cos(3.0 * s)) * aside) / 3.0,
        "weave": s * along + 0.02 * np.sin(8.0 * np.pi * s) * aside,
    }
    poses = np.tile(first, (count, 1, 1))
    poses[:, :3, 3] += offsets[kind]
    poses[:, :3, :3] = Rotation.from_rotvec(s * turn).as_matrix() @ first[:3, :3]
    return poses


def random_seam(chain, rng, kind):
    """A healthy start, and a seam of 0.4 times the arm's size in any direction."""
    start = healthy_posture(chain, rng)
    along = 0.4 * chain.size * unit(rng.normal(size=3))
    return start, seam(chain.pose(start), kind, along, rng.normal(size=3), rng.normal(0.0, 0.3, 3))


class Followed(NamedTuple):
    done: bool
    error: float
    """m from the polygon through the poses, at the worst."""
    held_up: float
    """Seconds lost after the tool has got up to speed, and before it has to brake for the end."""
    travelled: float
    status: Status
    subject: str


def follow(chain, poses, start, times, settings=SETTINGS, patience=3.0, **options):
    servo, command = Servo(chain, settings, **options), PathCommand(times, poses)
    postures, held_up, under_way = [start], 0.0, False
    while servo.time < times[-1] + patience:
        step = servo.step(postures[-1], command, DT)
        postures.append(step.position)
        if step.status is Status.PATH_DONE:
            break
        ramp = 2.0 * np.abs(step.velocity / servo.limits.acceleration).max() + 0.05
        under_way = under_way or step.scale > 0.999 or servo.time > 2.0 * ramp
        if under_way and (1.0 - step.progress) * times[-1] > ramp:
            held_up += (1.0 - step.scale) * DT
    corners = poses[:, :3, 3]
    polygon = np.linspace(corners[:-1], corners[1:], 100).reshape(-1, 3)
    tool = chain.pose(postures)[:, :3, 3]
    error, travelled = (
        KDTree(polygon).query(tool)[0].max(),
        np.linalg.norm(np.diff(tool, axis=0), axis=1).sum(),
    )
    return Followed(step.status is Status.PATH_DONE, error, held_up, travelled, step.status, step.subject)
