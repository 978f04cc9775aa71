"""Moving targets, and the samples of them that reach a servo."""

import numpy as np
from scipy.spatial.transform import Rotation

FADE_IN = 1.0  # s. A hand starts from rest.
NOISE = np.repeat([0.5e-3, 0.1e-3], 3)  # rad and m, on each axis
LATEST = 0.004  # s
LOST = 1 / 50


def sines(rng, turn=0.3, shift=0.1, band=(0.2, 0.8)):
    """A function from times to (rotation vector, shift): three sines on each axis, within these bounds."""
    rates, phases = 2 * np.pi * rng.uniform(*band, (3, 6)), rng.uniform(0, 2 * np.pi, (3, 6))
    size = np.repeat([turn, shift], 3) / 3

    def motion(times):
        times = np.asarray(times, float)[:, None]
        return ease(times / FADE_IN) * size * np.sin(times[:, None] * rates + phases).sum(axis=1)

    return motion


def ease(share):
    """From 0 to 1 with no jump in speed or acceleration."""
    x = np.clip(share, 0.0, 1.0)
    return x**3 * (10 - 15 * x + 6 * x * x)


def displaced(pose, offsets):
    """The pose, turned and shifted in base axes by each row of (rotation vector, shift)."""
    poses = np.tile(pose, (len(offsets), 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(offsets[:, :3]).as_matrix() @ pose[:3, :3]
    poses[:, :3, 3] += offsets[:, 3:]
    return poses


def samples(motion, home, rate, seconds, rng, noise=1.0, latest=LATEST):
    """(arrival, pose, stamp) of each sample that is not lost, in the order of arrival."""
    stamps = np.arange(0.0, seconds, 1 / rate)
    poses = displaced(home, motion(stamps) + noise * NOISE * rng.normal(size=(len(stamps), 6)))
    arrivals = stamps + rng.uniform(0.0, latest, len(stamps))
    kept = rng.random(len(stamps)) >= LOST
    arrivals[0], kept[0] = 0.0, True
    return [(arrivals[k], poses[k], stamps[k]) for k in np.argsort(arrivals) if kept[k]]


def newest(messages, times):
    """For each time, the last of the (arrival, ...) messages that has come, without its arrival."""
    bodies = [message[1:] for message in messages]
    return [bodies[k - 1] for k in np.searchsorted([message[0] for message in messages], times, "right")]


def distances(poses, others):
    """The distances (m) and the angles (rad) between two series of poses."""
    turns = Rotation.from_matrix(poses[..., :3, :3] @ np.swapaxes(others[..., :3, :3], -1, -2))
    return np.linalg.norm(poses[..., :3, 3] - others[..., :3, 3], axis=-1), turns.magnitude()


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
