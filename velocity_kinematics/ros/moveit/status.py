"""Our status in MoveIt Servo's codes."""

from enum import IntEnum

from velocity_kinematics.analysis.scaling import margins
from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import ServoStep, Status
from velocity_kinematics.model.chain import Chain

_HALTED = 0.01  # A share of the command at which the arm is as good as at rest.
_MOMENT = 1e-3  # s


class Code(IntEnum):
    """The constants of `moveit_msgs/ServoStatus`."""

    INVALID = -1
    NO_WARNING = 0
    DECELERATE_FOR_APPROACHING_SINGULARITY = 1
    HALT_FOR_SINGULARITY = 2
    DECELERATE_FOR_LEAVING_SINGULARITY = 3
    DECELERATE_FOR_COLLISION = 4
    HALT_FOR_COLLISION = 5
    JOINT_BOUND = 6


_HUMBLE_NUMBERS = {
    Code.DECELERATE_FOR_COLLISION: 3,
    Code.HALT_FOR_COLLISION: 4,
    Code.JOINT_BOUND: 5,
    Code.DECELERATE_FOR_LEAVING_SINGULARITY: 6,
}
_SINGULARITY = Code.DECELERATE_FOR_APPROACHING_SINGULARITY, Code.HALT_FOR_SINGULARITY
_COLLISION = Code.DECELERATE_FOR_COLLISION, Code.HALT_FOR_COLLISION
# The code while the arm still moves, and once it has halted.
_CODES = {
    **dict.fromkeys((Status.SINGULARITY, Status.UNREACHABLE), _SINGULARITY),
    **dict.fromkeys((Status.COLLISION, Status.WORKCELL, Status.CONSTRAINT, Status.NO_SOLUTION), _COLLISION),
    **dict.fromkeys((Status.EVADING, Status.INTRUSION), _COLLISION),
    Status.ESCAPING: (Code.DECELERATE_FOR_LEAVING_SINGULARITY,) * 2,
    Status.JOINT_LIMIT: (Code.JOINT_BOUND,) * 2,
}


def moveit_code(report: Report) -> Code:
    if report.status in _CODES:
        moving, halted = _CODES[report.status]
        return halted if report.scale < _HALTED else moving
    return Code.INVALID if report.status.is_fault else Code.NO_WARNING


def leaves_singularity(chain: Chain, step: ServoStep) -> bool:
    """Whether the smallest singular value grows."""
    before, after = (margins(chain, step.position + time * step.velocity) for time in (0.0, _MOMENT))
    return bool(after > before)


def humble_number(code: Code) -> int:
    """Humble publishes a bare `Int8`, and numbers four of the codes differently."""
    return _HUMBLE_NUMBERS.get(code, int(code))
