"""The simulated controllers in front of MuJoCo: by themselves, and as sim_arm over DDS."""

import numpy as np
import pytest
from arm_zoo import HEALTHY, ROBOTS, load

pytest.importorskip("mujoco", reason="needs mujoco")

from velocity_kinematics import InputError, good_posture
from velocity_kinematics.sim.physics_rig import PhysicsSimArm
from velocity_kinematics.sim.settings import PhysicsSettings, SimArmSettings

G = 9.81
SOFT_GAINS = np.array([150, 150, 80, 30, 30, 15]) / 0.075  # Of arm6r, in N·m/rad.


def test_a_clock_that_jumps_back_adds_no_sag():
    physics = PhysicsSettings(drives="soft", payload=3.0)
    sim = PhysicsSimArm(load("arm6r"), np.array(HEALTHY), SimArmSettings(), physics)
    for now in (0.0, 1.5, 0.0, 1.5):
        sim.advance(now)
    torques = -3 * G * load("arm6r").hybrid_jacobian(sim.positions)[5]
    assert sim.positions - HEALTHY == pytest.approx(torques / SOFT_GAINS, abs=1e-5)


def test_a_gripper_in_the_controller_is_driven():
    panda = load("franka_panda")
    q, settings = (
        good_posture(panda),
        SimArmSettings(output_joints=[*panda.joint_names, "panda_finger_joint1"]),
    )
    sim = PhysicsSimArm(panda, q, settings, PhysicsSettings(), package_dirs=str(ROBOTS / "packages"))
    sim.advance(0.0)
    sim.command_positions([*q, 0.03], 0.0)
    sim.advance(0.5)
    assert sim.measure() == pytest.approx([*q, 0.03], abs=1e-4)
    gap = sim.physics.pose("panda_leftfinger") - sim.physics.pose("panda_rightfinger")
    assert np.linalg.norm(gap[:3, 3]) == pytest.approx(0.06, abs=1e-4)


def test_an_imitation_of_physics_is_refused_beside_the_real_one():
    with pytest.raises(InputError, match="set drives instead of lag"):
        PhysicsSimArm(load("arm6r"), np.array(HEALTHY), SimArmSettings(lag=0.1), PhysicsSettings())


def test_sim_arm_sags_onto_its_scene_and_reports_the_force(graph):
    from geometry_msgs.msg import Vector3, Wrench, WrenchStamped
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray

    arm, down = load("arm6r"), np.array([0.0, -0.9, 1.3, 0.0, np.pi / 2 - 0.4, 0.0])  # The tool points down.
    table = arm.pose(down)[2, 3] - 0.02
    scene = {"scene.boxes.table": [0.6, 0.0, float(table) - 0.05, 0.3, 0.3, 0.1]}
    physics = {"physics": True, "drives": "soft", "force_sensor": True}
    graph.start("sim_arm", urdf_file="arm6r", initial_positions=down.tolist(), **physics, **scene)
    states = graph.record(JointState, "joint_states", qos=1)
    wrenches = graph.record(WrenchStamped, "servo_node/wrench", qos=1)
    graph.wait_for(lambda: states and wrenches, "joint states and wrenches")

    def rests_under(newtons):
        q = np.array(states[-1].position)
        sag = -newtons * arm.hybrid_jacobian(q)[5] / SOFT_GAINS
        return np.allclose(q - down, sag, atol=1e-4) and abs(wrenches[-1].wrench.force.z - newtons) < 0.1

    assert graph.set_parameters("sim_arm", payload=2.0).successful
    graph.wait_for(lambda: rests_under(2 * G), "the payload's sag and weight")
    lift = WrenchStamped(wrench=Wrench(force=Vector3(z=30.0)))
    hand = graph.stream(graph.publisher(WrenchStamped, "sim_arm/push"), lift)
    graph.wait_for(lambda: rests_under(2 * G - 30), "the hand to lift the tool")
    hand.cancel()
    graph.wait_for(lambda: rests_under(2 * G), "the hand to let go")

    through = Float64MultiArray(data=np.add(down, [0, 0.1, 0, 0, -0.1, 0]).tolist())
    graph.stream(graph.publisher(Float64MultiArray, "forward_position_controller/commands"), through)
    graph.wait_for(lambda: wrenches[-1].wrench.force.z < -50, "the table to push back")
    graph.spin_for(0.5)
    assert arm.pose(states[-1].position)[2, 3] == pytest.approx(table, abs=2e-3)


def start_with_scene(graph, body):
    scene = graph.folder / "scene.xml"
    scene.write_text(
        f"""<mujoco><worldbody><geom type="box" pos="1.5 0 0" size="0.2 0.2 0.1"/>
        <body name="{body}" pos="1.5 0.1 0.3"><freejoint/><geom type="box" size="0.02 0.02 0.02"/></body>
        </worldbody></mujoco>""",
        "utf-8",
    )
    return graph.start("sim_arm", urdf_file="arm6r", physics=True, physics_scene=str(scene))


def test_sim_arm_reports_a_cube_that_falls_on_a_table(graph):
    from geometry_msgs.msg import PoseStamped

    start_with_scene(graph, "cube")
    poses = graph.record(PoseStamped, "sim_arm/objects/cube", qos=1)
    graph.wait_for(lambda: poses and abs(poses[-1].pose.position.z - 0.12) < 1e-3, "the cube to land")
    assert poses[-1].header.frame_id == load("arm6r").base
    assert poses[-1].pose.position.y == pytest.approx(0.1, abs=1e-3)


def test_a_body_whose_name_makes_no_topic_is_refused(graph):
    node = start_with_scene(graph, "red cube")
    graph.wait_for(lambda: "is not the name of a topic: 'red cube'" in node.output, "the refusal")


def test_a_scene_without_physics_is_refused(graph):
    node = graph.start("sim_arm", urdf_file="arm6r", physics_scene="scene.xml")
    graph.wait_for(lambda: "physics_scene needs physics:=true" in node.output, "the refusal")
