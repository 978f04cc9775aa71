"""Lab 5: resolved-rate control, in steps of 0.02 s.

Four laws are given the same straight line. At the default speed, it leads past full stretch.
"mismatched" hands the base frame's numbers to the tool frame's Jacobian.

1. At 0.05 m/s, which law drifts furthest from the line, and what removes most of that drift?
2. At 0.25 m/s, which law keeps the joints slow and the tool on its line, and what does it give up for that?
"""

import numpy as np
from lab_window import COLOURS, run_on_arm, same_scale

from velocity_kinematics import ServoSettings, TwistCommand, draw_arm, good_posture, simulate

DT, DURATION = 0.02, 2.0  # s
STYLES = ("-", "--", "-.", "-")


def controls(arm):
    sliders = {
        "speed": ("speed (m/s)", 0, 0.5, min(round(0.22 * arm.size, 2), 0.5)),
        "damping": ("damping λ", 0, 0.2, 0.05),
        "gain": ("pose gain K (1/s)", 0, 40, 10),
    }
    return sliders, {"frame": ("base", "tool", "mismatched")}


def rollouts(arm, speed, damping, gain, frame):
    """Forward: along the base's x, or along the tool's own z."""
    numbers = (0, 0, speed) if frame == "tool" else (speed, 0, 0)
    command = TwistCommand(linear=numbers, frame="base" if frame == "base" else "tool")
    laws = {
        "pseudo-inverse": {"law": "pseudo_inverse"},
        "damped": {"law": "damped", "damping": damping},
        "damped, with feedback": {"law": "damped", "damping": damping, "pose_gain": gain},
        "path": {"law": "path", "settings": ServoSettings(max_linear_speed=0.5)},
    }
    start = good_posture(arm)
    return {name: simulate(arm, start, command, DURATION, DT, **options) for name, options in laws.items()}


def along_and_beside(points, line):
    """How far along the line each point is, and how far from it, in m."""
    direction = (line[-1] - line[0]) / (np.linalg.norm(line[-1] - line[0]) or 1.0)
    along = (points - line[0]) @ direction
    return along, np.linalg.norm(points - line[0] - np.outer(along, direction), axis=1)


def draw(figure, arm, speed, damping, gain, frame):
    runs = rollouts(arm, speed, damping, gain, frame)
    meant = runs["path"].reference
    if frame == "mismatched":
        meant = meant[0] + np.outer(runs["path"].time, (speed, 0, 0))
    axes = figure.add_axes((0, 0.43, 0.4, 0.5), projection="3d")
    draw_arm(axes, arm, runs["path"].postures[0], show=["arm"])
    axes.plot(*meant.T, "k:", label="what was meant")
    axes.plot(*runs["path"].tool.T, color=COLOURS[3], label="the path law")
    axes.set(xlim=(None, max(meant[:, 0].max(), axes.get_xlim()[1])))
    same_scale(axes)
    figure.legend(loc="upper left")
    rates = figure.add_axes((0.07, 0.1, 0.3, 0.24), xlabel="time (s)", ylabel="fastest joint (rad/s)")
    # The four paths differ by millimetres, so each gets a panel that magnifies its error.
    panels = figure.subplots(
        4, sharex=True, sharey=True, gridspec_kw={"left": 0.47, "right": 0.97, "hspace": 0.45}
    )
    panels[-1].set(xlabel="along the line (m)")

    lines = [f"{'':<22}{'off the line':>14}{'end error':>14}{'fastest joint':>16}"]
    for (name, rollout), panel, colour, style in zip(runs.items(), panels, COLOURS, STYLES, strict=False):
        along, beside = along_and_beside(rollout.tool, meant)
        panel.plot([0, speed * DURATION], [0, 0], "k:")
        panel.plot(along, 1e3 * beside, style, color=colour, marker="o", markevery=[-1])
        panel.set(ylabel="off it (mm)")
        panel.set_title(name, loc="left", size=10, color=colour)
        fastest, end_error = np.abs(rollout.rates).max(axis=1), np.linalg.norm(rollout.tool[-1] - meant[-1])
        rates.semilogy(rollout.time[1:], np.maximum(fastest[1:], 0.01), style, color=colour)
        off = beside.max()
        lines.append(f"{name:<22}{1e3 * off:11.3f} mm{1e3 * end_error:11.3f} mm{fastest.max():10.2f} rad/s")
    return [*lines, "", f"the path law ends with: {runs['path'].messages[-1]}"]


if __name__ == "__main__":
    run_on_arm(draw, __doc__, controls)
