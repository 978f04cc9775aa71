"""A supervisor in front of a simulated arm, on a clock that the test turns. No ROS."""

from functools import cache

import numpy as np

from velocity_kinematics import Chain, Servo, ServoSettings, bundled_urdf
from velocity_kinematics.declare import declarations
from velocity_kinematics.runtime.commands.requests import JogRequest, PoseRequest, TwistRequest
from velocity_kinematics.runtime.joint_states import JointStates
from velocity_kinematics.runtime.settings import SupervisorSettings
from velocity_kinematics.runtime.supervisor import Supervisor
from velocity_kinematics.sim.arm import SimArm
from velocity_kinematics.sim.settings import SimArmSettings

START = (0.2, -0.6, 1.3, 0.3, 0.8, 0.1)  # arm6r, far from every limit and singularity
REAL_ARM = {"delay": 0.008, "lag": 0.03, "droop": np.radians(0.1).item(), "noise": 2e-5}


@cache
def arm6r():
    return Chain.from_urdf_file(bundled_urdf("arm6r"))


def twist(linear=(0, 0, 0), angular=(0, 0, 0), frame=""):
    return TwistRequest(np.array([*angular, *linear], dtype=float), frame)


def every(rig, period, make):
    """For `Rig.run`: what `make` returns, once in each period."""
    due = [rig.now]

    def maybe():
        if rig.now >= due[0] - 1e-9:
            due[0] += period
            return make()
        return None

    return maybe


class FakeSurroundings:
    """TF as `transforms[child] = parent, time -> parent_T_child, newest stamp`."""

    def __init__(self):
        self.transforms = {}
        self.joints = {}

    def link_name(self, frame_id):
        return frame_id.lstrip("/")

    def other_joints(self):
        return self.joints

    def parents(self):
        return {child: parent for child, (parent, _, _) in self.transforms.items()}

    def lookup(self, anchor, frame, stamp):
        (root, root_T_anchor, first), (same, root_T_frame, second) = (
            self._from_root(each, stamp) for each in (anchor, frame)
        )
        newest = min((each for each in first + second if each), default=0.0)
        return (np.linalg.inv(root_T_anchor) @ root_T_frame, newest) if root == same else None

    def forget(self):
        self.transforms = {child: entry for child, entry in self.transforms.items() if not entry[2]}

    def _from_root(self, frame, time):
        pose, stamps = np.eye(4), []
        while frame in self.transforms:
            frame, pose_at, newest = self.transforms[frame]
            pose = pose_at(newest if time is None else time) @ pose
            stamps.append(newest)
        return frame, pose, stamps


class Rig:
    """`settings` go to each of ServoSettings, SupervisorSettings and SimArmSettings that has them."""

    def __init__(
        self, chain=None, start=START, workcell=None, simulated_time=False, collisions=None, **settings
    ):
        kinds = ServoSettings, SupervisorSettings, SimArmSettings
        assert all(any(name in declarations(kind) for kind in kinds) for name in settings)
        servo, own, sim = (
            kind(**{k: v for k, v in settings.items() if k in declarations(kind)}) for kind in kinds
        )
        self.chain = chain or arm6r()
        self.names = self.chain.joint_names
        self.arm = SimArm(self.chain, np.array(start, dtype=float), sim)
        self.states = JointStates.to_command(self.chain)
        self.surroundings = FakeSurroundings()
        self.servo = Servo(self.chain, servo, workcell, collisions=collisions)
        self.supervisor = Supervisor(
            self.servo, self.states, self.surroundings, own, simulated_time=simulated_time
        )
        self.frames, self.real_time = self.supervisor.frames[self.chain.tips[0]], 0.0
        self.output, self.period, self.now = own.output, 1 / own.rate, 1000.0
        self.connected = True  # Whether the controller obeys.
        self.report_state = lambda q: self.states.update(self.names, q[: len(self.names)], (), self.now)
        self.sent, self.reports, self.path = [], [], []  # (time, command), Report, true posture
        self.run(2 * self.period)

    @property
    def report(self):
        return self.supervisor.report

    @property
    def statuses(self):
        return {report.status for report in self.reports}

    @property
    def tool(self):
        return self.chain.pose(self.arm.positions)

    def jog(self, **rates):
        return JogRequest(self.names, list(rates), list(rates.values()))

    def pose(self, offset):
        """A target at this offset from the tool, in base axes."""
        target = self.tool
        target[:3, 3] += offset
        return PoseRequest(target)

    def submit(self, request, source=None):
        self.supervisor.submit(request, source or type(request).__name__, self.now)

    def run(self, seconds, *requests):
        """Cycle for a time. Each request, or what each function returns, is sent in every cycle."""
        for _ in range(round(seconds / self.period)):
            self.wait(self.period)
            self.report_state(self.arm.measure())
            for each in requests:
                if request := each() if callable(each) else each:
                    self.submit(request)
            self.deliver(self.supervisor.cycle(self.now, self.real_time))
            self.reports.append(self.report)

    def wait(self, seconds):
        """The arm and the clock go on while the servo does not run."""
        for _ in range(round(seconds / self.period)):
            self.now += self.period
            self.real_time += self.period
            self.arm.advance(self.now)
            self.path.append(self.arm.positions)

    def stop_clock(self, seconds):
        """Simulated time stands still for so much real time."""
        for _ in range(round(seconds / self.period)):
            self.real_time += self.period
            self.deliver(self.supervisor.watch_clock(self.now, self.real_time, self.period))

    def deliver(self, commands):
        if commands is None:
            return
        self.sent.append((self.now, *commands.values()))
        if self.connected:
            self.arm.obey(commands, self.supervisor.output.controllers, self.now)

    def forget(self):
        """Start the records anew."""
        self.sent, self.reports, self.path = [], [], []

    def sent_velocities(self):
        """The joint rates of the commands that were sent, each taken as one period after the last."""
        commands = [command for _, command in self.sent]
        if self.output == "position":
            return (
                np.diff([*commands, commands[-1]] if self.servo.at_rest else commands, axis=0) / self.period
            )
        return np.array(
            [each.steps[-1].velocities for each in commands] if self.output == "trajectory" else commands
        )

    def hardest_acceleration(self):
        """Of the commands that were sent, as a share of the limit."""
        changes = np.abs(np.diff(self.sent_velocities(), axis=0)) / self.period
        return (changes / self.servo.limits.acceleration).max()

    def is_silent_and_still(self, *requests):
        count, before = len(self.sent), self.arm.positions
        self.run(0.1, *requests)
        return len(self.sent) == count and np.allclose(self.arm.positions, before, atol=1e-5, rtol=0)
