"""Look-at: the camera turns about its own origin to keep its z axis on a target."""

import math

import numpy as np

from velocity_kinematics.contact.context import JobContext
from velocity_kinematics.contact.reports import Report
from velocity_kinematics.contact.target import TargetTrack
from velocity_kinematics.contact.vectors import above, capped, cross
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array, norm

# rad/s and m/s at which an error of aim or distance is taken out: a new target must not make the arm lunge.
_TURNING_SPEED, _CLOSING_SPEED = 0.5, 0.1
# rad, m and m/s. Less is left alone, so that the arm rests and its output falls silent.
_ON_TARGET, _AT_DISTANCE, _STANDING = 5e-4, 2e-4, 1e-6
_NEAREST = 0.05  # m to which the camera may be driven up to its target; through it, the arm would flip.
_ON_CAMERA = 0.01  # m. A target nearer than this has no bearing to speak of.
_UNTIMED_GAIN = 3.0  # 1/s: stable for sightings that are up to 0.3 s older than they seem.
_DISTANCE_SHARE = 0.5  # Of the gain, for the distance, which a camera measures less well than the bearing.


def look(twist: Array, target: TargetTrack, about_tool: bool, context: JobContext) -> tuple[Array, Report]:
    """The rows ω and v in base axes: ω = gain × error + the bearing's rate + the twist's roll.

    The twist moves the camera's origin; or the tool point, if the camera is to turn `about_tool`.
    """
    settings = context.settings
    if context.rigid_with(settings.camera_frame) != "tool":
        raise InputError(f"camera_frame {settings.camera_frame!r} does not move with the tool")
    camera = context.base_T(settings.camera_frame)
    position, velocity = target.predict(context.now)
    sight = position - camera[:3, 3]
    distance = norm(sight)
    if distance < _ON_CAMERA:
        return twist, Report(Status.TARGET_LOST, "it is on the camera")
    bearing, axis, velocity = sight / distance, camera[:3, 2], above(velocity, _STANDING)
    gain = settings.look_at_gain if target.timed else min(settings.look_at_gain, _UNTIMED_GAIN)

    angular, linear = twist
    closing, pace = float(bearing.dot(linear)), _DISTANCE_SHARE * gain
    if settings.look_at_distance:
        excess = above(bearing * (distance - max(settings.look_at_distance, _NEAREST)), _AT_DISTANCE)
        wanted = float(bearing.dot(capped(excess * pace, _CLOSING_SPEED) + velocity))
    else:
        wanted = min(closing, pace * max(distance - _NEAREST - _AT_DISTANCE, 0.0))
    linear = linear + bearing * (wanted - closing)

    correction = capped(above(_error(camera, bearing), _ON_TARGET) * gain, _TURNING_SPEED)
    angular = correction + cross(bearing, velocity - linear) / distance + axis * axis.dot(angular)
    if not about_tool:
        linear = linear + cross(angular, context.measured[:3, 3] - camera[:3, 3])
    subject = "" if target.timed else "slowly, as its stamps are not of this clock"
    return np.array([angular, linear]), Report(Status.LOOKING, subject)


def _error(camera: Array, bearing: Array) -> Array:
    """The shortest turn that takes the optical axis to the bearing."""
    normal = cross(camera[:3, 2], bearing)
    sine, cosine = norm(normal), float(camera[:3, 2].dot(bearing))
    # Straight behind, every way round is as short: the camera pans.
    return (normal / sine if sine > _ON_TARGET else camera[:3, 1] * (cosine < 0.0)) * math.atan2(sine, cosine)
