import numpy as np
import pytest
from arm_zoo import HEALTHY, X, Y, Z, from_axes, load, planar
from numpy.testing import assert_allclose

from velocity_kinematics import InputError, JogCommand, ServoSettings, TwistCommand, simulate

ARM = load("arm6r")
GANTRY = from_axes([(X, None), (Y, None), (Z, None)], 0 * X)


def test_damping_slows_a_gantry_by_the_closed_form_and_that_is_no_path_error():
    run = simulate(GANTRY, [0, 0, 0], TwistCommand((0.3, 0.4, 0)), 1.0, 0.01, law="damped", damping=0.5)
    assert_allclose(run.tool[-1], np.array([0.3, 0.4, 0]) / 1.25)
    assert_allclose(run.reference[-1], (0.3, 0.4, 0))
    assert run.path_error.max() < 1e-12
    assert len(run.time) == len(run.rates) == len(run.messages) == 101


def test_the_path_error_is_the_distance_from_the_line():
    run = simulate(
        from_axes([(X, None)], 0 * X), [0], TwistCommand((0.1, 0.1, 0)), 1.0, 0.1, law="pseudo_inverse"
    )
    assert_allclose(run.path_error, 0.1 * run.time / np.sqrt(2), atol=1e-12)


def test_a_tool_twist_is_a_circle():
    run = simulate(
        planar(0.5), [0], TwistCommand((0, 0.5, 0), (0, 0, 1), "tool"), 8.0, 0.1, law="pseudo_inverse"
    )
    assert_allclose(run.reference[:, :2], 0.5 * np.c_[np.cos(run.time), np.sin(run.time)], atol=1e-12)
    assert max(run.path_error.max(), run.turn_error.max()) < 1e-12


def test_the_path_law_is_the_servo_with_its_settings():
    settings = ServoSettings(max_linear_speed=0.05)
    run = simulate(ARM, HEALTHY, TwistCommand((0, 0.1, 0)), 0.4, 0.01, settings=settings)
    assert_allclose((run.tool[-1] - run.tool[-2]) / 0.01, (0, 0.05, 0), atol=1e-3)
    assert "speed limit" in run.messages[-1]


def test_a_zero_twist_stays_put():
    assert simulate(ARM, HEALTHY, TwistCommand(), 0.1, 0.02).path_error.max() < 1e-12


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"duration": -1}, "duration"),
        ({"dt": 0}, "dt"),
        ({"duration": 1e5}, "100,000 steps"),
        ({"law": "dampd"}, "did you mean 'damped'"),
        ({"damping": np.nan}, "damping"),
        ({"pose_gain": 100, "dt": 0.02}, "diverges"),
        ({"command": JogCommand([0] * 6)}, "TwistCommand"),
        ({"command": TwistCommand((1e300, 0, 0))}, "within"),
    ],
)
def test_bad_input_names_its_cause(arguments, words):
    with pytest.raises(InputError, match=words):
        simulate(ARM, HEALTHY, **{"command": TwistCommand(X), "duration": 1.0} | arguments)
