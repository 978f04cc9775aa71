"""Keep the camera on a target that walks past and turns round, while a twist moves the camera."""

from collections import deque

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.time import Time

from velocity_kinematics.demo.client import Demo, DemoClient, Results, figure_rows
from velocity_kinematics.demo.figures import aim_error
from velocity_kinematics.demo.nodes import LAGGING_ARM, PATIENT_SERVO, NodeParameters
from velocity_kinematics.display.glyphs import GREY, VERMILION, Glyph
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.links import Links
from velocity_kinematics.ros.conversions import point_to_msg

CAMERA = "camera_optical_frame"  # The bundled arms have one. On another, the tip's z axis looks.
DISTANCE, SPEED = 0.5, 0.1  # m and m/s, of the target
CAMERA_RATE, LATENCY = 30.0, 0.066  # Hz, s
CAMERA_SPEED = 0.05  # m/s, of the twist
LEG_TIME, SETTLING = 2.5, 1.0  # s for each way, and at its start in which the error does not count
BALL = 0.015  # m: the target's radius in the picture


def parameters(chain: Chain) -> NodeParameters:
    return {"sim_arm": LAGGING_ARM, "servo_node": {**PATIENT_SERVO, "camera_frame": _camera_link(chain)}}


def _camera_link(chain: Chain) -> str:
    return CAMERA if CAMERA in Links(chain) else chain.tip


class Camera:
    """Sees the target from the arm's newest state, and reports it late, in its own frame."""

    def __init__(self, client: DemoClient) -> None:
        self._stage, self._link, self._links = client, _camera_link(client.chain), Links(client.chain)
        self._points = client.publisher(PointStamped, "servo_node/look_at")
        self._late: deque[tuple[float, Array]] = deque()
        self.first_pose, self.start = self.pose(-1), client.stamps[-1]
        client.node.create_timer(1 / CAMERA_RATE, self._shoot)

    def pose(self, state: int) -> Array:
        return self._links.pose(self._link, self._stage.postures[state])

    def target(self, stamp: float) -> Array:
        aside = SPEED * (LEG_TIME - abs(stamp - self.start - LEG_TIME))
        return np.asarray((self.first_pose @ [aside, 0.0, DISTANCE, 1.0])[:3])

    def error(self, state: int) -> float:
        return aim_error(self.pose(state), self.target(self._stage.stamps[state]))

    def _shoot(self) -> None:
        now, pose = self._stage.stamps[-1], self.pose(-1)
        self._late.append((now, (self.target(now) - pose[:3, 3]) @ pose[:3, :3]))
        if len(self._late) > round(LATENCY * CAMERA_RATE):
            stamp, point = self._late.popleft()
            message = PointStamped(point=point_to_msg(point))
            message.header.frame_id, message.header.stamp = self._link, Time(seconds=stamp).to_msg()
            self._points.publish(message)


def run(client: DemoClient) -> Results:
    camera, first = Camera(client), len(client.stamps)
    client.gauges["aim error (°)"] = lambda: camera.error(-1)
    client.run_phase("The target walks past", LEG_TIME, lambda: None)
    client.snapshot("The target has walked past", *_shapes(camera, client.stamps[-1]))
    twist = [0.0, 0.0, 0.0, *(CAMERA_SPEED * camera.first_pose[:3, 0])]
    phase = "It turns round, and a twist moves the camera"
    client.run_phase(phase, LEG_TIME, lambda: client.send_twist(twist, client.chain.base))
    client.snapshot("It is back, and the camera has moved", *_shapes(camera, client.stamps[-1]))

    times = np.array(client.stamps[first:]) - camera.start
    errors = np.array([camera.error(state) for state in range(first, len(client.stamps))])
    return figure_rows(
        {
            "worst error from 1 s after it set off (°)": errors[
                (times > SETTLING) & (times < LEG_TIME)
            ].max(),
            "worst error from 1 s after it turned (°)": errors[times > LEG_TIME + SETTLING].max(),
            "peak error at the turn (°)": errors[times > LEG_TIME].max(),
            "the camera moved (m)": np.linalg.norm(camera.pose(-1)[:3, 3] - camera.first_pose[:3, 3]),
        }
    )


def _shapes(camera: Camera, stamp: float) -> list[Glyph]:
    """The target with its track, and the optical axis as far as the target."""
    pose, target = camera.pose(-1), camera.target(stamp)
    eye = pose[:3, 3]
    axis = np.array([eye, eye + np.linalg.norm(target - eye) * pose[:3, 2]])
    track = np.array([camera.target(camera.start), camera.target(camera.start + LEG_TIME)])
    return [
        Glyph("target", 0, "ellipsoid", target[None], VERMILION, radii=np.full(3, BALL)),
        Glyph("target", 1, "line", track, GREY, width=0.003),
        Glyph("target", 2, "line", axis, VERMILION, width=0.003),
    ]


DEMO = Demo("keep a hand-eye camera on a moving target", parameters, run)
