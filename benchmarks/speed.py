"""Our times beside Pinocchio's and Pink's, and how they grow."""

import gc
import time
import tracemalloc
from functools import partial

import numpy as np
import pinocchio as pin
from rich.progress import track
from rich.table import Table

from scenarios import peers, starts, twists
from scenarios.generated import random_urdf
from scenarios.run import DT, our_law
from velocity_kinematics import Box, Chain, Servo, Sphere, TwistCommand, Workcell, bundled_urdf, good_posture

BATCH = 10_000


def side_by_side(makers, calls, rounds):
    """The best µs per call of each. Their rounds alternate, so a busy machine slows them alike."""
    best = [np.inf] * len(makers)
    for _ in range(rounds):
        for index, make in enumerate(makers):
            call = make()
            start = time.perf_counter()
            for _ in range(calls):
                call()
            best[index] = min(best[index], (time.perf_counter() - start) / calls * 1e6)
    return best


def long_urdf(joints):
    return random_urdf(np.random.default_rng(0), ["revolute"] * joints)


def jacobian_times(chain, text):
    model = pin.buildModelFromXML(text)
    data, tip, q = model.createData(), model.getFrameId(chain.tip), good_posture(chain)
    postures = np.random.default_rng(0).uniform(-2.0, 2.0, (BATCH, len(q)))

    def pose_and_jacobian():
        return pin.computeFrameJacobian(model, data, q, tip), pin.updateFramePlacement(
            model, data, tip
        ).homogeneous

    def loop():
        result = np.empty((BATCH, 6, len(q)))
        for index, posture in enumerate(postures):
            result[index] = pin.computeFrameJacobian(model, data, posture, tip)

    single = [
        lambda: chain.body_jacobian(q),
        pose_and_jacobian,
        lambda: pin.computeFrameJacobian(model, data, q, tip),
    ]
    batch = side_by_side([lambda: lambda: chain.body_jacobian(postures), lambda: loop], 1, 9)
    return side_by_side([lambda call=call: call for call in single], 200, 100), np.divide(batch, BATCH)


def step_times(chain, speed, laws=(our_law, peers.pink_law)):
    def moving(law):
        step, q, command = law(chain), good_posture(chain), TwistCommand((0.0, speed, 0.0))

        def call():
            nonlocal q
            q = step(q, command, DT)[0]

        for _ in range(50):
            call()
        return call

    return side_by_side([partial(moving, law) for law in laws], 100, 30)


def workcell_times(chain, gap):
    """A step with ten spheres and five boxes, each about `gap` m from the tool; and a plain step."""
    tool, ways = chain.pose(good_posture(chain))[:3, 3], np.vstack([np.eye(3), -np.eye(3)[1:]])
    boxes = [
        Box(f"box{number}", tool + (gap + 0.08) * way, (0.1, 0.1, 0.1)) for number, way in enumerate(ways)
    ]
    spheres = [Sphere(f"link{number}", 0.03, (0.0, y, 0.0)) for number in range(2, 7) for y in (-0.01, 0.01)]
    walled = partial(our_law, make=partial(Servo, workcell=Workcell(boxes, spheres)))
    return step_times(chain, 0.1, (walled, our_law))


def comparison():
    table = Table("work", "joints", "ours, µs", "peer, µs", "ratio", "target", title="Speed")
    texts = [bundled_urdf("arm6r").read_text(), bundled_urdf("arm7r").read_text(), long_urdf(70)]
    rows = []
    for text in track(texts, "speed", transient=True):
        chain = Chain.from_urdf(text)
        (ours, with_pose, alone), batch = jacobian_times(chain, text)
        works = [
            ("Jacobian / Pinocchio, with pose", ours, with_pose, "≤ 8"),
            ("Jacobian / Pinocchio, alone", ours, alone, ""),
            (f"each of {BATCH:,} / Pinocchio", *batch, "≤ 0.5"),
            ("step at 0.1 m/s / Pink", *step_times(chain, 0.1), "≤ 1.5"),
            ("step at 0.25 m/s / Pink", *step_times(chain, 0.25), "≤ 1.5"),
        ]
        rows.append(
            [
                (w, str(len(chain.joint_names)), f"{a:.2f}", f"{b:.2f}", f"{a / b:.2f}", t)
                for w, a, b, t in works
            ]
        )
    for work in zip(*rows, strict=True):
        for row in work:
            table.add_row(*row)
        table.add_section()
    for nearest, gap in (("far", 0.6), ("within 0.1 m", 0.3), ("in the way", 0.1)):
        walled, plain = workcell_times(Chain.from_urdf(texts[1]), gap)
        figures = (f"{each:.2f}" for each in (walled, plain, walled / plain))
        table.add_row(f"10 spheres, 5 boxes {nearest} / plain", "7", *figures, "")
    return table


def thrash_step_times(chain):
    times = []

    def timed(chain):
        step = our_law(chain)

        def timed_step(*arguments):
            start = time.perf_counter()
            result = step(*arguments)
            times.append((time.perf_counter() - start) * 1e6)
            return result

        return timed_step

    for seed in range(8):
        twists.thrash(timed, chain, np.random.default_rng(seed))
    return times


def memory_over_steps(chain, steps):
    """The resident MB after the first hundredth of the steps, and at the end."""
    servo, q, rng, sizes = Servo(chain), good_posture(chain), np.random.default_rng(0), []
    for _ in track(range(100), f"{steps:,} steps", transient=True):
        for _ in range(steps // 10_000):
            command = TwistCommand(0.2 * starts.unit(rng.normal(size=3)), rng.normal(size=3))
            for _ in range(100):
                q = servo.step(q, command, DT).position
        gc.collect()
        with open("/proc/self/status") as status:
            sizes += [int(line.split()[1]) / 1000 for line in status if line.startswith("VmRSS")]
    return sizes[0], sizes[-1]


def growth(steps):
    table, arm = Table("work", "measured", title="Growth"), Chain.from_urdf_file(bundled_urdf("arm7r"))
    for joints in (10, 100, 1000):
        chain, q = Chain.from_urdf(long_urdf(joints)), np.ones(joints)
        (taken,) = side_by_side([lambda chain=chain, q=q: lambda: chain.body_jacobian(q)], 20, 50)
        table.add_row(f"Jacobian of {joints:,} joints", f"{taken:.1f} µs")
    for count in (10_000, 100_000, 1_000_000):
        batch = np.ones((count, 7))
        (taken,) = side_by_side([lambda batch=batch: lambda: arm.body_jacobian(batch)], 1, 3)
        tracemalloc.start()
        arm.body_jacobian(batch)
        table.add_row(
            f"batch of {count:,}", f"{taken / 1e3:.1f} ms, {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB"
        )
        tracemalloc.stop()
    median, tail = np.percentile(thrash_step_times(arm), [50, 99])
    table.add_row(
        "step in the thrash scenario, 7 joints", f"median {median:.0f} µs, 99th percentile {tail:.0f} µs"
    )
    table.add_row(
        f"memory over {steps:,} steps", "{:.1f} MB to {:.1f} MB".format(*memory_over_steps(arm, steps))
    )
    return table
