"""Each file for `arm:=`, on the simulated arm that the same file sets up like that driver."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from arm_zoo import load
from servo_rig import Rig, twist

from velocity_kinematics import Chain, JogCommand, Servo, ServoSettings, Status, bundled_urdf, good_posture

CONFIG = Path(__file__).parents[2] / "config"
MAKERS = {"ur": "ur5e", "franka": "franka_panda", "kinova": "kinova_gen3", "xarm": "xarm6", "so101": "so101"}
SO101_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
SPEED = 0.05  # m/s
# The FR3's joints: the limits in franka_description 1.0; then libfranka's ends, deceleration and offset.
FR3 = np.array(
    [
        (-2.7437, 2.7437, -2.7501, 2.7501, 6.0, 0.3),
        (-1.7837, 1.7837, -1.7918, 1.7918, 2.585, 0.2),
        (-2.9007, 2.9007, -2.9065, 2.9065, 3.5, 0.2),
        (-3.0421, -0.1518, -3.0481, -0.1458, 4.0, 0.3),
        (-2.8065, 2.8065, -2.8101, 2.8101, 17.0, 0.35),
        (0.5445, 4.5169, 0.54092, 4.5205, 5.5, 0.35),
        (-3.0159, 3.0159, -3.0196, 3.0196, 17.0, 0.35),
    ]
)


def stand_in(driver):
    """A bundled arm with what the driver's file needs: seven joints, a continuous one, or a gripper."""
    urdf = bundled_urdf("arm7r" if driver in ("franka", "kinova") else "arm6r").read_text("utf-8")
    if driver == "kinova":
        urdf = urdf.replace('"joint1" type="revolute"', '"joint1" type="continuous"')
    if driver != "so101":
        return Chain.from_urdf(urdf)
    for number, name in enumerate(SO101_JOINTS, 1):
        urdf = urdf.replace(f'"joint{number}"', f'"{name}"')
    return Chain.from_urdf(urdf, tip="link5")


def driver_rig(driver, arm, start=None, **changes):
    sections = yaml.safe_load((CONFIG / f"{driver}.yaml").read_bytes())
    shared, servo, sim = (
        sections.get(name, {}).get("ros__parameters", {}) for name in ("/**", "/**/servo_node", "/**/sim_arm")
    )
    assert (
        sim.get("trajectory_topic", "joint_trajectory_controller/joint_trajectory") == servo["output_topic"]
    )
    settings = {name: value for name, value in shared.items() if not name.endswith(("_link", "_topic"))}
    state_period = 1 / sim.pop("rate", 250.0)
    rig = Rig(
        arm, good_posture(arm) if start is None else start, jitter=0.002, **settings | servo | sim | changes
    )
    report, due = rig.report_state, rig.now

    def report_at_its_rate(positions):
        nonlocal due
        if rig.now >= due:
            due += state_period
            report(positions)
            rig.supervisor.output.others.measure(dict(zip(rig.arm.joints, positions, strict=True)))

    rig.report_state = report_at_its_rate
    rig.run(0.25)
    rig.forget()
    return rig


def tool(rig):
    return rig.chain.pose(rig.arm.positions[: len(rig.names)])[:3, 3]


@pytest.mark.parametrize("bundled", [True, False], ids=["bundled", "maker's"])
@pytest.mark.parametrize("driver", MAKERS)
def test_the_tool_goes_at_its_speed_without_a_fault(driver, bundled):
    rig = driver_rig(driver, stand_in(driver) if bundled else load(MAKERS[driver]))
    ends = []
    for direction in (1, -1, 1) if rig.arm.settings.sag else (1,):
        command = twist((0, direction * SPEED, 0))
        rig.run(0.35, command)
        before = tool(rig)
        rig.run(0.2, command)
        assert (tool(rig) - before)[1] / 0.2 == pytest.approx(direction * SPEED, rel=0.05)
        rig.run(0.7 if rig.arm.settings.sag else 0.3, twist())
        ends.append(rig.arm.positions)
    assert max(rig.statuses) < Status.NO_CONTROLLER
    assert np.abs(ends[-1] - ends[0]).max() < 0.002  # Sag does not add up, in the gripper neither.
    assert rig.supervisor.finished


@pytest.mark.parametrize(("wrap", "start"), [("signed", np.pi - 0.1), ("positive", -0.1)])
def test_a_kinova_s_joint_is_jogged_across_its_seam(wrap, start):
    arm = stand_in("kinova")
    rig = driver_rig("kinova", arm, [start, *good_posture(arm)[1:]], wrap=wrap)
    rig.run(1.0, rig.jog(joint1=0.25))
    rig.run(0.4, rig.jog(joint1=0.0))
    assert rig.arm.positions[0] - start == pytest.approx(0.25, abs=0.003)
    assert max(rig.statuses) < Status.NO_CONTROLLER


def test_a_franka_s_setpoint_stays_below_what_trips_the_arm():
    rig = driver_rig("franka", stand_in("franka"), command_interface="position", rate=1000.0)
    rig.run(0.1, rig.jog(joint1=0.3))
    rig.run(0.15, rig.jog(joint1=-0.3))
    rig.wait(0.2)  # The node is killed.
    assert 3.5 < np.abs(np.diff(rig.path, 2, axis=0)).max() * 1e6 < 10.0
    assert np.abs(np.diff(rig.path, 3, axis=0)).max() * 1e9 < 5000.0


def fr3_joints(with_speeds):
    """arm7r with the FR3's limits. Only a newer URDF has the speeds near the ends."""
    rows = iter(FR3)

    def limit(_):
        lower, upper, first, last, deceleration, offset = next(rows)
        if not with_speeds:
            return f'<limit lower="{lower}" upper="{upper}" velocity="2.62"/>'
        ends = f'<limit lower="{first}" upper="{last}" velocity="2.62"/>'
        speeds = f'deceleration_limit="{deceleration}" velocity_offset="{offset}"'
        return f"{ends}<position_based_velocity_limits {speeds}/>"

    return Chain.from_urdf(re.sub("<limit [^>]*>", limit, bundled_urdf("arm7r").read_text("utf-8")))


@pytest.mark.parametrize("joint", range(7))
@pytest.mark.parametrize("direction", [-1, 1])
@pytest.mark.parametrize("source", ["franka.yaml", "URDF"])
def test_an_fr3_s_joint_keeps_the_speed_that_is_allowed_near_its_end(source, direction, joint):
    file = yaml.safe_load((CONFIG / "franka.yaml").read_bytes())["/**/servo_node"]["ros__parameters"]
    settings = {name: file[name] for name in file if name.startswith(("max_", "joint_limit"))}
    settings = settings if source == "franka.yaml" else {"max_acceleration": 20.0, "joint_limit_margin": 0.0}
    arm = fr3_joints(with_speeds=source == "URDF")
    servo = Servo(arm, ServoSettings(**settings, max_linear_speed=5.0, max_angular_speed=5.0))
    end, deceleration, offset = FR3[joint, [2 if direction < 0 else 3, 4, 5]]
    q, jog = FR3[:, :2].mean(axis=1), JogCommand(2.0 * direction * np.eye(7)[joint])
    q[joint] = end - 0.4 * direction
    for _ in range(300):
        step = servo.step(q, jog, 0.004)
        q = step.position
        allowed = np.sqrt(2 * deceleration * abs(end - q[joint])) - offset
        assert abs(step.velocity[joint]) <= allowed - 0.001  # libfranka's tolerance
    assert abs(end - q[joint]) < 0.07
    # The law may brake as late as the limits let it, so they must suffice by themselves.
    gaps = np.linspace(0.0, 2.0, 2001)
    spare = abs(end - (servo.limits.lower if direction < 0 else servo.limits.upper)[joint])
    fastest = np.sqrt(2 * servo.limits.acceleration[joint] * gaps)
    assert (fastest <= np.sqrt(2 * deceleration * (gaps + spare)) - offset + 1e-9).all()


def test_a_ur_s_slider_slows_the_tool_on_its_path_and_is_named():
    rig = driver_rig("ur", stand_in("ur"), speed_scaling=0.3)
    rig.supervisor.output.speed_scale = 0.3
    command = twist((0, SPEED, SPEED))
    rig.run(0.2, command)
    before = tool(rig)
    rig.run(0.4, command)
    np.testing.assert_allclose((tool(rig) - before) / 0.4, (0, 0.3 * SPEED, 0.3 * SPEED), atol=1e-4)
    assert rig.report.message == "slowed by the arm's own speed scaling: 30%"
