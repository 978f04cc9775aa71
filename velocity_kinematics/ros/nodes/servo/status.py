"""The supervisor's report on `~/status`, on `/diagnostics` and in the log."""

import math
import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from velocity_kinematics.analysis.scaling import ControlledAxes, default_length, margins
from velocity_kinematics.contact.job import AT_WORK
from velocity_kinematics.contact.reports import FaultLog, Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.runtime.supervisor import Supervisor

_DIAGNOSTICS_PERIOD = 1.0  # s, as diagnostic_updater has it.
_NOTEWORTHY = (Status.OFF_TARGET, Status.EVADING, Status.INTRUSION, Status.JAMMED)
_STATUS_DEPTH = 10  # Keeps a quick run of changes for a subscriber that is a little behind.


class StatusReporter:
    """Nothing is computed for a topic that has no subscriber."""

    def __init__(self, node: ArmNode, supervisor: Supervisor, topic: str = "~/status") -> None:
        self.listeners: list[Callable[[Report], None]] = []
        """Each is called whenever the status is published."""
        self.notes: dict[str, tuple[bytes, str]] = {}
        """Further lines for `/diagnostics`: the level and the text, by name."""
        self._node = node
        self._supervisor = supervisor
        self._log = FaultLog()
        self._shown: Status | None = None
        self._diagnosed: tuple[bytes, float] = b"", -math.inf
        self._analyzed: tuple[bytes, float] = b"", math.nan
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", _STATUS_DEPTH)
        self._status = None
        if messages := import_optional(node, "velocity_kinematics.msg"):
            self._message = messages.ServoStatus()
            self._message.header.frame_id = node.frame_id(node.chain.base)
            self._status = node.create_publisher(messages.ServoStatus, topic, _STATUS_DEPTH)

    def on_cycle(self) -> None:
        """Publish a change at once, with the last known singular value."""
        if self._supervisor.report.status is not self._shown:
            self.publish(analyze_anew=False)

    def publish(self, analyze_anew: bool = True) -> None:
        report, now = self._supervisor.report, time.monotonic()
        self._shown = report.status
        # Before the first joint state, the node's reminder says what it waits for.
        if self._supervisor.servo.position is not None and self._log.is_news(report, now):
            if report.status.is_fault:
                self._node.get_logger().warning(report.message)
            else:
                self._node.get_logger().info(report.message)
        if self._status and self._status.get_subscription_count():
            message = self._message
            message.header.stamp = self._node.get_clock().now().to_msg()
            message.code, message.message = int(report.status), report.message
            message.scale, message.sigma_min = float(report.scale), self._sigma_min(analyze_anew)
            self._status.publish(message)
        for listener in self.listeners:
            listener(report)
        level, (last_level, last_time) = diagnostic_level(report.status), self._diagnosed
        due = level > last_level or now - last_time >= _DIAGNOSTICS_PERIOD
        if due and self._diagnostics.get_subscription_count():
            self._diagnosed = level, now
            self._diagnose(report, level)

    def _diagnose(self, report: Report, level: bytes) -> None:
        values = {"code": report.status.name, "scale": f"{report.scale:.3f}"}
        values["sigma_min"] = f"{self._sigma_min(anew=True):.4g}"
        values["state"] = self._supervisor.machine.state.name
        node = self._node.get_fully_qualified_name().lstrip("/")
        hardware = self._node.frame_id(self._node.chain.tip)
        statuses = [
            DiagnosticStatus(level=each, name=f"{node}: {name}", hardware_id=hardware, message=text)
            for name, (each, text) in {"servo": (level, report.message), **self.notes}.items()
        ]
        statuses[0].values = [KeyValue(key=key, value=value) for key, value in values.items()]
        message = DiagnosticArray(status=statuses)
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def _sigma_min(self, anew: bool) -> float:
        q = self._supervisor.servo.position
        if q is not None and (anew or not self._analyzed[0]) and q.tobytes() != self._analyzed[0]:
            self._analyzed = q.tobytes(), min(self._sigma(each, q) for each in self._node.arm.chains.values())
        return self._analyzed[1]

    def _sigma(self, chain: Chain, q: Array) -> float:
        settings = self._supervisor.servo.settings
        axes = ControlledAxes.named(settings.controlled_axes, settings.controlled_axes_frame)
        return float(margins(chain, q, axes)) * default_length(chain)


def diagnostic_level(status: Status) -> bytes:
    if status.is_fault:
        return bytes(DiagnosticStatus.ERROR)
    hindered = status >= Status.SPEED_OVERRIDE and status not in AT_WORK and not status.brakes
    return bytes(DiagnosticStatus.WARN if hindered or status in _NOTEWORTHY else DiagnosticStatus.OK)
