"""The frames of a demo's animation: the arm's collision geometry among other solid bodies."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL.Image import Image

from velocity_kinematics.display.glyphs import BLUE
from velocity_kinematics.display.solids import Body, Viewpoint
from velocity_kinematics.world.model import CollisionModel

FRAME_RATE = 12.5  # Hz
WIDTH = 400  # pixels
SHELL, MOTOR, WOOD = (0.9, 0.92, 0.95), (0.4, 0.46, 0.56), (0.93, 0.87, 0.76)


class Film:
    """The bodies of each frame are added first, so that the view can hold them all."""

    def __init__(self, model: CollisionModel, still: Sequence[Body]) -> None:
        self._model, self._still, self._scenes = model, still, list[list[Body]]()
        self._links = {
            link: Body(triangles, BLUE if "finger" in link else (MOTOR, SHELL)[number % 2])
            for number, (link, triangles) in enumerate(model.surfaces().values())
        }

    def add(self, q: ArrayLike, *moving: Body) -> None:
        arm = (body.at(self._model.link_pose(link, q)) for link, body in self._links.items())
        self._scenes.append([*self._still, *arm, *moving])

    def frames(self, azimuth: float, elevation: float) -> Iterator[Image]:
        """Seen from these angles, in degrees."""
        corners = np.concatenate([body.triangles[:, 0] for scene in self._scenes for body in scene])
        view = Viewpoint(corners, np.radians(azimuth), np.radians(elevation), WIDTH)
        return map(view.picture, self._scenes)
