"""The tour: a line, a screw, a push past full reach, and back. Speeds scale with the arm's size."""

import numpy as np

from velocity_kinematics.analysis.scaling import default_length
from velocity_kinematics.demo.client import Demo, DemoClient, Results
from velocity_kinematics.demo.nodes import NodeParameters
from velocity_kinematics.model.arrays import Array, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.references.commands import TwistCommand
from velocity_kinematics.sim.twist_path import path_errors

# Speeds in arm sizes per second, and times in s.
LINE_SPEED, LINE_TIME = 0.08, 3.5
SCREW_SPEED, SCREW_RISE, SCREW_TIME = 0.05, 0.015, 5.0
REACH_SPEED, REACH_TIME = 0.13, 6.5  # Together more than any arm has left.
BACK_TIME = 3.5
SCREW_TURN = 0.3  # rad/s: a quarter turn in all, which any wrist has room for.
OVERRUN = 1.0  # s of path beyond a command's end, for the braking.
SAMPLES = 500  # Of the ideal path.


def parameters(chain: Chain) -> NodeParameters:
    return {"servo_node": {"max_linear_speed": 2.0 * REACH_SPEED * chain.size}}


def run(client: DemoClient) -> Results:
    size = client.chain.size
    line = _move(client, "A line in the base frame", _slide([0.0, LINE_SPEED * size, 0.0]), LINE_TIME)

    # About an axis beside the tool and along its z: the tool sets off the way it came, and backs away.
    homeward = client.pose[:3, :3].T @ [0.0, -1.0, 0.0]
    heading = np.arctan2(homeward[1], homeward[0])
    velocity = size * np.array([SCREW_SPEED * np.cos(heading), SCREW_SPEED * np.sin(heading), -SCREW_RISE])
    twist = np.array([0.0, 0.0, SCREW_TURN, *velocity])
    screw = _move(client, "A screw in the tool frame", twist, SCREW_TIME, in_tool=True, snapshot=True)

    outward = _slide(REACH_SPEED * size * _outward(client))
    push = _move(client, "A push past full reach", outward, REACH_TIME, snapshot=True)
    return [line, screw, push, _move(client, "And back", -outward, BACK_TIME)]


def _slide(velocity: Array | list[float]) -> Array:
    return np.array([0.0, 0.0, 0.0, *velocity])


def _outward(client: DemoClient) -> Array:
    """The level direction from the first joint to the tool."""
    x, y, _ = client.pose[:3, 3] - client.chain.joint_origins(client.postures[-1])[0]
    bearing = np.arctan2(y, x)
    return np.array([np.cos(bearing), np.sin(bearing), 0.0])


def _move(
    client: DemoClient,
    phase: str,
    twist: Array,
    seconds: float,
    in_tool: bool = False,
    snapshot: bool = False,
) -> dict[str, str]:
    """Stream a twist, let the arm brake, and measure the whole motion against the twist's own path."""
    chain, first = client.chain, len(client.postures) - 1
    client.run_phase(phase, seconds, lambda: client.send_twist(twist, chain.tip if in_tool else chain.base))
    client.send_twist(np.zeros(6), chain.base)
    if snapshot:
        client.snapshot(phase)
    client.wait_until_at_rest()
    command, speed = TwistCommand(twist[3:], twist[:3], "tool" if in_tool else "base"), norm(twist[3:])
    times = np.linspace(0.0, seconds + OVERRUN, SAMPLES)
    errors = path_errors(chain.pose(client.postures[first:]), command, times, default_length(chain))
    return {
        "motion": phase,
        "asked\n(m)": f"{speed * seconds:.3f}",
        "moved\n(m)": f"{speed * errors.times.max():.3f}",
        "path error\n(mm)": f"{1e3 * errors.distances.max():.3f}",
        "tilt\n(mrad)": f"{1e3 * errors.angles.max():.3f}",
    }


DEMO = Demo("a line, a screw, a push past full reach, and back (the default)", parameters, run)
