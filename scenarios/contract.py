"""What the servo must hold on its default settings. The tests assert it, and the benchmark prints it."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import product
from typing import NamedTuple

import numpy as np

from scenarios import arms, cameras, physics, spare_joints, tracking, twists, two_tips
from scenarios.run import our_law

PER_SI_UNIT = {"mm": 1e3, "mrad": 1e3, "%": 100.0, "°": np.degrees(1.0), "mm/m": 1e3}


class Bound(NamedTuple):
    figure: str
    sign: str
    """≤ or ≥"""
    limit: float
    unit: str = ""
    on_average: bool = False
    """It holds for the mean of many runs, and not for each."""

    def worst(self, runs):
        """In the bound's unit."""
        summary = np.mean if self.on_average else {"≤": np.max, "≥": np.min}[self.sign]
        return PER_SI_UNIT.get(self.unit, 1.0) * summary([run[self.figure] for run in runs])

    def holds(self, runs):
        return self.worst(runs) <= self.limit if self.sign == "≤" else self.worst(runs) >= self.limit

    def __str__(self):
        return f"{self.sign} {self.limit:g} {self.unit}".strip()


class Scenario(NamedTuple):
    trial: Callable
    """From an arm's name, a random generator and a variant's options to figures in m, rad and s."""
    arms: Sequence[str]
    bounds: Sequence[Bound]
    variants: Sequence[dict] = ({},)


def at_most(figure, limit, unit="", on_average=False):
    return Bound(figure, "≤", limit, unit, on_average)


def at_least(figure, limit, unit="", on_average=False):
    return Bound(figure, "≥", limit, unit, on_average)


def each(**options):
    return [dict(zip(options, values, strict=True)) for values in product(*options.values())]


def one_tip(scenario, **fixed):
    return lambda arm, rng, **options: scenario(our_law, arms.load(arm), rng, **fixed, **options)


def on_a_slide(scenario):
    return lambda arm, rng: scenario(our_law, *reversed(arms.arm_and_urdf(arm)), rng)


def two_hands(scenario):
    return lambda arm, rng, **options: scenario(our_law, *arms.TWO_HANDED[arm](), rng, **options)


def in_a_cell(name, arm, rng, **options):
    from scenarios import clearance  # Only these scenarios need coal and Pinocchio.

    return getattr(clearance, name)(clearance.cell(arm), rng, **options)


def past_a_ball(name, arm, rng, **options):
    from scenarios import clearance, moving

    return getattr(moving, name)(clearance.cell(arm), rng, **options)


def on_a_route(name, arm, rng, **options):
    """Each has a module of its own, which needs ompl."""
    return getattr(import_module(f"scenarios.{name}"), name)(arm, rng, **options)


def in_physics(scenario, **fixed):
    return lambda arm, rng, **options: scenario(arm, seed=rng.integers(2**31), **fixed, **options)


def under_a_jerk_limit(arm, rng, path, max_jerk):
    got = twists.with_jerk(getattr(twists, path), max_jerk, arms.load(arm), rng)
    # The path "thrash" has no line to keep.
    return {"off": 0.0, **got, "jerk": round(got["jerk"] / max_jerk, 9)}


SPHERICAL = ("arm6r", "abb_irb120", "kuka_kr16_2", "small", "large")
SIX = (*SPHERICAL, "offset_wrist", "ur5e", "xarm6")
ANY = (*SIX, "arm7r", "baxter", "franka_panda", "kinova_gen3", "kuka_iiwa14")
FEWER = ("five_joints", "four_joints", "so101", "dobot_mg400", "scara", "stretch_se3")
STRETCHED = ("arm6r", "small", "large", "arm7r", "offset_wrist", "ur5e", "kuka_iiwa14")  # At q = 0.
TRACKING = ("arm6r", "arm7r", "ur5e", "franka_panda")
WITH_GEOMETRY = ("arm6r", "arm7r", "franka_panda", "ur5e", "xarm6", "abb_irb120", "baxter")

WITHIN_LIMITS, NO_CONTACT = at_most("passed", 0, "steps"), at_most("contacts", 0, "%")
AT_REST, SAME_ELBOW = at_most("speed", 0.01, "rad/s"), at_most("flips", 0)
NOISE = each(noise=(0.0, 1.0))


def within(mm, mrad=None):
    return [at_most("off", mm, "mm"), *([] if mrad is None else [at_most("turn", mrad, "mrad")])]


def done(percent):
    return at_least("share", percent, "%")


def smoothly(mm, mrad, roughness):
    return [*within(mm, mrad), at_most("roughness", roughness), WITHIN_LIMITS]


def landing(widest):
    gaps = at_least("gap", 8, "mm"), at_most("gap", widest, "mm")
    return [*gaps, AT_REST, *within(1), at_least("back", 80, "mm"), WITHIN_LIMITS]


AMONG_OBSTACLES = {
    "crash": Scenario(
        partial(in_a_cell, "crash"),
        WITH_GEOMETRY,
        [NO_CONTACT, WITHIN_LIMITS, at_least("speed", 0.4, "rad/s")],
        each(on_limit=("stop", "slide")),
    ),
    "free": Scenario(
        partial(in_a_cell, "free"), WITH_GEOMETRY, [at_least("arrived", 95, "%", on_average=True)]
    ),
    "approach": Scenario(partial(in_a_cell, "approach"), WITH_GEOMETRY, landing(20), each(speed=(0.1, 0.5))),
    "cloud": Scenario(partial(in_a_cell, "cloud"), WITH_GEOMETRY, landing(30), each(speed=(0.1, 0.5))),
    "slide": Scenario(
        partial(in_a_cell, "slide"),
        WITH_GEOMETRY,
        [
            done(90),
            at_least("least_gap", 8, "mm"),
            at_most("gap", 20, "mm"),
            at_most("turn", 20, "mrad"),
            at_most("roughness", 0.3, "rad/s²"),
            WITHIN_LIMITS,
        ],
        each(flat=(False, True)),
    ),
    "dodge": Scenario(
        partial(in_a_cell, "dodge"),
        ("arm7r", "franka_panda", "baxter"),
        [done(90), *within(1), NO_CONTACT, WITHIN_LIMITS],
    ),
    "clap": Scenario(
        partial(in_a_cell, "clap"), ("two_arms",), [NO_CONTACT, at_least("back", 160, "mm"), WITHIN_LIMITS]
    ),
}

HEAVY, NO_FAULT = ("arm6r", "franka_panda", "ur5e", "xarm6"), at_most("faults", 0, "steps")
LOADS = ({"payload": 3.0}, {"gravity_compensation": False})
STILL = at_most("hunting", 0.1, "mrad")
IN_PHYSICS = {
    "table": Scenario(
        in_physics(physics.table),
        HEAVY,
        [at_most("force", 0, "N"), at_least("least_gap", 1, "mm"), at_most("gap", 40, "mm"), NO_FAULT],
        [
            {"drives": drives, **load, **motion}
            for drives, load in product(("stiff", "soft"), LOADS)
            for motion in ({"speed": 0.1}, {"speed": 0.5}, {"along": 0.1})
        ],
    ),
    "arrive": Scenario(
        in_physics(physics.arrive),
        HEAVY,
        [*within(2, 10), at_most("claimed", 2, "mm"), STILL, NO_FAULT],
        [{"drives": drives, **load} for drives in ("stiff", "soft") for load in ({}, *LOADS)],
    ),
    "arrive-hobby": Scenario(
        in_physics(physics.arrive, drives="hobby", gravity_compensation=False),
        ("so101",),
        [*within(4), STILL, NO_FAULT],
        each(friction=(0.15, 0.3), payload=(0.0, 0.1)),
    ),
    "nudge": Scenario(
        in_physics(physics.nudge, drives="hobby", gravity_compensation=False),
        ("so101",),
        [*within(3), NO_FAULT],
        each(friction=(0.15, 0.2, 0.3)),
    ),
    "load": Scenario(
        in_physics(physics.loaded, drives="soft"),
        HEAVY,
        [at_most("setpoint_moved", 0, "rad"), at_most("sunk_later", 1, "mm"), NO_FAULT],
        each(noise=(0.0, 1e-4)),
    ),
    "recover": Scenario(
        in_physics(physics.recover, drives="soft", payload=3.0),
        HEAVY,
        [*within(1), NO_FAULT],
        each(noise=(0.0, 1e-4)),
    ),
    "stream": Scenario(
        in_physics(physics.stream), HEAVY, [*within(3), NO_FAULT], each(drives=("stiff", "soft"))
    ),
}

# Not the xArm: MuJoCo fills the hollows of its links, and the camera would see that as obstacles.
FILMED = ("arm6r", "arm7r", "franka_panda", "ur5e")
WITH_A_CAMERA = {
    "camera-free": Scenario(
        partial(cameras.seen_moving, error=0.02),
        FILMED,
        [done(90)],
        [*each(distance=(0.6, 1.5), turned=(False, True)), {"width": 320}],
    ),
    "camera-landing": Scenario(
        cameras.seen_landing,
        FILMED,
        [
            at_most("force", 0, "N"),
            at_least("gap", 8, "mm"),
            at_most("gap", 55, "mm"),
            at_least("back", 35, "mm"),
        ],
        [
            *each(obstacle=("table", "rod"), error=(0.0, 0.02)),
            {"obstacle": "spike", "error": 0.02, "slope": 0.1},
        ],
    ),
}

CONTRACT = {
    "line": Scenario(one_tip(twists.line), ANY, [done(95), *within(0.05, 0.2)]),
    "screw": Scenario(one_tip(twists.screw), ANY, [done(95), *within(0.1)]),
    "reach": Scenario(
        one_tip(twists.reach), SIX, [*within(1, 5), AT_REST, at_least("back", 150, "mm"), SAME_ELBOW]
    ),
    "escape": Scenario(one_tip(twists.escape), STRETCHED, [at_least("back", 100, "mm"), *within(2, 10)]),
    "wrist": Scenario(
        one_tip(twists.wrist),
        (*SPHERICAL, "offset_wrist", "ur5e"),
        [done(100), at_most("time", 6, "s"), *within(1, 10)],
        each(miss=(0.1, 0.03, 0.01)),
    ),
    "through": Scenario(
        one_tip(twists.through), SPHERICAL, [done(90), *within(1), at_most("roll", 0.05, "rad")]
    ),
    "thrash": Scenario(
        one_tip(twists.thrash), (*ANY, *FEWER), [WITHIN_LIMITS, at_least("travel", 0.2, "rad")]
    ),
    "real-arm": Scenario(
        one_tip(twists.real_arm), ANY, [at_most("speed_error", 2, "%"), at_most("creep", 0.05, "mm")]
    ),
    "joint-limit": Scenario(
        one_tip(twists.joint_limit),
        ANY,
        [*within(1, 5), AT_REST, WITHIN_LIMITS],
        each(speed=(0.1, 0.25, 0.5)),
    ),
    "rail": Scenario(on_a_slide(spare_joints.rail), TRACKING, [done(90), *within(1)]),
    "long-rail": Scenario(on_a_slide(spare_joints.long_rail), TRACKING, [done(90), *within(1)]),
    "slow-torso": Scenario(on_a_slide(spare_joints.slow_torso), TRACKING, [done(90), *within(1)]),
    "loop": Scenario(
        one_tip(spare_joints.loop),
        ("arm7r", "franka_panda"),
        [at_most("elbow", 5, "°"), done(90), WITHIN_LIMITS],
        each(by=("twists", "poses")),
    ),
    "jerk": Scenario(
        under_a_jerk_limit,
        ("arm6r", "small", "large"),
        [at_most("jerk", 1, "× max_jerk"), *within(1)],
        each(path=("line", "screw", "reach", "escape", "through", "thrash"), max_jerk=(200.0, 3750.0)),
    ),
    "hand-90": Scenario(one_tip(tracking.hand, rate=90), TRACKING, smoothly(1, 4, 2), NOISE),
    "hand-30": Scenario(one_tip(tracking.hand, rate=30), TRACKING, smoothly(2.5, 8, 2), NOISE),
    "hand-10": Scenario(one_tip(tracking.hand, rate=10), TRACKING, smoothly(10, 25, 2.5), NOISE),
    "chunks": Scenario(one_tip(tracking.chunks), TRACKING, smoothly(0.3, 1, 1.3)),
    "halt": Scenario(
        one_tip(tracking.halt),
        TRACKING,
        [
            at_most("overshoot", 20, "mm"),
            at_most("jump_overshoot", 5, "mm"),
            *within(0.1),
            AT_REST,
            WITHIN_LIMITS,
        ],
        NOISE,
    ),
    "wild": Scenario(
        one_tip(tracking.wild),
        TRACKING,
        [
            at_most("frozen", 2, "%", on_average=True),
            at_most("off", 131, "mm/m", on_average=True),
            at_least("home", 60, "%", on_average=True),
            WITHIN_LIMITS,
        ],
    ),
    "beyond": Scenario(
        one_tip(tracking.beyond),
        ("arm6r", "offset_wrist", "ur5e", "abb_irb120"),
        [at_most("speed", 0.035, "rad/s"), *within(1), SAME_ELBOW, WITHIN_LIMITS],
    ),
    "both": Scenario(
        two_hands(two_tips.both), ("two_arms", "baxter"), [done(95), *within(0.1), WITHIN_LIMITS]
    ),
    "still": Scenario(
        two_hands(two_tips.still), ("two_arms", "baxter"), [done(95), *within(0.1, 2), WITHIN_LIMITS]
    ),
    "alone": Scenario(
        two_hands(two_tips.alone), ("no_waist", "baxter"), [done(95), *within(0.1), WITHIN_LIMITS]
    ),
    "tray": Scenario(
        two_hands(two_tips.tray),
        ("two_arms", "baxter"),
        [*within(0.5, 2), at_least("travel", 200, "mm"), WITHIN_LIMITS],
    ),
    "wall": Scenario(
        partial(on_a_route, "wall"),
        TRACKING,
        [at_least("planned", 98, "%", on_average=True), at_most("stuck", 0), NO_CONTACT, WITHIN_LIMITS],
    ),
    "pick": Scenario(
        partial(on_a_route, "pick"),
        ("arm6r_gripper", "franka_panda"),
        [*within(2), at_most("touched", 0, "pairs"), at_most("time", 15, "s")],
    ),
    "meet": Scenario(
        partial(past_a_ball, "meet"),
        TRACKING,
        [at_most("speed", 0.01, "m/s"), at_least("reported", 100, "%"), WITHIN_LIMITS],
        each(part=("tool", "elbow"), speed=(0.2, 0.5), given=(False, True)),
    ),
    "evade": Scenario(
        partial(past_a_ball, "evade"),
        TRACKING,
        [at_least("untouched", 85, "%", on_average=True), *within(1), NO_CONTACT, WITHIN_LIMITS],
        each(part=("tool", "elbow"), speed=(0.2, 0.5)),
    ),
    "chase": Scenario(
        partial(past_a_ball, "chase"), TRACKING, [NO_CONTACT, WITHIN_LIMITS], each(max_jerk=(None, 200.0))
    ),
    **AMONG_OBSTACLES,
    **IN_PHYSICS,
    **WITH_A_CAMERA,
    **{
        f"{name}-jerk": scenario._replace(trial=partial(scenario.trial, max_jerk=200.0))
        for name, scenario in AMONG_OBSTACLES.items()
    },
}


def measure(name, arm, seed=0, **options):
    """The figures of one run. Raises `NoStartError` where the arm cannot do the scenario at all."""
    return CONTRACT[name].trial(arm, np.random.default_rng([seed, *arm.encode()]), **options)


def misses(name, run):
    """In words, each bound that one run breaks. It cannot break those that hold on average."""
    return [
        f"{bound.figure} is {bound.worst([run]):.4g}, not {bound}"
        for bound in CONTRACT[name].bounds
        if not bound.on_average and not bound.holds([run])
    ]
