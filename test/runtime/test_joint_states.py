import math

import numpy as np
import pytest

from velocity_kinematics.errors import InputError
from velocity_kinematics.runtime.joint_states import JointStates

NAN = math.nan


@pytest.fixture
def states():
    return JointStates(["a", "b", "spin"], continuous=[False, False, True])


def test_shuffled_and_split_messages_with_other_joints_merge_by_name(states):
    assert states.update(["finger", "spin", "a"], [9.0, 0.3, 0.1], [9.0, -3.0, -1.0], now=0.0)
    assert (states.complete, states.missing()) == (False, ["b"])
    assert states.update(["b"], [0.2], [], now=0.0)
    assert states.complete
    np.testing.assert_array_equal(states.positions, [0.1, 0.2, 0.3])
    np.testing.assert_array_equal(states.velocities, [-1.0, NAN, -3.0])


@pytest.mark.parametrize(
    ("names", "positions"),
    [(["finger"], [1.0]), (["finger"], [1.0, 2.0]), (["a"], []), (["a"], [NAN]), (["a"], [math.inf])],
)
def test_a_message_without_a_usable_position_changes_nothing(states, names, positions):
    states.update(["a", "b", "spin"], [0.1, 0.2, 0.3], [], now=0.0)
    assert not states.update(names, positions, [5.0], now=1.0)
    np.testing.assert_array_equal(states.positions, [0.1, 0.2, 0.3])
    assert "a" in states.stale(now=1.0, timeout=0.5)


def test_positions_that_do_not_match_the_names_are_refused_whole(states):
    with pytest.raises(InputError, match="2 names but 1 positions"):
        states.update(["a", "b"], [0.1], [], now=0.0)
    assert states.missing() == ["a", "b", "spin"]


def test_each_joint_ages_from_its_own_receipt(states):
    states.update(["a"], [0.0], [], now=10.0)
    states.update(["b"], [0.0], [], now=10.2)
    assert states.stale(now=10.3, timeout=0.25) == ["a", "spin"]
    assert states.stale(now=10.1, timeout=0.25) == ["b", "spin"]  # The clock has jumped back.


@pytest.mark.parametrize("step", [0.4, -0.4])
@pytest.mark.parametrize(
    "report", [lambda q: math.remainder(q, math.tau), lambda q: q % math.tau, lambda q: q]
)
def test_a_continuous_joint_never_jumps_by_a_turn(states, report, step):
    for angle in step * np.arange(50):
        states.update(["spin"], [report(angle)], [], now=0.0)
        assert states.positions[2] == pytest.approx(angle)


def test_a_bounded_joint_and_a_driver_that_counts_turns_are_taken_at_their_word(states):
    states.update(["a", "spin"], [3.0, 20.0], [], now=0.0)
    states.update(["a", "spin"], [-3.0, 0.0], [], now=0.0)
    assert states.positions[[0, 2]].tolist() == [-3.0, 0.0]
