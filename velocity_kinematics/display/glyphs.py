"""The few shapes that a scene is made of, and their colours."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from velocity_kinematics.model.arrays import Array

Colour = tuple[float, float, float]
GlyphKind = Literal["line", "arrow", "ellipsoid", "text"]

# Okabe and Ito's palette, which holds up under the common kinds of colour blindness.
ORANGE: Colour = (0.90, 0.62, 0.0)
SKY: Colour = (0.34, 0.71, 0.91)
GREEN: Colour = (0.0, 0.62, 0.45)
YELLOW: Colour = (0.94, 0.89, 0.26)
BLUE: Colour = (0.0, 0.45, 0.70)
VERMILION: Colour = (0.84, 0.37, 0.0)
PINK: Colour = (0.80, 0.47, 0.65)
# These two show on RViz's dark ground and on white paper.
GREY: Colour = (0.55, 0.55, 0.55)
VIOLET: Colour = (0.53, 0.33, 0.85)

_JOINT_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, YELLOW)


@dataclass(frozen=True, eq=False)
class Glyph:
    """One thing to draw, in the base frame and in metres. No two in a scene share namespace and number."""

    namespace: str
    number: int
    kind: GlyphKind
    points: Array
    """Rows: a line's corners, an arrow's tail and head, or the one centre of an ellipsoid or a text."""
    colour: Colour
    width: float = 0.0
    """Of a line or an arrow's shaft; the height of a text."""
    opacity: float = 1.0
    text: str = ""
    radii: Array = field(default_factory=lambda: np.zeros(3))
    rotation: Array = field(default_factory=lambda: np.eye(3))
    """An ellipsoid's axes, as columns."""


def joint_colour(index: int) -> Colour:
    return _JOINT_COLOURS[index % len(_JOINT_COLOURS)]


def nearness_colour(margin: float, warn: float, error: float) -> Colour:
    """Blue from three times the `warn` threshold up, yellow at it, vermilion at `error` and below."""
    stops = (error, warn, 3.0 * warn)
    red, green, blue = (
        float(np.interp(margin, stops, part)) for part in zip(VERMILION, YELLOW, BLUE, strict=True)
    )
    return red, green, blue
