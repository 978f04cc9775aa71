"""Follow a hand whose poses come as a VR controller's do: stamped, noisy, and now and then lost."""

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.time import Time
from scipy.spatial.transform import Rotation

from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.nodes import LAGGING_ARM, PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import VERMILION, Glyph
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.conversions import pose_to_msg

SECONDS = 8.0
FREQUENCIES = np.array([0.2, 0.25, 0.3, 0.35, 0.25, 0.5])  # Hz: about x, y and z, then along them
TURN, SHIFT = 0.15, 0.06  # rad, and arm sizes
NOISE = np.repeat([0.5e-3, 0.1e-3], 3)  # rad, m
LOST = 0.02  # The share of the samples that is never sent.
ARM_DELAY = LAGGING_ARM["delay"] + LAGGING_ARM["lag"]


def parameters(chain: Chain) -> NodeParameters:
    servo = {
        **PATIENT_SERVO,
        "max_linear_speed": chain.size,
        "max_acceleration": 10.0,
        "arm_delay": ARM_DELAY,
    }
    return {"sim_arm": LAGGING_ARM, "servo_node": servo}


def run(client: DemoClient) -> Results:
    poses, rng = client.publisher(PoseStamped, "servo_node/pose_stream"), np.random.default_rng(0)
    home, start, sizes = client.pose, client.stamps[-1], np.repeat([TURN, SHIFT * client.chain.size], 3)

    def offsets(stamps: Array) -> Array:
        """The hand's turn and shift from `home`. It starts and ends at rest."""
        times = np.clip(stamps - start, 0.0, SECONDS)[:, None]
        swell = np.tanh(times**2) * np.tanh((SECONDS - times) ** 2)
        return np.asarray(swell * sizes * np.sin(2.0 * np.pi * FREQUENCIES * times))

    def send() -> None:
        now = client.now
        offset, pose = offsets(np.array([now]))[0] + NOISE * rng.normal(size=6), home.copy()
        pose[:3, :3] = Rotation.from_rotvec(offset[:3]).as_matrix() @ home[:3, :3]
        pose[:3, 3] += offset[3:]
        message = PoseStamped(pose=pose_to_msg(pose))
        message.header.stamp = Time(seconds=now).to_msg()
        if rng.random() >= LOST:
            poses.publish(message)

    postures = client.run_phase("Follow a hand at 50 Hz", SECONDS, send)
    stamps = np.array(client.stamps[-len(postures) :])
    hand, tool = offsets(stamps)[:, 3:], (client.chain.pose(postures) - home)[:, :3, 3]
    errors = np.linalg.norm(tool - hand, axis=1)
    client.snapshot(
        "The hand's path, in orange", Glyph("hand", 0, "line", home[:3, 3] + hand, VERMILION, 0.006)
    )
    client.plot("height (mm)", stamps, hand=1e3 * hand[:, 2], tool=1e3 * tool[:, 2])
    client.plot("error (mm)", stamps, error=1e3 * errors)
    return figure_rows(
        {
            "the hand travelled (m)": np.linalg.norm(np.diff(hand, axis=0), axis=1).sum(),
            "RMS distance from the hand (mm)": 1e3 * np.sqrt(np.mean(errors**2)),
            "worst distance from the hand (mm)": 1e3 * errors.max(),
        }
    )


DEMO = Demo("follow a stream of a hand's poses", parameters, run)
