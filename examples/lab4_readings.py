"""Lab 4: one motion, read as a space twist, as a body twist and as Euler rates.

Toward a pitch of 90° the roll axis falls onto the yaw axis. That is gimbal lock.

1. At a pitch of 90°, is the arm near a singularity? Read its σ / length.
2. Which joint can turn at any pitch without large Euler rates, and which Euler axis is its own axis?
"""

import numpy as np
from lab_window import row, run, same_scale

from velocity_kinematics import Chain, GimbalLockError, analyze, bundled_urdf, draw_arm, euler_rate_matrix

FLANGE = Chain.from_urdf_file(bundled_urdf("arm6r"))
# A tool whose axes are the base's at q = 0. With θ4 = 0 its ZYX angles are (θ1, θ2 + θ3 + θ5, θ6).
FLANGE_T_TOOL = np.eye(4)
FLANGE_T_TOOL[:3, :3] = FLANGE.pose(np.zeros(6))[:3, :3].T
ARM = FLANGE.with_tool(FLANGE_T_TOOL)
YAW, ROLL = 0.4, 0.3  # rad

SLIDERS = {"pitch": ("pitch (°)", 0, 120, 78)}
CHOICES = {"rates": ("all", "joint4", "joint1")}
RATES = {  # rad/s
    "all": (0.2, 0.1, -0.1, 0.5, 0.2, 0.1),
    "joint4": (0, 0, 0, 0.5, 0, 0),
    "joint1": (0.5, 0, 0, 0, 0, 0),
}


def posture(pitch):
    """The shoulder makes the pitch. The elbow and the wrist stay bent, far from their singularities."""
    elbow, wrist = 0.7, 0.8
    return np.array([YAW, np.radians(pitch) - elbow - wrist, elbow, 0, wrist, ROLL])


def readings(pitch, rates):
    """ξ_s, ξ_b and (ṗ, ψ̇, θ̇, φ̇). The last does not exist at gimbal lock."""
    q = posture(pitch)
    try:
        analytic = ARM.analytic_jacobian(q) @ rates
    except GimbalLockError:
        analytic = np.full(6, np.nan)
    return ARM.space_jacobian(q) @ rates, ARM.body_jacobian(q) @ rates, analytic


def draw(figure, pitch, rates):
    q, matrix = posture(pitch), euler_rate_matrix((YAW, np.radians(pitch), ROLL))
    axes = figure.add_axes((0, 0.1, 0.55, 0.82), projection="3d")
    draw_arm(axes, ARM, q, show=["arm"])
    for axis, name, colour in zip(matrix.T, ("yaw", "pitch", "roll"), "bgr", strict=True):
        ends = ARM.pose(q)[:3, 3] + np.outer([-0.2, 0.2], axis)
        axes.plot(*ends.T, color=colour, label=f"{name} axis")
    axes.set(zlim=(-0.3, 0.7))
    same_scale(axes)
    figure.legend(loc="upper left")

    pitches = np.linspace(0, 120, 120)
    space, _, analytic = np.swapaxes([readings(each, RATES[rates]) for each in pitches], 0, 1)
    plot = figure.add_axes((0.65, 0.12, 0.32, 0.76))
    plot.semilogy(pitches, np.linalg.norm(analytic[:, 3:], axis=1), label="Euler rates")
    plot.semilogy(pitches, np.linalg.norm(space[:, :3], axis=1), "--", label="ω, space or body")
    plot.axvline(pitch, color="grey")
    plot.set(xlabel="pitch (°)", ylabel="norm (rad/s)", ylim=(0.1, 100))
    plot.legend(loc="upper left")

    space, body, analytic = readings(pitch, RATES[rates])
    return [
        row("space: (ω, v)", space),
        row("body: (ω, v)", body),
        "gimbal lock: no Euler rates" if np.isnan(analytic).any() else row("position, ZYX rates", analytic),
        "",
        row("det E = −cos(pitch)", [np.linalg.det(matrix)]),
        row("the arm's σ / length", [analyze(ARM, q).margin]),
    ]


if __name__ == "__main__":
    run(draw, __doc__, SLIDERS, CHOICES)
