"""A gamepad's buttons: joint jogging, base or tool axes, home, and the gripper. The sticks send twists."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.errors import InputError
from velocity_kinematics.runtime.commands.requests import JogRequest, PostureRequest
from velocity_kinematics.runtime.supervisor import Supervisor

_SOURCE = "joy"


class Button(IntEnum):
    """As `game_controller_node` numbers them, on every make of gamepad."""

    A = 0
    B = 1
    Y = 3
    START = 6
    LEFT_SHOULDER = 9
    RIGHT_SHOULDER = 10
    UP = 11
    DOWN = 12
    LEFT = 13
    RIGHT = 14


@dataclass(frozen=True, kw_only=True)
class GamepadSettings(Settings):
    gamepad: bool = setting(False, "flag", "Whether the buttons on `joy` are obeyed")
    jog_speed: float = setting(
        0.3, "number", "Speed of a joint that the gamepad jogs; prismatic: a tenth", "rad/s", (0.0, 10.0)
    )
    home_posture: Sequence[float] = setting(
        (), "numbers", "The gamepad's home. Empty: where the arm was at its first message", "rad"
    )


@dataclass(frozen=True)
class Presses:
    """What one message asks of the node itself."""

    switch_axes: bool = False
    selected_joint: str | None = None


class Gamepad:
    """Nothing moves unless a shoulder button is held."""

    def __init__(self, supervisor: Supervisor, settings: GamepadSettings) -> None:
        self._supervisor, self._joints = supervisor, supervisor.arm.joint_names
        self._held: set[int] = set()
        self._selected = 0
        self._first_posture: Sequence[float] = ()
        self.configure(settings)

    def configure(self, settings: GamepadSettings) -> None:
        if (count := len(settings.home_posture)) not in (0, len(self._joints)):
            raise InputError(f"home_posture has {count} values, for {len(self._joints)} joints")
        self._settings = settings

    def take(self, buttons: Sequence[int], now: float) -> Presses:
        held = {number for number, down in enumerate(buttons) if down}
        pressed, self._held = held - self._held, held
        if not self._first_posture and (position := self._supervisor.servo.position) is not None:
            self._first_posture = position.tolist()
        shift = (Button.RIGHT in pressed) - (Button.LEFT in pressed)
        self._selected = (self._selected + shift) % len(self._joints)
        self._move(held if held & {Button.LEFT_SHOULDER, Button.RIGHT_SHOULDER} else set(), pressed, now)
        return Presses(Button.Y in pressed, self._joints[self._selected] if shift else None)

    def _move(self, held: set[int], pressed: set[int], now: float) -> None:
        supervisor, home = self._supervisor, self._settings.home_posture or self._first_posture
        if Button.START in held and home:
            target = dict(zip(self._joints, home, strict=True))
            supervisor.submit(PostureRequest(target, held=True), _SOURCE, now)
        else:  # A rate of zero ends what the gamepad started, and nothing else.
            speed = self._settings.jog_speed * (0.1 if supervisor.arm.prismatic[self._selected] else 1.0)
            rate = speed * ((Button.UP in held) - (Button.DOWN in held))
            supervisor.submit(JogRequest(self._joints, [self._joints[self._selected]], [rate]), _SOURCE, now)
        if held and pressed & {Button.A, Button.B}:
            self._grip(to_upper=Button.B in pressed, now=now)

    def _grip(self, to_upper: bool, now: float) -> None:
        supervisor, robot = self._supervisor, self._supervisor.arm.robot
        if not (robot and supervisor.output.others):
            raise InputError("no controller has a gripper's joint; add it to output_joints")
        joints = map(robot.joint, supervisor.output.others)
        targets = {joint.name: joint.upper if to_upper else joint.lower for joint in joints}
        supervisor.submit_joint_targets(targets, _SOURCE, now)
