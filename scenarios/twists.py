"""Scenarios in which the tool follows twists.

Each scenario returns its figures, in m, rad and s.
"""

from collections import deque

import numpy as np

from scenarios import starts
from scenarios.run import DT, Run, our_law, steps_past_a_limit
from velocity_kinematics import TwistCommand, exp_twist


def with_jerk(scenario, max_jerk, chain, rng):
    """A scenario under this jerk limit. Its figures gain the largest jerk of any joint in any step."""
    sent = [np.zeros(len(chain.joint_names))] * 2

    def law(chain):
        step = our_law(chain, max_jerk=max_jerk)

        def recorded(q, command, dt):
            position, velocity = step(q, command, dt)
            sent.append(velocity)
            return position, velocity

        return recorded

    return {**scenario(law, chain, rng), "jerk": np.abs(np.diff(sent, 2, axis=0)).max() / DT**2}


def command_of(twist, frame="base"):
    return TwistCommand(twist[3:], twist[:3], frame)


def along(direction, speed):
    return np.r_[0.0, 0.0, 0.0, speed * direction]


def line(law, chain, rng):
    start, twist = starts.clear_path(
        chain, rng, lambda: along(starts.unit(rng.normal(size=3)), 0.1), 1.5, "base"
    )
    run, direction = Run(law, chain, start).go(command_of(twist), 1.5), starts.unit(twist[3:])
    return {"share": run.moved()[-1] @ direction / 0.15, **run.off_line(direction)}


def screw(law, chain, rng):
    def make_twist():
        return np.r_[0.4 * starts.unit(rng.normal(size=3)), 0.06 * starts.unit(rng.normal(size=3))]

    start, twist = starts.clear_path(chain, rng, make_twist, 2.0, "tool")
    run = Run(law, chain, start).go(command_of(twist, "tool"), 2.0)
    times = np.linalg.norm(run.turned(), axis=1)[::10] / 0.4
    helix = np.array([chain.pose(start)[:3, :3] @ exp_twist(twist * time)[:3, 3] for time in times])
    return {"share": times[-1] / 2.0, "off": np.linalg.norm(run.moved()[::10] - helix, axis=1).max()}


def reach(law, chain, rng):
    start, direction = starts.outward_line(chain, rng)
    run = Run(law, chain, start).go(TwistCommand(0.25 * direction), 5.0)
    speed, furthest = run.last_speed(0.5), run.moved()[-1]
    run.go(TwistCommand(-0.1 * direction), 2.0)
    sides = np.sign(np.linalg.det(chain.hybrid_jacobian(run.q)))
    back = (furthest - run.moved()[-1]) @ direction
    return {
        "speed": speed,
        "back": back,
        "flips": np.count_nonzero(np.diff(sides)),
        **run.off_line(direction),
    }


def escape(law, chain, rng):
    """For an arm that is stretched at q = 0, from its second joint to its fourth."""
    start = np.zeros(len(chain.joint_names))
    origins, across = chain.joint_origins(start), chain.space_jacobian(start)[:3, 1]
    arm = origins[1] - origins[3]
    direction = starts.unit(arm - (arm @ across) * across)
    run = Run(law, chain, start).go(TwistCommand(0.1 * direction), 2.0)
    return {"back": run.moved()[-1] @ direction, **run.off_line(direction)}


def wrist(law, chain, rng, miss):
    start, direction = starts.near_miss(chain, rng, miss)
    run, home = Run(law, chain, start), chain.pose(start)
    run.go(
        TwistCommand(0.1 * direction), 6.0, until=lambda q: (chain.pose(q) - home)[:3, 3] @ direction >= 0.16
    )
    return {"share": run.moved()[-1] @ direction / 0.16, "time": len(run.q) * DT, **run.off_line(direction)}


def through(law, chain, rng):
    def attempt():
        start = starts.healthy_posture(chain, rng)
        start[3:5] = 0.0, 0.5
        twist = np.r_[-0.4 * chain.space_jacobian(start)[:3, 4], 0.0, 0.0, 0.0]
        path = [q for q, _ in starts.trace(chain, start, twist, 2.5)]
        fine = all(
            starts.room(chain, q) > 0.1 and starts.sigma_min(chain, np.r_[q[:4], 1, 0]) > 0.1 for q in path
        )
        return (start, twist) if fine and path[-1][4] < -0.1 else None

    start, twist = starts.search(attempt)
    run = Run(law, chain, start).go(command_of(twist), 2.5)
    off, roll = np.linalg.norm(run.moved(), axis=1).max(), np.abs(run.q[:, 3]).max()
    return {"share": run.turned()[-1] @ twist[:3] / 0.4, "off": off, "roll": roll}


def joint_limit(law, chain, rng, speed):
    """A redundant arm goes round the limit, so the line runs on until the arm has stood still for 0.5 s."""
    start, direction = starts.line_into_limit(chain, rng)
    run = Run(law, chain, start)
    for _ in range(round(5.0 * chain.size / speed) + 4):
        if run.go(TwistCommand(speed * direction), 0.5).last_speed(0.5) < 0.01:
            break
    return {"speed": run.last_speed(0.5), "passed": steps_past_a_limit(run), **run.off_line(direction)}


def thrash(law, chain, rng, seconds=3.2):
    run = Run(law, chain, starts.random_posture(chain, rng))
    for _ in range(round(seconds / 0.4)):
        twist = np.r_[3.0 * starts.unit(rng.normal(size=3)), starts.unit(rng.normal(size=3))]
        run.go(command_of(twist, str(rng.choice(["base", "tool"]))), 0.4)
    return {"passed": steps_past_a_limit(run), "travel": np.abs(np.diff(run.q, axis=0)).sum()}


def real_arm(law, chain, rng):
    """8 ms of delay, a 30 ms lag, 0.1° of droop, and encoder noise."""
    q, twist = starts.clear_path(chain, rng, lambda: along(starts.unit(rng.normal(size=3)), 0.1), 1.5, "base")
    droop = np.radians(0.1) * rng.choice([-1, 1], len(q))
    step, sent, history = law(chain), deque([q - droop] * round(0.008 / DT)), []
    for command, seconds in ((TwistCommand(twist[3:]), 1.5), (TwistCommand(), 3.0)):
        for _ in range(round(seconds / DT)):
            sent.append(step(q + rng.normal(0.0, 2e-5, len(q)), command, DT)[0])
            q = q + (sent.popleft() + droop - q) * (1.0 - np.exp(-DT / 0.03))
            history.append(q)
    tool = chain.pose(history)[:, :3, 3]
    half, end, settled = (round(time / DT) for time in (0.5, 1.5, 2.0))
    speed = np.linalg.norm(tool[end] - tool[half])
    return {
        "speed_error": abs(speed / 0.1 - 1.0),
        "creep": np.linalg.norm(tool[settled:] - tool[settled], axis=1).max(),
    }
