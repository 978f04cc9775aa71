"""singularity_monitor: joint states in; RViz markers and diagnostics out."""

import math
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from velocity_kinematics.analysis.analysis import SCALE_RANGE, Analysis, analyze, named_point
from velocity_kinematics.analysis.monitor import Level, MonitorSettings, RateEstimate
from velocity_kinematics.declare import declarations
from velocity_kinematics.display.scene import Scene, Style, check_focus
from velocity_kinematics.display.shapes import Shape
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.markers import MarkerSet
from velocity_kinematics.ros.parameters import Parameter, Parameters, settings_parameters
from velocity_kinematics.ros.spin import run_node

RATE = Parameter("rate", 20.0, "How often the posture is analysed and drawn", "Hz", (0.1, 200.0))
DIAGNOSTICS_PERIOD = 0.5  # s between reports while the level and the family stay the same.
LIFETIME_MARGIN = 2.0  # s by which a marker outlives the period, so that a busy machine does not blink.


class SingularityMonitor(ArmNode):
    def __init__(self) -> None:
        super().__init__("singularity_monitor")
        self._period = 1.0 / Parameters(self, [RATE])["rate"]
        declared = settings_parameters(MonitorSettings, live=declarations(MonitorSettings))
        self._apply(dict(Parameters(self, declared, self._apply)))
        self._level = Level.OK
        self._received = 0.0
        self._reported: tuple[Level, str] | None = None
        self._reported_at = -math.inf

    def on_arm(self, chain: Chain) -> None:
        check_focus(chain, self._settings.focus_joint)
        self._rates = RateEstimate(len(chain.joint_names))
        self._marker_set = MarkerSet(self.frame_id(chain.base), self._period + LIFETIME_MARGIN)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 1)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._states = self.listen_to_joint_states(self._on_joint_state)
        self.create_timer(self._period, self._tick)

    def _apply(self, values: dict[str, Any]) -> None:
        settings = MonitorSettings(**values)
        if hasattr(self, "chain"):
            check_focus(self.chain, settings.focus_joint)
        self._settings = settings

    def _on_joint_state(self, _: JointState) -> None:
        self._received = self.now()

    def _tick(self) -> None:
        if not (self._markers.get_subscription_count() or self._diagnostics.get_subscription_count()):
            return
        if not self._states.complete:
            self._report(Level.STALE, f"waiting for {self.waiting_for()}")
            return
        settings, q = self._settings, self._states.positions
        length = settings.characteristic_length and max(settings.characteristic_length, SCALE_RANGE[0])
        try:
            analysis = analyze(self.chain, q, length or None, named_point(settings.reference_point))
        except InputError as error:
            self._report(Level.STALE, f"unusable joint state: {error}")
            self._show([])
            return
        self._level = settings.level(analysis.margin, self._level)
        if stale := self._states.stale(self.now(), settings.joint_state_timeout):
            self._report(Level.STALE, f"no recent state of {listing(stale)}")
        else:
            near = self._level > Level.OK
            self._report(self._level, analysis.describe(near=True) if near else "healthy", analysis)
        if self._markers.get_subscription_count():
            rates = self._rates.update(q, self._states.velocities, self._received)
            self._show(self._shapes(q, analysis, None if stale else rates))

    def _shapes(self, q: Array, analysis: Analysis, rates: Array | None) -> list[Shape]:
        style = Style(**{name: getattr(self._settings, name) for name in Style.__dataclass_fields__})
        return Scene(self.chain, q, analysis, style, self._level > Level.OK, rates).shapes()

    def _show(self, shapes: list[Shape]) -> None:
        self._markers.publish(self._marker_set.update(shapes, self.get_clock().now().to_msg()))

    def _report(self, level: Level, words: str, analysis: Analysis | None = None) -> None:
        """At once when the level or the family changes, and otherwise now and then."""
        news = level, words.partition(":")[0]
        recent = news == self._reported and 0.0 <= self.now() - self._reported_at < DIAGNOSTICS_PERIOD
        if recent or not self._diagnostics.get_subscription_count():
            return
        self._reported, self._reported_at = news, self.now()
        status = DiagnosticStatus(
            level=bytes([level]),
            name=f"{self.get_fully_qualified_name().lstrip('/')}: singularity",
            message=words,
            hardware_id=self.frame_id(self.chain.tip),
            values=_values(analysis, level) if analysis else [],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)


def _values(analysis: Analysis, level: Level) -> list[KeyValue]:
    numbers = ("margin", "sigma_min", "length", "rank", "manipulability", "condition_number")
    families = ", ".join(analysis.nearest_families) if level > Level.OK else ""
    values = {"families": families} | {name: f"{getattr(analysis, name):.6g}" for name in numbers}
    return [KeyValue(key=key, value=value) for key, value in values.items()]


def main() -> int:
    return run_node(SingularityMonitor)
