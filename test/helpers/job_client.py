"""A user of the jobs, over DDS."""

import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import yaml
from geometry_msgs.msg import WrenchStamped
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from servo_rig import arm6r
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory

from velocity_kinematics import Status
from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.demo.processes import node_command
from velocity_kinematics.msg import ServoState, ServoStatus
from velocity_kinematics.ros.conversions import seconds_from_msg, wrench_to_msg
from velocity_kinematics.runtime.outputs.settings import CONTROLLER_TOPICS

ROOT = Path(__file__).resolve().parents[2]
TICK = 4_000_000  # ns: the period of both nodes.
# s of real time that the nodes get for a tick. A motion's last cycle has no answer, and after 0.25 s the
# servo would take the clock as paused.
ANSWER_TIME = 0.15


def configured(file, node):
    """What a file of config/ gives a node."""
    sections = yaml.safe_load((ROOT / "config" / file).read_text(encoding="utf-8"))
    mine = [sections[name]["ros__parameters"] for name in ("/**", f"/**/{node}") if name in sections]
    return {name: value for section in mine for name, value in section.items()}


def wrench_message(force, frame=""):
    return WrenchStamped(header=Header(frame_id=frame), wrench=wrench_to_msg([0, 0, 0, *force]))


class SteppedArm:
    """sim_arm and servo_node with a shipped configuration, on a clock that waits for both of them.

    The figures therefore do not depend on the machine's load, and no timeout has to be relaxed.
    """

    def __init__(self, graph, config, **sim):
        self.graph, self.nanoseconds, self._answered = graph, 100 * 10**9, 0
        shared = {"urdf_file": "arm6r", "use_sim_time": True}
        graph.start("sim_arm", **shared, **configured(config, "sim_arm") | sim)
        servo = node_command(
            PACKAGE, "servo_node", shared | {"state_rate": 1e9 / TICK}, graph.folder / "servo.yaml"
        )
        graph.run([*servo, "--params-file", ROOT / "config" / config])
        self.states = graph.record(JointState, "joint_states")
        self._cycles = graph.record(ServoState, "servo_node/state")
        self.statuses = graph.record(ServoStatus, "servo_node/status")
        self.commands = graph.record(JointTrajectory, CONTROLLER_TOPICS["trajectory"])
        self._clock = graph.publisher(Clock, "/clock", subscribers=2)
        with self.ticking():
            graph.wait_for(lambda: self.states and self.statuses and self._cycles, "the nodes")
        self.run_until(Status.IDLE)

    @property
    def now(self):
        return self.nanoseconds * 1e-9

    @property
    def status(self):
        return Status(self.statuses[-1].code)

    @property
    def q(self):
        return np.array(self.states[-1].position)

    def publisher(self, message_type, topic):
        """A function that makes a sender, for `run`, of a message."""
        with self.ticking():
            publisher = self.graph.publisher(message_type, topic)
        return lambda message: lambda: publisher.publish(message)

    def call(self, *arguments):
        with self.ticking():
            return self.graph.call(*arguments)

    @contextmanager
    def ticking(self):
        """Keeps the clock going slowly during a wait: one that stands still is a fault."""
        timer = self.graph.stream(self._clock, self._next_tick, rate=50)
        yield
        self.graph.node.destroy_timer(timer)

    def run(self, seconds, *senders, every=5):
        """Returns the times and the tool's positions. The senders are called on each `every`th tick."""
        first = len(self.states) - 1
        for tick in range(round(seconds * 1e9 / TICK)):
            for send in senders if tick % every == 0 else ():
                send()
            self._step()
        states = self.states[first:]
        points = arm6r().pose([state.position for state in states])[:, :3, 3]
        return np.array([seconds_from_msg(state.header.stamp) for state in states]), points

    def run_until(self, status, *senders):
        for _ in range(250):
            self.run(0.02, *senders)
            if self.status is status:
                return self.statuses[-1].message
        raise AssertionError(f"no {status.name}, but: {self.statuses[-1].message}")

    def _next_tick(self):
        self.nanoseconds += TICK
        return Clock(clock=Time(nanoseconds=self.nanoseconds).to_msg())

    def _step(self):
        moving, self._answered = len(self.commands) > self._answered, len(self.commands)
        self._clock.publish(self._next_tick())
        deadline = time.monotonic() + ANSWER_TIME

        def both_have_run():
            stamps = (seconds_from_msg(each[-1].header.stamp) for each in (self.states, self._cycles))
            answered = not moving or len(self.commands) > self._answered
            return time.monotonic() > deadline or (answered and min(stamps) > self.now - 1e-4)

        self.graph.wait_for(both_have_run, "a cycle")
