"""Goals on a supervisor and a simulated arm, and a hand for arm6r. No ROS."""

import time

import numpy as np
from servo_rig import Rig, arm6r

from velocity_kinematics import Box, CollisionModel, Status, bundled_urdf
from velocity_kinematics.contact.reports import Report
from velocity_kinematics.runtime.commands.goals import GoalRunner


def finger(name, y, joint):
    """10 mm thick and 60 mm long, along the z of tool0. Its inner face is at y = 0 of its link."""
    shape = f'<origin xyz="0 {0.005 * y} 0.05"/><geometry><box size="0.02 0.01 0.06"/></geometry>'
    return f"""<link name="{name}"><collision>{shape}</collision></link>
    <joint {joint}<parent link="tool0"/><child link="{name}"/></joint>"""


SLIDES = '<limit lower="0" upper="0.04" velocity="0.2" effort="20"/>'
PARALLEL_HAND = finger("left", 1, f'name="grip" type="prismatic"><axis xyz="0 1 0"/>{SLIDES}') + finger(
    "right", -1, f'name="other" type="prismatic"><axis xyz="0 -1 0"/>{SLIDES}<mimic joint="grip"/>'
)
HAND_URDF = bundled_urdf("arm6r").read_text("utf-8").replace("</robot>", f"{PARALLEL_HAND}</robot>")

LEFT, RIGHT = ((turn, -0.6, 1.3, 0.0, 0.8, 0.0) for turn in (0.5, -0.5))
AROUND = arm6r().pose(np.mean([LEFT, RIGHT], axis=0))[:3, 3]  # Where the straight line takes the tool.
WALL = Box("wall", AROUND - (0, 0, 0.08), (0.2, 0.02, 0.2))


class GoalRig(Rig):
    """`ends` has what ended each goal, in their order."""

    def __init__(self, chain=None, start=LEFT, **settings):
        chain = chain or arm6r()
        self.model, self.runner, self.ends = CollisionModel(chain), None, []
        settings = {
            "rate": 100,
            "planning_timeout": 60.0,
            "max_linear_speed": 1.0,
            "max_angular_speed": 3.0,
        } | settings
        super().__init__(chain, start, collisions=self.model, **settings)
        self.runner = GoalRunner(self.supervisor)

    def start(self, kind, *arguments, **named):
        goal = kind(self.supervisor, "the test's goal", *arguments, **named)
        self.runner.start(goal, self.now, self.ends.append)
        return goal

    def run_until(self, condition, seconds=20.0):
        """The clock stands still while a plan is made, so that a slow machine changes nothing."""
        end = self.now + seconds
        while not condition():
            assert self.now < end, self.report
            self.run(self.period)
            while self.runner.goal and self.supervisor.machine.report == Report(Status.PLANNING):
                time.sleep(0.002)
                self.runner.update(self.now)

    def finish(self):
        """What ends the goal, once the arm rests."""
        self.run_until(lambda: not self.runner.goal and self.supervisor.finished)
        return self.ends[-1]

    def deliver(self, commands):
        super().deliver(commands)
        if self.runner:
            self.runner.update(self.now)
