"""The life of a node's process: start-up errors, spinning, and an orderly end on SIGINT or SIGTERM."""

import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

import rclpy
from rclpy.executors import Executor
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from velocity_kinematics.errors import VelocityKinematicsError
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.transport import dds_settings

try:  # It costs less than half of the default executor per callback.
    from rclpy.experimental import EventsExecutor as NodeExecutor
except ImportError:  # Humble, and early Jazzy
    from rclpy.executors import SingleThreadedExecutor as NodeExecutor

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
SPIN_TIMEOUT = 0.05  # s: the longest that an idle node takes to notice a signal.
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
            executor.spin_once(SPIN_TIMEOUT)
        _spin_until(executor, stopped)
        node.begin_shutdown()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT
        _spin_until(executor, lambda: node.ready_to_exit() or time.monotonic() > deadline)
    finally:
        executor.shutdown()


def _spin_until(executor: Executor, done: Callable[[], bool]) -> None:
    # On the Jazzy wheels `spin()` can hang without firing a timer. `spin_once` costs more for each callback.
    while not done():
        executor.spin_until_future_complete(Future(), SPIN_TIMEOUT)
