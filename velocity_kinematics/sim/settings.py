"""The settings of the simulated arm."""

from collections.abc import Sequence
from dataclasses import dataclass

from velocity_kinematics.contact.settings import GRAVITY
from velocity_kinematics.declare import Settings, setting
from velocity_kinematics.sim.drives import DRIVES

PER_JOINT = ("droop", "p_gain", "d_gain", "ff_velocity_scale", "inertia")


@dataclass(frozen=True, kw_only=True)
class SimArmSettings(Settings):
    """The parameters of `sim_arm`, beside those of its force sensor."""

    rate: float = setting(250.0, "number", "Joint states per second", "Hz", (1.0, 5000.0))
    initial_positions: Sequence[float] = setting(
        (), "numbers", "Where the joints start, base to tip. Empty: far from limits and singularities", "rad"
    )
    output_joints: Sequence[str] = setting(
        (), "names", "The controllers' joints in their order, a gripper's included. Empty: base to tip"
    )
    trajectory_topic: str = setting("", "name", "The trajectory controller's topic. Empty: the usual one")
    interpolate_from_desired_state: bool = setting(
        False, "flag", "Start a trajectory from the last setpoint instead of the measured state"
    )
    allow_trajectory_replacement: bool = setting(
        False, "flag", "Blend each trajectory into the last, as the controller does after version 6.9.0"
    )
    publish_other_joints: bool = setting(
        False, "flag", "Also report the URDF's joints that are off the chain, so that TF has every link"
    )
    controller_rate: float = setting(
        1000.0, "number", "The controllers' cycles per second", "Hz", (10.0, 5000.0)
    )
    jitter: float = setting(
        0.0, "number", "A command arrives up to this much late, at random", "s", (0.0, 1.0)
    )
    sample_ahead: bool = setting(
        True, "flag", "Command a trajectory's next sample, as Jazzy does; Humble commands the present one"
    )
    speed_scaling: float = setting(1.0, "number", "A pendant's speed slider", "", (0.0, 1.0))
    command_interface: str = setting(
        "position",
        "name",
        "What the trajectory controller commands",
        choices=("position", "velocity", "effort"),
    )
    p_gain: float | Sequence[float] = setting(
        10.0, "number_or_numbers", "Its position gain on the velocity or effort interface", "", (0.0, 1e6)
    )
    d_gain: float | Sequence[float] = setting(0.0, "number_or_numbers", "Its velocity gain", "", (0.0, 1e6))
    ff_velocity_scale: float | Sequence[float] = setting(
        0.0, "number_or_numbers", "Its feed-forward of the velocity", "", (0.0, 1e6)
    )
    inertia: float | Sequence[float] = setting(
        1.0, "number_or_numbers", "What a joint's effort accelerates", "kg m²", (1e-6, 1e6)
    )
    delay: float = setting(0.0, "number", "Dead time before a command takes effect", "s", (0.0, 10.0))
    lag: float = setting(0.0, "number", "Time constant with which a joint follows", "s", (0.0, 10.0))
    base_lag: float = setting(0.0, "number", "The same for a mobile base's twist", "s", (0.0, 10.0))
    base_slip: float = setting(0.0, "number", "The share by which that twist falls short", "", (0.0, 1.0))
    droop: float | Sequence[float] = setting(
        0.0,
        "number_or_numbers",
        "How far a joint stays below its setpoint: one for all joints, or one for each",
        "rad",
        (-1.0, 1.0),
    )
    sag: float = setting(
        0.0, "number", "How far a joint gives way with the arm stretched out level from it", "rad", (0.0, 0.2)
    )
    wrap: str = setting(
        "none",
        "name",
        "How a continuous joint is reported: with its turns, within ±π, or from 0 to 2π",
        choices=("none", "signed", "positive"),
    )
    noise: float = setting(0.0, "number", "Standard deviation of a reported position", "rad", (0.0, 1.0))
    seed: int = setting(0, "integer", "Seed of the noise and the jitter", "", (0, 2**31 - 1))


@dataclass(frozen=True, kw_only=True)
class PhysicsSettings(Settings):
    """The parameters of `sim_arm` for MuJoCo."""

    physics: bool = setting(False, "flag", "Whether MuJoCo moves the arm")
    physics_scene: str = setting("", "name", "An MJCF file with further objects, which may be loose")
    held: str = setting("", "name", "An object of that file which the tool holds rigidly, as they start")
    drives: str = setting("stiff", "name", "The kind of position drives", choices=tuple(DRIVES))
    gravity: Sequence[float] = setting(GRAVITY, "numbers", "In the base frame", "m/s²", (-100.0, 100.0))
    gravity_compensation: bool = setting(True, "flag", "Whether the drives allow for the links' own weight")
    payload: float = setting(
        0.0, "number", "Mass at each tool point. It may be changed while the node runs", "kg", (0.0, 1000.0)
    )
    friction: float | Sequence[float] = setting(
        0.0,
        "number_or_numbers",
        "Added to the URDF's: one for all joints, or one for each",
        "N·m",
        (0.0, 1e6),
    )
