"""The solver beside daqp, on seeded problems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from velocity_kinematics.control.least_distance import least_distance
from velocity_kinematics.control.limits.margins import NoSolutionError

daqp = pytest.importorskip("daqp", reason="needs daqp")


def oracle(matrix, bounds):
    count, upper, kinds = matrix.shape[1], np.full(len(bounds), 1e30), np.zeros(len(bounds), np.intc)
    x, _, flag, _ = daqp.solve(np.eye(count), np.zeros(count), matrix.copy(), upper, bounds.copy(), kinds)
    return x if flag > 0 else None


def problem(rng, kind):
    count, rows = rng.integers(1, 12), rng.integers(1, 30)
    matrix, inside = rng.normal(size=(rows, count)), rng.normal(size=count)
    room = rng.exponential(size=rows)
    if kind == "repeated rows":
        matrix, room = np.vstack([matrix, 3 * matrix, matrix[:1] + matrix[-1:]]), np.r_[room, 3 * room, 0]
    elif kind == "one point":
        room = 0 * room
    elif kind == "equalities":
        room[0] = 0.0
        matrix, room = np.vstack([matrix, -matrix[:1]]), np.r_[room, 0]
    elif kind == "empty row":
        matrix[0] = 0.0
    elif kind == "anything":
        room = rng.normal(size=rows)
    units = 10 ** rng.uniform(-4, 4, len(matrix))
    return matrix, matrix @ inside - room, units


@pytest.mark.parametrize(
    "kind", ["plain", "repeated rows", "one point", "equalities", "empty row", "anything"]
)
def test_it_finds_what_daqp_finds_and_nothing_where_daqp_does_not(kind):
    rng, solved = np.random.default_rng(list(kind.encode())), 0
    for _ in range(200):
        matrix, bounds, units = problem(rng, kind)
        if (expected := oracle(matrix, bounds)) is None:
            assert kind == "anything"
            with pytest.raises(NoSolutionError):
                least_distance(matrix, bounds)
            continue
        x, multipliers = least_distance(matrix * units[:, None], bounds * units)
        assert_allclose([x, (multipliers * units) @ matrix], [expected] * 2, atol=1e-5 * (1 + abs(x).max()))
        solved += 1
    assert 20 < solved < 180 if kind == "anything" else solved == 200


@pytest.mark.parametrize(
    ("matrix", "bounds"), [([[1.0], [-1.0]], [1.0, 0.0]), ([[np.nan]], [1.0]), ([[1.0]], [np.nan])]
)
def test_a_contradiction_or_a_nan_has_no_solution(matrix, bounds):
    with pytest.raises(NoSolutionError):
        least_distance(np.array(matrix), np.array(bounds))
