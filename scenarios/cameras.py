"""A depth camera in the physics simulation, and a servo that knows its obstacles only from that camera.

The camera casts rays, so it needs no OpenGL. Each scenario returns its figures for the true arm, in m and N.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter
from scipy.spatial.transform import Rotation

from scenarios.arms import PACKAGES, load
from scenarios.physics import STARTS, Rig, X, Y, Z
from scenarios.starts import unit
from velocity_kinematics import Box, CollisionModel, Cylinder, TwistCommand

FRAME_TIME = 0.068  # s: about 15 clouds a second, in whole steps of the servo.
FIELD_OF_VIEW = np.radians(70.0)  # From left to right.
DEPTH_JUMP = 0.03  # m between two neighbouring pixels that make an outline.


@dataclass
class DepthCamera:
    """It looks from `eye` at `target`, with the faults of a real camera."""

    eye: np.ndarray
    target: np.ndarray
    width: int = 640
    noise: float = 0.002
    """m along the ray at 1 m. It grows with the square of the depth."""
    holes: float = 0.05
    """The share of the pixels that have no depth, and as much again in patches of 4 × 4."""
    flying: float = 0.3
    """The share of the pixels on an outline that lie anywhere between the front and the background."""
    strays: float = 1e-4
    """The share of the pixels that lie anywhere on their ray."""

    @property
    def pose(self):
        """base_T_camera, with z forward and y down."""
        forward = unit(np.subtract(self.target, self.eye))
        right = unit(np.cross(forward, Z))
        return np.vstack(
            [np.column_stack([right, np.cross(forward, right), forward, self.eye]), [0, 0, 0, 1]]
        )

    def see(self, physics, rng):
        """The (height, width, 3) points of a `PhysicsArm`'s world, in the camera's frame."""
        import mujoco

        shape = 3 * self.width // 4, self.width
        down, right = (np.indices(shape).T - 0.5 * np.array(shape) + 0.5).T
        rays = np.dstack([right, down, np.full(shape, 0.5 * self.width / np.tan(0.5 * FIELD_OF_VIEW))])
        rays /= np.linalg.norm(rays, axis=2, keepdims=True)
        model, data, count = physics.model, physics.data, right.size
        mujoco.mj_kinematics(model, data)
        turned, geoms, ranges = (
            (rays @ self.pose[:3, :3].T).ravel(),
            np.empty(count, np.int32),
            np.empty(count),
        )
        mujoco.mj_multiRay(model, data, self.eye, turned, None, True, -1, geoms, ranges, None, count, 10.0)
        ranges = np.where(geoms < 0, np.inf, ranges).reshape(shape)
        return rays * self._spoiled(ranges, rng)[..., None]

    def _spoiled(self, ranges, rng):
        def some(share, size=1):
            return (rng.random(np.array(ranges.shape) // size) < share).repeat(size, 0).repeat(size, 1)

        front, back = minimum_filter(ranges, 2), maximum_filter(ranges, 2)
        ranges = np.where(np.isfinite(ranges), ranges, np.nan)
        mixed = np.isfinite(back) & (back > front + DEPTH_JUMP) & some(self.flying)
        ranges[mixed] = rng.uniform(front[mixed], back[mixed])
        ranges += self.noise * ranges**2 * rng.normal(size=ranges.shape)
        stray = some(self.strays)
        ranges[stray] = rng.uniform(0.3, 2.0, stray.sum())
        return np.where(some(self.holes) | some(self.holes, 4), np.nan, ranges)


def miscalibrated(camera, error, rng, turned=False):
    """A base_T_camera that puts the camera's target `error` m off: by a shift, or by a turn of the camera."""
    pose, sight = camera.pose, camera.target - camera.eye
    if turned:
        axis = unit(np.cross(sight, rng.normal(size=3)))
        pose[:3, :3] = Rotation.from_rotvec(axis * error / np.linalg.norm(sight)).as_matrix() @ pose[:3, :3]
    else:
        pose[:3, 3] += error * unit(rng.normal(size=3))
    return pose


class CameraRig:
    """An arm on a floor. `shapes_at` makes obstacles from the lowest point of its hand.

    The camera looks at that point from `distance` m, and down by `slope` m for each level m.
    """

    def __init__(
        self, name, rng, shapes_at=None, distance=1.0, slope=None, error=0.0, turned=False, **camera
    ):
        chain, self.rng = load(name), rng
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.model, self._truth = CollisionModel(chain, PACKAGES), CollisionModel(chain, PACKAGES)
        tool = chain.pose(STARTS[name])[:3, 3]
        self._truth.add(Box("probe", tool - 0.25 * Z, (0.1, 0.1, 0.1)))
        self.hand = tool - (0.2 - self.gap(STARTS[name])) * Z
        self._truth.remove("probe")
        shapes = shapes_at(self.hand) if shapes_at else []
        for shape in shapes:
            self._truth.add(shape)
        floor = Box("floor", (0.0, 0.0, -0.051), (3.0, 3.0, 0.1))
        self.rig = Rig(name, "stiff", options={"collisions": self.model}, shapes=[floor, *shapes])
        angle = rng.choice([-1, 1]) * rng.uniform(0.6, 1.6)
        eye = self.hand + distance * unit(
            np.cos(angle) * X + np.sin(angle) * Y + (slope or rng.uniform(0.4, 1.0)) * Z
        )
        self.camera = DepthCamera(eye, self.hand, **camera)
        self.base_T_camera = miscalibrated(self.camera, error, rng, turned)

    def look(self):
        """The obstacles, as the servo gets them."""
        xyz = self.camera.see(self.rig.arm, self.rng)
        return self.model.body_filter(self.rig.reading).prepare("camera", xyz, self.base_T_camera)

    def go(self, velocity, seconds):
        """Returns how far the tool has come along the velocity. Each cloud arrives one frame late."""
        start, points = self.rig.arm.pose()[:3, 3], self.look()
        for _ in range(round(seconds / FRAME_TIME)):
            self.model.add(points)
            points = self.look()
            self.rig.go(TwistCommand(velocity), FRAME_TIME)
        return (self.rig.arm.pose()[:3, 3] - start) @ unit(velocity)

    def gap(self, q):
        found = self._truth.contacts(q, 0.5)
        return min(each.distance for each in found if not self._truth.scene.keys().isdisjoint(each.names))


def table_under(hand, gap):
    return Box("table", hand - (gap + 0.01) * Z, (0.4, 0.4, 0.02))


def rod_under(hand, gap):
    """It is 5 mm thick, and lies along x."""
    return Cylinder("rod", hand - (gap + 0.0025) * Z, 0.0025, 0.4, (0.0, np.pi / 2, 0.0))


def spike_under(hand, gap):
    """The rod, with its end toward the hand. The hand hides that end from a camera that looks down."""
    return Cylinder("rod", hand - (gap + 0.1) * Z, 0.0025, 0.2)


OBSTACLES = {"table": table_under, "rod": rod_under, "spike": spike_under}


def seen_moving(name, rng, **options):
    """The arm in full view, with nothing in its way. The tool is sent 0.1 m in a level direction."""
    angle = rng.uniform(-np.pi, np.pi)
    velocity = 0.1 * (np.cos(angle) * X + np.sin(angle) * Y)
    return {"share": CameraRig(name, rng, **options).go(velocity, 15 * FRAME_TIME) / (1.5 * FRAME_TIME)}


def seen_landing(name, rng, obstacle="table", **options):
    """Down at 0.1 m/s onto an obstacle 8 cm under the hand, and up again."""
    cell = CameraRig(name, rng, lambda hand: [OBSTACLES[obstacle](hand, 0.08)], **options)
    cell.go(-0.1 * Z, 1.3)
    gap = min(map(cell.gap, cell.rig.postures[::25]))
    return {"gap": gap, "force": cell.rig.force, "back": cell.go(0.1 * Z, 0.5)}
