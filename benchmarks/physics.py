"""What the true tool does in MuJoCo on each kind of drives, under our servo and under mink."""

import mink
import numpy as np
from peers.avoiding import driven_urdf, mink_problem
from rich.table import Table

from scenarios import physics
from scenarios.arms import PACKAGES, ROBOTS, arm_and_urdf
from scenarios.peers import PINK_DAMPING
from velocity_kinematics import Servo, ServoStep, Status, TwistCommand

GAIN = 0.2  # The share of its error that a step of mink's removes.
HEAVY = "franka_panda" if ROBOTS.is_dir() else "arm6r"
ARMS = [
    (HEAVY, "stiff", {"payload": 3.0}),
    (HEAVY, "soft", {"payload": 3.0}),
    (HEAVY, "soft", {"gravity_compensation": False}),
    *[("so101", "hobby", {"gravity_compensation": False, "friction": 0.2})] * ROBOTS.is_dir(),
]


class Mink:
    """As in its examples, it integrates its own configuration, and that is the drives' setpoint."""

    def __init__(self, name, chain, settings=None, collisions=None, workcell=None):
        self._chain, self._model = chain, collisions
        self._text, self._target = driven_urdf(chain, arm_and_urdf(name)[1], PACKAGES), None

    def step(self, reading, command, dt):
        if self._target is None:
            self._problem = mink_problem(self._chain, self._text, self._model, reading, GAIN)
            self._target = self._chain.pose(reading)
        configuration, task, limits = self._problem
        if isinstance(command, TwistCommand):
            self._target[:3, 3] += command.linear * dt
        else:
            self._target = np.array(command.pose if command else self._chain.pose(configuration.q))
        task.set_target(mink.SE3.from_matrix(self._target))
        velocity = mink.solve_ik(configuration, [task], dt, "daqp", PINK_DAMPING, limits=limits)
        configuration.integrate_inplace(velocity, dt)
        return ServoStep(configuration.q, velocity, 1.0, Status.OK)


def figures(name, drives, law, options):
    stream, arrival = (each(name, drives, law=law, **options) for each in (physics.stream, physics.arrive))
    row = [f"{1e3 * arrival['off']:.1f}", f"{1e3 * stream['off']:.1f}"]
    if name == "so101":  # Its meshes are not at hand.
        return [*row, "", ""]
    runs = [
        physics.table(name, drives, speed, along, law, **options) for speed, along in ((0.5, 0), (0.1, 0.1))
    ]
    return [*row, f"{1e3 * min(r['least_gap'] for r in runs):.1f}", f"{max(r['force'] for r in runs):.0f}"]


def physics_table():
    columns = "off a pose, mm", "behind a stream, mm", "least gap to a table, mm", "force on it, N"
    table = Table("arm", "drives", "law", *columns, title="The true tool in MuJoCo")
    for name, drives, options in ARMS:
        load = ", ".join(f"{key}={value}" for key, value in options.items())
        table.add_row(name, f"{drives}, {load}", "ours", *figures(name, drives, Servo, options))
        peer = figures(name, drives, lambda chain, name=name, **given: Mink(name, chain, **given), options)
        table.add_row("", "", "mink", *peer, end_section=True)
    return table
