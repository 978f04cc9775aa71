"""One twist, held for a time, on an arm that does exactly what a control law tells it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.analysis.scaling import default_length, margins
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.textbook import textbook_rates
from velocity_kinematics.declare import Declaration, declarations
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.references.commands import TwistCommand
from velocity_kinematics.sim.twist_path import commanded_poses, path_errors, pose_errors

# Under a minute of computing, and tens of megabytes.
MOST_STEPS = 100_000
# m/s and rad/s: the most that the servo's speed limits can be set to.
FASTEST = 1000.0
_DURATION = Declaration(None, "number", "", "s", 1e-6, 1e6)
_DT = Declaration(None, "number", "", "s", 1e-6, 1.0)

# From the posture, and the pose that the tool should have by now, to joint rates and a status.
_Law = Callable[[Array, Array], tuple[Array, str]]


@dataclass(frozen=True, eq=False)
class Rollout:
    """Each array has a row for the start, and one for the end of each step."""

    time: Array
    """s."""
    postures: Array
    rates: Array
    """The joint rates of the step that ends here."""
    tool: Array
    """The tool's position, in the base frame."""
    reference: Array
    """Where the tool would be by now, had it followed the twist exactly."""
    path_error: Array
    """m from the nearest pose on the commanded path. Slowing down on the path is no error."""
    turn_error: Array
    """rad from that same pose."""
    sigma_min: Array
    """As `analyze` gives it by default."""
    messages: tuple[str, ...]
    """The servo's status. A textbook law has none."""


def simulate(
    chain: Chain,
    q: ArrayLike,
    command: TwistCommand,
    duration: float,
    dt: float = 0.002,
    *,
    law: str = "path",
    damping: float = 0.05,
    pose_gain: float = 0.0,
    settings: ServoSettings | None = None,
    on_step: Callable[[], None] | None = None,
) -> Rollout:
    """Hold a twist for `duration` seconds, from rest at `q`.

    The law "path" is `Servo` with `settings`. "pseudo_inverse" and "damped" are the textbooks' own:
    q += J⁺(ξ + `pose_gain` · e) dt, with no limit of any kind.
    """
    start = as_array(q, (len(chain.joint_names),), "q")
    time = np.arange(step_count(duration, dt) + 1, dtype=np.float64) * dt
    if not isinstance(command, TwistCommand):
        raise InputError(f"command must be a TwistCommand, not {command!r}")
    if max(np.abs(command.linear).max(), np.abs(command.angular).max()) > FASTEST:
        raise InputError(f"the twist must be within ±{FASTEST:g} m/s and rad/s")
    for name, value in {"law": law, "damping": damping, "pose_gain": pose_gain}.items():
        declarations(ServoSettings)[name].check(name, value)
    if pose_gain * dt >= 2.0:
        raise InputError(
            f"pose_gain × dt must be below 2, or the feedback diverges; it is {pose_gain * dt:g}"
        )
    if law == "path":
        rule = _servo_law(Servo(chain, settings), command, dt)
    else:
        rule = _textbook_law(chain, command, damping if law == "damped" else 0.0, pose_gain)

    reference = commanded_poses(chain.pose(start), command, time)
    postures, rates, messages = [start], [np.zeros_like(start)], [""]
    for target in reference[:-1]:
        velocity, message = rule(postures[-1], target)
        postures.append(postures[-1] + velocity * dt)
        rates.append(velocity)
        messages.append(message)
        if on_step:
            on_step()

    poses, length = chain.pose(postures), default_length(chain)
    errors = path_errors(poses, command, time, length)
    return Rollout(
        time=time,
        postures=np.array(postures),
        rates=np.array(rates),
        tool=poses[:, :3, 3],
        reference=reference[:, :3, 3],
        path_error=errors.distances,
        turn_error=errors.angles,
        sigma_min=margins(chain, postures) * length,
        messages=tuple(messages),
    )


def step_count(duration: float, dt: float) -> int:
    _DURATION.check("duration", duration)
    _DT.check("dt", dt)
    steps = round(duration / dt)
    if not 1 <= steps <= MOST_STEPS:
        raise InputError(f"duration / dt must give 1 to {MOST_STEPS:,} steps, not {steps:,}")
    return steps


def _servo_law(servo: Servo, command: TwistCommand, dt: float) -> _Law:
    def rule(q: Array, _: Array) -> tuple[Array, str]:
        step = servo.step(q, command, dt)
        return step.velocity, step.message

    return rule


def _textbook_law(chain: Chain, command: TwistCommand, damping: float, pose_gain: float) -> _Law:
    twist = np.array([command.angular, command.linear])

    def rule(q: Array, target: Array) -> tuple[Array, str]:
        pose = chain.pose(q)
        wanted = (twist @ pose[:3, :3].T if command.frame == "tool" else twist).ravel()
        if pose_gain:
            wanted = wanted + pose_gain * pose_errors(pose, target)
        return textbook_rates(chain.hybrid_jacobian(q), wanted, damping), ""

    return rule
