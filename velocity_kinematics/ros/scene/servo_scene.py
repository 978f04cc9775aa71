"""Collision checking in `servo_node`: the model, with its scene and its other joints kept up to date."""

import math
import warnings
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from diagnostic_msgs.msg import DiagnosticStatus

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import UrdfError, VelocityKinematicsError, listing
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.model.srdf import Srdf
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.nodes.servo.status import StatusReporter
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.parameters import Parameters
from velocity_kinematics.ros.scene import clouds, move_group
from velocity_kinematics.ros.scene.cloud_process import CloudPlace
from velocity_kinematics.ros.scene.followers import Followers
from velocity_kinematics.ros.scene.markers import SceneMarkers
from velocity_kinematics.ros.scene.objects import ObjectReader
from velocity_kinematics.ros.scene.parameters import COLLISION_PARAMETERS, declare_shapes
from velocity_kinematics.ros.scene.placer import FramePlacer
from velocity_kinematics.ros.scene.planning_scene import PlanningScene
from velocity_kinematics.ros.scene.split_process import SplitProcess
from velocity_kinematics.ros.scene.topics import SceneTopics
from velocity_kinematics.runtime.supervisor import Supervisor
from velocity_kinematics.world.model import CollisionModel

_PERIOD = 0.05  # s between looks at the clouds, the world's frame and the markers.
_PAIRS_PERIOD = 0.2  # s between searches for the nearest pairs, which cost about a cycle.
# Of a cycle, for MoveIt's messages and for following frames, so that a busy scene does not hold the servo up.
_TOPICS_SHARE, _FRAMES_SHARE = 0.4, 0.2
_REFUSALS_KEPT = 10  # The last changes of the scene that could not be made stay in /diagnostics.
_FARTHEST_JOINT = 1e6  # rad or m: a position beyond this is a fault of the driver.
_MOVEIT_TOPICS = ("collision_object", move_group.TOPIC)


class ServoScene:
    """Declare it with the node's parameters, `load` it for the servo, and `attach` it to the supervisor."""

    def __init__(self, node: ArmNode) -> None:
        self._node = node
        self._parameters = parameters = Parameters(node, COLLISION_PARAMETERS)
        self._shapes = declare_shapes(node)
        self.srdf: Srdf | None = None
        if parameters["srdf_file"]:
            self.srdf = Srdf.from_file(parameters["srdf_file"])
        elif parameters["robot_description_semantic"]:
            self.srdf = Srdf.from_text(parameters["robot_description_semantic"])
        self._model: CollisionModel | None = None
        self._warnings: list[str] = []
        self._refused: deque[str] = deque(maxlen=_REFUSALS_KEPT)
        self._unloaded = ""  # Why geometry that should be checked is not
        self._stale_cloud: Report | None = None
        self._unread: Report | None = None  # Obstacles are published, and we cannot read them.
        self.followers: Followers | None = None
        self._topics: SceneTopics | None = None
        has_settings = bool(node.startup.keys() & {"cloud_timeout", "cloud_padding"})
        self._cloud_topics = clouds.camera_topics(node, parameters["cloud_topics"], has_settings)
        self._cameras: list[clouds.CloudSource] = []
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._splitter = SplitProcess()

    def load(self, arm: JointGroup) -> CollisionModel | None:
        """The model, unless `check_collisions` is false, or nothing asks for checks and no geometry loads."""
        if self._parameters["check_collisions"] == "false":
            self._warnings = ["check_collisions is false, so scene.* has no effect"] if self._shapes else []
            return None
        demand = self._demand_for_checks()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # They go to the log instead.
                model = CollisionModel(arm, self._parameters["package_dirs"], self.srdf, partial=not demand)
            if not model.snapshot.arm.links:
                raise UrdfError(next(iter(model.unloaded), "no link of the URDF has a <collision> element"))
        except VelocityKinematicsError as error:
            if demand:
                raise UrdfError(f"{demand}, but {error}") from None
            self._unloaded, self._warnings = str(error), [f"collisions are not checked: {error}"]
            return None
        for shape in self._shapes:
            model.add(shape)
        model.forget_joints()
        self._model, self._warnings = model, list(model.warnings)
        self._unloaded = next(iter(model.unloaded), "")
        return model

    def attach(self, supervisor: Supervisor, reporter: StatusReporter) -> None:
        node, model = self._node, self._model
        self._supervisor, self._notes = supervisor, reporter.notes
        for text in self._warnings:
            node.get_logger().warning(text)
        self._diagnose()
        if model is None or model.group.robot is None:
            if self._unloaded:
                self._watch_unread((*self._cloud_topics, *_MOVEIT_TOPICS), self._unloaded)
            return
        world = self.srdf.world_frame if self.srdf else ""
        self._placer = placer = FramePlacer(node, supervisor, model, model.group.robot, world)
        self.followers = Followers(placer)
        if messages := import_optional(node, "moveit_msgs.msg"):
            scene = PlanningScene(
                model, placer, ObjectReader(self._worker, self._splitter.hulls), self.followers
            )
            self._topics = SceneTopics(node, scene, placer, messages, self._refuse)
        else:
            self._watch_unread(_MOVEIT_TOPICS, "moveit_msgs is not installed")

        def place_cloud(frame_id: str, stamp: float) -> CloudPlace:
            body = model.body_filter(placer.posture(stamp), placer.other_positions(stamp))
            return CloudPlace(placer.base_T_frame(frame_id, stamp), body, self._parameters["cloud_padding"])

        timeout = self._parameters["cloud_timeout"]
        self._cameras = [
            clouds.CloudSource(node, model, place_cloud, timeout, number, topic, expected)
            for number, (topic, expected) in enumerate(self._cloud_topics.items())
        ]
        self._markers = SceneMarkers(node, model, self._worker)
        node.schedule.every(_PERIOD, self._update)
        node.schedule.every(_PAIRS_PERIOD, self._show_pairs)
        self._update()  # So that no command is taken before the camera is waited for.

    def on_cycle(self) -> None:
        if self._cameras:
            self._placer.record_other_joints()
        for camera in self._cameras:
            camera.answer()
        if self._topics:
            self._topics.work(_TOPICS_SHARE / self._supervisor.settings.rate)
        if self.followers:
            self.followers.work(_FRAMES_SHARE / self._supervisor.settings.rate)
        if (fault := self._fault()) != self._supervisor.scene_fault:
            self._supervisor.scene_fault = fault
            self._diagnose()

    def measure_others(self, positions: Mapping[str, float]) -> None:
        """Take a joint state's positions of the joints that the servo does not drive."""
        if not (model := self._model):
            return
        unknown = model.world.still.arm.unknown_joints
        if changed := {
            name: positions[name]
            for name, last in zip(model.other_joints, model.other_positions, strict=True)
            if abs(positions.get(name, math.inf)) < _FARTHEST_JOINT
            and (positions[name] != last or name in unknown)
        }:
            model.set_joints(changed)
            if not unknown.isdisjoint(changed):
                self._diagnose()

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)
        self._splitter.close()
        if self._topics:
            self._topics.close()
        for camera in self._cameras:
            camera.close()

    def _demand_for_checks(self) -> str:
        """What shows that the user relies on the checks; "" if nothing does."""
        demands = {
            "check_collisions is true": self._parameters["check_collisions"] == "true",
            "scene.* needs collision checks": self._shapes,
            "a camera's cloud needs collision checks": any(self._cloud_topics.values()),
            "package_dirs is set for collision checks": self._parameters["package_dirs"],
        }
        return next((reason for reason, given in demands.items() if given), "")

    def _fault(self) -> Report | None:
        if self._unloaded and self._model and self._model.snapshot.obstacles:
            return Report(Status.SCENE_UNKNOWN, f"there are obstacles, but {self._unloaded}")
        if self._topics and (unknown := self._topics.unknown):
            return Report(Status.SCENE_UNKNOWN, unknown)
        return self._unread or self._stale_cloud or (self.followers.fault if self.followers else None)

    def _watch_unread(self, topics: tuple[str, ...], reason: str) -> None:
        """On a topic that we cannot read, a publisher is all that shows an obstacle."""
        node, names = self._node, [self._node.resolve_topic_name(topic) for topic in topics]

        def look() -> None:
            name = next(filter(node.count_publishers, names), None)
            self._unread = (
                Report(Status.SCENE_UNKNOWN, f"{name} is published, but {reason}") if name else None
            )

        node.schedule.every(_PAIRS_PERIOD, look)

    def _update(self) -> None:
        if self._topics:
            self._topics.update()
        stale = "; ".join(filter(None, (camera.watch() for camera in self._cameras)))
        self._stale_cloud = Report(Status.STALE_CLOUD, stale) if stale else None
        if paces := "; ".join(filter(None, (camera.pace() for camera in self._cameras))):
            self._notes["cameras"] = (
                bytes(DiagnosticStatus.ERROR if stale else DiagnosticStatus.OK),
                stale or paces,
            )
        if self._markers.wanted:
            self._markers.publish_shapes(self._supervisor.servo.moving_shapes)

    def _show_pairs(self) -> None:
        if self._markers.wanted and self._supervisor.states.complete:
            self._markers.publish_pairs(
                self._placer.posture(), self._supervisor.servo.settings.collision_margin
            )

    def _refuse(self, text: str) -> None:
        """MoveIt repeats its scene many times a second, so the same text is logged once."""
        if text not in self._refused:
            self._refused.append(text)
            self._node.get_logger().error(text)
            self._diagnose()

    def _diagnose(self) -> None:
        lines = [*self._warnings, *self._refused]
        if self._model and (unknown := self._model.snapshot.arm.unknown_joints):
            lines.append(f"not in joint_states, and so taken to be anywhere: {listing(sorted(unknown))}")
        level = DiagnosticStatus.WARN if lines else DiagnosticStatus.OK
        if self._supervisor.scene_fault:
            lines.append(self._supervisor.scene_fault.message)
            level = DiagnosticStatus.ERROR
        state = "checked" if self._model else "not checked, since check_collisions is false"
        self._notes["collisions"] = bytes(level), "; ".join(lines) or state
