"""The trajectory output on the real joint_trajectory_controller, with mock hardware and jitter in arrival.

The controller runs on a simulated clock, one cycle at a time, so the figures do not depend on the machine.
"""

from typing import NamedTuple

import numpy as np

from scenarios.arms import HEALTHY
from scenarios.mock_control import JTC, MockControl, stamp_of, trajectory_controller, with_jitter
from scenarios.output_rig import OutputRig
from velocity_kinematics import TwistCommand
from velocity_kinematics.sim.arm import SimArm
from velocity_kinematics.sim.settings import SimArmSettings

JITTER = 0.004  # s
SPEED = 0.1  # m/s
FRANKA_GAINS = {"p": 600.0, "d": 30.0}  # Those of its four large joints.


class Figures(NamedTuple):
    speed_error: float
    """The largest, as a share of the speed."""
    acceleration: float
    """The largest, as a share of the limit."""
    latency: float
    """Seconds by which the controller's setpoint trails the servo's position."""
    from_sim_arm: float
    """The largest difference between the real controller's command and that of `sim_arm`, in rad."""


def stroke(cruise, **settings):
    """The tool goes sideways, turns back, and stops. Returns the rig, and from when to when it cruises."""
    rig = OutputRig(**settings)
    rig.run(0.08, TwistCommand(linear=(0, SPEED, 0)))
    begin = rig.now
    rig.run(cruise, TwistCommand(linear=(0, SPEED, 0)))
    end = rig.now
    rig.run(0.08, TwistCommand(linear=(0, -SPEED, 0)))
    rig.run(0.1)
    return rig, begin, end


def play(graph, rig, rate, interface="position", **gains):
    """The controller's state in each cycle, and the trajectories as they arrived."""
    controllers = {JTC: trajectory_controller(interface, **gains)}
    control = MockControl(graph, controllers, rate, sim_time=True, dynamics=interface != "effort")
    control.switch(on=[JTC])
    control.stop_blending()  # As servo_node does.
    arrivals = with_jitter(rig.sent, JITTER)
    states = control.play(arrivals, rig.now)
    assert "ERROR" not in control.process.output, control.process.output
    return states, arrivals


def simulated(arm, arrivals, times, rate, **settings):
    """What `sim_arm` commands at these times."""
    sim = SimArm(arm, np.array(HEALTHY), SimArmSettings(controller_rate=rate, **settings))
    sim.advance(times[0])
    for arrival, trajectory in arrivals:
        sim.obey({"": trajectory}, sim.controllers, arrival)
    commands = []
    for now in times:
        sim.advance(now)
        commands.append(sim.setpoint().position)
    return np.array(commands)


def smoothness(graph, rate, cruise=1.0, **settings):
    rig, begin, end = stroke(cruise, **settings)
    states, arrivals = play(graph, rig, rate)
    times = np.array([stamp_of(state) for state in states])
    commands = np.array([state.output.positions for state in states])
    velocities = np.diff(commands, axis=0) / np.diff(times)[:, None]
    accelerations = np.diff(velocities, axis=0) / ((times[2:] - times[:-2]) / 2)[:, None]
    cruising = (begin < times) & (times < end)
    ways = rig.group.pose(commands[cruising])[:, 1, 3]
    reference = rig.group.pose([state.reference.positions for state in states])[cruising, 1, 3]
    servo = np.interp(
        times[cruising],
        [now for now, _ in rig.steps],
        [rig.group.pose(step.position)[1, 3] for _, step in rig.steps],
    )
    return Figures(
        np.abs(np.diff(ways) / np.diff(times[cruising]) / SPEED - 1).max(),
        (np.abs(accelerations) / rig.servo.limits.acceleration).max(),
        np.mean(servo - reference) / SPEED,
        np.abs(commands - simulated(rig.group, arrivals, times, rate)).max(),
    )


def speed_on_the_velocity_interface(graph, rate, cruise=1.0):
    """The hardware's, as a share of the command, with feedback alone."""
    rig, _, end = stroke(cruise)
    states, _ = play(graph, rig, rate, "velocity", p=20.0, ff_velocity_scale=0.0)
    first, last = (next(each for each in states if stamp_of(each) > end - before) for before in (0.1, 0.0))
    way = np.diff(rig.group.pose([first.feedback.positions, last.feedback.positions])[:, 1, 3]).item()
    return way / (stamp_of(last) - stamp_of(first)) / SPEED


def cycles_with_torque(graph, rate, cruise=1.0):
    """The share of cycles in which the effort is the gains' answer to our path. The mock does not move."""
    rig, begin, end = stroke(cruise)
    states, _ = play(graph, rig, rate, "effort", **FRANKA_GAINS)
    states = [state for state in states if begin < stamp_of(state) < end]
    times = [now + rig.output.latency for now, _ in rig.steps]
    ways, speeds = np.transpose([(step.position[0] - HEALTHY[0], step.velocity[0]) for _, step in rig.steps])
    torques = FRANKA_GAINS["p"] * (ways - speeds * rig.period / 2) + FRANKA_GAINS["d"] * speeds
    expected = np.interp([stamp_of(state) for state in states], times, torques)
    return np.isclose([state.output.effort[0] for state in states], expected, rtol=0.01).mean()
