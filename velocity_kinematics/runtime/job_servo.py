"""The jobs for a program that has its own loop, and no ROS."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from velocity_kinematics.contact.context import TOOL
from velocity_kinematics.contact.frames import HISTORY, Frames
from velocity_kinematics.contact.job import Cycle
from velocity_kinematics.contact.job_set import JobSet
from velocity_kinematics.contact.settings import JobSettings
from velocity_kinematics.control.following import checked_age
from velocity_kinematics.control.limits.constraint import Constraint
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import ServoStep
from velocity_kinematics.control.tasks.task import Task
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.links import Links
from velocity_kinematics.runtime.job_runner import JobRunner
from velocity_kinematics.runtime.states import Event
from velocity_kinematics.world.workcell import Workcell

if TYPE_CHECKING:
    from velocity_kinematics.world.model import CollisionModel


class JobServo(Servo):
    """A `Servo` that also presses, is guided by hand, and looks at a target.

    Its time is the sum of the steps. A frame is "base", "tool", or a link of the URDF. `press`, `feel` and
    `look_at` are streams, as their topics are: each must be called again before its timeout.
    """

    def __init__(
        self,
        chain: Chain,
        settings: ServoSettings | None = None,
        workcell: Workcell | None = None,
        job_settings: JobSettings | None = None,
        *,
        collisions: "CollisionModel | None" = None,
        constraints: Sequence[Constraint] = (),
        tasks: Sequence[Task] = (),
    ) -> None:
        if not isinstance(chain, Chain):
            raise InputError(f"a JobServo works with one tool, so it needs a Chain, not {chain!r}")
        self._tool_chain, self._links = chain, Links(chain)
        self._job_set = JobSet(chain, self, JobSettings())
        self._job_frames = Frames(chain, _NoGraph(), HISTORY)
        self._runner = JobRunner(self)
        self._runner.jobs[chain.tip] = self._job_set
        self._runner.machine.fire(Event.CLEAR)
        self._last_cycle: Cycle | None = None
        super().__init__(
            chain, settings, workcell, collisions=collisions, constraints=constraints, tasks=tasks
        )
        self.job_settings = job_settings or JobSettings()

    def reset(self, position: ArrayLike | None = None) -> None:
        """Also ends the jobs. The tare is kept."""
        super().reset(position)
        self._runner.machine.fire(Event.PAUSE)
        self._runner.machine.fire(Event.RESUME)
        self._last_cycle = None

    @property
    def job_settings(self) -> JobSettings:
        """May be replaced between steps. That also takes up `look_at_frame` again after a fault."""
        return self._job_set.settings

    @job_settings.setter
    def job_settings(self, settings: JobSettings) -> None:
        for link in filter(None, (settings.camera_frame, settings.look_at_frame)):
            self._links.mount(link)  # Raises for a link that the URDF lacks.
        self._job_set.settings = settings
        self._job_set.watch_frame()

    def feel(self, wrench: ArrayLike, frame: str = "tool") -> None:
        """A reading of the sensor: the (moment, force) that the world exerts on the tool."""
        self._job_set.sensor.take(as_array(wrench, (6,), "wrench"), self._frame(frame), self._now)

    def tare(self) -> None:
        """Zero the sensor, from its last 0.25 s. Raises `InputError` unless the arm and the force rest."""
        self._job_set.tare(self._cycle())

    def press(self, force: ArrayLike, frame: str = "base") -> None:
        """The force that the tool should exert on the world, for the next 0.1 s. Zero ends the press."""
        self._job_set.press(as_array(force, (3,), "force"), self._frame(frame), self._now)

    def guide(self, on: bool = True) -> None:
        """Switch hand guiding. Raises `InputError` if the sensor is silent, overloaded or not tared."""
        if on:
            self._job_set.start_guiding(self._cycle())
        else:
            self._job_set.stop_guiding()

    def comply(self, on: bool = True) -> None:
        """Switch compliance: the tool follows its command, and yields to contact. Raises as `guide` does."""
        if on:
            self._job_set.start_complying(self._cycle())
        else:
            self._job_set.stop_complying()

    def look_at(self, point: ArrayLike, frame: str = "base", age: float = 0.0) -> None:
        """Where the target was seen, `age` seconds before the last step's `q_measured`."""
        if not 0.0 <= (seconds := float(as_array(age, (), "age"))) < HISTORY:
            raise InputError(f"age must be from 0 to less than {HISTORY:g} s, not {seconds:g}")
        self._job_set.look_at(
            as_array(point, (3,), "point"), self._frame(frame), self._now - seconds, self._now
        )

    def step(
        self,
        q_measured: ArrayLike,
        command: Any,
        dt: float,
        self_motion: ArrayLike | None = None,
        *,
        measurement_age: float = 0.0,
    ) -> ServoStep:
        """As `Servo.step`. At a fault the arm brakes, the jobs end, and the status says why."""
        shape, tip, step_servo = (len(self._tool_chain.joint_names),), self._tool_chain.tip, super().step
        measured = as_array(q_measured, shape, "q_measured").copy()
        self_motion = None if self_motion is None else as_array(self_motion, shape, "self_motion")
        dt, age, position = self.check(command, dt), checked_age(measurement_age), self.position
        command = command.get(tip) if isinstance(command, Mapping) else command
        now, commanded = self._now + dt, measured if position is None else position
        self._job_frames.record(now, measured)
        self._last_cycle = Cycle(
            now, dt, measured, commanded, self._job_frames, last_scale=self._runner.scale
        )
        step, report = self._runner.step(
            lambda: {} if command is None else {tip: command},
            {tip: self._last_cycle},
            lambda shaped: step_servo(measured, shaped.get(tip), dt, self_motion, measurement_age=age),
        )
        if self.at_rest:
            self._runner.machine.rest(dt)
        return replace(step, scale=report.scale, status=report.status, subject=report.subject)

    @property
    def _now(self) -> float:
        return self.time + 2.0 * HISTORY  # A stamp must be above zero.

    def _cycle(self) -> Cycle:
        if self._last_cycle is None:
            raise InputError("the arm's posture is not known before the first step")
        return self._last_cycle

    def _frame(self, frame: str) -> str:
        if frame in ("base", "tool"):
            return TOOL if frame == "tool" else self._tool_chain.base
        self._links.mount(frame)
        return frame


class _NoGraph:
    """`Surroundings` in which there is nothing but the chain."""

    def link_name(self, frame_id: str) -> str:
        return frame_id

    def other_joints(self) -> Mapping[str, float]:
        return {}

    def parents(self) -> Mapping[str, str]:
        return {}

    def lookup(self, anchor: str, frame: str, stamp: float | None) -> tuple[Array, float] | None:
        return None

    def forget(self) -> None:
        """There is nothing to drop."""
