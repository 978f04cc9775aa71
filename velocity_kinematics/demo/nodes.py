"""The demo's processes: the four nodes, and RViz where there is one, in a private domain."""

import os
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ament_index_python import get_packages_with_prefixes

from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.demo import STOP_SIGNALS
from velocity_kinematics.demo.isolation import PrivateDomain
from velocity_kinematics.demo.processes import Process, end_all, node_command
from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.launch.viewer import robot_description, rviz_arguments

NODES = ("sim_arm", "servo_node", "jacobian_node", "singularity_monitor")
VIEWERS = ("robot_state_publisher", "rviz2")
LAGGING_ARM = {"delay": 0.008, "lag": 0.03}  # s, for sim_arm: what a good industrial controller has.
# s, for servo_node: on a busy machine a simulated arm's process may be held up, and that ends a job.
PATIENT_SERVO = dict.fromkeys(
    ("stall_timeout", "command_timeout", "joint_state_timeout", "wrench_timeout", "look_at_timeout"), 1.0
)

NodeParameters = Mapping[str, Mapping[str, Any]]
"""By the node's name."""


def can_show_rviz() -> bool:
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(display) and set(VIEWERS) <= set(get_packages_with_prefixes())


class DemoNodes:
    """Starts the processes on entry, and leaves none behind on exit."""

    def __init__(self, urdf: Path, chain: Chain, parameters: NodeParameters, rviz: bool) -> None:
        self._urdf, self._chain, self._parameters, self._rviz = urdf, chain, parameters, rviz
        self.processes: dict[str, Process] = {}
        self._interrupted = False

    def __enter__(self) -> "DemoNodes":
        with ExitStack() as stack:
            # Only noted, for `check`: raised at once, it could strike inside rclpy's C code or the clean-up.
            for number in STOP_SIGNALS:
                stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
            self._domain = PrivateDomain()
            stack.callback(self._domain.release)
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.callback(end_all, self.processes.values())
            arm = {"urdf_file": self._urdf, "base_link": self._chain.base, "tip_link": self._chain.tip}
            if self._chain.mobile_base:
                arm |= {"base_link": "", "base.kind": self._chain.mobile_base.kind}
            for node in NODES:
                # RViz needs the joints off the chain too: a gripper's, say.
                own = {"publish_other_joints": True} if node == "sim_arm" else {}
                self._start(PACKAGE, node, {**arm, **own, **self._parameters.get(node, {})})
            if self._rviz and can_show_rviz():
                publisher, rviz = VIEWERS
                self._start(publisher, publisher, {"robot_description": robot_description(self._urdf)})
                self._start(rviz, rviz, {}, rviz_arguments(self._chain.base))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def domain(self) -> int:
        return self._domain.id

    def check(self) -> None:
        """Raise KeyboardInterrupt after a signal, or an error if a node has ended. RViz may be closed."""
        if self._interrupted:
            raise KeyboardInterrupt
        for node in NODES:
            if not self.processes[node].running:
                raise VelocityKinematicsError(f"{node} has ended. It said:\n{self.processes[node].output}")

    def start_script(self, file: Path) -> Process:
        return self._run(file.stem, [sys.executable, file])

    def _start(
        self, package: str, name: str, parameters: Mapping[str, Any], arguments: Sequence[str] = ()
    ) -> None:
        executable, *ros_arguments = node_command(package, name, parameters, self._folder / f"{name}.yaml")
        self._run(name, [executable, *arguments, *ros_arguments])

    def _run(self, name: str, command: Sequence[str | Path]) -> Process:
        environment = self._domain.environment | {"ROS_LOG_DIR": str(self._folder)}
        self.processes[name] = Process(command, environment, self._folder / f"{name}.out")
        return self.processes[name]

    def _on_signal(self, *_: object) -> None:
        self._interrupted = True
