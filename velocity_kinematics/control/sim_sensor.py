"""A springy surface, and the force sensor that feels it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.control.declare import Settings, setting
from velocity_kinematics.control.workcell import Plane
from velocity_kinematics.kinematics.arrays import Array
from velocity_kinematics.kinematics.chain import Chain
from velocity_kinematics.kinematics.links import Links
from velocity_kinematics.kinematics.se3 import skew


@dataclass(frozen=True, kw_only=True)
class SimSensorSettings(Settings):
    """The surface and the sensor of `sim_arm`."""

    surface_stiffness: float = setting(
        0.0, "number", "Stiffness of a flat surface that the tool can press on; 0 is none", "N/m", (0.0, 1e9)
    )
    surface_point: Sequence[float] = setting(
        (0.0, 0.0, 0.0), "numbers", "A point of the surface, in the base frame", "m"
    )
    surface_normal: Sequence[float] = setting((0.0, 0.0, 1.0), "numbers", "The direction in which it pushes")
    force_noise: float = setting(0.0, "number", "Standard deviation of a reported force", "N", (0.0, 1000.0))
    wrench_rate: float = setting(
        250.0, "number", "Readings of the force sensor per second, if there is a surface", "Hz", (1.0, 5000.0)
    )
    wrench_topic: str = setting("servo_node/wrench", "name", "Where the readings go")


class SimSensor:
    """A sensor at the tip link. The surface has no friction, and pushes on the tool point."""

    def __init__(self, chain: Chain, settings: SimSensorSettings, seed: int = 0) -> None:
        self.settings = settings
        self._chain = chain
        self._surface = Plane("surface", settings.surface_point, settings.surface_normal)
        self._links = Links(chain)
        self._random = np.random.default_rng([seed, 1])  # Another stream than the encoders'.

    def read(self, q: Array) -> Array:
        """(moment, force) that the world exerts on the tool, about the tip link's origin and in its axes."""
        base_T_tool = self._chain.pose(q)
        base_T_sensor = (
            self._links.pose(self._chain.tip, q) if self._chain.tip in self._links else base_T_tool
        )
        clearance, normal = self._surface.clearance(base_T_tool[:3, 3])
        force = normal * (self.settings.surface_stiffness * max(-clearance, 0.0))
        moment = skew(base_T_tool[:3, 3] - base_T_sensor[:3, 3]) @ force
        noise = self._random.normal(0.0, self.settings.force_noise, 3)
        rotation = base_T_sensor[:3, :3]
        return np.concatenate([moment @ rotation, force @ rotation + noise])
