"""A handle on each tip in RViz. While it is dragged, the tool follows it as it does a stream of poses.

Its menu lets it be placed without the arm, and sends the tool there by a planned route.
"""

import math
import time
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np
from geometry_msgs.msg import Quaternion
from rclpy.qos import QoSProfile
from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerControl,
    InteractiveMarkerFeedback,
    Marker,
    MenuEntry,
)

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.display.glyphs import YELLOW
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.conversions import pose_from_msg, pose_to_msg
from velocity_kinematics.ros.markers import colour_to_msg
from velocity_kinematics.ros.parameters import Parameter
from velocity_kinematics.runtime.commands.arm_goals import MoveGoal
from velocity_kinematics.runtime.commands.goals import GoalRunner
from velocity_kinematics.runtime.commands.pose_stream import PoseStream
from velocity_kinematics.runtime.commands.requests import PoseRequest
from velocity_kinematics.runtime.supervisor import Supervisor

HANDLE = Parameter("handle", False, "Whether each tip has a handle in RViz, which moves the arm when dragged")

_PERIOD = 1 / 30  # s: RViz's own frame rate.
# s. RViz says nothing while the mouse is held still, nor when it dies, so a drag that is silent so long ends.
_SILENCE = 3.0
_ANYWHERE = 1000.0  # m. A drag begins at the tool, however far the mouse has got by its first message.
_SIZE = 0.25  # Of the arm's size.
# Of the handle's size. A smaller one hides inside the monitor's ellipsoid, where it cannot be picked.
_BALL = 0.45
_STILL = 1e-4  # m or rad that a tool must move before its handle is moved after it.
_FEEDBACK_DEPTH = 20  # With the usual 1, a release could push out the last pose, or the other way round.
_HALF = math.sqrt(0.5)
# A control works along, or about, its own x.
_AXES = {"x": Quaternion(), "y": Quaternion(z=_HALF, w=_HALF), "z": Quaternion(y=-_HALF, w=_HALF)}

_GO, _PLACE, _RETURN = 1, 2, 3
_MENU = {_PLACE: "Place a goal", _GO: "Go here", _RETURN: "Back to the tool"}


@dataclass(frozen=True, eq=False)
class _Drag:
    stream: PoseStream
    """Its own, so that the clutch of `~/pose_stream` has no say in it."""
    pose: Array
    frame_id: str
    heard: float


class Handles:
    """An interactive marker server on `~/handle`."""

    def __init__(self, node: ArmNode, supervisor: Supervisor, goals: GoalRunner, markers: ModuleType) -> None:
        self._node, self._supervisor, self._goals = node, supervisor, goals
        self._loose: set[str] = set()  # The tips whose handle stays where it is put, and moves nothing.
        self._drags: dict[str, _Drag] = {}
        self._shown: dict[str, Array] = {}
        self._inserted: set[str] = set()
        qos = QoSProfile(depth=_FEEDBACK_DEPTH)
        self._server = markers.InteractiveMarkerServer(node, "~/handle", feedback_sub_qos=qos)
        node.schedule.every(_PERIOD, self._update)

    def close(self) -> None:
        self._server.shutdown()

    def _on_feedback(self, feedback: InteractiveMarkerFeedback) -> None:
        tip = feedback.marker_name
        if feedback.event_type == feedback.MENU_SELECT:
            self._on_menu(tip, feedback)
        elif tip in self._loose:
            return
        elif feedback.event_type == feedback.MOUSE_UP:
            self._release(tip)
        elif feedback.event_type == feedback.POSE_UPDATE:
            stream = self._drags[tip].stream if tip in self._drags else PoseStream()
            try:
                pose = pose_from_msg(feedback.pose)
            except VelocityKinematicsError as error:
                return self._fail(tip, error)
            self._drags[tip] = _Drag(stream, pose, feedback.header.frame_id, time.monotonic())

    def _on_menu(self, tip: str, feedback: InteractiveMarkerFeedback) -> None:
        self._release(tip)
        if feedback.menu_entry_id == _RETURN:
            self._loose.discard(tip)
        elif feedback.menu_entry_id == _PLACE:
            self._loose.add(tip)
        elif feedback.menu_entry_id == _GO:
            try:
                target = PoseRequest(pose_from_msg(feedback.pose), feedback.header.frame_id)
            except VelocityKinematicsError as error:
                return self._fail(tip, error)
            self._loose.add(tip)
            self._goals.start(MoveGoal(self._supervisor, f"Go here for {tip}", target, tip), self._node.now())

    def _update(self) -> None:
        for tip, drag in list(self._drags.items()):
            # After a pause, the arm waits for the mouse to move again.
            if time.monotonic() - drag.heard > _SILENCE or not self._supervisor.machine.takes_commands:
                self._release(tip)
            else:
                self._follow(tip, drag)
        if self._supervisor.states.complete:
            for tip, chain in self._node.arm.chains.items():
                if tip not in self._drags and tip not in self._loose:
                    self._show(tip, chain.pose(self._supervisor.states.positions), chain.size)
        self._server.applyChanges()

    def _follow(self, tip: str, drag: _Drag) -> None:
        now = self._node.now()
        settings = replace(self._supervisor.settings, require_clutch=False, stream_start_distance=_ANYWHERE)
        try:
            if request := drag.stream.receive(drag.pose, drag.frame_id, now, now, settings):
                self._supervisor.submit(request, _source(tip), now, tip)
        except VelocityKinematicsError as error:
            self._fail(tip, error)

    def _fail(self, tip: str, error: Exception) -> None:
        self._release(tip)
        self._supervisor.fail(Report(Status.INVALID_COMMAND, f"{error} ({_source(tip)})"))

    def _release(self, tip: str) -> None:
        self._drags.pop(tip, None)
        self._shown.pop(tip, None)
        self._supervisor.arbiter.withdraw(_source(tip))

    def _show(self, tip: str, base_T_tool: Array, arm_size: float) -> None:
        if tip in self._shown and np.abs(base_T_tool - self._shown[tip]).max() < _STILL:
            return
        self._shown[tip] = base_T_tool
        if tip in self._inserted:
            self._server.setPose(tip, pose_to_msg(base_T_tool))
            return
        self._inserted.add(tip)
        marker = _marker(tip, base_T_tool, _SIZE * arm_size)
        marker.header.frame_id = self._node.frame_id(self._node.arm.base)
        self._server.insert(marker, feedback_callback=self._on_feedback)


def _source(tip: str) -> str:
    return f"the handle of {tip}"


def _marker(tip: str, pose: Array, size: float) -> InteractiveMarker:
    """A ball that moves freely, and an arrow and a ring for each of the tool's axes."""
    Control = InteractiveMarkerControl
    ball = Marker(type=Marker.SPHERE, color=colour_to_msg(YELLOW, 0.6))
    ball.scale.x = ball.scale.y = ball.scale.z = _BALL * size
    controls = [Control(name="move", interaction_mode=Control.MOVE_3D, always_visible=True, markers=[ball])]
    for axis, turn in _AXES.items():
        controls.append(Control(name=f"move_{axis}", orientation=turn, interaction_mode=Control.MOVE_AXIS))
        controls.append(Control(name=f"turn_{axis}", orientation=turn, interaction_mode=Control.ROTATE_AXIS))
    menu = [MenuEntry(id=number, title=title) for number, title in _MENU.items()]
    return InteractiveMarker(
        name=tip, pose=pose_to_msg(pose), scale=float(size), controls=controls, menu_entries=menu
    )
