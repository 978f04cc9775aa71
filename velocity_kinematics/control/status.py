"""Why the servo does what it does."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from velocity_kinematics.model.arrays import Array


class Status(IntEnum):
    """The values are the constants of `ServoStatus.msg`, and never change."""

    meaning: str

    def __new__(cls, code: int, meaning: str = "") -> Status:
        member = int.__new__(cls, code)
        member._value_ = code
        member.meaning = meaning
        return member

    # Nothing is in the way.
    IDLE = 0, "at rest"
    OK = 1, "following the command"
    BRAKING = 2, "braking to rest"
    POSE_REACHED = 3, "pose reached"
    PATH_DONE = 4, "end of the path reached"
    OFF_TARGET = 5, "the arm rests off its target"
    PLANNING = 6, "planning a route"

    # Something else moves.
    EVADING = 7, "giving way to an obstacle"
    INTRUSION = 8, "something has come inside the margin"

    # The tool is stuck, and goes on pushing.
    JAMMED = 9, "the tool is jammed"

    # The servo does less than it was told.
    SPEED_OVERRIDE = 10, "slowed by the speed override"
    SPEED_LIMIT = 11, "held to the tool's speed limit"
    VELOCITY_LIMIT = 12, "held to a joint's velocity limit"
    ACCELERATION_LIMIT = 13, "held to a joint's acceleration limit"
    JOINT_LIMIT = 14, "braking for a joint's position limit"
    WORKCELL = 15, "braking for the workcell"
    SINGULARITY = 16, "slowed by a singularity"
    ESCAPING = 17, "backing out of a singularity"
    UNREACHABLE = 18, "the command is out of reach"
    ORIENTATION_NOT_HELD = 19, "too few joints to hold the orientation"

    # A job runs, and nothing is in its way.
    APPROACHING = 20, "approaching the surface"
    PRESSING = 21, "pressing"
    GUIDING = 22, "guided by hand"
    LOOKING = 23, "looking at the target"

    # More reasons for which the servo does less than it was told.
    COLLISION = 24, "braking before a collision"
    CONSTRAINT = 25, "braking for a constraint"
    NO_SOLUTION = 26, "no motion keeps all constraints"
    SPEED_SCALING = 27, "slowed by the arm's own speed scaling"
    NO_CONTROLLER = 28, "no controller takes the commands"

    # The servo brakes.
    STALE_CLOUD = 29, "no fresh point cloud"
    NOT_FOLLOWING = 30, "the arm does not follow its commands"
    COMMAND_TIMEOUT = 31, "the commands have stopped"
    INVALID_COMMAND = 32, "the command cannot be carried out"
    UNKNOWN_FRAME = 33, "unknown frame"
    STALE_TRANSFORM = 34, "the frame's transform is stale"
    NO_JOINT_STATES = 35, "no fresh joint states"
    ARM_MOVED = 36, "something else has moved the arm"
    STALLED = 37, "the servo's cycle was held up"
    CLOCK = 38, "the clock is not running forward"
    PAUSED = 39, "paused"
    STOPPING = 40, "shutting down"
    FORCE_LIMIT = 41, "too much force, and the arm only backs away"
    NO_WRENCH = 42, "no fresh reading of the force sensor"
    NOT_TARED = 43, "the force sensor has not been tared"
    PRESS_FAILED = 44, "the press has been given up"
    TARGET_LOST = 45, "the camera's target is lost"
    STREAM_TOO_FAR = 46, "the stream starts too far from the tool"
    CONTROLLER_BUSY = 47, "waiting for another goal on the controller"
    GOAL_BLOCKED = 48, "the goal was blocked, and has been given up"
    SCENE_UNKNOWN = 49, "a part of the scene cannot be checked"
    CANCELLED = 50, "the goal was cancelled"
    REPLACED = 51, "another command has taken over"
    NO_ROUTE = 52, "no route to the goal"
    GRIPPER_FAILED = 53, "the gripper has failed"
    NO_ODOMETRY = 54, "no fresh odometry"
    ODOMETRY_JUMPED = 55, "the odometry has jumped"

    @property
    def brakes(self) -> bool:
        """Whether the servo brakes for this, whatever it is told."""
        return self >= Status.STALE_CLOUD

    @property
    def is_fault(self) -> bool:
        """Whether it brakes because something is wrong, as it is not in a pause."""
        return self.brakes and self not in _ROUTINE

    def describe(self, subject: str = "") -> str:
        """One line for people."""
        return f"{self.meaning}: {subject}" if subject else self.meaning


ARRIVALS = (Status.POSE_REACHED, Status.PATH_DONE)
_ROUTINE = (
    Status.COMMAND_TIMEOUT,
    Status.ARM_MOVED,
    Status.PAUSED,
    Status.STOPPING,
    Status.CONTROLLER_BUSY,
    Status.CANCELLED,
    Status.REPLACED,
)


def rank_of(status: Status) -> int:
    """Of the statuses of several tips, the one with the lowest rank is reported."""
    return _UNHINDERED.index(status) + 1 if status in _UNHINDERED else 0


_UNHINDERED = (Status.OK, Status.BRAKING, Status.PATH_DONE, Status.POSE_REACHED, Status.IDLE)


@dataclass(frozen=True, eq=False, slots=True)
class ServoStep:
    """The next command for the joints, and how it compares with what was asked."""

    position: Array
    velocity: Array
    scale: float
    """The share of the command that is carried out, 0 to 1."""
    status: Status
    subject: str = ""
    """The joint, wall or singularity that the status is about. For a `Tree`, it begins with the tip."""
    progress: float | None = None
    """The share of a `PathCommand`'s time that has been covered, 0 to 1; the least, if there are several."""
    base_twist: Array | None = None
    """(vx, vy, yaw rate) in a mobile base's own axes, for `cmd_vel`."""

    @property
    def message(self) -> str:
        """The status and its subject, in words."""
        return self.status.describe(self.subject)
