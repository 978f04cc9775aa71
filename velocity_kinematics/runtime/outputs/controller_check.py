"""Why a controller will not obey, from what its controller manager says."""

from collections.abc import Sequence
from dataclasses import dataclass

from velocity_kinematics.errors import listing
from velocity_kinematics.runtime.outputs.settings import Controller


@dataclass(frozen=True)
class Loaded:
    """A controller as the manager lists it."""

    name: str
    state: str
    joints: tuple[str, ...]
    """Those that it commands, in its order. Empty unless it is active."""
    takes_some: bool = False
    """Whether it accepts a trajectory for only some of them."""


def refusal(controller: Controller, name: str, loaded: Sequence[Loaded], heard: bool) -> str:
    """The cause in words, or nothing. `name` is the controller's by its topic, which is `heard` or not."""
    ours = next((each for each in loaded if each.name == name), None)
    if ours is None and heard:
        return ""  # Something that the manager does not know takes the commands, such as a relay.
    if ours is not None and ours.state == "active":
        return _wrong_joints(controller, ours)
    cause = f"{name} is {ours.state if ours else 'not loaded'}"
    rivals = [
        each.name for each in loaded if each.state == "active" and set(each.joints) & {*controller.joints}
    ]
    if rivals:
        return (
            f"{cause}, and {listing(rivals)} is active; switch them, or set {controller.parameter('topic')}"
        )
    return cause


def _wrong_joints(controller: Controller, loaded: Loaded) -> str:
    if not loaded.joints:
        return ""
    if controller.output == "trajectory":
        ours, its = set(controller.joints), set(loaded.joints)
        fits = ours <= its if loaded.takes_some else ours == its
    else:
        fits = (
            controller.joints == loaded.joints
        )  # A bare array in another order would move the wrong joints.
    joints = ", ".join(loaded.joints)
    parameter = controller.parameter("joints")
    return "" if fits else f"{loaded.name} has the joints {joints}; give these as {parameter}"
