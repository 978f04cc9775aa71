"""The jobs through the public library alone."""

import numpy as np
import pytest
from arm_zoo import load
from job_rig import CAMERA

from velocity_kinematics import (
    Chain,
    InputError,
    JobServo,
    JobSettings,
    Status,
    TwistCommand,
    VelocityKinematicsError,
    bundled_urdf,
    good_posture,
)
from velocity_kinematics.demo.figures import aim_error
from velocity_kinematics.runtime.commands.dead_band import without_dead_band

DT = 0.004


def run(servo, q, seconds, each_step, command=None):
    for _ in range(round(seconds / DT)):
        each_step(q)
        step = servo.step(q, command, DT)
        q = step.position
    return q, step


def test_a_chain_of_screws_presses_along_its_tool():
    urdf = load("arm6r")
    chain, q = (
        Chain.from_screws(urdf.space_jacobian(np.zeros(6)).T, urdf.pose(np.zeros(6))),
        good_posture(urdf),
    )
    servo, start = JobServo(chain), chain.pose(q)

    def depth(q):
        return (chain.pose(q) - start)[:3, 3] @ start[:3, 2] - 3e-4

    def each_step(q):
        servo.feel([0, 0, 0, 0, 0, -2e4 * max(depth(q), 0)])
        servo.press((0, 0, 5), "tool")

    q, step = run(servo, q, 1.5, each_step)
    assert (2e4 * depth(q), step.status) == (pytest.approx(5.0, abs=0.05), Status.PRESSING)


def test_a_tared_arm_is_guided_until_the_sensor_falls_silent():
    chain = load("arm7r")
    servo, q = JobServo(chain), good_posture(chain)
    with pytest.raises(InputError, match="before the first step"):
        servo.tare()
    run(servo, q, 0.1, lambda _: servo.feel([0, 0, 0, 0, 0, -9], "base"))
    servo.tare()
    servo.guide()
    q, step = run(servo, q, 0.3, lambda _: servo.feel([0, 0, 0, 0, 0, 8], "base"))
    assert chain.hybrid_jacobian(q) @ step.velocity == pytest.approx([0, 0, 0, 0, 0, 0.1], abs=1e-3)
    q, step = run(servo, q, 0.3, lambda _: None, TwistCommand((0.1, 0, 0)))
    assert (step.status, servo.at_rest) == (Status.NO_WRENCH, True)


def test_a_late_sighting_is_placed_by_its_age():
    chain = load("arm6r")
    camera = Chain.from_urdf_file(bundled_urdf("arm6r"), tip=CAMERA)
    servo, q = JobServo(chain, job_settings=JobSettings(camera_frame=CAMERA)), good_posture(chain)
    target, seen = camera.pose(q) @ [0.1, 0, 0.5, 1], []

    def each_step(q):
        if len(seen) > 50:
            servo.look_at(seen[-51][:3], CAMERA, age=50 * DT)
        seen.append(np.linalg.solve(camera.pose(q), target))

    q, step = run(servo, q, 1.5, each_step)
    assert (aim_error(camera.pose(q), target[:3]) < 0.05, step.status) == (True, Status.LOOKING)


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        (lambda servo: servo.feel([0, 0, 5]), "wrench must have 6 values"),
        (lambda servo: servo.press([0, 0, np.nan]), "NaN"),
        (lambda servo: servo.press([0, 0, 1], "tool1"), "did you mean 'tool0'"),
        (lambda servo: servo.look_at([0, 0, 1], age=2.0), "age must be"),
        (lambda servo: servo.look_at([0, 0, 1e300]), "m away"),
        (lambda servo: setattr(servo, "job_settings", JobSettings(camera_frame="cam")), "no link 'cam'"),
        (lambda servo: JobSettings(gravity=(0, 9.81)), "gravity must have 3 values"),
        (lambda servo: JobSettings(guide_axes=("yaw",)), "Choices: rx"),
    ],
)
def test_a_mistake_is_named(mistake, reason):
    with pytest.raises(VelocityKinematicsError, match=reason):
        mistake(JobServo(load("arm6r")))


def test_the_dead_band_zeroes_each_small_axis_and_leaves_large_ones_exact():
    twist = np.array([0.09, -0.15, 0.3, -0.009, 0.015, -1e308])
    assert without_dead_band(twist, 0.1, 0.01) == pytest.approx([0, -0.1, 0.3, 0, 0.01, -1e308])
    assert without_dead_band(twist, 0.0, 0.0).tolist() == twist.tolist()
