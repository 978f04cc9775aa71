"""Lab 5: resolved-rate control, in steps of 0.02 s.

At a low speed, see each law drift. From 0.15 m/s in the base frame, the tool rushes to full stretch.
"Mismatched" hands the base frame's numbers to the tool frame's Jacobian.
"""

import numpy as np
from lab_window import run

from velocity_kinematics import Chain, ServoSettings, TwistCommand, bundled_urdf, draw_arm, simulate

ARM = Chain.from_urdf_file(bundled_urdf("arm6r"))
START = (0.0, -0.95, 1.7, 0.0, 0.9, 0.0)
DT, DURATION = 0.02, 2.0  # s
SLIDERS = {
    "speed": ("speed (m/s)", 0, 0.5, 0.2),
    "damping": ("damping λ", 0, 0.2, 0.05),
    "gain": ("pose gain K (1/s)", 0, 40, 10),
}
CHOICES = {"frame": ("base", "tool", "mismatched")}


def rollouts(speed, damping, gain, frame):
    """Forward: along the base's x, or along the tool's own z."""
    numbers = (0, 0, speed) if frame == "tool" else (speed, 0, 0)
    command = TwistCommand(linear=numbers, frame="base" if frame == "base" else "tool")
    laws = {
        "pseudo-inverse": {"law": "pseudo_inverse"},
        "damped": {"law": "damped", "damping": damping},
        "damped, with feedback": {"law": "damped", "damping": damping, "pose_gain": gain},
        "path": {"law": "path", "settings": ServoSettings(max_linear_speed=0.5)},
    }
    return {name: simulate(ARM, START, command, DURATION, DT, **options) for name, options in laws.items()}


def draw(figure, speed, damping, gain, frame):
    runs = rollouts(speed, damping, gain, frame)
    meant = runs["path"].reference
    if frame == "mismatched":
        meant = meant[0] + np.outer(runs["path"].time, (speed, 0, 0))
    axes = figure.add_axes((0, 0.05, 0.55, 0.92), projection="3d")
    draw_arm(axes, ARM, runs["path"].postures[-1], show=["arm"])
    errors, rates = figure.subplots(2, sharex=True, gridspec_kw={"left": 0.65, "right": 0.97})

    lines = [f"{'':<22}{'off the path':>14}{'end error':>14}{'fastest joint':>16}"]
    for name, rollout in runs.items():
        fastest, end_error = np.abs(rollout.rates).max(axis=1), np.linalg.norm(rollout.tool[-1] - meant[-1])
        axes.plot(*rollout.tool.T, label=name)
        errors.semilogy(rollout.time[1:], 1e3 * rollout.path_error[1:] + 1e-4)
        rates.semilogy(rollout.time[1:], fastest[1:] + 1e-2)
        off = rollout.path_error.max()
        lines.append(f"{name:<22}{1e3 * off:11.3f} mm{1e3 * end_error:11.3f} mm{fastest.max():10.2f} rad/s")
    axes.plot(*meant.T, "k:", label="what was meant")
    figure.legend(loc="upper left")
    errors.set(ylabel="off the path (mm)")
    rates.set(ylabel="fastest joint (rad/s)", xlabel="time (s)")
    return [*lines, "", f"the path law ends with: {runs['path'].messages[-1]}"]


if __name__ == "__main__":
    run(draw, __doc__, SLIDERS, CHOICES)
