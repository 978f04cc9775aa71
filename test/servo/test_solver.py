"""The solver beside daqp, on seeded problems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from velocity_kinematics.servo.solver import NoSolutionError, cheapest, least_distance

daqp = pytest.importorskip("daqp", reason="needs daqp")


def oracle(matrix, bounds, model, wanted):
    hessian = np.eye(matrix.shape[1]) + model.T @ model
    upper, kinds = np.full(len(bounds), 1e30), np.zeros(len(bounds), np.intc)
    x, _, flag, _ = daqp.solve(hessian, -model.T @ wanted, matrix.copy(), upper, bounds.copy(), kinds)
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
    model = rng.normal(size=(rng.integers(0, 5), count)) * 10 ** rng.uniform(-2, 2)
    return matrix, matrix @ inside - room, model, rng.normal(size=len(model))


@pytest.mark.parametrize(
    "kind", ["plain", "repeated rows", "one point", "equalities", "empty row", "anything"]
)
def test_it_finds_what_daqp_finds_and_nothing_where_daqp_does_not(kind):
    rng, solved = np.random.default_rng(list(kind.encode())), 0
    for _ in range(200):
        matrix, bounds, model, wanted = problem(rng, kind)
        if (expected := oracle(matrix, bounds, model, wanted)) is None:
            assert kind == "anything"
            with pytest.raises(NoSolutionError):
                cheapest(matrix, bounds, model, wanted)
            continue
        x, multipliers = cheapest(matrix, bounds, model, wanted)
        assert_allclose(x, expected, atol=1e-5 * (1 + abs(expected).max()))
        pull = x + model.T @ (model @ x - wanted)
        assert_allclose(matrix.T @ multipliers, pull, atol=1e-5 * (1 + abs(pull).max()))
        solved += 1
    assert 20 < solved < 180 if kind == "anything" else solved == 200


@pytest.mark.parametrize("size", [1e-12, 1.0, 1e9])
def test_the_unit_of_a_row_and_the_size_of_the_problem_do_not_matter(size):
    matrix, units = np.array([[1.0, 1.0], [1.0, -1.0], [0.0, 1.0]]), np.array([1e-5, 1e4, 1.0])
    x = least_distance(matrix * units[:, None], np.array([2.0, 1.0, -5.0]) * units * size).x
    assert_allclose(x, np.array([1.5, 0.5]) * size)


@pytest.mark.parametrize(
    ("matrix", "bounds"),
    [([[1.0], [-1.0]], [1.0, 0.0]), ([[0.0]], [1.0]), ([[np.nan]], [1.0]), ([[1.0]], [np.nan])],
)
def test_a_contradiction_or_a_nan_has_no_solution(matrix, bounds):
    with pytest.raises(NoSolutionError):
        least_distance(np.array(matrix), np.array(bounds))
