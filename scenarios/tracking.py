"""Scenarios in which the tool follows a stream of poses or a timed path, for the tests and the benchmark.

Each scenario returns its figures, in m, rad and s.
"""

from functools import partial

import numpy as np

from scenarios import hands, starts
from scenarios.run import ACCELERATION, DT, Run, steps_past_a_limit
from velocity_kinematics import PathCommand, PostureCommand, TrackCommand
from velocity_kinematics.model.se3 import pose_error

COARSE = 0.02  # s between the postures of exact following


def in_force(messages, seconds):
    """The newest command at each step, from (arrival, command)."""
    return [command for (command,) in hands.newest(messages, DT * np.arange(round(seconds / DT)))]


def streamed(motion, home, rate, seconds, rng, **flaws):
    samples = hands.samples(motion, home, rate, seconds, rng, **flaws)
    return in_force([(arrival, TrackCommand(pose, stamp)) for arrival, pose, stamp in samples], seconds)


def exact_following(chain, q, motion, seconds):
    """The postures that follow a motion with the least joint speed, or None if they come near trouble."""
    postures = []
    for pose in hands.displaced(chain.pose(q), motion(np.arange(0.0, seconds, COARSE))):
        for _ in range(2):
            now = chain.pose(q)
            error = pose_error(now[:3, :3], now[:3, 3], pose[:3, :3], pose[:3, 3])
            jacobian = chain.hybrid_jacobian(q)
            q = q + np.linalg.solve(jacobian @ jacobian.T, error) @ jacobian
        if len(postures) % 4 == 0 and (starts.sigma_min(chain, q) < 0.1 or starts.room(chain, q) < 0.15):
            return None
        postures.append(q)
    return np.array(postures)


def followable(chain, rng, make_motion, seconds, smooth=True):
    """A start, a motion that the arm can follow from it, and the RMS joint acceleration of doing so."""

    def attempt():
        start, motion = starts.healthy_posture(chain, rng), make_motion()
        if (exact := exact_following(chain, start, motion, seconds)) is None:
            return None
        speeds, accelerations = np.diff(exact, axis=0) / COARSE, np.diff(exact, 2, axis=0) / COARSE**2
        within = (abs(speeds) < chain.limits.velocity).all() and abs(accelerations).max() < ACCELERATION
        return (start, motion, hands.rms(accelerations)) if within or not smooth else None

    return starts.search(attempt)


def errors(run, motion):
    """The distance and the angle, at each step, to where the target really is."""
    poses = run.chain.pose(run.q)
    return hands.distances(poses, hands.displaced(poses[0], motion(run.times)))


def accuracy(run, motion, exact_acceleration):
    distance, angle = errors(run, motion)
    roughness = hands.rms(np.diff(run.velocity, axis=0) / DT) / exact_acceleration
    return {
        "off": hands.rms(distance),
        "turn": hands.rms(angle),
        "roughness": roughness,
        "passed": steps_past_a_limit(run),
    }


def hand(law, chain, rng, rate, seconds=8.0, noise=1.0):
    start, motion, exact = followable(chain, rng, partial(hands.sines, rng), seconds)
    run = Run(law, chain, start).play(streamed(motion, chain.pose(start), rate, seconds, rng, noise=noise))
    return accuracy(run, motion, exact)


def chunks(law, chain, rng, seconds=8.0, first=0.0):
    """Twice a second, the poses of the next second, 0.1 s apart and from `first` s ahead."""
    start, motion, exact = followable(chain, rng, partial(hands.sines, rng), seconds)
    messages = []
    for sent in np.arange(0.0, seconds, 0.5):
        times = sent + np.arange(first, 1.01, 0.1)
        messages.append((sent, PathCommand(times, hands.displaced(chain.pose(start), motion(times)))))
    return accuracy(Run(law, chain, start).play(in_force(messages, seconds)), motion, exact)


def leader_arm(law, chain, rng, seconds=4.0):
    """The postures of a twin that follows the hand come at 50 Hz, without stamps, from 12-bit encoders."""
    start, motion, acceleration = followable(chain, rng, partial(hands.sines, rng), seconds)
    exact, tick = exact_following(chain, start, motion, seconds), 2 * np.pi / 4096
    messages = [(k * COARSE, PostureCommand(np.round(q / tick) * tick)) for k, q in enumerate(exact)]
    run = Run(law, chain, start).play(in_force(messages, seconds))
    roughness = hands.rms(np.diff(run.velocity, axis=0) / DT) / acceleration
    lag = hands.rms(run.q[: -1 : round(COARSE / DT)] - exact) / hands.rms(np.diff(exact, axis=0) / COARSE)
    return {"lag": lag, "roughness": roughness, "passed": steps_past_a_limit(run)}


def shifting(*parts):
    """A motion without turns, from (direction, function of the times)."""
    return lambda times: sum(np.outer(shift(times), np.r_[0, 0, 0, direction]) for direction, shift in parts)


def halt(law, chain, rng, noise=0.0):
    """At 30 Hz, a target at 0.2 m/s stops dead after about 0.75 s, and jumps by 0.15 m at 2 s."""
    stop, ahead, aside = rng.uniform(0.73, 0.77), *(starts.unit(each) for each in rng.normal(size=(2, 3)))
    moving = (ahead, lambda t: 0.2 * np.minimum(t, stop))
    route = shifting(moving, (aside, lambda t: 0.15 * np.clip(t - 1.0, 0.0, 1.0)))
    start, _, _ = followable(chain, rng, lambda: route, 2.0, smooth=False)
    motion = shifting(moving, (aside, lambda t: 0.15 * (t >= 2.0)))
    run = Run(law, chain, start).play(streamed(motion, chain.pose(start), 30, 4.0, rng, noise=noise))
    past = (chain.pose(run.q) - chain.pose(start))[:, :3, 3] - motion(run.times)[:, 3:]
    return {
        "overshoot": (past[run.during(stop, 1.99)] @ ahead).max(),
        "jump_overshoot": (past[run.during(2.0)] @ aside).max(),
        "off": np.linalg.norm(past[run.during(3.5)], axis=1).max(),
        "speed": run.speed(3.5),
        "passed": steps_past_a_limit(run),
    }


def dead_stream(law, chain, rng):
    """At 30 Hz, the samples of a target at 0.2 m/s stop coming after 0.75 s."""
    direction = starts.unit(rng.normal(size=3))
    start, motion, _ = followable(chain, rng, lambda: shifting((direction, lambda t: 0.2 * t)), 1.0, False)
    commands = streamed(motion, chain.pose(start), 30, 0.75, rng)
    run = Run(law, chain, start).play(commands + commands[-1:] * round(1.0 / DT))
    past = (chain.pose(run.q) - commands[-1].pose)[:, :3, 3] @ direction
    return {"overshoot": past.max(), "speed": run.speed(1.55), "passed": steps_past_a_limit(run)}


def wild(law, chain, rng, seconds=16.0):
    """A slow hand strays by up to 0.7 of the arm's size and 2.5 rad on each axis, and comes home."""
    start, stray = starts.healthy_posture(chain, rng), hands.sines(rng, 2.5, 0.7 * chain.size, (0.03, 0.15))

    def motion(times):
        return (hands.ease(times / 3.0) * hands.ease((seconds - times) / 3.0))[:, None] * stray(times)

    run = Run(law, chain, start).play(streamed(motion, chain.pose(start), 30, seconds + 3.0, rng))
    distance, angle = errors(run, motion)
    frozen = (distance > 0.02) & (np.abs(run.velocity).max(axis=1) < 0.01)
    return {
        "frozen": frozen[run.during(0.0, seconds)].mean(),
        "off": distance[run.during(0.0, seconds)].mean() / chain.size,
        "home": distance[-1] < 1e-3 and angle[-1] < 1e-2,
        "passed": steps_past_a_limit(run),
    }


def beyond(law, chain, rng, noise=1.0):
    """The target goes outward by the arm's size in 2 s, stays there for 4 s, and returns."""
    start, direction = starts.outward_line(chain, rng)
    motion = shifting((direction, lambda t: chain.size * (hands.ease(t / 2) - hands.ease((t - 6) / 2))))
    run = Run(law, chain, start).play(streamed(motion, chain.pose(start), 30, 10.0, rng, noise=noise))
    sides = np.sign(np.linalg.det(chain.hybrid_jacobian(run.q[[0, -1]])))
    return {
        "speed": run.speed(5.0, 6.0),
        "off": errors(run, motion)[0][-1],
        "flips": int(sides[0] != sides[1]),
        "passed": steps_past_a_limit(run),
    }


def arch(law, chain, rng):
    """One chunk of eleven poses: over an arch of 80 mm to a place 0.1 m away, in a second."""
    across, up = np.linalg.qr(rng.normal(size=(3, 2)))[0].T
    motion = shifting(
        (across, lambda t: 0.1 * hands.ease(t)),
        (up, lambda t: 0.08 * np.sin(np.pi * np.minimum(t, 1.0)) ** 2),
    )
    start, _, _ = followable(chain, rng, lambda: motion, 1.1)
    times = np.linspace(0.0, 1.0, 11)
    command = PathCommand(times, hands.displaced(chain.pose(start), motion(times)))
    run = Run(law, chain, start).play([command] * round(1.3 / DT))
    height = ((chain.pose(run.q) - chain.pose(start))[:, :3, 3] @ up).max()
    return {"height": height, "off": errors(run, motion)[0].max(), "passed": steps_past_a_limit(run)}


def seam(law, chain, rng, radius=0.05, length=0.1):
    """An arc of points 5 mm apart at 30 mm/s. Their spin about the torch is nonsense, and is left free."""
    along, inward = np.linalg.qr(rng.normal(size=(3, 2)))[0].T
    rate, seconds = 0.03 / radius, length / 0.03
    motion = shifting(
        (along, lambda t: radius * np.sin(rate * t)), (inward, lambda t: radius * (1.0 - np.cos(rate * t)))
    )
    start, _, _ = followable(chain, rng, lambda: motion, seconds)
    home, times = chain.pose(start), np.linspace(0.0, seconds, round(length / 0.005) + 1)
    spins = np.outer(rng.uniform(-1.0, 1.0, len(times)), np.r_[home[:3, 2], 0, 0, 0])
    command = PathCommand(times, hands.displaced(home, motion(times) + spins))
    torch = partial(law, controlled_axes=("rx", "ry", "x", "y", "z"), controlled_axes_frame="tool")
    run = Run(torch, chain, start).play([command] * round((seconds + 0.3) / DT))
    poses = chain.pose(run.q)
    from_centre = poses[:, :3, 3] - home[:3, 3] - radius * inward
    normal = from_centre @ np.cross(along, inward)
    speeds = np.linalg.norm(np.gradient(from_centre, DT, axis=0), axis=1)[run.during(0.1, seconds - 0.1)]
    return {
        "off": np.hypot(np.linalg.norm(from_centre, axis=1) - radius, normal).max(),
        "speed_error": np.abs(speeds / 0.03 - 1.0).max(),
        "tilt": np.linalg.norm(poses[:, :3, 2] - home[:3, 2], axis=1).max(),
        "short": np.linalg.norm(poses[-1, :3, 3] - command.poses[-1][:3, 3]),
        "passed": steps_past_a_limit(run),
    }
