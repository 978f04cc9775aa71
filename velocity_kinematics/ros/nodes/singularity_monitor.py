"""singularity_monitor: joint states in; RViz markers and diagnostics out."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from velocity_kinematics.analysis.analysis import Analysis
from velocity_kinematics.analysis.monitor import Level, MonitorSettings, RateEstimate
from velocity_kinematics.declare import declarations
from velocity_kinematics.display.arm_view import ArmView
from velocity_kinematics.display.glyphs import Glyph
from velocity_kinematics.errors import listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.markers import MarkerSet
from velocity_kinematics.ros.parameters import Parameter, Parameters, settings_parameters
from velocity_kinematics.ros.spin import run_node

RATE = Parameter("rate", 20.0, "How often the posture is analysed and drawn", "Hz", (0.1, 200.0))
DIAGNOSTICS_PERIOD = 0.5  # s between reports while the level and the family stay the same.
LIFETIME_MARGIN = 2.0  # s by which a marker outlives the period, so that a busy machine does not blink.


class _Verdict(NamedTuple):
    tip: str
    level: Level
    words: str
    analysis: Analysis | None = None


class SingularityMonitor(ArmNode):
    def __init__(self) -> None:
        super().__init__("singularity_monitor")
        self._period = 1.0 / Parameters(self, [RATE])["rate"]
        declared = settings_parameters(MonitorSettings, live=declarations(MonitorSettings))
        self._apply(dict(Parameters(self, declared, self._apply)))
        self._received = 0.0
        self._reported: list[tuple[Level, str]] = []
        self._reported_at = -math.inf

    def on_arm(self, arm: JointGroup) -> None:
        self._settings.check(arm)
        self._levels = dict.fromkeys(arm.tips, Level.OK)
        self._rates = RateEstimate(len(arm.joint_names))
        self._marker_set = MarkerSet(self.frame_id(arm.base), self._period + LIFETIME_MARGIN)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 1)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._states = self.listen_to_joint_states(self._on_joint_state)
        self.create_timer(self._period, self._tick)

    def _apply(self, values: dict[str, Any]) -> None:
        settings = MonitorSettings(**values)
        if hasattr(self, "arm"):
            settings.check(self.arm)
        self._settings = settings

    def _on_joint_state(self, _: JointState) -> None:
        self._received = self.now()

    def _tick(self) -> None:
        if not (self._markers.get_subscription_count() or self._diagnostics.get_subscription_count()):
            return
        if not self._states.complete:
            self._report_stale(f"waiting for {self.waiting_for()}")
            return
        settings, q = self._settings, self._states.positions
        analyses = {tip: settings.analyze(chain, q) for tip, chain in self.arm.chains.items()}
        self._levels = {tip: settings.level(each.margin, self._levels[tip]) for tip, each in analyses.items()}
        if stale := self._states.stale(self.now(), settings.joint_state_timeout):
            self._report_stale(f"no recent state of {listing(stale)}")
        else:
            self._report([_verdict(tip, self._levels[tip], analysis) for tip, analysis in analyses.items()])
        if self._markers.get_subscription_count():
            rates = self._rates.update(q, self._states.velocities, self._received)
            shapes = self._shapes(q, analyses, None if stale else rates)
            self._markers.publish(self._marker_set.update(shapes, self.get_clock().now().to_msg()))

    def _shapes(self, q: Array, analyses: dict[str, Analysis], rates: Array | None) -> Iterator[Glyph]:
        """With several tips, each namespace begins with its tip."""
        for tip, analysis in analyses.items():
            scene = ArmView(
                self.arm.chains[tip], q, analysis, self._settings, self._levels[tip] > Level.OK, rates
            )
            for shape in scene.shapes():
                yield replace(shape, namespace=f"{tip}/{shape.namespace}") if len(analyses) > 1 else shape

    def _report_stale(self, words: str) -> None:
        self._report([_Verdict(tip, Level.STALE, words) for tip in self.arm.tips])

    def _report(self, verdicts: list[_Verdict]) -> None:
        """At once when a level or a family changes, and otherwise now and then."""
        news = [(verdict.level, verdict.words.partition(":")[0]) for verdict in verdicts]
        recent = news == self._reported and 0.0 <= self.now() - self._reported_at < DIAGNOSTICS_PERIOD
        if recent or not self._diagnostics.get_subscription_count():
            return
        self._reported, self._reported_at = news, self.now()
        name = f"{self.get_fully_qualified_name().lstrip('/')}: singularity"
        statuses = [
            DiagnosticStatus(
                level=bytes([level]),
                name=f"{name} of {tip}" if len(verdicts) > 1 else name,
                message=words,
                hardware_id=self.frame_id(tip),
                values=_values(analysis, level) if analysis else [],
            )
            for tip, level, words, analysis in verdicts
        ]
        array = DiagnosticArray(status=statuses)
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)


def _verdict(tip: str, level: Level, analysis: Analysis) -> _Verdict:
    return _Verdict(tip, level, analysis.describe(near=True) if level > Level.OK else "healthy", analysis)


def _values(analysis: Analysis, level: Level) -> list[KeyValue]:
    numbers = ("margin", "sigma_min", "length", "rank", "manipulability", "condition_number")
    families = ", ".join(analysis.nearest_families) if level > Level.OK else ""
    values = {"families": families} | {name: f"{getattr(analysis, name):.6g}" for name in numbers}
    return [KeyValue(key=key, value=value) for key, value in values.items()]


def main() -> int:
    return run_node(SingularityMonitor, takes_commands=False)
