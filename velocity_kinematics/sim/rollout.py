"""One twist, held for a time, on an arm that does exactly what a control law tells it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from velocity_kinematics.analysis.scaling import default_length, margins
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.textbook import textbook_rates
from velocity_kinematics.declare import Declaration, declarations
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.se3 import exp_twist
from velocity_kinematics.references.commands import TwistCommand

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

    first = chain.pose(start)
    reference = _commanded_poses(first, command, time)
    postures, rates, messages = [start], [np.zeros_like(start)], [""]
    for target in reference[:-1]:
        velocity, message = rule(postures[-1], target)
        postures.append(postures[-1] + velocity * dt)
        rates.append(velocity)
        messages.append(message)
        if on_step:
            on_step()

    poses, length = chain.pose(postures), default_length(chain)
    nearest = _commanded_poses(first, command, _nearest_times(poses, reference, length) * dt)
    errors = np.linalg.norm(_pose_error(poses, nearest).reshape(-1, 2, 3), axis=2)
    return Rollout(
        time=time,
        postures=np.array(postures),
        rates=np.array(rates),
        tool=poses[:, :3, 3],
        reference=reference[:, :3, 3],
        path_error=errors[:, 1],
        turn_error=errors[:, 0],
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
            wanted = wanted + pose_gain * _pose_error(pose, target)
        return textbook_rates(chain.hybrid_jacobian(q), wanted, damping), ""

    return rule


def _commanded_poses(first: Array, command: TwistCommand, times: Array) -> Array:
    """A constant twist in the tool's axes is a helix; in the base's, a straight line with a steady turn."""
    if command.frame == "tool":
        twist = np.concatenate([command.angular, command.linear])
        return np.array([first @ exp_twist(twist * time) for time in times])
    poses = np.tile(first, (len(times), 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(np.outer(times, command.angular)).as_matrix() @ first[:3, :3]
    poses[:, :3, 3] += np.outer(times, command.linear)
    return poses


def _pose_error(pose: Array, target: Array) -> Array:
    """The turn and the move, in base axes, that lead to the target."""
    turn = Rotation.from_matrix(target[..., :3, :3] @ pose[..., :3, :3].swapaxes(-1, -2)).as_rotvec()
    return np.concatenate([turn, target[..., :3, 3] - pose[..., :3, 3]], axis=-1)


def _nearest_times(poses: Array, path: Array, length: float) -> Array:
    """In steps, with a fraction: where the path comes nearest to each pose, 1 rad counting as `length`."""
    weights = np.array([length / np.sqrt(2.0)] * 3 + [1.0])
    points, corners = ((each[:, :3] * weights).reshape(-1, 12) for each in (poses, path))
    if not np.ptp(corners, axis=0).any():
        return np.zeros(len(points))
    index = KDTree(corners).query(points)[1]
    tangent = np.gradient(corners, axis=0)[index]
    fraction = ((points - corners[index]) * tangent).sum(axis=1) / (tangent**2).sum(axis=1).clip(1e-300)
    return np.asarray((index + fraction.clip(-1.0, 1.0)).clip(0.0))
