"""Lab 2: column i of the Jacobian is screw axis i, carried to where it now stands.

Each joint has one colour for its axis, its column, and its share of the tool's velocity. The shares are drawn
head to tail, and end at the total.

1. Move joint 3. Which columns of the space Jacobian change, and which do not?
2. On the default arm, set joint 5 to 0. Which two columns become equal, and what do their axes do?
"""

import numpy as np
from lab_window import COLOURS, row, run_on_arm

from velocity_kinematics import draw_arm, good_posture, log_pose, velocity_at, velocity_shares

MIXED_RATES = (0.4, 0.3, -0.7, 0.8, -0.9, 0.5)  # rad/s, repeated for a longer arm.


def controls(arm):
    """A slider for each joint, in degrees or, for a prismatic joint, in m."""
    limits = np.clip([arm.limits.lower, arm.limits.upper], -2 * np.pi, 2 * np.pi)
    start = np.clip(good_posture(arm) + np.where(arm.prismatic, 0.0, 0.2), *limits)
    values = np.where(arm.prismatic, [*limits, start], np.degrees([*limits, start])).T
    sliders = {
        f"q{index + 1}": (f"joint {index + 1} ({'m' if slides else '°'})", *values[index])
        for index, slides in enumerate(arm.prismatic)
    }
    return sliders, {"focus": ("all", *arm.joint_names), "rates": ("mixed", "equal", "wrist")}


def joint_rates(arm, pattern):
    count = len(arm.joint_names)
    wrist = 1.5 * (np.arange(count) >= count - 3)
    rates = {"mixed": np.resize(MIXED_RATES, count), "equal": np.full(count, 0.3), "wrist": wrist}[pattern]
    return rates * np.where(arm.prismatic, 0.2, 1.0)


def finite_differences(arm, q, step=1e-6):
    """The space Jacobian from poses alone: nudge one joint, and see by what twist the tool has moved."""
    moves = [arm.pose(q + nudge) @ np.linalg.inv(arm.pose(q - nudge)) for nudge in step * np.eye(len(q))]
    return np.array([log_pose(move) for move in moves]).T / (2 * step)


def draw(figure, arm, focus, rates, **positions):
    q = np.array(list(positions.values()))
    q, speeds = np.where(arm.prismatic, q, np.radians(q)), joint_rates(arm, rates)
    axes = figure.add_axes((0.08, 0.1, 0.5, 0.82), projection="3d")
    shown = ("arm", "screw_axes", "velocity_shares", "tool_velocity")
    draw_arm(axes, arm, q, speeds, show=shown, focus_joint="" if focus == "all" else focus)
    colours = np.resize(COLOURS, len(q))
    keys = [*zip(arm.joint_names, colours, strict=True), ("tool's velocity", "grey"), ("tool's ω", "#8754d9")]
    for label, colour in keys:
        axes.plot([], [], color=colour, linewidth=3, label=label)
    figure.legend(loc="upper left")

    jacobian, shares = arm.space_jacobian(q), velocity_shares(arm, q, speeds)
    matrix = figure.add_axes((0.63, 0.3, 0.35, 0.45), title="The space Jacobian")
    matrix.axis("off")
    matrix.table(
        [[f"{round(value, 2) + 0.0:.2f}" for value in values] for values in jacobian],
        rowLabels=("ωx", "ωy", "ωz", "vx", "vy", "vz"),
        colLabels=range(1, len(q) + 1),
        colColours=colours,
        cellColours=[[f"{colour}30" for colour in colours]] * 6,
        bbox=(0, 0, 1, 1),
    )

    index = min(2, len(q) - 1) if focus == "all" else arm.joint_names.index(focus)
    column = jacobian[:, index]
    on_axis = np.cross(column[:3], column[3:])
    difference = np.abs(jacobian - finite_differences(arm, q)).max()
    return [
        row(f"column {index + 1}: (ω, v)", column),
        row("p, on its axis (m)", on_axis),
        row("v + ω × p", velocity_at(column, on_axis)),
        "",
        row("joint rates", speeds),
        row("its share: (ω, u)", shares[index]),
        row("sum of all shares", shares.sum(axis=0)),
        "",
        f"largest difference from finite differences: {difference:.1e}",
    ]


if __name__ == "__main__":
    run_on_arm(draw, __doc__, controls)
