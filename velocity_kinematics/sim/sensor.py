"""A springy surface, a hand, and the force sensor that feels them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.contact.force_sensor import to_sensor, weight
from velocity_kinematics.contact.settings import GRAVITY
from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, as_array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.links import Links
from velocity_kinematics.world.shapes import Plane

_PUSH_TIME = 0.25  # s for which one push lasts, so that the hand lets go when its publisher ends.
_STRONGEST_PUSH = 1e4  # N and N·m. Far more would make the physics diverge.


@dataclass(frozen=True, kw_only=True)
class SimSensorSettings(Settings):
    """The surface and the sensor of `sim_arm`."""

    surface_stiffness: float = setting(
        0.0, "number", "Stiffness of a flat surface that the tool can press on; 0 is none", "N/m", (0.0, 1e9)
    )
    surface_point: Sequence[float] = setting(
        (0.0, 0.0, 0.0), "numbers", "A point of the surface, in the base frame", "m"
    )
    surface_gap: float = setting(
        0.0,
        "number",
        "If not 0, the surface lies this far from where the tool starts instead",
        "m",
        (0.0, 100.0),
    )
    surface_normal: Sequence[float] = setting((0.0, 0.0, 1.0), "numbers", "The direction in which it pushes")
    force_sensor: bool = setting(False, "flag", "Whether there is a force sensor even without a surface")
    force_noise: float = setting(0.0, "number", "Standard deviation of a reported force", "N", (0.0, 1000.0))
    force_bias: Sequence[float] = setting(
        (0.0, 0.0, 0.0), "numbers", "What the sensor adds to the force, in its own axes", "N", (-1e6, 1e6)
    )
    tool_mass: float = setting(0.0, "number", "Mass that hangs on the sensor", "kg", (0.0, 1000.0))
    tool_centre_of_mass: Sequence[float] = setting(
        (0.0, 0.0, 0.0), "numbers", "Its centre, in the tool frame", "m", (-10.0, 10.0)
    )
    wrench_rate: float = setting(
        250.0, "number", "Readings of the force sensor per second", "Hz", (1.0, 5000.0)
    )
    wrench_topic: str = setting("servo_node/wrench", "name", "Where the readings go")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("force_bias", "tool_centre_of_mass"):
            as_array(getattr(self, name), (3,), name)


class SimSensor:
    """A sensor at the tip link. The surface has no friction. It and the hand push on the tool point."""

    def __init__(
        self, chain: Chain, settings: SimSensorSettings, seed: int = 0, start: Array | None = None
    ) -> None:
        self.settings = settings
        self._chain = chain
        self.surface = Plane("surface", settings.surface_point, settings.surface_normal)
        if settings.surface_gap and start is not None:
            point = chain.pose(start)[:3, 3] - settings.surface_gap * self.surface.normal
            self.surface = Plane("surface", point, self.surface.normal)
        self._links = Links(chain)
        self._random = np.random.default_rng([seed, 1])  # Another stream than the encoders'.
        self._push, self._pushed_at = np.zeros((2, 3)), -math.inf

    def push(self, wrench: Array, frame: str, q: Array, now: float) -> None:
        """What a hand exerts on the tool point: (moment, force) in the axes of a link, or of the base."""
        if np.abs(wrench).max() > _STRONGEST_PUSH:
            raise InputError(f"a push must be within ±{_STRONGEST_PUSH:g} N and N·m")
        rotation = self._links.pose(frame, q)[:3, :3] if frame else np.eye(3)
        self._push, self._pushed_at = wrench.reshape(2, 3) @ rotation.T, now

    def exert(self, now: float) -> None:
        """Pass the hand's push on to the arm. Only an arm in physics gives way to it."""

    def _hand(self, now: float) -> Array:
        return self._push * (0.0 <= now - self._pushed_at <= _PUSH_TIME)

    def read(self, q: Array, now: float = 0.0) -> Array:
        """(moment, force) that the world exerts on the tool, about the tip link's origin and in its axes."""
        settings, base_T_tool = self.settings, self._chain.pose(q)
        base_T_sensor = (
            self._links.pose(self._chain.tip, q) if self._chain.tip in self._links else base_T_tool
        )
        wrench = weight(base_T_tool, settings.tool_mass, settings.tool_centre_of_mass, GRAVITY)
        wrench += self._hand(now)
        clearance, normal = self.surface.clearance(base_T_tool[:3, 3])
        wrench[1] += normal * (settings.surface_stiffness * max(-clearance, 0.0))
        reading = to_sensor(wrench, base_T_tool, base_T_sensor)
        reading[1] += self._random.normal(settings.force_bias, settings.force_noise)
        return reading.ravel()
