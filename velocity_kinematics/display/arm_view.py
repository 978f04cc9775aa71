"""An arm at one posture as a list of glyphs, each kind of thing in a namespace of its own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from velocity_kinematics.analysis.analysis import Analysis
from velocity_kinematics.analysis.lines import AxisLines, moving_joints
from velocity_kinematics.analysis.monitor import MonitorSettings
from velocity_kinematics.analysis.scaling import default_length
from velocity_kinematics.analysis.statics import velocity_shares
from velocity_kinematics.display.glyphs import (
    GREY,
    VERMILION,
    VIOLET,
    Colour,
    Glyph,
    joint_colour,
    nearness_colour,
)
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.screws import Screw

NAMESPACES = (
    "arm",
    "screw_axes",
    "tool_screw",
    "velocity_shares",
    "tool_velocity",
    "linear_ellipsoid",
    "angular_ellipsoid",
    "lost_direction",
    "label",
)

# Shares of the arm's size, so that a small arm and a large one look alike.
_STROKE, _TEXT_HEIGHT, _HALF_AXIS = 0.006, 0.04, 0.22
# Also of the size: RViz refuses a scale of zero, which a flat ellipsoid or a joint at rest would have.
_LEAST_EXTENT = 0.002
# rad for each arm's size travelled. A motion that turns less has its axis out of sight.
_STRAIGHT = 0.05
_DIMMED = 0.2


class ArmView:
    """`near` says whether to mark the posture as singular. With no `rates`, no velocity is shown."""

    def __init__(
        self,
        chain: Chain,
        q: Array,
        analysis: Analysis,
        settings: MonitorSettings,
        near: bool,
        rates: Array | None = None,
    ) -> None:
        self._chain, self._q, self._analysis, self._settings = chain, q, analysis, settings
        self._near, self._rates = near, rates
        self._size, self._length = chain.size, default_length(chain)
        self._lines = AxisLines(chain, q)
        self._space = chain.space_jacobian(q)
        self._point = self._lines.tip + chain.pose(q)[:3, :3] @ analysis.point

    def shapes(self) -> list[Glyph]:
        # Translucent, because many an axis runs inside its link.
        arm = Glyph("arm", 0, "line", self._lines.skeleton(), GREY, 3.0 * _STROKE * self._size, opacity=0.6)
        shapes = [arm, *self._screw_axes(), *self._ellipsoids()]
        if self._rates is not None:
            shapes += [*self._velocities(self._rates), *self._tool_screw(self._space @ self._rates)]
        if self._near:
            shapes += self._singularity()
        return shapes

    def _screw_axes(self) -> Iterator[Glyph]:
        drivers = [axis.driver for axis in self._chain.geometry.axes]
        for index in moving_joints(self._chain):
            column, origin = self._space[:, index], self._lines.origins[drivers.index(index)]
            yield self._focused(self._axis("screw_axes", index, column, origin, joint_colour(index)))

    def _axis(self, namespace: str, number: int, twist: Array, beside: Array, colour: Colour) -> Glyph:
        """The part of a twist's axis that is beside a point; for a translation, its direction from there."""
        screw, half, width = Screw.from_twist(twist), _HALF_AXIS * self._size, _STROKE * self._size
        if (velocity := self._translation(twist, beside)) is not None:
            head = beside + half * velocity / np.linalg.norm(velocity)
            return Glyph(namespace, number, "arrow", np.array([beside, head]), colour, width)
        middle = screw.point + screw.direction * (screw.direction @ (beside - screw.point))
        return Glyph(
            namespace, number, "line", middle + np.outer([-half, half], screw.direction), colour, width
        )

    def _translation(self, twist: Array, point: Array) -> Array | None:
        """The velocity at a point, if the twist hardly turns."""
        velocity = twist[3:] + np.cross(twist[:3], point)
        straight = np.linalg.norm(twist[:3]) * self._size < _STRAIGHT * np.linalg.norm(velocity)
        return velocity if straight else None

    def _focused(self, shape: Glyph) -> Glyph:
        """A joint's shape, picked out or dimmed."""
        if not self._settings.focus_joint:
            return shape
        if self._chain.joint_names[shape.number] == self._settings.focus_joint:
            return replace(shape, width=2.0 * shape.width)
        return replace(shape, opacity=_DIMMED)

    def _ellipsoids(self) -> Iterator[Glyph]:
        analysis, settings = self._analysis, self._settings
        colour = nearness_colour(analysis.margin, settings.warn_threshold, settings.error_threshold)
        for namespace, ellipsoid, lever in (
            ("linear_ellipsoid", analysis.linear_ellipsoid, 1.0),
            ("angular_ellipsoid", analysis.angular_ellipsoid, self._length),
        ):
            radii = np.maximum(ellipsoid.radii * lever * settings.ellipsoid_scale, _LEAST_EXTENT * self._size)
            centre = self._point[None]
            yield Glyph(
                namespace, 0, "ellipsoid", centre, colour, opacity=0.4, radii=radii, rotation=ellipsoid.axes
            )

    def _velocities(self, rates: Array) -> Iterator[Glyph]:
        shares = velocity_shares(self._chain, self._q, rates) * self._settings.velocity_scale
        tail = tip = self._lines.tip
        for index, share in enumerate(shares[:, 3:]):
            yield from map(
                self._focused, self._arrow("velocity_shares", index, tail, share, joint_colour(index))
            )
            tail = tail + share
        total = shares.sum(axis=0)
        yield from self._arrow("tool_velocity", 0, tip, total[3:], GREY, bold=True)
        yield from self._arrow("tool_velocity", 1, tip, total[:3] * self._length, VIOLET, bold=True)

    def _tool_screw(self, twist: Array) -> Iterator[Glyph]:
        tip = self._lines.tip
        moved = np.linalg.norm(twist[:3]) * self._length + np.linalg.norm(
            twist[3:] + np.cross(twist[:3], tip)
        )
        if moved * self._settings.velocity_scale < _LEAST_EXTENT * self._size:
            return
        axis = self._axis("tool_screw", 0, twist, tip, VIOLET)
        pitch = round(Screw.from_twist(twist).pitch, 3) + 0.0
        words = "translation" if axis.kind == "arrow" else f"pitch {pitch:g} m/rad"
        yield axis
        yield Glyph("tool_screw", 1, "text", axis.points[1:], VIOLET, _TEXT_HEIGHT * self._size, text=words)

    def _singularity(self) -> Iterator[Glyph]:
        weakest = self._analysis.weakest
        parts = (("rotation", weakest.twist[3:], VERMILION), ("translation", weakest.twist[:3], VIOLET))
        for number, (absent_from, part, colour) in enumerate(parts):
            if weakest.kind != absent_from:
                vector = part * self._length / np.linalg.norm(part)
                yield from self._arrow("lost_direction", number, self._point, vector, colour, bold=True)
        above = self._point[None] + (0.0, 0.0, 0.8 * self._length)
        words = self._analysis.describe(near=True)
        yield Glyph("label", 0, "text", above, VERMILION, _TEXT_HEIGHT * self._size, text=words)

    def _arrow(
        self, namespace: str, number: int, tail: Array, vector: Array, colour: Colour, bold: bool = False
    ) -> Iterator[Glyph]:
        """None, where it would be too short to see."""
        if np.linalg.norm(vector) >= _LEAST_EXTENT * self._size:
            width = _STROKE * self._size * (1.6 if bold else 1.0)
            yield Glyph(namespace, number, "arrow", np.array([tail, tail + vector]), colour, width)
