"""Tracking on the bundled arms, beside Pink and mink: the error, and the time of a step."""

import time
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from peers.following import mink_law, pink_law
from rich.progress import track
from rich.table import Table

from scenarios import hands, tracking
from scenarios.run import DT, our_law
from velocity_kinematics import Chain, ServoSettings, bundled_urdf

ARMS = ("arm6r", "arm7r")
GAINS = (0.005, 0.01, 0.04, 0.08, 0.16, 0.32)  # The share of its error that a peer removes in one step.
LIMITS = ("max_linear_speed", "max_angular_speed", "max_acceleration")
TELEOP = yaml.safe_load((Path(__file__).parents[1] / "config" / "teleop.yaml").read_bytes())
OUR_LIMITS = {
    "the peers' limits": {},
    "teleop.yaml": {name: TELEOP["/**/servo_node"]["ros__parameters"][name] for name in LIMITS},
    "default limits": {name: getattr(ServoSettings(), name) for name in LIMITS},
}
WILD_GAIN = 0.02
WILD_RUNS = 5  # For each arm and seed.
# Each scenario, and the roughness that it allows.
WORKS = {
    "hand at 90 Hz": (partial(tracking.hand, rate=90), 2.0),
    "hand at 30 Hz": (partial(tracking.hand, rate=30), 2.0),
    "hand at 10 Hz": (partial(tracking.hand, rate=10), 2.5),
    "chunks": (tracking.chunks, 1.3),
}


def ours(arm, gain=None):
    return our_law


def pink(arm, gain):
    return partial(pink_law, gain=gain)


def mink(arm, gain):
    return partial(mink_law, urdf=bundled_urdf(arm), gain=gain)


def runs(scenario, law, gain, seeds, arms=ARMS):
    """Each figure of a scenario, as an array over the arms and the seeds."""
    results = [
        scenario(law(arm, gain), Chain.from_urdf_file(bundled_urdf(arm)), np.random.default_rng([seed, k]))
        for k, arm in enumerate(arms)
        for seed in range(seeds)
    ]
    return {key: np.array([result[key] for result in results]) for key in results[0]}


def error_table(seeds):
    """A peer has a row for the gain with the least error, and one for the best gain that is smooth enough."""
    titles = ("scenario", "law", "RMS mm", "RMS mrad", "roughness", "steps past a limit")
    table = Table(*titles, title="Tracking: the worst arm and seed")
    for name, (scenario, roughest) in track(WORKS.items(), "tracking", transient=True):
        rows = {
            f"ours, {limits}": runs(scenario, lambda *_, own=own: partial(our_law, **own), None, seeds)
            for limits, own in OUR_LIMITS.items()
        }
        for title, peer in (("Pink", pink), ("mink", mink)):
            tried = {gain: runs(scenario, peer, gain, seeds) for gain in GAINS}
            ranked = sorted(GAINS, key=lambda gain, tried=tried: tried[gain]["off"].max())
            smooth = [gain for gain in ranked if tried[gain]["roughness"].max() <= roughest]
            rows |= {f"{title}, gain {gain}": tried[gain] for gain in ranked[:1] + smooth[:1]}
        for law, got in rows.items():
            figures = 1e3 * got["off"].max(), 1e3 * got["turn"].max(), got["roughness"].max()
            table.add_row(name, law, *(f"{each:.3g}" for each in figures), str(got["passed"].sum()))
            name = ""
        table.add_section()
    return table


def limits_table(seeds):
    """What happens when the target stops, jumps, or leaves the workspace."""
    table = Table(
        "figure", "ours", f"Pink, gain {WILD_GAIN}", f"mink, gain {WILD_GAIN}", title="At the limits"
    )
    columns = []
    for law in track((ours, pink, mink), "limits", transient=True):
        halt, dead = (runs(each, law, WILD_GAIN, seeds) for each in (tracking.halt, tracking.dead_stream))
        beyond = runs(tracking.beyond, law, WILD_GAIN, seeds, ["arm6r"])  # Seven joints have no elbow side.
        wild = runs(tracking.wild, law, WILD_GAIN, WILD_RUNS * seeds)
        columns.append(
            {
                "halt: overshoot, mm": 1e3 * halt["overshoot"].max(),
                "halt: overshoot after the jump, mm": 1e3 * halt["jump_overshoot"].max(),
                "dead stream: overshoot, mm": 1e3 * dead["overshoot"].max(),
                "beyond: joint speed, rad/s": beyond["speed"].max(),
                "beyond: elbow flips": beyond["flips"].sum(),
                "wild: frozen, % of the time": 100 * wild["frozen"].mean(),
                "wild: mean error, mm per m": 1e3 * wild["off"].mean(),
                "wild: ends at home, % of runs": 100 * wild["home"].mean(),
                "steps past a limit": sum(each["passed"].sum() for each in (halt, dead, beyond, wild)),
            }
        )
    for figure in columns[0]:
        table.add_row(figure, *(f"{max(0.0, round(column[figure], 2)):g}" for column in columns))
    return table


def step_times(laws, group, start, commands, rounds=5):
    """The mean µs of a step for each law. They take turns, and each keeps its best round for each stretch."""
    stretches = np.array_split(np.arange(len(commands)), 20)
    best = np.full((len(laws), len(stretches)), np.inf)
    for _ in range(rounds):
        steps, postures = [law(group) for law in laws], [start] * len(laws)
        for column, stretch in enumerate(stretches):
            for row, step in enumerate(steps):
                began = time.thread_time()
                for index in stretch.tolist():
                    postures[row] = step(postures[row], commands[index], DT)[0]
                best[row, column] = min(best[row, column], time.thread_time() - began)
    return 1e6 * best.sum(axis=1) / len(commands)


def time_table():
    titles = ("arm", "ours, µs", "Pink, µs", "mink, µs", "ours / Pink", "target")
    table = Table(*titles, title="A step that tracks a hand at 90 Hz")
    for arm in ARMS:
        chain, rng = Chain.from_urdf_file(bundled_urdf(arm)), np.random.default_rng(0)
        start, motion, _ = tracking.followable(chain, rng, partial(hands.sines, rng), 4.0)
        commands = tracking.streamed(motion, chain.pose(start), 90, 4.0, rng)
        times = step_times([law(arm, 0.04) for law in (ours, pink, mink)], chain, start, commands)
        table.add_row(arm, *(f"{each:.0f}" for each in times), f"{times[0] / times[1]:.2f}", "≤ 1.5")
    return table
