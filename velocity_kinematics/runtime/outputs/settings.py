"""Which controllers are commanded, with which joints, and how."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from velocity_kinematics.contact.frames import off_chain_joints
from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.errors import InputError, listing, suggestion
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.mobile_base import BASE

CONTROLLER_TOPICS = {
    "trajectory": "joint_trajectory_controller/joint_trajectory",
    "position": "forward_position_controller/commands",
    "velocity": "forward_velocity_controller/commands",
}
OUTPUTS = tuple(CONTROLLER_TOPICS)
TWIST = "twist"
"""The output, the name and the topic of a mobile base's controller. The node knows the real topic."""
# The settings that cannot change while the node runs.
FIXED_OUTPUT_SETTINGS = frozenset(
    {"rate", "output", "output_topic", "output_joints", "trajectory_buffer", "speed_scaling_topic"}
)


@dataclass(frozen=True, kw_only=True)
class OutputSettings(Settings):
    """How the servo's steps reach the controllers."""

    rate: float = setting(250.0, "number", "Cycles per second", "Hz", (10.0, 5000.0))
    output: str = setting("trajectory", "name", "The kind of controller that is commanded", choices=OUTPUTS)
    output_topic: str = setting(
        "", "name", "Where the commands go. Empty: the usual topic of that controller"
    )
    output_joints: Sequence[str] = setting(
        (), "names", "The controller's joints in its order, a gripper's included. Empty: base to tip"
    )
    trajectory_buffer: float = setting(
        0.016,
        "number",
        "Motion that the controller has in hand when the next trajectory is sent",
        "s",
        (0.0, 0.1),
    )
    trajectory_lead: float = setting(
        0.0001, "number", "The least time from a step until the controller plays it", "s", (0.0, 0.1)
    )
    trajectory_stamps: str = setting(
        "auto",
        "name",
        "Auto: in the controller's time, if its clock keeps pace with ours. Always: in our time",
        choices=("auto", "always", "never"),
    )
    velocity_gain: float = setting(
        10.0, "number", "Position feedback of the velocity output; 0 is none", "1/s", (0.0, 100.0)
    )
    speed_scaling_topic: str = setting(
        "speed_scaling_state_broadcaster/speed_scaling",
        "name",
        "A pendant's speed slider, as a `Float64` in percent. Empty: none",
    )


@dataclass(frozen=True)
class Controller:
    """One controller of ros2_control. The only one, from `output_topic` and `output_joints`, has no name."""

    name: str
    topic: str
    joints: tuple[str, ...]
    output: str = ""

    def parameter(self, field: str) -> str:
        """The name of the parameter that gives its `topic` or its `joints`."""
        return f"controllers.{self.name}.{field}" if self.name else f"output_{field}"


def resolve_controllers(
    arm: JointGroup, settings: OutputSettings, named: Sequence[Controller] = ()
) -> tuple[Controller, ...]:
    """The `named` controllers, or else that of the settings. Each of the arm's joints is in exactly one.

    A mobile base's comes last.
    """
    if named and (settings.output_topic or settings.output_joints):
        raise InputError("give either controllers.NAME.* or output_topic and output_joints, not both")
    topic = settings.output_topic or CONTROLLER_TOPICS[settings.output]
    only = Controller("", topic, tuple(settings.output_joints or arm.arm_joint_names), settings.output)
    controllers = tuple(_with_defaults(each, settings) for each in named) or (only,)
    _check_joints(arm, controllers)
    for topic, count in Counter(each.topic for each in controllers).items():
        if count > 1:
            sharing = [each.name for each in controllers if each.topic == topic]
            raise InputError(f"the controllers {listing(sharing)} have the same topic, {topic!r}")
    base = Controller(TWIST, TWIST, arm.joint_names[BASE], TWIST)
    return (*controllers, base) if arm.mobile_base else controllers


def other_joints(arm: JointGroup, controllers: Sequence[Controller]) -> tuple[str, ...]:
    """The controllers' joints that the servo does not drive, such as a gripper's."""
    return tuple(name for each in controllers for name in each.joints if name not in arm.joint_names)


def _with_defaults(controller: Controller, settings: OutputSettings) -> Controller:
    """Without a topic, the name is taken for the one that the controller has in ros2_control."""
    output = controller.output or settings.output
    ending = CONTROLLER_TOPICS[output].partition("/")[2]
    return replace(controller, topic=controller.topic or f"{controller.name}/{ending}", output=output)


def _check_joints(arm: JointGroup, controllers: Sequence[Controller]) -> None:
    known = [*arm.arm_joint_names, *off_chain_joints(arm)]
    owners: dict[str, str] = {}
    for controller in controllers:
        parameter = controller.parameter("joints")
        if not controller.joints:
            raise InputError(f"{parameter} must name the controller's joints. Joints: {listing(known)}")
        for name in controller.joints:
            if name not in known:
                hint = suggestion(name, known)
                raise InputError(
                    f"{parameter} names {name!r}, not an independent joint{hint} Joints: {listing(known)}"
                )
            if owners.get(name) == parameter:
                raise InputError(f"{parameter} must name {name!r} once")
            if name in owners:
                raise InputError(f"{name!r} is in two controllers: {owners[name]} and {parameter}")
            owners[name] = parameter
    if missing := [name for name in arm.arm_joint_names if name not in owners]:
        parameters = " or ".join(each.parameter("joints") for each in controllers)
        raise InputError(f"no controller has {listing(missing)}: {parameters} must name each of the joints")
