"""Lab 2: column i of the Jacobian is screw axis i, carried to where it now stands.

The coloured arrows are the joints' shares of the tool's velocity, head to tail. They end at the grey total.
The violet arrow is the angular velocity.
"""

import numpy as np
from lab_window import row, run

from velocity_kinematics import Chain, bundled_urdf, draw_arm, log_pose, velocity_at, velocity_shares

ARM = Chain.from_urdf_file(bundled_urdf("arm6r"))
SLIDERS = {
    "q1": ("θ1 (°)", -180, 180, 0),
    "q2": ("θ2 (°)", -150, 150, -60),
    "q3": ("θ3 (°)", -150, 150, 75),
    "q4": ("θ4 (°)", -180, 180, 36),
    "q5": ("θ5 (°)", -125, 125, 45),
    "q6": ("θ6 (°)", -180, 180, 0),
}
CHOICES = {"focus": ("all", *ARM.joint_names), "rates": ("mixed rates", "equal rates", "wrist only")}
RATES = {  # rad/s
    "mixed rates": (0.4, 0.3, -0.7, 0.8, -0.9, 0.5),
    "equal rates": (0.3, 0.3, 0.3, 0.3, 0.3, 0.3),
    "wrist only": (0, 0, 0, 1.5, 1.5, 1.5),
}


def finite_differences(q, step=1e-6):
    """The space Jacobian from poses alone: nudge one joint, and see by what twist the tool has moved."""
    moves = [ARM.pose(q + nudge) @ np.linalg.inv(ARM.pose(q - nudge)) for nudge in step * np.eye(6)]
    return np.array([log_pose(move) for move in moves]).T / (2 * step)


def draw(figure, focus, rates, **angles):
    q = np.radians(list(angles.values()))
    axes = figure.add_axes((0, 0.05, 1, 0.92), projection="3d")
    shown = ("arm", "screw_axes", "velocity_shares", "tool_velocity")
    draw_arm(axes, ARM, q, RATES[rates], show=shown, focus_joint="" if focus == "all" else focus)

    jacobian, shares = ARM.space_jacobian(q), velocity_shares(ARM, q, RATES[rates])
    index = 2 if focus == "all" else ARM.joint_names.index(focus)
    column, on_axis = jacobian[:, index], ARM.joint_origins(q)[index]
    return [
        row(f"column {index + 1}: (ω, v)", column),
        row("p, on its axis (m)", on_axis),
        row("v + ω × p", velocity_at(column, on_axis)),
        "",
        row("joint rates (rad/s)", RATES[rates]),
        row("its share: (ω, u)", shares[index]),
        row("sum of all shares", shares.sum(axis=0)),
        "",
        f"largest difference from finite differences: {np.abs(jacobian - finite_differences(q)).max():.1e}",
    ]


if __name__ == "__main__":
    run(draw, __doc__, SLIDERS, CHOICES)
