import numpy as np
import pytest
from arm_zoo import load
from servo_trial import Trial

from velocity_kinematics import (
    Box,
    Chain,
    InputError,
    JogCommand,
    Plane,
    PoseCommand,
    Servo,
    Sphere,
    Status,
    TwistCommand,
    Workcell,
    good_posture,
)
from velocity_kinematics.model.links import Links

FAST = {"max_linear_speed": 2.0, "max_angular_speed": 6.0}


def tool_of(arm):
    return load(arm).pose(good_posture(load(arm)))[:3, 3]


def table(below=0.1):
    return Workcell([Plane("table", tool_of("arm6r") - (0, 0, below), (0, 0, 2))])


@pytest.mark.parametrize("speed", [0.05, 1.0])
def test_the_tool_stops_on_its_line_at_a_wall_then_slides_along_it_and_leaves(speed):
    trial, way = Trial(workcell=table(), **FAST), np.array([0.0, 0.5, -1.0])
    step = trial.go(TwistCommand(speed * way), 2.5)
    assert (step.status, step.subject) == (Status.WORKCELL, "table") and trial.servo.at_rest
    assert -0.1 <= trial.moved()[-1, 2] < -0.0995 and trial.off_line(way) < 1e-5
    assert trial.go(TwistCommand((0, -0.1, 0)), 0.5).status is Status.OK
    assert trial.go(TwistCommand(angular=(0.3, 0, 0)), 0.5).status is Status.OK
    assert trial.go(TwistCommand((0, 0, 0.1)), 0.5).status is Status.OK


def test_from_inside_a_wall_the_only_way_is_out():
    trial = Trial(workcell=table(below=-0.02))
    assert (
        trial.go(TwistCommand((0, 0, -0.1)), 0.2).status is Status.WORKCELL
        and abs(trial.moved()).max() < 1e-12
    )
    assert trial.go(TwistCommand((0, 0.1, 0)), 0.5).status is Status.OK
    assert trial.go(TwistCommand((0, 0, 0.1)), 0.5).status is Status.OK
    assert trial.moved()[:, 2].min() > -1e-5


def test_a_turned_box_stops_what_would_hit_it_and_not_what_passes():
    box = Box("vice", tool_of("arm6r") + np.array([0, 0.15, 0]), (0.1, 0.1, 0.1), (0, 0, np.pi / 4))
    hit, miss = Trial(workcell=Workcell([box])), Trial(workcell=Workcell([box]))
    assert hit.go(TwistCommand((0, 0.2, 0)), 1.0).subject == "vice"
    assert hit.moved()[-1, 1] == pytest.approx(0.15 - 0.05 * np.sqrt(2), abs=5e-4)
    miss.go(TwistCommand((0, 0.15, 0.12)), 1.5)
    assert miss.moved()[-1, 1] > 0.2


@pytest.mark.parametrize("seed", range(6))
def test_nothing_enters_by_more_than_a_tenth_of_a_millimetre_whatever_is_commanded(seed):
    rng, arm = np.random.default_rng(seed), ["arm6r", "arm7r"][seed % 2]
    chain, tool = load(arm), tool_of(arm)
    links, link = Links(chain), "link4"
    elbow = links.pose(link, good_posture(chain))[:3, 3]
    floor, roof, side, centre = tool[2] - 0.08, max(elbow[2], tool[2]) + 0.1, 0.15, tool - (0, 0.15, 0)
    planes = [Plane("floor", (0, 0, floor), (0, 0, 1)), Plane("roof", (0, 0, roof), (0, 0, -1))]
    obstacles = [*planes, Plane("side", (0, side, 0), (0, -1, 0)), Box("box", centre, (0.2, 0.1, 0.3))]
    trial = Trial(arm, workcell=Workcell(obstacles, [Sphere(link, 0.05)]), max_acceleration=10, **FAST)
    for _ in range(25):
        commands = [
            TwistCommand(rng.normal(size=3), rng.normal(size=3), str(rng.choice(["base", "tool"]))),
            JogCommand(2 * rng.normal(size=len(trial.q))),
            PoseCommand(trial.shifted(rng.normal(0, 0.2, 3))),
        ]
        dt = 0.004 if seed < 2 else lambda: 0.0005 * 100 ** rng.random()
        trial.go(commands[rng.integers(3)], rng.uniform(0.05, 0.4), dt)
    gaps = []
    balls = np.array([links.pose(link, q)[:3, 3] for q in trial.postures])
    for points, radius in ((trial.moved() + tool, 0.0), (balls, 0.05)):
        beyond = abs(points - centre) - (0.1, 0.05, 0.15)
        to_box = np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)
        gaps.append(np.min([points[:, 2] - floor, roof - points[:, 2], side - points[:, 1], to_box]) - radius)
    assert -1e-4 <= min(gaps) < 0.005


def test_a_redundant_arm_swings_its_elbow_clear_of_a_wall():
    q = np.array([0.3, -0.6, 0.9, 1.3, -0.4, 0.8, 0.2])
    elbow = Links(load("arm7r")).pose("link4", q)[:3, 3]
    cell = Workcell([Plane("roof", (0, 0, elbow[2] + 0.08), (0, 0, -1))], [Sphere("link4", 0.05)])
    trial, way = Trial("arm7r", q, cell), np.array([-0.1, 0, 0.02])
    assert trial.go(TwistCommand(way), 1.5).status is Status.OK
    assert trial.moved()[-1, 0] < -0.14 and trial.off_line(way) < 1e-4
    heights = [Links(trial.chain).pose("link4", q)[2, 3] - elbow[2] for q in trial.postures]
    assert 0.025 < max(heights) <= 0.03


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Plane("p", (0, 0, 0), (0, 0, 0)), "normal of plane 'p' is zero"),
        (lambda: Box("b", (0, 0, 0), (1, 0, 1)), "must be positive"),
        (lambda: Sphere("link4", np.nan), "NaN"),
        (lambda: Workcell([Sphere("link4", 0.1)]), "Plane or a Box"),
        (lambda: Servo(load("arm6r"), workcell=Workcell([], [Sphere("base_link", 0.1)])), "'base_link'"),
    ],
)
def test_a_bad_workcell_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_long_chain_that_curls_toward_a_wall_stops_at_it():
    """Its tip moves much further for a motion of all joints than the tip of an arm of that size does."""
    screws = [(0, 0, 1, 0, -0.1 * link, 0) for link in range(20)]
    home = np.eye(4)
    home[0, 3] = 2.0
    wall = Workcell([Plane("wall", (0, 1, 0), (0, -1, 0))])
    trial = Trial(Chain.from_screws(screws, home), np.zeros(20), wall, **FAST)
    step = trial.go(JogCommand(np.linspace(0.05, 0.0, 20)), 3.0)
    assert (step.status, step.subject) == (Status.WORKCELL, "wall")
    assert 0.99 < trial.moved()[:, 1].max() <= 1.0
