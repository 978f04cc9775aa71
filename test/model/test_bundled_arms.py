"""The arms that come with the package."""

import pytest

from velocity_kinematics import Chain, InputError, bundled_urdf


@pytest.mark.parametrize(("name", "axes"), [("arm6r", "zyyxyx"), ("arm7r", "zyxyxyx")])
def test_a_bundled_arm_is_stretched_along_x_with_a_spherical_wrist(name, axes):
    arm = Chain.from_urdf_file(bundled_urdf(name))
    zero = [0.0] * len(axes)
    assert "".join("xyz"[row] for row in arm.space_jacobian(zero)[:3].argmax(axis=0)) == axes
    assert arm.pose(zero)[:3, 3] == pytest.approx([0.9, 0, 0.3])
    assert arm.wrist_centre == pytest.approx([0, 0, -0.1])
    camera = Chain.from_urdf_file(bundled_urdf(name), tip="camera_optical_frame")
    assert camera.pose(zero)[:3, 2] == pytest.approx([1, 0, 0])


def test_an_unknown_bundled_arm_lists_the_known_ones():
    with pytest.raises(InputError, match="arm6r, arm7r"):
        bundled_urdf("arm8r")
