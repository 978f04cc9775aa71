"""The servo follows a route's lines."""

from dataclasses import replace

import numpy as np
import pytest
from arm_zoo import HEALTHY, load

from velocity_kinematics import InputError, RouteCommand, Servo, ServoSettings, Status

ARM, DT = load("arm6r"), 0.004
FAST = ServoSettings(max_linear_speed=2.0, max_angular_speed=6.0, max_acceleration=10.0)


def zigzag(seed, count=5, size=0.3):
    steps = np.random.default_rng(seed).uniform(-size, size, (count, 6))
    return HEALTHY + np.vstack([np.zeros(6), steps.cumsum(axis=0)])


def follow(servo, q, command, most=8000, dt=DT):
    """The steps until the route's end is reached, or `most` of them."""
    steps = []
    while len(steps) < most and not (steps and steps[-1].status is Status.POSE_REACHED):
        steps.append(servo.step(q, command, dt))
        q = steps[-1].position
    return steps


def off_route(steps, route):
    ways, offsets = np.diff(route, axis=0), np.array([step.position for step in steps])[:, None] - route[:-1]
    shares = ((offsets * ways).sum(axis=2) / (ways * ways).sum(axis=1)).clip(0, 1)
    return np.linalg.norm(offsets - shares[..., None] * ways, axis=2).min(axis=1).max()


@pytest.mark.parametrize(
    ("seed", "settings", "dt"),
    [
        (0, ServoSettings(), DT),
        (1, FAST, 0.002),
        (2, FAST, 0.01),
        (3, replace(FAST, speed_override=0.5), DT),
        (4, replace(FAST, max_acceleration=(1, 2, 3, 20, 20, 20), max_linear_speed=0.4), DT),
    ],
)
def test_the_arm_keeps_to_the_lines_and_the_limits_and_stops_only_at_the_end(seed, settings, dt):
    route, servo = zigzag(seed), Servo(ARM, settings)
    steps = follow(servo, route[0], RouteCommand(route), dt=dt)
    assert (steps[-1].status, steps[-1].progress) == (Status.POSE_REACHED, 1.0)
    np.testing.assert_allclose(steps[-1].position, route[-1], atol=1e-4)
    assert off_route(steps, route) < 0.0023
    q, rates, progress = (
        np.array([getattr(s, name) for s in steps]) for name in ("position", "velocity", "progress")
    )
    assert (np.diff(progress) >= 0.0).all()
    assert np.linalg.norm(rates[(progress > 0.01) & (progress < 0.99)], axis=1).min() > 0.01
    assert (np.abs(np.diff(rates, axis=0)) <= servo.limits.acceleration * dt * 1.000001).all()
    twists = (ARM.hybrid_jacobian(q - 0.5 * dt * rates) @ rates[..., None]).reshape(-1, 2, 3)
    limits = np.array([settings.max_angular_speed, settings.max_linear_speed]) * settings.speed_override
    assert (np.linalg.norm(twists, axis=2) <= 1.001 * limits).all()


def test_a_route_may_turn_back_and_repeat_a_posture():
    a, b = zigzag(0, 1)
    steps = follow(Servo(ARM, FAST), a, RouteCommand([a, a, b, b, a]))
    assert steps[-1].status is Status.POSE_REACHED
    assert min(np.linalg.norm(step.position - b) for step in steps) < 0.0025


def test_a_single_posture_is_gone_to():
    a, b = zigzag(0, 1)
    np.testing.assert_allclose(follow(Servo(ARM, FAST), a, RouteCommand([b]))[-1].position, b, atol=1e-4)


class Gate:
    name, shut = "gate", True

    def margins(self, q):
        return [HEALTHY[0] + 0.45 - q[0] if self.shut else 1.0], [[-1.0, 0, 0, 0, 0, 0]]


@pytest.mark.parametrize("on_limit", ["stop", "slide"])
def test_a_blocked_arm_waits_on_the_route_and_then_goes_on(on_limit):
    route, gate = zigzag(5, 3), Gate()
    route[:, 0] = HEALTHY[0] + np.array([0.0, 0.2, 0.4, 0.8])
    servo, command = Servo(ARM, replace(FAST, on_limit=on_limit), constraints=[gate]), RouteCommand(route)
    steps = follow(servo, route[0], command, 700)
    assert (steps[-1].status, servo.at_rest) == (Status.CONSTRAINT, True)
    assert steps[-1].progress == steps[-50].progress < 1.0
    gate.shut = False
    steps += follow(servo, servo.position, command)
    assert steps[-1].status is Status.POSE_REACHED
    assert off_route(steps, route) < 0.0023


@pytest.mark.parametrize("pause", [1, 200])
def test_after_a_pause_the_arm_goes_on_from_where_it_is(pause):
    route, servo = zigzag(1), Servo(ARM, FAST)
    before = follow(servo, route[0], RouteCommand(route), 250)[-1].progress
    follow(servo, servo.position, None, pause)
    steps = follow(servo, servo.position, RouteCommand(route))
    assert 0.2 < before <= steps[0].progress < before + 0.1
    assert steps[-1].status is Status.POSE_REACHED


def test_a_route_that_moves_a_locked_joint_stops_and_says_so():
    route = zigzag(1)
    servo = Servo(ARM, replace(FAST, joint_weights=(np.inf, 1, 1, 1, 1, 1)))
    step = follow(servo, route[0], RouteCommand(route), 300)[-1]
    assert (step.status, step.subject) == (Status.JOINT_LIMIT, "joint1")
    assert step.progress < 0.5


@pytest.mark.parametrize("samples", [31, 6001])
def test_a_trajectory_that_the_arm_can_follow_keeps_its_times(samples):
    times = np.linspace(0.0, 3.0, samples)
    route = HEALTHY + np.outer(1.0 - np.cos(times * 2.0 * np.pi / 3.0), [0.3, 0.1, -0.2, 0.3, 0.1, 0.2])
    steps = follow(Servo(ARM, FAST), route[0], RouteCommand(route, times + 7.0))
    assert 3.0 <= len(steps) * DT < 3.1
    clock = DT * np.arange(1, len(steps) + 1)
    assert (np.array([step.progress for step in steps]) <= clock / 3.0).all()
    wanted = np.interp(clock, times, route[:, 0])
    np.testing.assert_allclose([step.position[0] for step in steps], wanted, atol=0.005)


def test_a_trajectory_waits_where_it_says_and_is_slowed_where_it_is_too_fast():
    a, b, c = zigzag(2, 2)
    steps = follow(Servo(ARM, FAST), a, RouteCommand([a, b, b, c], [0.0, 0.01, 1.01, 1.02]))
    assert steps[-1].status is Status.POSE_REACHED
    assert 1.0 <= DT * sum(np.linalg.norm(step.position - b) < 0.003 for step in steps) < 1.3
    assert off_route(steps, np.array([a, b, c])) < 0.0023
    assert steps[20].scale < 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((HEALTHY,), "postures, not shape"),
        ((np.empty((0, 6)),), "postures, not shape"),
        (([[np.nan] * 6],), "positions"),
        (([[1e300] * 6],), "within"),
        (([[0.0] * 5],), "each posture of a route"),
        (([HEALTHY] * 2, [0.0]), "times"),
        (([HEALTHY] * 2, [1.0, 1.0]), "times must increase"),
        (([HEALTHY] * 2, [0.0, 1e300]), "span"),
    ],
)
def test_a_bad_route_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Servo(ARM).step(HEALTHY, RouteCommand(*arguments), DT)
