"""The life of a node's process: start-up errors, spinning, and an orderly end on SIGINT or SIGTERM."""

import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions

from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.transport import dds_settings

try:  # It costs less than half of the default executor per callback.
    from rclpy.experimental import EventsExecutor as NodeExecutor
except ImportError:  # Humble, and early Jazzy
    from rclpy.executors import SingleThreadedExecutor as NodeExecutor

__all__ = ["NodeExecutor", "run_node"]

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
SHUTDOWN_TIMEOUT = 8.0  # s for a node to come to rest; `ros2 launch` kills it after 10.
BAD_CONFIGURATION = 2  # The exit status, as for a mistake on the command line.


def run_node(make_node: Callable[[], ArmNode], takes_commands: bool = True) -> int:
    """Run a node until a signal, and return the exit status. A bad configuration gets one line."""
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        with dds_settings(announce=takes_commands):
            _init()
            node = make_node()
        try:
            _spin(node, stopped=lambda: bool(signals))
        finally:
            node.destroy_node()
    except VelocityKinematicsError as error:
        print(f"{Path(sys.argv[0]).name}: {' '.join(str(error).split())}", file=sys.stderr)
        return BAD_CONFIGURATION
    finally:
        # Under `ros2 launch` Ctrl-C arrives twice, and Python drops its handlers as it exits.
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
    return 0


def _init() -> None:
    try:
        # rclpy's own handlers would shut the context down, and a servo could no longer brake.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise VelocityKinematicsError(str(error)) from error


def _spin(node: ArmNode, stopped: Callable[[], bool]) -> None:
    executor = NodeExecutor()
    executor.add_node(node)
    try:
        while not node.load_arm():
            if stopped():
                return
            node.spin_briefly(executor)
        while not stopped():
            node.spin_briefly(executor)
        node.begin_shutdown()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT
        while not node.ready_to_exit() and time.monotonic() < deadline:
            node.spin_briefly(executor)
    finally:
        executor.shutdown()
