"""An arm that starts a few mm inside itself, as one that is parked does."""

import numpy as np
import pytest
from arm_zoo import ROBOTS, load
from servo_trial import Trial

pytest.importorskip("coal")

from velocity_kinematics import Chain, CollisionModel, JogCommand, PostureCommand, Servo, Status

# The ball on the arm lies 23 mm deep in a block of the base, and 3 mm from a pin of it. It swings
# out of the block, and so nears the pin for a while.
FOLDED = """<robot name="folded">
  <link name="base">
    <collision><origin xyz="0.3 -0.037 0"/><geometry><box size="0.2 0.1 0.2"/></geometry></collision>
    <collision><origin xyz="0.3135 0.004 0"/><geometry><sphere radius="0.001"/></geometry></collision>
  </link>
  <link name="hub"><collision><geometry><sphere radius="0.01"/></geometry></collision></link>
  <link name="arm">
    <collision><origin xyz="0.3 0 0"/><geometry><sphere radius="0.01"/></geometry></collision>
  </link>
  <joint name="swing" type="revolute"><parent link="base"/><child link="hub"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" velocity="1" effort="1"/></joint>
  <joint name="tilt" type="revolute"><parent link="hub"/><child link="arm"/><axis xyz="0 1 0"/>
    <limit lower="-3" upper="3" velocity="1" effort="1"/></joint>
</robot>"""


def run(model, start, command, seconds):
    """The last step, and the distance of each pair of links that starts within 5 mm, at every fifth step."""
    trial = Trial(model.group, start)
    trial.servo = Servo(model.group, collisions=model)
    step = trial.go(command, seconds)
    seen = [{each.names: each.distance for each in model.contacts(q, 0.005)} for q in trial.postures[::5]]
    return step, np.array([[each.get(names, 0.005) for names in seen[0]] for each in seen])


def test_links_that_overlap_come_apart_though_one_of_their_pieces_gets_nearer_on_the_way():
    step, distances = run(CollisionModel(Chain.from_urdf(FOLDED)), [0, 0], PostureCommand([0.3, 0.0]), 1.5)
    assert step.position == pytest.approx([0.3, 0.0], abs=1e-3)
    assert distances[0] == pytest.approx([-0.023]) and (np.diff(distances, axis=0) >= 0.0).all()


def test_links_that_overlap_get_no_deeper_and_the_status_says_how_deep_they_are():
    step, distances = run(CollisionModel(Chain.from_urdf(FOLDED)), [0, 0], JogCommand([-0.2, 0.0]), 0.2)
    assert (step.status, step.subject) == (Status.COLLISION, "base and arm, in contact, 23 mm deep")
    assert distances.min() == pytest.approx(-0.023, abs=1e-6)


def test_an_xarm_whose_forearm_starts_in_its_base_goes_home():
    model, home = CollisionModel(load("xarm6"), ROBOTS / "packages"), (0.0, -0.5, -0.8, 0.0, 1.3, 0.0)
    step, distances = run(model, (0.6, 2.0, -0.77, -1.81, 1.13, 2.35), PostureCommand(home), 5.0)
    assert step.position == pytest.approx(home, abs=1e-3)
    assert distances[0].min() < 0.0 and (distances >= distances[0] - 1e-5).all()
