"""The following error: whether the arm is where it was told to be, and what to do if it is not.

The servo integrates from its own commands, because adding q̇·dt to the measured angles would turn lag into
lost speed and sag into endless sinking. The measurements tell three things apart:

- Sag is the offset that is left when the arm has settled after a command. It is kept, not corrected.
- An arm is held if a joint stands still while its command moves on, or trails it by too much.
- An arm was moved if its offset changes while the command rests. The command then goes to the arm.

Everything here is in units of each joint's tolerance: rad, or tenths of a metre.
"""

import math
from collections.abc import Callable
from enum import Enum, auto
from numbers import Real

import numpy as np

from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup

PROBE_SPEED = 0.1
"""rad/s at which an arm that did not follow is tried, so that a controller that wakes up has little to do."""
MOST_SAG = 0.06
"""rad: three times what a hobby servo sags. A larger offset has another cause."""

_LAG = 0.15  # s by which a healthy arm, with its driver and its joint states, may trail its command.
_LONGEST_SETTLING = 1.0  # s after a stop. An arm that still moves then is not catching up.
_FIRST_LOOK = 0.02  # s of stillness before an offset at the very start is tested: a command may come soon.
_PRISMATIC_UNIT = 0.1  # m that count as one rad.
_LEAST_NOISE = 1e-4  # rad: a smaller change is not worth a step in the command.
_NOISE_MEMORY = 2.0  # s in which the estimate of the encoders' noise fades.
_BACKLASH_SHARE = 0.1  # Of max_following_error: how far a command may move before its joint must.
_ANSWER_SHARE = 0.025  # Of the same: a joint that has moved this far is not held.
_PROBE_TRAVEL = 4.0  # Rest tolerances that an arm must follow for before it is trusted again.
_WATCH_PERIOD = 0.01  # s between two looks for a held joint, which take a twentieth of a step.
_ECHO_ERROR = 0.2  # Share by which sag may differ between two postures that are one sag apart.


def checked_age(age: float) -> float:
    """A measurement's age widens what counts as following, so one that is not finite would end the check."""
    if not isinstance(age, (float, Real)) or not 0.0 <= age < math.inf:
        raise InputError(f"measurement_age must be a number of seconds, zero or more, not {age!r}")
    return float(age)


class Correction(Enum):
    """Why the command was set to where the arm is."""

    ARM_MOVED = auto()
    ARM_HELD = auto()


class _Phase(Enum):
    STARTED = auto()  # The first measurement has become the command.
    MOVING = auto()
    GIVING_UP = auto()  # Braking, because the arm does not follow.
    SETTLING = auto()  # The command rests, and the arm catches up.
    SETTLED = auto()
    DISPLACED = auto()  # Something else moves the arm.
    TESTING = auto()  # The command went to the arm. If the arm goes on by as much, the offset was sag.


class FollowingMonitor:
    """Compares the measured posture with the commanded one, once in each step."""

    def __init__(self, joints: JointGroup) -> None:
        self._names, self._unit = joints.joint_names, np.where(joints.prismatic, _PRISMATIC_UNIT, 1.0)
        self._per_unit = 1.0 / self._unit
        self._continuous = np.flatnonzero(joints.continuous).tolist()
        self.lagging_joint: str | None = None
        """The joint that did not follow, until the arm is seen to follow again."""
        self.correction: Correction | None = None
        """Set for the one step in which the command went to the arm, by more than a little."""
        self._zero = self._sag = self._tested = self._steady_error = self._start = np.zeros(len(self._names))
        self._stall, self._noise = _StallDetector(), _NoiseEstimate()
        self._recent_speed = self._trailing = 0.0
        self._asked = self._was_asked = False  # For motion, in this step and in the one before
        self._phase = _Phase.STARTED
        self._unwatched = 0.0  # s since the last look for a held joint
        self._elapsed = self._steady = 0.0  # s in this phase, and s for which the error has not changed

    @property
    def must_brake(self) -> bool:
        """Whether this step must ignore its command, which was meant for an arm that is somewhere else."""
        return self._phase is _Phase.GIVING_UP or (self.correction is not None and self._was_asked)

    @property
    def sag(self) -> Array:
        """The measured posture less the commanded one, when the arm last settled."""
        return self._sag.copy()

    def beyond_sag(self, measured: Array, setpoint: Array, settings: ServoSettings) -> int | None:
        """The joint that is furthest from its setpoint, if that is further than a joint can sag."""
        offsets = np.abs(self._difference(measured, setpoint))
        return int(offsets.argmax()) if offsets.max() > max(settings.rest_tolerance, MOST_SAG) else None

    def expect_settling(self) -> None:
        """The controller holds a command that was given from outside: what offset remains is sag."""
        self._stall.clear()
        self._recent_speed = self._trailing = 0.0
        self._enter(_Phase.SETTLING)

    def while_moving(
        self, measured: Array, commanded: Array, speed: float, settings: ServoSettings, dt: float, age: float
    ) -> None:
        """Sets `must_brake` if the arm does not follow. `age` is that of the measurement, in s."""
        self.correction, self._asked = None, True
        if self._phase is _Phase.GIVING_UP:
            return
        if self._phase is not _Phase.MOVING:
            self._enter(_Phase.MOVING)
        error = self._difference(measured - self._sag, commanded)
        self._trailing = max(map(abs, error.tolist()))
        self._recent_speed = max(speed, self._recent_speed * math.exp(-dt / _LAG))
        self._steady = self._steady + dt if self._trailing <= _LEAST_NOISE else 0.0
        probing, backlash = self.lagging_joint is not None, _BACKLASH_SHARE * settings.max_following_error
        caution = 1.0 if probing else 2.0  # To stop a motion on suspicion costs more than to end a probe.
        if self._trailing > backlash:
            lag = (_LAG + age) * self._recent_speed * self._per_unit
            if (excess := np.abs(error) - lag).max() > settings.max_following_error:
                return self._give_up(int(excess.argmax()))
        self._unwatched += dt
        if self._unwatched >= _WATCH_PERIOD:
            held = self._held_joint(commanded, error, caution * backlash, settings, self._unwatched)
            self._unwatched = 0.0
            if held is not None and self._stall.duration > caution * _LAG + age:
                return self._give_up(held)
        if probing:
            travel = _size(self._difference(measured, self._start))
            if travel > _PROBE_TRAVEL * settings.rest_tolerance:
                self.lagging_joint = None

    def at_rest(
        self,
        measured: Array,
        commanded: Array,
        starting: bool,
        settings: ServoSettings,
        dt: float,
        age: float,
        is_allowed: Callable[[Array, Array], bool],
    ) -> Array:
        """The posture to hold or to start from: `commanded` itself, unless the command goes to the arm.

        `starting` says that motion is asked for. `is_allowed(old, new)` says whether a small change of the
        command goes no further past a limit or a constraint.
        """
        self.correction, tolerance = None, settings.rest_tolerance
        self._was_asked, self._asked = self._asked, starting
        error = self._difference(measured - self._sag, commanded)
        if self._phase is _Phase.GIVING_UP:
            return self._go_to_arm(measured, commanded, error, Correction.ARM_HELD)
        if self._phase is _Phase.MOVING:  # An arm that had no lag has nothing to catch up with.
            self._enter(_Phase.SETTLED if self._steady > _LAG else _Phase.SETTLING)
        size, noise = _size(error), min(self._noise.band, tolerance)
        self._noise.update(measured * self._per_unit, dt)
        self._elapsed += min(dt, _LAG)
        self._steady += dt
        if _size(error - self._steady_error) > noise:
            self._steady_error, self._steady = error, 0.0
        still, phase = self._steady > _LAG + age, self._phase

        if phase is _Phase.SETTLING:
            return self._settle(measured, commanded, error, still, settings, dt)
        if size > (tolerance if phase is _Phase.SETTLED else max(tolerance, MOST_SAG)):
            return self._go_to_arm(measured, commanded, error, Correction.ARM_MOVED)
        if phase is _Phase.TESTING:
            slack = 2.0 * noise + _ECHO_ERROR * _size(self._tested)
            if still and size > noise and _size(error - self._tested) <= slack:
                return self._take_as_sag(commanded, error)
            if not still and (np.abs(error - self._tested / 2) <= np.abs(self._tested) / 2 + slack).all():
                return commanded
        if size <= noise:
            if still:
                self._phase = _Phase.SETTLED
            return commanded
        if phase is _Phase.STARTED:
            still = self._steady > _FIRST_LOOK + age
        if not starting and (phase is _Phase.SETTLED or not still):
            return commanded
        position: Array = commanded + error * self._unit
        if size <= tolerance and not is_allowed(commanded, position):
            return commanded
        if size > tolerance and phase is _Phase.DISPLACED:  # In the other phases it may yet prove to be sag.
            self.correction = Correction.ARM_MOVED
        self._tested = error
        self._stall.clear()
        self._enter(_Phase.TESTING)
        return position

    def _settle(
        self, measured: Array, commanded: Array, error: Array, still: bool, settings: ServoSettings, dt: float
    ) -> Array:
        size, tolerance = _size(error), settings.rest_tolerance
        most_sag, late = max(tolerance, MOST_SAG), self._elapsed > _LONGEST_SETTLING
        self._recent_speed *= math.exp(-dt / _LAG)
        self._trailing = max(self._trailing, min(size, _LAG * self._recent_speed))
        held = self._held_joint(
            commanded, error, _BACKLASH_SHARE * settings.max_following_error, settings, dt
        )
        offset = _size(error + self._sag * self._per_unit)
        if min(size, offset) > self._trailing + most_sag or (late and not still and size > tolerance):
            return self._go_to_arm(measured, commanded, error, Correction.ARM_MOVED)
        if not (still or late):
            return commanded
        if held is None and offset <= most_sag:
            return self._take_as_sag(commanded, error)
        self.lagging_joint = self._names[int(np.abs(error).argmax()) if held is None else held]
        return self._go_to_arm(measured, commanded, error, Correction.ARM_HELD)

    def _held_joint(
        self, commanded: Array, error: Array, backlash: float, settings: ServoSettings, dt: float
    ) -> int | None:
        answer, errors = _ANSWER_SHARE * settings.max_following_error, error.tolist()
        if max(map(abs, errors)) <= answer:
            self._stall.clear()
            return None
        return self._stall.update((commanded * self._per_unit).tolist(), errors, backlash, answer, dt)

    def _give_up(self, joint: int) -> None:
        self.lagging_joint = self._names[joint]
        self._enter(_Phase.GIVING_UP)

    def _take_as_sag(self, commanded: Array, error: Array) -> Array:
        self._sag = self._sag + error * self._unit
        self._enter(_Phase.SETTLED)
        return commanded

    def _go_to_arm(self, measured: Array, commanded: Array, error: Array, why: Correction) -> Array:
        self.correction, self._start = why, measured.copy()
        self._stall.clear()
        self._enter(_Phase.DISPLACED)
        # After a long way, only the driver knows how many turns a continuous joint has made.
        far = why is Correction.ARM_MOVED and _size(error) > MOST_SAG
        return measured - self._sag if far else commanded + error * self._unit

    def _enter(self, phase: _Phase) -> None:
        self._phase, self._steady_error = phase, self._zero
        self._elapsed = self._steady = 0.0
        self._unwatched = _WATCH_PERIOD
        self._noise.interrupt()

    def _difference(self, a: Array, b: Array) -> Array:
        """a − b in tolerance units, without the whole turns of continuous joints."""
        difference: Array = (a - b) * self._per_unit
        for joint in self._continuous:
            difference[joint] = math.remainder(difference[joint], math.tau)
        return difference


class _StallDetector:
    """Finds a joint that has stood still while its command moved on. Lists are faster at this size."""

    def __init__(self) -> None:
        self.duration = 0.0
        """For how long there has been such a joint, in s."""
        self._anchors: list[tuple[float, float]] = []  # Each joint's command and place when it last moved.

    def clear(self) -> None:
        self.duration, self._anchors = 0.0, []

    def update(
        self, commands: list[float], errors: list[float], backlash: float, answer: float, dt: float
    ) -> int | None:
        if not self._anchors:  # So much of the error may have built up while no one looked.
            pairs = zip(commands, errors, strict=True)
            self._anchors = [(c + min(max(e, -answer), answer), c + e) for c, e in pairs]
        anchors = self._anchors
        held, furthest = None, backlash
        for joint, (command, error, (old_command, old_place)) in enumerate(
            zip(commands, errors, anchors, strict=True)
        ):
            if abs(command + error - old_place) > answer:
                anchors[joint] = command, command + error
            elif (ahead := min(abs(command - old_command), abs(error))) > furthest:
                held, furthest = joint, ahead
        self.duration = 0.0 if held is None else self.duration + min(dt, _LAG)
        return held


class _NoiseEstimate:
    """How far the readings of a resting arm jitter. Only a change that is taken back at once counts."""

    def __init__(self) -> None:
        self._peak = 0.0
        self._reading: Array | None = None
        self._change: Array | None = None

    @property
    def band(self) -> float:
        """Two readings that differ by less than this are of the same posture."""
        return max(_LEAST_NOISE, 2.0 * self._peak)

    def interrupt(self) -> None:
        self._reading = self._change = None

    def update(self, reading: Array, dt: float) -> None:
        before, self._reading = self._reading, reading
        self._peak *= math.exp(-min(dt, _LAG) / _NOISE_MEMORY)
        if before is None or not any((change := reading - before).tolist()):
            return
        if self._change is not None:
            taken_back = np.minimum(np.abs(change), -np.sign(change) * self._change)
            self._peak = max(self._peak, *taken_back.tolist())
        self._change = change


def _size(values: Array) -> float:
    return float(max(map(abs, values.tolist())))
