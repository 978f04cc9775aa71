"""`servo_node` over DDS, beside `sim_arm` and a client: its rate, latency, CPU use and memory."""

import argparse
import math
import os
import random
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import Twist, Vector3
from rclpy.signals import SignalHandlerOptions
from rich.console import Console
from rich.progress import track
from rich.table import Table
from trajectory_msgs.msg import JointTrajectory

from velocity_kinematics import Status
from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.demo.isolation import PrivateDomain
from velocity_kinematics.demo.processes import Process, end_all, node_command
from velocity_kinematics.msg import ServoStatus
from velocity_kinematics.ros.spin import NodeExecutor
from velocity_kinematics.runtime.outputs.settings import CONTROLLER_TOPICS
from velocity_kinematics.runtime.settings import SupervisorSettings

FAST_RATE, LEAST_COMMANDS = 1000, 990  # Hz: the servo's and the arm's rate, and the target for each run.
RUNS = 5
DEFAULT_RATE, MOST_PERIODS = SupervisorSettings().rate, 2  # The target for the median latency.
CLIENT_RATE = 100  # Hz
CIRCLE_SPEED, CIRCLE_TIME = 0.05, 4.0  # m/s and s: a circle of 3 cm radius, which keeps every joint moving.
QUIET = 0.03  # s without a command, after which the servo is at rest.
SETTLING = 1.5  # s after a motion, by when the servo is on standby.
DEADLINE = 60.0  # s


class Client:
    """Counts the servo's trajectories without decoding them, and reads its status as a user would."""

    def __init__(self, context, servo):
        self.servo = servo
        self.commands, self.last_command, self.status, self.stalls = 0, 0.0, None, 0
        self.node = rclpy.create_node("client", context=context)
        self.executor = NodeExecutor(context=context)
        self.executor.add_node(self.node)
        topic = CONTROLLER_TOPICS["trajectory"]
        self.node.create_subscription(JointTrajectory, topic, self._on_command, 1000, raw=True)
        self.node.create_subscription(ServoStatus, "servo_node/status", self._on_status, 10)
        self.twists = self.node.create_publisher(Twist, "servo_node/cmd_vel", 1)

    def wait_for(self, condition):
        deadline = time.monotonic() + DEADLINE
        while not condition():
            if time.monotonic() > deadline:
                raise SystemExit(f"servo_node does not answer:\n{self.servo.output}")
            self.executor.spin_once(0.005)

    def spin_for(self, seconds):
        end = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() >= end)

    def rest(self):
        self.twists.publish(Twist())
        self.wait_for(lambda: time.monotonic() > self.last_command + QUIET)

    @contextmanager
    def circling(self):
        def send():
            angle = math.tau * time.monotonic() / CIRCLE_TIME
            velocity = Vector3(y=CIRCLE_SPEED * math.cos(angle), z=CIRCLE_SPEED * math.sin(angle))
            self.twists.publish(Twist(linear=velocity))

        timer = self.node.create_timer(1 / CLIENT_RATE, send)
        self.wait_for(lambda: self.status == Status.OK and self.commands)
        yield
        timer.cancel()
        self.rest()

    def measure(self, seconds):
        """Commands per second, and the share of one core that the servo uses."""
        before = np.array([time.monotonic(), self.commands, self._cpu_seconds()])
        self.spin_for(seconds)
        span, commands, cpu = np.array([time.monotonic(), self.commands, self._cpu_seconds()]) - before
        return commands / span, cpu / span

    def megabytes(self):
        pages = int(Path(f"/proc/{self.servo.popen.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def _cpu_seconds(self):
        fields = Path(f"/proc/{self.servo.popen.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def _on_command(self, _):
        self.commands += 1
        self.last_command = time.monotonic()

    def _on_status(self, message):
        self.stalls += message.code == Status.STALLED != self.status
        self.status = message.code


@contextmanager
def running(rate, **parameters):
    """A client of a servo and an arm that both run at `rate`, in a domain of their own."""
    domain, context = PrivateDomain(), rclpy.Context()
    rclpy.init(args=[], context=context, domain_id=domain.id, signal_handler_options=SignalHandlerOptions.NO)
    with tempfile.TemporaryDirectory() as name:
        folder, processes = Path(name), []
        try:
            for node in ("sim_arm", "servo_node"):
                command = node_command(
                    PACKAGE, node, {"urdf_file": "arm6r", "rate": rate, **parameters}, folder / node
                )
                processes.append(Process(command, domain.environment, folder / f"{node}.log"))
            client = Client(context, processes[-1])
            yield client
            client.executor.shutdown()
            client.node.destroy_node()
        finally:
            end_all(processes)
            context.try_shutdown()
            domain.release()


def latency(client, sign):
    """Seconds from a first twist to the first joint command, at a random phase of the servo's cycle."""
    time.sleep(random.uniform(0.0, 1 / DEFAULT_RATE))
    count, sent = client.commands, time.monotonic()
    twist = Twist(linear=Vector3(z=0.01 * sign))
    client.twists.publish(twist)
    client.wait_for(lambda: client.commands > count or time.monotonic() > sent + 1.0)
    seconds = client.last_command - sent if client.commands > count else math.inf
    client.rest()
    return seconds


def at_the_default_rate(trials):
    with running(DEFAULT_RATE) as client:
        with client.circling():
            _, moving = client.measure(3.0)
        client.spin_for(SETTLING)
        _, resting = client.measure(3.0)
        delays = [latency(client, (-1) ** trial) for trial in track(range(trials), "latency", transient=True)]
    median, worst = np.percentile(delays, [50, 99], method="nearest") * 1e3
    return [
        (
            "first twist to first command, median",
            f"{median:.1f} ms",
            f"≤ {MOST_PERIODS * 1e3 / DEFAULT_RATE:g} ms",
        ),
        (f"the same, 99th percentile of {trials}", f"{worst:.1f} ms", ""),
        ("CPU of one core, moving", f"{moving:.0%}", ""),
        ("CPU of one core, at rest", f"{resting:.0%}", ""),
    ]


def stolen_seconds():
    """The CPU time that a virtual machine's host has given to others, which no program here can make up."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def one_fast_run(seconds, **parameters):
    with running(FAST_RATE, **parameters) as client, client.circling():
        client.spin_for(2.0)  # Until the history of postures and every cache is full.
        first, stolen = client.megabytes(), stolen_seconds()
        rates, cpu = np.transpose([client.measure(1.0) for _ in range(seconds)])
        return (
            rates.mean(),
            rates.min(),
            client.stalls,
            stolen_seconds() - stolen,
            cpu.mean(),
            client.megabytes() - first,
        )


def at_the_fast_rate(seconds):
    """Each run starts new processes."""
    runs = [one_fast_run(seconds) for _ in track(range(RUNS), "rate", transient=True)]
    figures = [
        (f"commands a second, {RUNS} runs of {seconds} s", ".0f", f"≥ {LEAST_COMMANDS}"),
        ("the same, in the worst second", ".0f", ""),
        ("stalls", "d", ""),
        ("seconds of CPU taken away by the host", ".1f", ""),
        ("CPU of one core, moving", ".0%", ""),
        ("growth of memory, MB", ".1f", "flat"),
    ]
    rows = [
        (name, " ".join(format(value, style) for value in values), target)
        for (name, style, target), values in zip(figures, zip(*runs, strict=True), strict=True)
    ]
    rate, *_, cpu, _ = one_fast_run(seconds, check_collisions=False)
    return [*rows, ("without collision checks: commands, CPU", f"{rate:.0f}, {cpu:.0%}", "")]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=0.25, help="length of each run at 1 kHz")
    parser.add_argument("--trials", type=int, default=300, help="number of latencies that are measured")
    arguments = parser.parse_args(argv)
    if not 0.0 < arguments.minutes < math.inf or arguments.trials < 1:
        parser.error("--minutes and --trials must be positive")
    table = Table("rate", "figure", "measured", "target", title="servo_node with sim_arm, trajectory output")
    for row in at_the_default_rate(arguments.trials):
        table.add_row(f"{DEFAULT_RATE:g} Hz", *row)
    for row in at_the_fast_rate(math.ceil(60 * arguments.minutes)):
        table.add_row(f"{FAST_RATE} Hz", *row)
    Console().print(table)
    return 0


if __name__ == "__main__":
    sys.exit(main())
