"""A step with collision checks beside mink's and Pink's; loading; far obstacles; clouds; heavy cases."""

import time
import timeit
import warnings
from dataclasses import replace
from functools import partial
from importlib import metadata

import numpy as np
from peers.avoiding import driven_urdf, mink_step, pink_step
from rich.table import Table

from scenarios.arms import PACKAGES, ROBOTS, arm_and_urdf
from scenarios.run import DT, SETTINGS
from velocity_kinematics import Box, Chain, CollisionModel, JogCommand, Servo, TwistCommand

STEPS, ROUNDS = 750, 5
# With the hand pointing down, ahead of the base.
STARTS = {
    "panda_link0": (0.0, -0.3, 0.0, -2.2, 0.0, 1.9, 0.785),
    "base_link": (0.0, -1.0, 0.0, 1.7, 0.0, np.pi / 2 - 0.7, 0.0),
}
CIRCLE = [TwistCommand(0.1 * np.array([np.cos(a), np.sin(a), 0.0])) for a in np.linspace(1.0, 4.0, STEPS)]
PRESSED = [TwistCommand((0.0, 0.08, -0.08))] * STEPS
TABLE = Box("table", (0.5, 0.0, -0.06), (2.0, 2.0, 0.1))
BOXES = [
    Box("left", (0.4, 0.45, 0.15), (0.2, 0.2, 0.3)),
    Box("right", (0.45, -0.35, 0.1), (0.2, 0.2, 0.2)),
    Box("ahead", (0.8, 0.0, 0.2), (0.2, 0.3, 0.4)),
]


def our_step(arm, text, model, start, on_limit="stop"):
    servo, q = Servo(arm, replace(SETTINGS, on_limit=on_limit), collisions=model), start

    def step(twist):
        nonlocal q
        q = servo.step(q, twist, DT).position

    return step


def step_times(makers, twists, rounds=ROUNDS):
    """The mean and the 99th percentile of each, in µs of CPU time. Each step counts with its best round."""
    times = np.empty((len(makers), rounds, len(twists)))
    for turn, number in np.ndindex(rounds, len(makers)):
        step = makers[number]()
        for index, twist in enumerate(twists):
            began = time.thread_time()
            step(twist)
            times[number, turn, index] = time.thread_time() - began
    best = 1e6 * times.min(axis=1)[:, 50:]
    return list(zip(best.mean(axis=1), np.percentile(best, 99, axis=1), strict=True))


def furnished(arm, package_dirs, shapes):
    model = CollisionModel(arm, package_dirs)
    for shape in shapes:
        model.add(shape)
    return model


def under_hand(model, start):
    """A table 15 mm below the hand, and clear of the base."""
    x, y, _ = model.group.pose(start)[:3, 3]
    model.add(Box("table", (x, y, -0.05), (0.4, 0.8, 0.1)))
    gaps = (each for each in model.contacts(start, 1.0) if "table" in each.names)
    lowest = min(each.points[0][2] for each in gaps if each.points[0][0] > x - 0.2)
    return Box("table", (x, y, lowest - 0.065), (0.4, 0.8, 0.1))


def far_boxes(count):
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(count, 3))
    centres = directions * (rng.uniform(1.5, 5.0, count) / np.linalg.norm(directions, axis=1))[:, None]
    return [Box(f"far{number}", centre, (0.1, 0.1, 0.1)) for number, centre in enumerate(centres)]


def clutter(arm, package_dirs, count=2000, gap=0.02):
    """Boxes of 5 cm all over the arm's workspace, as near as `gap` m to where it goes on the circle."""
    model, start, rng = (
        CollisionModel(arm, package_dirs),
        np.array(STARTS[arm.base]),
        np.random.default_rng(0),
    )
    servo, way = Servo(arm, SETTINGS), [start]
    for twist in CIRCLE:
        way.append(servo.step(way[-1], twist, DT).position)
    for number, centre in enumerate(rng.uniform((-1.0, -1.0, 0.0), (1.0, 1.0, 1.2), (count + 200, 3))):
        model.add(Box(f"box{number}", centre, (0.05, 0.05, 0.05)))
    for name in {each.names[1] for q in way[::25] for each in model.contacts(q, gap)} & {*model.scene}:
        model.remove(name)
    for name in [*model.scene][count:]:
        model.remove(name)
    return model, start, CIRCLE


def example_robot(urdf, **ends):
    """From PyPI's example-robot-data. Raises `PackageNotFoundError` without it."""
    share = metadata.distribution("example-robot-data").locate_file("cmeel.prefix/share")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return CollisionModel(Chain.from_urdf_file(share / "example-robot-data/robots" / urdf, **ends), share)


def folded_so101():
    """From where it is parked, a few mm inside itself, it unfolds; and then it folds up again."""
    model = example_robot("so_arm_description/urdf/so101.urdf", tip="gripper_frame_link")
    rates = np.array([0.0, 0.2, -0.2, -0.14, 0.0])
    jogs = [JogCommand(rates)] * (STEPS // 2) + [JogCommand(-rates)] * (STEPS // 2)
    return model, np.array([0.0, -1.72, 1.67, 1.2, 0.0]), jogs


def g1_against_its_torso():
    """The upper arm comes down onto the torso, and swings along it."""
    model = example_robot(
        "g1_description/urdf/g1_29dof_rev_1_0.urdf", base="torso_link", tip="left_rubber_hand"
    )
    down, swing = JogCommand([0, -0.4, 0, 0, 0, 0, 0]), JogCommand([-0.4, 0.01, 0.2, 0, 0.3, 0, 0])
    return model, np.array([0.0, 0.1, 0, 0, 0, 0, 0]), [down] * (STEPS // 2) + [swing] * (STEPS // 2)


def heavy_cases(arm, urdf, package_dirs):
    """The slowest steps, over mink's mean with a table and three boxes."""
    table = Table("work", "mean", "99th percentile", "over mink's mean", "target", title="Heavy cases, µs")
    model, text = furnished(arm, package_dirs, [TABLE, *BOXES]), driven_urdf(arm, urdf, package_dirs)
    ((mink, _),) = step_times([partial(mink_step, arm, text, model, np.array(STARTS[arm.base]))], CIRCLE)
    for name, case in [
        ("among 2,000 boxes", partial(clutter, arm, package_dirs)),
        ("a folded SO-101", folded_so101),
        ("a G1 against its torso", g1_against_its_torso),
    ]:
        try:
            model, start, commands = case()
        except metadata.PackageNotFoundError:
            table.add_row(name, "skipped: pip install example-robot-data")
            continue
        ((mean, high),) = step_times([partial(our_step, model.group, "", model, start)], commands)
        table.add_row(name, f"{mean:.0f}", f"{high:.0f}", f"{high / mink:.1f}", "≤ 10")
    return table


def comparison(arm, urdf, package_dirs, peers=(mink_step, pink_step)):
    text, start = driven_urdf(arm, urdf, package_dirs), np.array(STARTS[arm.base])
    table = Table(
        "checks",
        "ours",
        "mink",
        "Pink",
        "ours / mink",
        "target",
        title=f"A step of {urdf.stem}: mean (99th percentile), µs",
    )
    raised = under_hand(CollisionModel(arm, package_dirs), start)
    for name, shapes, twists, target in [
        ("none", None, CIRCLE, ""),
        ("itself", [], CIRCLE, "≤ 1"),
        ("itself, a table and three boxes", [TABLE, *BOXES], CIRCLE, "≤ 1"),
        ("sliding on a table", [raised, *BOXES], PRESSED, "≤ 1.5"),
    ]:
        given = arm, text, None if shapes is None else furnished(arm, package_dirs, shapes), start
        on_limit = "slide" if twists is PRESSED else "stop"
        makers = [partial(our_step, *given, on_limit), *(partial(peer, *given) for peer in peers)]
        times = step_times(makers, twists)
        table.add_row(
            name,
            *(f"{mean:.0f} ({high:.0f})" for mean, high in times),
            f"{times[0][0] / times[1][0]:.2f}",
            target,
        )
    return table


def growth(arm, package_dirs):
    """Call it first: meshes are read once in a process."""
    table, start = Table("work", "time", "target", title="Scenes"), np.array(STARTS[arm.base])
    began = time.process_time()
    model = CollisionModel(arm, package_dirs)
    table.add_row("loading the model", f"{time.process_time() - began:.2f} s", "< 2 s")
    models = [furnished(arm, package_dirs, far_boxes(count)) for count in (3, 1000)]
    (few, _), (many, high) = step_times([partial(our_step, arm, "", each, start) for each in models], CIRCLE)
    table.add_row(
        "a step among 1,000 far boxes", f"{many:.0f} ({high:.0f}) µs, {many / few:.2f} × three", "≤ 1.5 ×"
    )

    top = under_hand(model, start).centre + np.array([0.0, 0.0, 0.04])
    pixels = (
        np.stack(np.meshgrid(np.linspace(-0.25, 0.95, 640), np.linspace(-0.45, 0.45, 480), [0.0]), -1) + top
    )
    pixels = (pixels + np.random.default_rng(0).normal(0.0, 0.001, pixels.shape)).astype(np.float32)
    body = model.body_filter(start)
    seconds = min(timeit.repeat(lambda: body.prepare("table", pixels, np.eye(4)), number=1, repeat=10))
    table.add_row("preparing a 640 × 480 cloud", f"{1e3 * seconds:.1f} ms", "< 33 ms")
    model.add(body.prepare("table", pixels))
    ((mean, high),) = step_times(
        [partial(our_step, arm, "", model, start)], [TwistCommand((0, 0, -0.05))] * STEPS
    )
    table.add_row("a step down onto that cloud", f"{mean:.0f} ({high:.0f}) µs", "")
    return table


def tables():
    """For the Panda where its meshes are at hand, else for arm7r."""
    arm, urdf = arm_and_urdf("franka_panda" if ROBOTS.is_dir() else "arm7r")
    return growth(arm, PACKAGES), comparison(arm, urdf, PACKAGES), heavy_cases(arm, urdf, PACKAGES)
