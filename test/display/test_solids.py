"""The depth buffer, on boxes whose picture is known."""

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("coal")

from velocity_kinematics import Box
from velocity_kinematics.display.solids import Body, Viewpoint, save_animation
from velocity_kinematics.world.convex import box

RED, GREEN, BLUE = np.eye(3)
# From +x, so that y points right and z up. With its border, the picture is 1.06 m wide: a pixel is 1 cm.
VIEW = Viewpoint(np.array([[0.0, -0.5, -0.5], [0.0, 0.5, 0.5]]), 0.0, 0.0, 106)


def block(colour, centre, size, rpy=(0, 0, 0)):
    shape = Box("block", centre, size, rpy)
    return Body(box(shape.size).triangles(), colour).at(shape.pose)


def where(picture, colour):
    """The pixels of which more than half is that colour."""
    pixels = np.asarray(picture)
    return (pixels @ colour > 100) & (pixels @ (1 - colour) < 128)


def test_a_box_covers_its_own_pixels_and_may_leave_the_picture():
    picture = VIEW.picture([block(RED, (0, 0.2, 0.8), (0.1, 0.202, 1.002))])
    rows, columns = np.nonzero(where(picture, RED))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (0, 22, 63, 82)
    assert len(rows) == 23 * 20


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_sheets_that_cross_each_hides_half_of_the_other(order):
    sheets = [
        block(colour, (0, 0, 0), (1e-3, 1, 1), (0, 0, yaw)) for colour, yaw in ((RED, 0.3), (BLUE, -0.3))
    ]
    picture = VIEW.picture(sheets[::order])
    assert where(picture, RED)[5:-5, 10:52].all() and where(picture, BLUE)[5:-5, 54:-10].all()


def test_an_animation_has_each_frame_for_its_time(tmp_path):
    frames = [VIEW.picture([block(GREEN, (0, y, 0), (0.1, 0.1, 0.1))]) for y in (-0.3, 0.0, 0.3)]
    save_animation(frames, 12.5, tmp_path / "box.gif")
    with Image.open(tmp_path / "box.gif") as animation:
        animation.seek(2)
        assert (animation.n_frames, animation.info["duration"]) == (3, 80)
        assert np.nonzero(where(animation.convert("RGB"), GREEN))[1].mean() == pytest.approx(82.5, abs=0.6)
