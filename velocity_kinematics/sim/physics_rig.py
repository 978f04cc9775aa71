"""A `PhysicsArm` behind the simulated controllers, and behind the simulated force sensor."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from velocity_kinematics.declare import declarations
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.runtime.outputs.settings import Controller
from velocity_kinematics.sim.arm import SimArm
from velocity_kinematics.sim.physics import PhysicsArm
from velocity_kinematics.sim.sensor import SimSensor, SimSensorSettings
from velocity_kinematics.sim.settings import PhysicsSettings, SimArmSettings
from velocity_kinematics.world.shapes import Shape

# The settings that imitate physics, each with the one that takes its place.
_REPLACED = {
    "lag": "drives",
    "droop": "gravity_compensation",
    "sag": "gravity_compensation",
    "tool_mass": "payload",
    "surface_stiffness": "scene.planes.NAME",
}


class PhysicsSimArm(SimArm):
    """A `SimArm` whose controllers give their setpoints to MuJoCo's drives."""

    def __init__(
        self,
        arm: JointGroup,
        start: Array,
        settings: SimArmSettings,
        physics: PhysicsSettings,
        controllers: Sequence[Controller] = (),
        shapes: Sequence[Shape] = (),
        package_dirs: Sequence[str] | str = (),
    ) -> None:
        _refuse_replaced(settings)
        if settings.command_interface == "effort":
            raise InputError("with physics the drives take positions, so command_interface cannot be effort")
        self._count = count = len(arm.joint_names)
        self._offsets: Array | float = 0.0  # Of the drives' setpoints from the joints.
        super().__init__(arm, start, settings, controllers)
        self.physics = PhysicsArm(
            arm,
            self.positions[:count],
            physics.drives,
            gravity_compensation=physics.gravity_compensation,
            payload=physics.payload,
            friction=physics.friction,
            shapes=shapes,
            scene=physics.physics_scene or None,
            held=physics.held,
            others=self._others(self.positions),
            package_dirs=package_dirs,
            gravity=physics.gravity,
        )

    def place(self, positions: ArrayLike) -> None:
        raise InputError("an arm in physics cannot jump")

    def _respond(self, target: Array, deflection: Array) -> Array:
        setpoint = self._nearest_turn(target)
        self.physics.grip(self._others(setpoint))
        positions = self.physics.step(setpoint[: self._count], self._period)
        if names := self.joints[self._count :]:
            others = self.physics.others
            positions = np.append(positions, [others[name] for name in names])
        self._offsets = setpoint - positions
        return positions

    def _deflection(self) -> Array:
        return np.zeros(len(self.joints)) + self._offsets

    def _others(self, positions: Array) -> dict[str, float]:
        return dict(zip(self.joints[self._count :], positions[self._count :].tolist(), strict=True))


class PhysicsSensor(SimSensor):
    """MuJoCo's wrist sensor, with a real one's bias and noise. The hand's push moves the arm."""

    def __init__(self, physics: PhysicsArm, chain: Chain, settings: SimSensorSettings, seed: int = 0) -> None:
        _refuse_replaced(settings)
        super().__init__(chain, settings, seed)
        self._physics = physics

    def exert(self, now: float) -> None:
        moment, force = self._hand(now)
        self._physics.push(force, moment, self._chain.tip)

    def read(self, q: Array, now: float = 0.0) -> Array:
        reading = self._physics.wrench(self._chain.tip)
        reading[3:] += self._random.normal(self.settings.force_bias, self.settings.force_noise)
        return reading


def _refuse_replaced(settings: SimArmSettings | SimSensorSettings) -> None:
    names = [name for name in declarations(type(settings)) if name in _REPLACED]
    if given := [name for name in names if np.any(getattr(settings, name))]:
        instead = dict.fromkeys(_REPLACED[name] for name in given)
        raise InputError(f"with physics, set {listing(instead)} instead of {listing(given)}")
