"""The guess of where a streamed target is, without an arm."""

import numpy as np
import pytest

from scenarios import hands
from velocity_kinematics.references.stream_filter import StreamFilter, VectorFilter

DT = 0.004
TIMES = np.arange(0.0, 4.0, DT)
HOME = hands.displaced(np.eye(4), np.array([[2.0, -2.0, 1.0, 0.5, 0.1, 0.3]]))[0]


def predictions(messages):
    stream, poses, twists = StreamFilter(), np.tile(np.eye(4), (len(TIMES), 1, 1)), []
    for pose, now, (sample, stamp) in zip(poses, TIMES, hands.newest(messages, TIMES), strict=True):
        stream.update(sample, stamp, now)
        pose[:3, :3], pose[:3, 3], twist = stream.predict(now)
        twists.append(twist)
    return poses, np.array(twists)


def hand_error(rate, restamp=float, **flaws):
    rng = np.random.default_rng(rate)
    motion = hands.sines(rng)
    messages = hands.samples(motion, HOME, rate, TIMES[-1], rng, **flaws)
    poses, _ = predictions([(arrival, pose, restamp(stamp)) for arrival, pose, stamp in messages])
    return [hands.rms(each) for each in hands.distances(poses, hands.displaced(HOME, motion(TIMES)))]


def along_x(shift, rate=30, seconds=4.0, restamp=float):
    def motion(times):
        return np.outer(shift(times), [0, 0, 0, 1, 0, 0])

    messages = hands.samples(motion, np.eye(4), rate, seconds, np.random.default_rng(0), 0)
    poses, twists = predictions([(arrival, pose, restamp(stamp)) for arrival, pose, stamp in messages])
    return poses[:, 0, 3], twists[:, 3]


@pytest.mark.parametrize(("rate", "metres", "radians"), [(250, 1e-3, 4e-3), (10, 10e-3, 25e-3)])
def test_any_rate_is_followed(rate, metres, radians):
    distance, angle = hand_error(rate)
    assert distance <= metres and angle <= radians


@pytest.mark.parametrize(
    "restamp",
    [
        lambda stamp: 0.0,
        lambda stamp: stamp + 1.8e9,
        lambda stamp: stamp - 40.0,
        lambda stamp: stamp * 0.999 - 40.0,
        lambda stamp: stamp + 3600.0 * (stamp > 2.0),
    ],
    ids=["zero", "ahead", "behind", "drifting", "set forward"],
)
def test_stamps_on_another_clock_are_followed(restamp):
    assert hand_error(90, restamp)[0] <= 1.5e-3


def test_a_clock_that_is_set_back_is_followed_after_a_pause():
    assert hand_error(90, lambda stamp: stamp - 3600.0 * (stamp > 2.0))[0] <= 5e-3


def test_late_and_reordered_samples_are_timed_by_their_stamps():
    assert hand_error(90, latest=0.03)[0] <= 1.5e-3


def test_a_noisy_tracker_is_smoothed():
    rng = np.random.default_rng(0)
    poses, _ = predictions(hands.samples(lambda t: np.zeros((len(t), 6)), HOME, 60, 4.0, rng, noise=20))
    assert hands.rms(poses[len(TIMES) // 2 :, :3, 3] - HOME[:3, 3]) <= 0.5 * 20 * hands.NOISE[3]


def test_the_twist_is_the_rate_of_a_pose_that_turns_round_and_round():
    twist = np.array([1.0, 2.0, -2.0, 0.1, 0.0, 0.2])
    messages = hands.samples(lambda t: np.outer(t, twist), HOME, 30, 4.0, np.random.default_rng(0), 0)
    poses, twists = predictions(messages)
    np.testing.assert_allclose(twists[-1], twist, atol=1e-4)
    np.testing.assert_allclose(poses[-1], hands.displaced(HOME, TIMES[-1] * twist[None])[0], atol=1e-5)


@pytest.mark.parametrize("rate", [10, 30, 90])
@pytest.mark.parametrize("jump", [0.02, 0.15])
def test_a_jump_is_a_new_target_and_not_a_speed(rate, jump):
    x, speed = along_x(lambda t: jump * (t > 1.0), rate)
    assert x[-1] == pytest.approx(jump) and x.max() <= jump + 1e-9 and np.abs(speed).max() <= 1e-9


def test_a_dead_stop_is_overshot_by_one_period_of_travel():
    x, speed = along_x(lambda t: 0.2 * np.minimum(t, 1.0))
    assert 0.2 < x.max() <= 0.2 + 0.2 * (1 / 30 + hands.LATEST + DT)
    assert np.abs(speed[TIMES > 1.1]).max() <= 1e-6


def test_a_dead_stream_rests_at_its_last_sample():
    x, speed = along_x(lambda t: 0.2 * t, seconds=1.01)
    assert x.max() <= 0.2 + 0.2 * 4 / 30
    assert x[TIMES > 1.12] == pytest.approx(0.2) and not speed[TIMES > 1.12].any()


def test_a_stream_of_vectors_dies_in_silence_and_starts_afresh():
    stream, rates = VectorFilter(), np.array([0.3, -1.0, 0.0, 2.0])
    assert stream.dead(0.0)
    for now in np.arange(0.0, 1.001, 0.02):
        assert stream.update(rates * now, now, now)
    assert not stream.update(rates, 0.5, 1.0)
    np.testing.assert_allclose(stream.predict(1.01), [rates * 1.01, rates], atol=1e-3)
    assert not stream.dead(1.05) and stream.dead(1.1)
    assert stream.update(-rates, 5.0, 5.0)
    np.testing.assert_array_equal(stream.predict(5.01), [-rates, 0 * rates])


def sway(times):
    return np.outer(0.1 * (1.0 - np.cos(1.5 * times)), [0, 0, 0, 0, 1, 0])


def sway_errors(rate, noise=0.0, restamp=float, arrive=float):
    """The distance to the target at each time. `noise` is in m."""
    messages = hands.samples(sway, HOME, rate, TIMES[-1], np.random.default_rng(rate), noise / hands.NOISE[3])
    poses, _ = predictions([(arrive(arrival), pose, restamp(stamp)) for arrival, pose, stamp in messages])
    return hands.distances(poses, hands.displaced(HOME, sway(TIMES)))[0]


@pytest.mark.parametrize(("rate", "clean"), [(10, 1.5e-3), (30, 0.3e-3), (90, 0.15e-3), (500, 0.15e-3)])
def test_a_cleaner_stream_is_never_followed_worse(rate, clean):
    noises = np.array([0.0, 3e-6, 1e-4, 1e-3])
    errors = np.array([hands.rms(sway_errors(rate, noise)) for noise in noises])
    assert (errors[:-1] <= 1.05 * errors[1:]).all() and (errors <= clean + 8.0 * noises).all()


@pytest.mark.parametrize("rate", [10, 30, 500])
@pytest.mark.parametrize(
    ("pace", "epoch"),
    [(0.05, 0.0), (0.2, 0.0), (0.2, -40.0), (0.9, 0.0), (0.99, 0.0), (1.1, -40.0), (5.0, 0.0)],
)
def test_a_slow_or_fast_clock_leads_the_target_nowhere_else(rate, pace, epoch):
    x, _ = along_x(lambda t: 0.02 * np.minimum(t, 1.0), rate, restamp=lambda stamp: epoch + pace * stamp)
    # A dead stop cannot be foreseen, and costs up to two periods of travel.
    assert np.abs(x - 0.02 * np.minimum(TIMES, 1.0)).max() <= 1.5e-3 + 0.04 / rate
    assert x[-1] == pytest.approx(0.02, abs=1e-5)


def test_a_tracker_whose_latency_varies_is_timed_by_its_stamps():
    assert hand_error(15, latest=0.06)[0] <= 2.0 * hand_error(15)[0]


def test_a_clock_that_slows_down_on_the_way_is_noticed():
    errors = sway_errors(90, restamp=lambda stamp: min(stamp, 0.8 + 0.2 * stamp))
    assert errors.max() <= 0.15 * 0.15 and errors[TIMES > 2.0].max() <= 1.5e-3  # 0.15 s at 0.15 m/s


@pytest.mark.parametrize("rate", [10, 90, 500])
@pytest.mark.parametrize("hold", [0.05, 0.25])
@pytest.mark.parametrize("pace", [1.0, 0.2])
def test_gaps_and_bursts_cost_no_more_than_the_travel_that_was_not_seen(rate, hold, pace):
    def held_up(arrival):
        return arrival if arrival % 0.5 < 0.5 - hold else 0.5 * np.ceil(arrival / 0.5)

    errors = sway_errors(rate, 1e-4, lambda stamp: pace * stamp, held_up)
    assert errors.max() <= 0.15 * (hold + 2 / rate) + 1e-3
