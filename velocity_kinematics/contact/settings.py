"""The settings of the force sensor and of the jobs."""

from collections.abc import Sequence
from dataclasses import dataclass

from velocity_kinematics.analysis.scaling import AXES
from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.model.arrays import as_array

GRAVITY = (0.0, 0.0, -9.81)  # m/s², in the base frame of an arm that stands on a floor.


@dataclass(frozen=True, kw_only=True)
class JobSettings(Settings):
    """The defaults suit an arm that trails its commands by up to about 50 ms."""

    wrench_timeout: float = setting(
        0.1, "number", "How long the force sensor may be silent", "s", (0.001, 60.0)
    )
    invert_wrench: bool = setting(False, "flag", "The sensor reports what the tool exerts on the world")
    tool_mass: float = setting(0.0, "number", "Mass of all that the sensor carries", "kg", (0.0, 1000.0))
    tool_centre_of_mass: Sequence[float] = setting(
        (0.0, 0.0, 0.0), "numbers", "Its centre, in the tool frame", "m", (-10.0, 10.0)
    )
    gravity: Sequence[float] = setting(GRAVITY, "numbers", "In the base frame", "m/s²", (-100.0, 100.0))
    max_force: float = setting(50.0, "number", "More force than this stops the arm", "N", (0.1, 1e5))
    max_torque: float = setting(
        10.0, "number", "More torque than this, at the sensor, stops the arm", "N·m", (0.01, 1e5)
    )
    force_dead_band: float = setting(
        2.0, "number", "Less force than this may be bias, and moves nothing", "N", (0.01, 1000.0)
    )
    torque_dead_band: float = setting(0.2, "number", "The same for torque", "N·m", (0.001, 1000.0))

    approach_speed: float = setting(
        0.003, "number", "Limit on the speed toward the surface", "m/s", (1e-5, 0.1)
    )
    approach_distance: float = setting(
        0.1, "number", "How far a press may travel without finding its force", "m", (1e-4, 10.0)
    )
    contact_force: float = setting(
        0.5,
        "number",
        "More force than this is contact. Keep it above the sensor's noise",
        "N",
        (0.001, 1000.0),
    )
    force_gain: float = setting(
        25.0, "number", "Speed of the force loop. Lower it for more delay", "1/s", (0.1, 200.0)
    )
    force_lead: float = setting(
        0.03, "number", "How much of the arm's lag the force loop makes up for", "s", (0.0, 0.5)
    )

    guide_axes: Sequence[str] = setting(
        ("x", "y", "z"), "names", "The axes along and about which a hand moves the tool", choices=AXES
    )
    guide_axes_frame: str = setting("base", "name", "Whose axes `guide_axes` names", choices=("base", "tool"))
    guide_damping: float = setting(
        150.0, "number", "The least force for each m/s of yielding", "N·s/m", (1.0, 1e6)
    )
    guide_angular_damping: float = setting(4.0, "number", "The same for torque", "N·m·s/rad", (0.01, 1e6))

    compliance_stiffness: Sequence[float] = setting(
        (0.0, 0.0), "numbers", "Of a complying tool, in N/m and N·m/rad. 0 yields for good", "", (0.0, 1e6)
    )

    camera_frame: str = setting("", "name", "The frame whose z axis looks at the target. Empty: the tool")
    look_at_frame: str = setting("", "name", "A frame whose origin is the target. Empty: none")
    look_at_distance: float = setting(
        0.0, "number", "Distance to keep from the target; 0 leaves it to the twist", "m", (0.0, 100.0)
    )
    look_at_gain: float = setting(8.0, "number", "Feedback that turns the camera", "1/s", (0.1, 100.0))
    look_at_timeout: float = setting(0.25, "number", "How long the target may go unseen", "s", (0.001, 60.0))

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("tool_centre_of_mass", "gravity"):
            as_array(getattr(self, name), (3,), name)
        as_array(self.compliance_stiffness, (2,), "compliance_stiffness")
