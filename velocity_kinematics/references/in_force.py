"""The commands in force, each with its reference."""

from collections.abc import Callable, Mapping
from typing import Any

from velocity_kinematics.references.commands import (
    Command,
    HoldCommand,
    JogCommand,
    PathCommand,
    PoseCommand,
    PostureCommand,
    RouteCommand,
    TrackCommand,
    TwistCommand,
)
from velocity_kinematics.references.joints import JogReference, PostureReference
from velocity_kinematics.references.path import PathReference
from velocity_kinematics.references.reference import Reference
from velocity_kinematics.references.route import RouteReference
from velocity_kinematics.references.tool import PoseReference, StreamReference, TwistReference

InForce = Mapping[str, tuple[Reference[Any, Any], Command]]

REFERENCES: Mapping[type, Callable[[], Reference[Any, Any]]] = {
    TwistCommand: TwistReference,
    PoseCommand: PoseReference,
    TrackCommand: StreamReference,
    PathCommand: PathReference,
    JogCommand: JogReference,
    PostureCommand: PostureReference,
    RouteCommand: RouteReference,
}


def in_force(commands: Mapping[str, Command], before: InForce) -> InForce:
    """A tip keeps its reference while its commands are of one kind. A held tip needs none."""
    paired = {}
    for tip, command in commands.items():
        if not isinstance(command, HoldCommand):
            same = tip in before and type(before[tip][1]) is type(command)
            paired[tip] = before[tip][0] if same else REFERENCES[type(command)](), command
    return paired
