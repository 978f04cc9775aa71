"""Whether the arm follows its command, and where the command goes if it does not.

The servo integrates from its own commands, because adding q̇·dt to the measured angles would turn lag into
lost speed and sag into endless sinking. So an offset is left alone, unless it shows one of two things:

- The arm is held: a joint trails by too much, or stands still while its command moves on.
- The arm was moved: while the command rests, the reading jumps, or goes where no load could take it.

The command then goes to the arm, less the sag that it had before, so that sag never adds up.
"""

import math
from enum import Enum, auto
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from velocity_kinematics.control.bounds import PRISMATIC_SHARE, arm_mask
from velocity_kinematics.control.offset import LONGEST_LAG, OffsetEstimate
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, largest, norm
from velocity_kinematics.model.group import JointGroup

PROBE_SPEED = 0.1  # rad/s at which an arm that did not follow is tried, so that it has little to catch up.
# Shares of max_following_error. A joint may stand still while its command goes the first, and further by the
# friction that the arm has shown, up to the second. One that has moved by the third is not held.
LEAST_PLAY, MOST_PLAY, ANSWER = 0.2, 0.5, 0.05
STRAIN = 0.85  # Share of either bound at which a goal is trimmed no further.
SETTLING = 1.0  # s in which the arm finds its sag after a stop, at most.
SOFT_LAG = 0.05  # s. An arm that lags by more may yield to a load, and takes a step of its command gently.
AGED = 0.1  # Share of a step by which a reading's age must grow to be the same reading. Clocks drift less.
LEAST_NOISE, NOISE_TIME = 1e-4, 1.0  # rad that any reading may be off; and s over which the noise is judged.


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
    SET = auto()  # The command has just been set. The arm's answer is its sag, however fast it comes.
    SETTLING = auto()  # The command moves or has just stopped, and the arm catches up.
    SETTLED = auto()
    GIVING_UP = auto()  # Braking, because the arm does not follow.
    DISPLACED = auto()  # The command goes along with an arm that something else moves.


class FollowingMonitor:
    """Compares the arm's measured posture with the commanded one in each step. `Odometry` watches a base."""

    def __init__(self, arm: JointGroup, lag: float) -> None:
        self._names, self._watched = arm.joint_names, arm_mask(arm)
        self._per_unit = np.where(arm.prismatic, 1.0 / PRISMATIC_SHARE, 1.0) * self._watched
        self._turning = np.flatnonzero(arm.continuous).tolist()
        self.estimate = OffsetEstimate(len(self._names), lag)
        self.sag = self._change = self._residual = self.estimate.offset
        """The offset with which the arm came to rest, or last set off."""
        self.lagging_joint: str | None = None
        """The joint that did not follow, until the arm is seen to follow again."""
        self.correction: Correction | None = None
        """Set for the one step in which the command went to the arm."""
        self._noise = self._friction = self._age = 0.0
        self.reset()

    def reset(self, jump: Array | None = None) -> None:
        """The next step starts at rest from a new command, which is `jump` from the last if that is known."""
        if jump is not None:
            self.estimate.restart(self.estimate.offset - jump * self._watched)
        self._last: tuple[Array, Array] | None = None  # The last step's command and error.
        self._phase, self._recent_speed, self._unanswered = _Phase.SET, 0.0, 0.0
        self._elapsed = self._steady = 0.0  # s in this phase, and s for which the error has not changed.

    @property
    def must_brake(self) -> bool:
        """Whether this step must ignore its command, which was meant for an arm that is somewhere else."""
        return self._phase is _Phase.GIVING_UP or self.correction is Correction.ARM_HELD

    def beyond_sag(self, measured: Array, setpoint: Array, settings: ServoSettings) -> int | None:
        """The joint that is furthest from its setpoint, if that is further than a load may take it."""
        offsets = np.abs(self._difference(measured, setpoint)) * self._per_unit
        return int(offsets.argmax()) if offsets.max() > _most_offset(settings) else None

    def strained(self, settings: ServoSettings) -> bool:
        """Whether more offset, or more command without an answer, would soon count as not following."""
        return max(self._size(self.estimate.offset), self._unanswered) > STRAIN * settings.max_following_error

    def while_moving(
        self, measured: Array, command: Array, speed: float, settings: ServoSettings, dt: float, age: float
    ) -> None:
        """Sets `must_brake` if the arm does not follow. `age` is that of the measurement, in s."""
        self._observe(command, self._error(measured, command, dt, age), speed, settings, dt, age)
        if self._phase is not _Phase.GIVING_UP:
            self._phase, self._elapsed = _Phase.SETTLING, 0.0

    def at_rest(
        self, measured: Array, command: Array, starting: bool, settings: ServoSettings, dt: float, age: float
    ) -> Array:
        """The posture to hold or to start from: `command` itself, unless the command goes to the arm."""
        error = self._error(measured, command, dt, age)
        if self._last is None:
            known = self._size(error - self.estimate.offset) < self._band  # The estimate has less noise.
            self._begin(command, self.estimate.offset if known and self._noise else error)
        calm = self._steady > LONGEST_LAG + age or self._elapsed >= SETTLING
        self._observe(command, error, 0.0, settings, dt, age)
        phase, shift, self._elapsed = self._phase, self._size(error - self.sag), self._elapsed + dt
        jump = shift - self._size(error - self._change - self.sag)  # Catching up only lessens the shift.

        unanswered = calm and phase is _Phase.SETTLING and shift > ANSWER * settings.max_following_error
        if phase is _Phase.GIVING_UP or (self.lagging_joint and unanswered):
            self.estimate = OffsetEstimate(len(command), settings.arm_delay)  # That was no lag.
            self.sag = np.where(self._held(command, error, settings), self.sag, error)
            return self._go_to_arm(command + error, Correction.ARM_HELD, _Phase.SET)
        offset = self._size(error) if phase is _Phase.SET else min(self._size(error), shift)
        if offset > _most_offset(settings) + (LONGEST_LAG + age) * self._recent_speed:
            # After a long way, only the driver knows how many turns a continuous joint has made.
            self.sag = self.sag * (self._size(self.sag) <= _most_offset(settings))
            return self._go_to_arm(measured, Correction.ARM_MOVED, _Phase.DISPLACED)
        if phase is _Phase.DISPLACED and shift > self._band:
            return self._go_to_arm(command + error, None, phase)
        # A load cannot move a joint at once. Nor does it shift a stiff arm, to which a step would be a blow.
        explained = max(self._band, min(self._size(self.sag), settings.rest_tolerance))
        shifted = phase is _Phase.SETTLED and starting and shift > explained and self.estimate.lag < SOFT_LAG
        if shifted or (phase is not _Phase.SET and jump > settings.rest_tolerance):
            why = Correction.ARM_MOVED if shift > settings.rest_tolerance else None
            return self._go_to_arm(command + error, why, _Phase.SET)

        if phase is _Phase.SETTLING and not calm:
            self.sag = np.where(self._held(command, error, settings), self.sag, self.estimate.offset)
        elif starting or phase is not _Phase.SETTLED:
            self.sag = self.estimate.offset
        if calm:
            self._phase, self._friction = _Phase.SETTLED, max(self._friction, self._size(self.sag))
        return command

    def _error(self, measured: Array, command: Array, dt: float, age: float) -> Array:
        """The reading less the command. A reading that has only aged since the last step says nothing new."""
        aged, self._age, behind = age - self._age > AGED * dt, age, self.estimate.behind
        if not aged or self._last is None:
            self._residual = self._difference(measured, command) - behind
        return self._residual + behind

    @property
    def _band(self) -> float:
        """Two readings that differ by less than this are of the same posture."""
        return max(LEAST_NOISE, 2.0 * self._noise)

    def _begin(self, command: Array, offset: Array) -> None:
        self._start, self._residual = command + offset, offset
        self._last, self._anchors = (command, offset), (command, self._start)
        self.sag, self._friction = offset, max(self._friction, self._size(offset))
        self.estimate.restart(offset)

    def _observe(
        self, command: Array, error: Array, speed: float, settings: ServoSettings, dt: float, age: float
    ) -> None:
        assert self._last is not None
        (last_command, last_error), self._last, self.correction = self._last, (command, error), None
        self._recent_speed = max(speed, self._recent_speed * math.exp(-dt / LONGEST_LAG))
        last_change, self._change = self._change, error - last_error
        if not (norm(error) or norm(last_error) or self.estimate.lag or self.lagging_joint):
            self._steady, self._anchors = self._steady + dt, (command, command)  # An ideal arm.
            self.estimate.restart(error)
            return
        self._steady = self._steady + dt if self._size(error - self.estimate.offset) < self._band else 0.0
        self.estimate.update(error, (command - last_command) * self._watched, dt)
        if not speed:  # Only a change that is taken back at once is noise.
            taken_back = np.maximum(
                np.minimum(np.abs(self._change), -np.sign(self._change) * last_change), 0.0
            )
            self._noise = max(self._size(taken_back), self._noise * math.exp(-dt / NOISE_TIME))
        if speed or self._phase is _Phase.SETTLING:
            trailing = (LONGEST_LAG + age) * self._recent_speed
            self._look_for_held_joint(command, error, trailing, bool(speed), settings)

    def _look_for_held_joint(
        self, command: Array, error: Array, trailing: float, moving: bool, settings: ServoSettings
    ) -> None:
        most, reading = settings.max_following_error, command + error
        giving_up = self._phase is _Phase.GIVING_UP
        if self.lagging_joint and not giving_up and self._size(reading - self._start) > MOST_PLAY * most:
            self.lagging_joint = None
        answered = np.abs(reading - self._anchors[1]) * self._per_unit > ANSWER * most
        self._anchors = (
            np.where(answered, command, self._anchors[0]),
            np.where(answered, reading, self._anchors[1]),
        )
        self._friction = max(self._friction, self._size(self.estimate.offset * answered))
        play = min(LEAST_PLAY + 2.0 * self._friction / most, MOST_PLAY)
        unanswered = np.abs(command - self._anchors[0]) / play
        self._unanswered = self._size(unanswered)
        behind = np.minimum(np.abs(error), np.abs(error - self.sag)) - trailing
        excess = np.maximum(unanswered - trailing / play, behind * moving) * self._per_unit
        if max(excess.tolist()) > most and not giving_up:
            self.lagging_joint, self._phase = self._names[int(excess.argmax())], _Phase.GIVING_UP

    def _held(self, command: Array, error: Array, settings: ServoSettings) -> NDArray[np.bool_]:
        """The joints that may be held. The others have answered their command, and what they lack is sag."""
        unanswered = np.abs(command - self._anchors[0]) / ANSWER
        worst = np.maximum(unanswered, np.abs(error - self.sag) / MOST_PLAY) * self._per_unit
        return np.asarray(worst > settings.max_following_error)

    def _go_to_arm(self, reading: Array, why: Correction | None, phase: _Phase) -> Array:
        self.reset()
        self.correction, self._phase = why, phase
        self._begin(command := reading - self.sag, self.sag)
        return command

    def _size(self, difference: Array) -> float:
        """The largest part of a difference of postures, in rad or in tenths of a metre."""
        return largest(difference * self._per_unit)

    def _difference(self, a: Array, b: Array) -> Array:
        """a − b, without the whole turns of continuous joints."""
        difference = (a - b) * self._watched
        for joint in self._turning:
            difference[joint] = math.remainder(difference[joint], math.tau)
        return difference


def _most_offset(settings: ServoSettings) -> float:
    return max(settings.max_following_error, settings.rest_tolerance)
