"""A servo, its output and a simulated arm, with no supervisor between them. The test turns the clock."""

import numpy as np

from scenarios.arms import HEALTHY, load
from velocity_kinematics import JogCommand, Servo, ServoSettings, TwistCommand, bundled_urdf
from velocity_kinematics.declare import declarations
from velocity_kinematics.runtime.outputs.output import Output
from velocity_kinematics.runtime.outputs.settings import OutputSettings
from velocity_kinematics.sim.arm import SimArm
from velocity_kinematics.sim.settings import SimArmSettings

SIDEWAYS = TwistCommand(linear=(0, 0.1, 0))
FINGER = """<link name="finger"/>
<joint name="grip" type="revolute"><parent link="tool0"/><child link="finger"/>
<limit lower="0" upper="0.8" velocity="1.5" effort="1"/></joint></robot>"""
WITH_GRIPPER_URDF = bundled_urdf("arm6r").read_text("utf-8").replace("</robot>", FINGER)


class OutputRig:
    """`settings` go to each of the three kinds that has them. The controller's clock is `ahead` of ours."""

    def __init__(self, arm=None, start=HEALTHY, controllers=(), workcell=None, ahead=0.0, **settings):
        settings = {"max_linear_speed": 5.0, "max_angular_speed": 10.0} | settings
        kinds = ServoSettings, OutputSettings, SimArmSettings
        assert all(any(name in declarations(kind) for kind in kinds) for name in settings)
        servo, own, sim = (
            kind(**{k: v for k, v in settings.items() if k in declarations(kind)}) for kind in kinds
        )
        self.group = arm or load("arm6r")
        self.servo = Servo(self.group, servo, workcell)
        self.output = Output(self.servo, self.group, own, controllers)
        self.arm = SimArm(self.group, np.array(start, dtype=float), sim, controllers)
        self.period, self.cycle, self.ahead = 1 / own.rate, 1 / sim.controller_rate, ahead
        self.now = 1000.0
        self.arm.advance(self.now + ahead)
        self.sent, self.steps = [], []  # (time, commands) and (time, step)
        self.times, self.path = [], []  # Of each of the controller's cycles.
        self.run(0.12)

    def jog(self, **rates):
        return JogCommand([rates.get(name, 0.0) for name in self.group.joint_names])

    def run(self, seconds, command=None):
        for _ in range(round(seconds / self.period)):
            self.wait(self.period)
            measured = self.arm.measure()
            self.output.clock.observe(self.now + self.ahead, self.now)
            self.output.others.measure(dict(zip(self.arm.joints, measured, strict=True)))
            measured = measured[: len(self.group.joint_names)]
            step = self.servo.step(measured, command, self.period)
            self.steps.append((self.now, step))
            if commands := self.output.follow(step, measured, self.now, self.period):
                self.sent.append((self.now, commands))
                self.arm.obey(commands, self.output.controllers, self.now + self.ahead)

    def wait(self, seconds):
        """The arm and the clock go on while the servo does not run."""
        self.now += seconds
        while self.arm.time + self.cycle < self.now + self.ahead + 1e-9:
            self.arm.advance(self.arm.time + self.cycle)
            self.times.append(self.arm.time - self.ahead)
            self.path.append(self.arm.positions)

    def rates(self, order=1):
        """The arm's velocities or accelerations, from its positions in each of the controller's cycles."""
        return np.diff(self.path, order, axis=0) / self.cycle**order

    def hardest_acceleration(self):
        """As a share of the limit."""
        limit = self.servo.limits.acceleration
        return (np.abs(self.rates(2))[:, : len(limit)] / limit).max()
