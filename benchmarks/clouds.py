"""Whether a depth camera makes `servo_node`'s cycles late, and how many of its clouds are used."""

import math
import re
import sys
import tempfile
import time
from array import array
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, Vector3
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import serialize_message
from rich.table import Table
from sensor_msgs.msg import PointCloud2, PointField
from trajectory_msgs.msg import JointTrajectory

from velocity_kinematics import Status
from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.demo.isolation import PrivateDomain
from velocity_kinematics.demo.processes import Process, end_all, node_command
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.runtime.outputs.settings import CONTROLLER_TOPICS
from velocity_kinematics.runtime.settings import SupervisorSettings

WIDTH, HEIGHT, CAMERA_RATE = 640, 480, 30
PERIOD = 1 / SupervisorSettings().rate
SETTLING = 8.0  # s for processes to start and find each other, and for the first 50 clouds.
CIRCLE_SPEED, CIRCLE_TIME = 0.05, 4.0  # m/s and s


def table_cloud():
    """A rough table of 1.2 m by 0.9 m under the tool, with 16 bytes to a point, as cameras send it."""
    points = np.zeros((HEIGHT, WIDTH, 4), np.float32)
    points[..., 0], points[..., 1] = np.meshgrid(
        np.linspace(0.2, 1.4, WIDTH), np.linspace(-0.45, 0.45, HEIGHT)
    )
    points[..., 2] = np.random.default_rng(0).normal(0.0, 0.002, (HEIGHT, WIDTH))
    fields = [
        PointField(name=name, offset=4 * at, datatype=PointField.FLOAT32, count=1)
        for at, name in enumerate("xyz")
    ]
    cloud = PointCloud2(height=HEIGHT, width=WIDTH, fields=fields, point_step=16, row_step=16 * WIDTH)
    cloud.header.frame_id, cloud.data = "base_link", array("B", points.tobytes())
    return cloud


def be_the_camera():
    rclpy.init()
    node, cloud = rclpy.create_node("camera"), serialize_message(table_cloud())
    publisher = node.create_publisher(PointCloud2, "servo_node/points", 1)
    node.create_timer(1 / CAMERA_RATE, lambda: publisher.publish(cloud))
    try:
        rclpy.spin(node)
    except KeyboardInterrupt:
        node.destroy_node()


class Client:
    """Draws a circle with the tool, and notes when the servo sent each command, by the servo's own clock."""

    def __init__(self, context, servo):
        self._schedule = Path(f"/proc/{servo.popen.pid}/schedstat")
        self.sent, self.codes, self.paces = [], [], []
        self.node = node = rclpy.create_node("client", context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(node)
        node.create_subscription(
            JointTrajectory, CONTROLLER_TOPICS["trajectory"], self._on_command, 1000, raw=True
        )
        node.create_subscription(
            ServoStatus, "servo_node/status", lambda status: self.codes.append(status.code), 100
        )
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)
        self._twists = node.create_publisher(Twist, "servo_node/cmd_vel", 1)
        node.create_timer(0.02, self._send)

    def row(self, seconds):
        for span in (SETTLING, seconds):
            self.sent, self.codes, self.paces, end = [], [], [], time.monotonic() + span
            before = self._thread_times()
            while time.monotonic() < end:
                self.executor.spin_once(0.01)
        shares = (self._thread_times() - before) / seconds
        gaps = np.diff(self.sent) * 1e-9
        if not len(gaps):
            raise SystemExit("servo_node sent nothing")
        return [
            f"{len(gaps):,}",
            *(f"{share:.0%}" for share in shares),
            *(f"{1e3 * gap:.1f}" for gap in np.percentile(gaps, [50, 99, 100])),
            str((gaps > 2 * PERIOD).sum()),
            *("yes" if code in self.codes else "no" for code in (Status.STALLED, Status.STALE_CLOUD)),
            f"{np.mean([rate for rate, _ in self.paces]):.1f}" if self.paces else "",
            f"{1e3 * max(pause for _, pause in self.paces):.0f}" if self.paces else "",
        ]

    def _thread_times(self):
        """The seconds for which the servo's thread has run, and has waited for a free core."""
        return np.array(self._schedule.read_text().split()[:2], dtype=float) * 1e-9

    def _on_diagnostics(self, message):
        """The node reports its last 50 clouds once a second, so no pause is missed."""
        for each in message.status:
            if found := re.search(r"([\d.]+) clouds a second, longest pause ([\d.]+) s", each.message):
                self.paces.append(tuple(map(float, found.groups())))

    def _on_command(self, _, info):
        self.sent.append(info["source_timestamp"])

    def _send(self):
        angle = math.tau * time.monotonic() / CIRCLE_TIME
        self._twists.publish(
            Twist(linear=Vector3(y=CIRCLE_SPEED * math.cos(angle), z=CIRCLE_SPEED * math.sin(angle)))
        )


def cloud_table(seconds):
    columns = (
        "cycles",
        "running",
        "waiting for a core",
        "median",
        "99%",
        "longest",
        "a period late",
        "stalled",
        "stale cloud",
        "clouds used a second",
        "longest pause",
    )
    table = Table("camera", *columns, title=f"ms from one command to the next, at {1 / PERIOD:.0f} Hz")
    with ExitStack() as stack:
        domain, context, processes = PrivateDomain(), rclpy.Context(), []
        stack.callback(domain.release)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rclpy.init(args=[], context=context, domain_id=domain.id)
        stack.callback(context.try_shutdown)
        stack.callback(end_all, processes)
        for name in ("sim_arm", "servo_node"):
            command = node_command(PACKAGE, name, {"urdf_file": "arm6r"}, folder / name)
            processes.append(Process(command, domain.environment, folder / f"{name}.log"))
        client = Client(context, processes[-1])
        stack.callback(client.node.destroy_node)
        table.add_row("none", *client.row(seconds))
        processes.append(
            Process([sys.executable, Path(__file__).resolve()], domain.environment, folder / "camera.log")
        )
        table.add_row(f"{WIDTH}×{HEIGHT} at {CAMERA_RATE} Hz", *client.row(seconds))
    return table


if __name__ == "__main__":
    be_the_camera()
