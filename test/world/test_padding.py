"""Links that count as larger than they are, and links whose geometry does not load."""

import numpy as np
import pytest
from arm_zoo import ROBOTS, load
from servo_rig import START

pytest.importorskip("coal")

from velocity_kinematics import (
    Ball,
    Box,
    Chain,
    CollisionModel,
    InputError,
    Plane,
    Points,
    Servo,
    Status,
    TwistCommand,
    UrdfError,
    bundled_urdf,
    good_posture,
)

ZERO = np.zeros(6)  # arm6r lies along x at a height of 0.3 m, and its flange is at x = 0.9 m.
TEXT = bundled_urdf("arm6r").read_text("utf-8")


def gap(model, *names, q=ZERO):
    return min(each.distance for each in model.contacts(q, 0.5) if set(names) <= set(each.names))


@pytest.mark.parametrize(
    "shape",
    [
        Box("wall", (1.1, 0, 0.3), (0.2, 1, 1)),
        Plane("wall", (1, 0, 0), (-1, 0, 0)),
        Points("wall", [(1, 0, 0.3)]),
    ],
    ids=lambda shape: type(shape).__name__,
)
def test_padding_counts_against_the_scene_and_not_against_the_arm_itself(shape):
    model = CollisionModel(load("arm6r"))
    model.add(shape)
    own = gap(model, "link4", "link6")
    model.set_padding("link6", 0.03)
    assert gap(model, "link6", "wall") == pytest.approx(0.07, abs=1e-4)
    assert gap(model, "link4", "link6") == own
    model.set_padding("link6", 0.0)
    assert gap(model, "link6", "wall") == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize(("scale", "radius"), [(1.5, 0.075), (0.5, 0.05)])
def test_a_carried_part_grows_with_its_link_and_never_shrinks(scale, radius):
    model = CollisionModel(load("arm6r"))
    model.add(Plane("wall", (1.2, 0, 0), (-1, 0, 0)))
    model.attach(Ball("part", (0, 0, 0.1), 0.05), "tool0")
    model.set_padding("tool0", 0.01, scale)
    assert gap(model, "part", "wall") == pytest.approx(0.2 - radius - 0.01, abs=1e-4)


@pytest.mark.parametrize("values", [(-0.01, 1.0), (np.nan, 1.0), (0.0, 0.0)])
def test_impossible_padding_is_refused(values):
    with pytest.raises(InputError, match="link6"):
        CollisionModel(load("arm6r")).set_padding("link6", *values)


@pytest.mark.parametrize("name", ["arm6r", "xarm6"])
def test_the_servo_stops_further_off_by_the_padding(name):
    arm = load(name)
    model = CollisionModel(arm, [ROBOTS / "packages"])
    q = START if name == "arm6r" else good_posture(arm)
    model.add(Box("wall", arm.pose(q)[:3, 3] + (0, 0.25, 0), (2, 0.1, 2)))
    for link in arm.robot.links:
        model.set_padding(link, 0.04)
    servo = Servo(arm, collisions=model)
    for _ in range(400):
        q = (step := servo.step(q, TwistCommand((0, 0.2, 0)), 0.005)).position
    for link in arm.robot.links:
        model.set_padding(link, 0.0)
    assert (step.status, gap(model, "wall", q=q)) == (Status.COLLISION, pytest.approx(0.05, abs=0.002))


def test_the_scene_is_kept_clear_of_a_finger_wherever_it_may_be_until_it_is_placed():
    finger = """<link name="finger"><collision><geometry><sphere radius="0.01"/></geometry></collision></link>
      <joint name="slide" type="prismatic"><parent link="tool0"/><child link="finger"/><axis xyz="0 0 1"/>
      <limit lower="0" upper="0.04"/></joint></robot>"""
    model = CollisionModel(Chain.from_urdf(TEXT.replace("</robot>", finger)))
    model.add(Plane("wall", (1, 0, 0), (-1, 0, 0)))
    model.forget_joints()
    assert (gap(model, "finger", "wall"), gap(model, "link6", "wall")) == pytest.approx((0.05, 0.1))
    model.set_joints({"slide": 0.01})
    assert gap(model, "finger", "wall") == pytest.approx(0.08)


def test_a_partial_model_checks_the_neighbours_of_a_link_whose_mesh_is_missing():
    start = TEXT.index("<collision>", TEXT.index('<link name="link5"'))
    lost = '<collision><geometry><mesh filename="lost.stl"/></geometry></collision>'
    arm = Chain.from_urdf(TEXT[:start] + lost + TEXT[TEXT.index("</link>", start) :])
    with pytest.raises(UrdfError, match=r"lost\.stl"):
        CollisionModel(arm)
    with pytest.warns(UserWarning, match=r"'link5'.*lost\.stl"):
        model = CollisionModel(arm, partial=True)
    assert gap(model, "link4", "link6") == gap(CollisionModel(load("arm6r")), "link4", "link6")
