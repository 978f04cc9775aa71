"""Jacobians, singularity analysis and a resolved-rate servo for any URDF arm."""

from pkgutil import extend_path

from velocity_kinematics.analysis.analysis import Analysis, analyze
from velocity_kinematics.analysis.crossing import Crossing, find_singularity
from velocity_kinematics.analysis.good_posture import good_posture
from velocity_kinematics.analysis.inverse_kinematics import inverse_kinematics
from velocity_kinematics.analysis.statics import joint_torques, velocity_shares, wrench_from_torques
from velocity_kinematics.bundled import bundled_urdf
from velocity_kinematics.contact.settings import JobSettings
from velocity_kinematics.control.limits.constraint import Constraint
from velocity_kinematics.control.servo import Servo
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import ServoStep, Status
from velocity_kinematics.control.tasks.task import LinkTask, Task
from velocity_kinematics.control.textbook import textbook_rates
from velocity_kinematics.display.drawing import draw_arm
from velocity_kinematics.errors import (
    GimbalLockError,
    InputError,
    MissingDependencyError,
    NoRouteError,
    UrdfError,
    VelocityKinematicsError,
)
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.euler import euler_rate_matrix
from velocity_kinematics.model.limits import JointLimits
from velocity_kinematics.model.mobile_base import MobileBase
from velocity_kinematics.model.screws import Screw, transform_twist, transform_wrench, velocity_at
from velocity_kinematics.model.se3 import adjoint, exp_twist, log_pose
from velocity_kinematics.model.srdf import Srdf
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.planning.check_path import PathCheck, check_path
from velocity_kinematics.planning.plan_route import plan_route
from velocity_kinematics.references.commands import (
    HoldCommand,
    JogCommand,
    PathCommand,
    PoseCommand,
    PostureCommand,
    RouteCommand,
    TrackCommand,
    TwistCommand,
)
from velocity_kinematics.runtime.job_servo import JobServo
from velocity_kinematics.sim.drives import Drives
from velocity_kinematics.sim.physics import ContactForce, PhysicsArm
from velocity_kinematics.sim.rollout import Rollout, simulate
from velocity_kinematics.world.model import CollisionModel, Contact
from velocity_kinematics.world.shapes import Ball, Box, Capsule, Compound, Cylinder, Mesh, Plane, Points
from velocity_kinematics.world.workcell import Sphere, Workcell

# The generated msg and srv packages exist only in a colcon install, which a checkout on sys.path would hide.
__path__ = extend_path(__path__, __name__)

__all__ = [
    "Analysis",
    "Ball",
    "Box",
    "Capsule",
    "Chain",
    "CollisionModel",
    "Compound",
    "Constraint",
    "Contact",
    "ContactForce",
    "Crossing",
    "Cylinder",
    "Drives",
    "GimbalLockError",
    "HoldCommand",
    "InputError",
    "JobServo",
    "JobSettings",
    "JogCommand",
    "JointLimits",
    "LinkTask",
    "Mesh",
    "MissingDependencyError",
    "MobileBase",
    "NoRouteError",
    "PathCheck",
    "PathCommand",
    "PhysicsArm",
    "Plane",
    "Points",
    "PoseCommand",
    "PostureCommand",
    "Rollout",
    "RouteCommand",
    "Screw",
    "Servo",
    "ServoSettings",
    "ServoStep",
    "Sphere",
    "Srdf",
    "Status",
    "Task",
    "TrackCommand",
    "Tree",
    "TwistCommand",
    "UrdfError",
    "VelocityKinematicsError",
    "Workcell",
    "adjoint",
    "analyze",
    "bundled_urdf",
    "check_path",
    "draw_arm",
    "euler_rate_matrix",
    "exp_twist",
    "find_singularity",
    "good_posture",
    "inverse_kinematics",
    "joint_torques",
    "log_pose",
    "plan_route",
    "simulate",
    "textbook_rates",
    "transform_twist",
    "transform_wrench",
    "velocity_at",
    "velocity_shares",
    "wrench_from_torques",
]
