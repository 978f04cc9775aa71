"""PhysicsArm against closed forms."""

import math
import sys

import numpy as np
import pytest
from arm_zoo import HEALTHY, ROBOTS, load, planar

from velocity_kinematics import (
    Ball,
    Box,
    Capsule,
    Chain,
    Compound,
    Cylinder,
    Drives,
    InputError,
    Mesh,
    MissingDependencyError,
    PhysicsArm,
    Plane,
    Points,
    Tree,
    UrdfError,
    bundled_urdf,
    exp_twist,
    good_posture,
)

mujoco = pytest.importorskip("mujoco", reason="needs mujoco")

G, DT = 9.81, 0.004
# The error at full effort, the lag, the dead time, and the effort that is left of the lever's 20 N·m.
KINDS = {
    "stiff": (0.005, 0.015, 0.004, 20),
    "soft": (0.075, 0.1, 0.004, 20),
    "hobby": (0.17, 0.04, 0.02, 2.9),
}
BALL = '<collision><geometry><sphere radius="0.02"/></geometry></collision>'
CORNERS = np.array([[0, 0, -0.02], [0.02, 0, 0.02], [-0.02, 0.02, 0.02], [-0.02, -0.02, 0.02]])
FACES = [[0, 2, 1], [0, 3, 2], [0, 1, 3], [1, 2, 3]]


def inertial(mass, x=0.0):
    inertia = '<inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/>'
    return f'<inertial><origin xyz="{x} 0 0"/><mass value="{mass}"/>{inertia}</inertial>'


def joint(name, kind, parent, child, inside=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>{inside}</joint>'
    )


def lever_urdf(tip=BALL, more=""):
    """A level beam of 0.4 m, with 0.5 kg at its middle. A positive angle lowers it."""
    pivot = '<axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="20" velocity="3"/>'
    return (
        f'<robot name="lever"><link name="base"/><link name="beam">{inertial(0.5, 0.2)}</link>'
        f'<link name="tool0">{tip}</link>{joint("pivot", "revolute", "base", "beam", pivot)}'
        + joint("mount", "fixed", "beam", "tool0", '<origin xyz="0.4 0 0"/>')
        + f"{more}</robot>"
    )


def fingers():
    """Two that close along y, 40 mm beyond the lever's tip. Their gap is twice their position."""
    pad = '<collision><origin xyz="0.04 {} 0"/><geometry><box size="0.03 0.01 0.03"/></geometry></collision>'
    slide = '<axis xyz="0 {} 0"/><limit lower="0" upper="0.04" effort="20" velocity="1"/>'
    return "".join(
        f'<link name="{name}_finger">{inertial(0.02)}{pad.format(0.005 * side)}</link>'
        + joint(name, "prismatic", "tool0", f"{name}_finger", slide.format(side) + mimic)
        for name, side, mimic in (("left", 1, ""), ("right", -1, '<mimic joint="left"/>'))
    )


LEVER = Chain.from_urdf(lever_urdf())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("compensated", "payload"), [(True, 0.0), (False, 0.0), (True, 0.3), (False, 0.3)])
def test_sag_is_the_uncompensated_torque_over_the_gain(kind, compensated, payload):
    error, _, _, effort = KINDS[kind]
    arm = PhysicsArm(LEVER, [0], kind, gravity_compensation=compensated, payload=payload)
    (sag,) = arm.step([0], 3.0)
    torque = G * (payload * 0.4 + (0 if compensated else 0.5 * 0.2)) * math.cos(sag)
    assert sag == pytest.approx(torque * error / effort, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_steady_motion_is_behind_by_the_lag_and_the_dead_time(kind):
    _, lag, dead_time, _ = KINDS[kind]
    arm = PhysicsArm(LEVER, [0], kind)
    for tick in range(2000):
        (q,) = arm.step([0.3 * 0.001 * tick], 0.001)
    assert arm.time - q / 0.3 == pytest.approx(lag + dead_time, abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_moves_until_the_dead_time_is_over(kind):
    arm = PhysicsArm(LEVER, [0], kind)
    assert abs(arm.step([0.1], KINDS[kind][2])[0]) < 1e-7
    assert arm.step([0.1], 0.001)[0] > 1e-5


def test_steps_shorter_than_the_timestep_add_up():
    one, many = PhysicsArm(LEVER, [0], "soft"), PhysicsArm(LEVER, [0], "soft")
    for _ in range(250):
        many.step([0.1], 0.0004)
    assert many.q == one.step([0.1], 0.1)


def test_a_drive_gives_way_beyond_its_effort_which_also_carries_the_arm():
    spare = (20 - 0.5 * G * 0.2) / 0.4  # N at the tip
    arm = PhysicsArm(LEVER, [0])
    arm.push([0, 0, -0.98 * spare])
    assert arm.step([0], 1.0)[0] < 0.005
    arm.push([0, 0, -1.02 * spare])
    assert arm.step([0], 2.0)[0] > 0.05


def test_an_arm_that_is_too_heavy_for_its_drives_says_so():
    with pytest.warns(UserWarning, match="the arm falls: 'pivot' needs an effort of 4.9.* has 2.9"):
        PhysicsArm(LEVER, [0], "hobby", payload=1.0)


def test_an_arm_that_starts_inside_a_shape_says_so():
    with pytest.warns(UserWarning, match="'tool0' starts inside 'floor'"):
        PhysicsArm(LEVER, [0], shapes=[Plane("floor", [0, 0, 0], [0, 0, 1])])


def test_friction_holds_a_joint_until_the_drive_overcomes_it():
    band = 0.2 * 0.17 / 2.9
    arm = PhysicsArm(LEVER, [0], Drives(full_effort_error=0.17, lag=0.2, max_effort=2.9), friction=0.2)
    assert abs(arm.step([0.9 * band], 5.0)[0]) < 1e-4
    assert arm.step([3 * band], 3.0)[0] == pytest.approx(2 * band, rel=0.01)


def test_a_payload_changes_while_it_runs_and_the_sensor_feels_it():
    arm = PhysicsArm(LEVER.with_tool(exp_twist([0, 0, 0, 0.1, 0, 0])), [0])
    arm.step([0], 0.5)
    assert arm.wrench() == pytest.approx(np.zeros(6), abs=1e-3)
    arm.set_payload(2.0, centre=[0.05, 0, 0])
    assert arm.step([0], 0.5)[0] == pytest.approx(2 * G * 0.55 * 0.005 / 20, rel=1e-3)
    assert arm.wrench() == pytest.approx([0, 2 * G * 0.15, 0, 0, 0, -2 * G], abs=0.06)
    arm.set_payload(0.0)
    assert arm.step([0], 0.5) == pytest.approx([0], abs=1e-6)


def test_a_push_deflects_the_joints_by_the_jacobian_and_shows_in_the_sensor():
    chain, force, moment = load("arm6r"), np.array([5.0, -8.0, 3.0]), np.array([0.2, 0.1, -0.3])
    arm = PhysicsArm(chain, HEALTHY, "soft")
    arm.push(force, moment)
    q = arm.step(HEALTHY, 2.0)
    gains = np.array([150, 150, 80, 30, 30, 15]) / 0.075
    assert gains * (q - HEALTHY) == pytest.approx(np.r_[moment, force] @ chain.hybrid_jacobian(q), abs=1e-3)
    assert arm.wrench().reshape(2, 3) == pytest.approx([moment, force] @ chain.pose(q)[:3, :3], abs=1e-3)


def test_noise_is_only_in_the_readings_and_follows_the_seed():
    arm, twin = (PhysicsArm(LEVER, [0], noise=1e-3, seed=3) for _ in range(2))
    readings = [arm.step([0], DT)[0] for _ in range(400)]
    assert np.std(readings) == pytest.approx(1e-3, rel=0.15)
    assert abs(arm.q[0]) < 1e-7
    assert twin.step([0], DT)[0] == readings[0]


@pytest.mark.parametrize(
    "shape",
    [  # The top of each is 20 mm below the ball at the lever's tip.
        Plane("it", [0, 0, -0.04], [0, 0, 1]),
        Box("it", [0.4, 0, -0.09], [0.3, 0.1, 0.2], rpy=[math.pi / 2, 0, 0]),
        Ball("it", [0.4, 0, -0.14], 0.1),
        Cylinder("it", [0.4, 0, -0.14], 0.05, 0.2),
        Capsule("it", [0.4, 0, -0.19], 0.05, 0.2),
        Compound("it", [Ball("part", [0, 0, -0.1], 0.1)], exp_twist([0, 0, 0, 0.4, 0, -0.04])),
        Mesh.from_triangles("it", 2 * CORNERS, FACES, [0.4, 0, -0.08]),
    ],
    ids=lambda shape: type(shape).__name__,
)
def test_a_shape_stops_the_arm_with_the_force_of_the_drive(shape):
    arm = PhysicsArm(LEVER, [0], "soft", shapes=[shape])
    arm.step([0.04], 1.0)
    assert arm.contacts() == []
    (q,) = arm.step([0.08], 1.0)
    (contact,) = arm.contacts()
    assert contact.names == ("tool0", "it")
    assert contact.point == pytest.approx([0.4, 0, -0.04], abs=1e-3)
    assert contact.force[2] == pytest.approx((0.08 - q) * 20 / 0.075 / 0.4, rel=0.1)
    assert arm.pose()[:3, :3] @ arm.wrench()[3:] == pytest.approx(contact.force, abs=0.01)


def test_a_gripper_lifts_a_loose_object_off_its_table(tmp_path):
    (scene := tmp_path / "scene.xml").write_text(
        '<mujoco><option timestep="0.01"/><worldbody>'
        '<geom name="table" type="box" size="0.1 0.1 0.01" pos="0.44 0 -0.03"/>'
        '<body name="cube" pos="0.44 0 0"><freejoint/><geom type="box" size="0.02 0.02 0.02" mass="0.2"/>'
        "</body></worldbody></mujoco>"
    )
    chain = Chain.from_urdf(lever_urdf("", fingers()))
    arm = PhysicsArm(chain, [0], scene=scene, others={"left": 0.03})
    arm.step([0], 0.3)
    (resting,) = arm.contacts()
    assert resting.names == ("cube", "table")
    assert resting.force == pytest.approx([0, 0, 0.2 * G], abs=0.01)
    arm.grip({"left": 0.0})
    arm.step([0], 0.5)
    for angle in np.linspace(0, -0.2, 100):
        arm.step([angle], DT)
    arm.step([-0.2], 3.0)
    assert arm.others == pytest.approx({"left": 0.02}, abs=1e-3)
    assert arm.pose("cube")[:3, 3] == pytest.approx([0.44 * math.cos(0.2), 0, 0.44 * math.sin(0.2)], abs=1e-3)
    assert {each.names for each in arm.contacts()} == {("left_finger", "cube"), ("right_finger", "cube")}
    assert np.linalg.norm(arm.wrench()[3:]) == pytest.approx(0.2 * G, rel=0.01)


def test_the_arm_cannot_pass_through_itself():
    arm = PhysicsArm(load("arm6r"), HEALTHY)
    arm.step([0, 1.2, 2.6, 0, 0, 0], 3.0)
    assert "base_link" in {name for each in arm.contacts() for name in each.names}


def test_a_mimic_joint_on_the_chain_follows_its_driver():
    mimic = '<axis xyz="0 1 0"/><mimic joint="pivot" multiplier="-2" offset="0.3"/>'
    more = f'<link name="hand">{inertial(0.1, 0.1)}</link>' + joint(
        "wrist", "continuous", "tool0", "hand", mimic
    )
    chain = Chain.from_urdf(lever_urdf(more=more), tip="hand")
    arm = PhysicsArm(chain, [0.1])
    assert arm.pose() == pytest.approx(chain.pose([0.1]))
    arm.step([0.5], 1.0)
    assert arm.pose() == pytest.approx(chain.pose([0.5]), abs=1e-4)


def test_the_world_is_the_base_frame_wherever_the_root_is():
    origin = '<origin xyz="1 2 3" quat_xyzw="0.6 0 0 0.8"/>'
    urdf = lever_urdf(more='<link name="world"/>' + joint("bolt", "fixed", "world", "base", origin))
    for base in ("base", "world"):
        chain = Chain.from_urdf(urdf, base)
        assert PhysicsArm(chain, [0.3]).pose() == pytest.approx(chain.pose([0.3]))


def test_each_tip_of_a_tree_has_its_own_payload_and_sensor():
    tree = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=["left_hand", "right_hand"])
    q = np.full(15, 0.1)
    arm = PhysicsArm(tree, q)
    arm.set_payload(1.0, tip="right_hand")
    q = arm.step(q, 1.0)
    assert [np.linalg.norm(arm.wrench(tip)[3:]) for tip in tree.tips] == pytest.approx([0, G], abs=1e-3)
    assert arm.pose("left_hand") == pytest.approx(tree.pose(q, "left_hand"))
    with pytest.raises(InputError, match="give the tip: left_hand, right_hand"):
        arm.wrench()


@pytest.mark.filterwarnings("ignore:these links lack a mesh")
@pytest.mark.parametrize("name", ["arm6r", "arm7r", "franka_panda", "ur5e", "xarm6", "so101"])
def test_mujoco_reads_an_arm_as_we_do_and_it_comes_to_rest(name):
    chain = load(name).with_tool(exp_twist([0.1, 0.2, 0.3, 0.01, 0.02, 0.03]))
    q = good_posture(chain)
    arm = PhysicsArm(chain, q, gravity_compensation=False, package_dirs=ROBOTS / "packages")
    rest = arm.step(q + 0.05, 1.0)
    assert rest == pytest.approx(q + 0.05, abs=0.005)
    assert arm.step(q + 0.05, 0.5) == pytest.approx(rest, abs=1e-5)
    assert arm.pose() == pytest.approx(chain.pose(arm.q), abs=1e-9)
    assert arm.contacts() == []


def write_mesh(file):
    """A spike of 20 mm, in mm. In the OBJ it is the second of two objects."""
    triangles = 1000 * CORNERS[FACES]
    if file.name == "binary.stl":
        records = (bytes(12) + each.astype("<f4").tobytes() + bytes(2) for each in triangles)
        file.write_bytes(bytes(80) + (4).to_bytes(4, "little") + b"".join(records))
    elif file.name == "text.stl":
        loops = ("".join("vertex {} {} {}\n".format(*corner) for corner in each) for each in triangles)
        facets = "".join(f"facet normal 0 0 0\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
        file.write_text(f"solid spike\n{facets}endsolid spike\n")
    elif file.suffix == ".obj":
        faces = "".join("f {} {} {}\n".format(*np.subtract(face, 4)) for face in FACES)
        corners = ("".join("v {} {} {}\n".format(*each) for each in size * CORNERS) for size in (100, 1000))
        file.write_text("".join(f"o part{index}\n{each}{faces}" for index, each in enumerate(corners)))
    else:
        collada = pytest.importorskip("collada")
        dae, inputs = collada.Collada(), collada.source.InputList()
        source = collada.source.FloatSource("corners", 1000 * CORNERS.ravel(), ("X", "Y", "Z"))
        geometry = collada.geometry.Geometry(dae, "spike", "spike", [source])
        inputs.addInput(0, "VERTEX", "#corners")
        geometry.primitives.append(geometry.createTriangleSet(np.ravel(FACES), inputs, "none"))
        dae.geometries.append(geometry)
        dae.scene = collada.scene.Scene(
            "all", [collada.scene.Node("node", [collada.scene.GeometryNode(geometry)])]
        )
        dae.scenes.append(dae.scene)
        dae.write(str(file))


def with_mesh(name):
    mesh = f'<mesh filename="package://parts/{name}" scale="0.001 0.001 0.001"/>'
    return Chain.from_urdf(lever_urdf(f"<collision><geometry>{mesh}</geometry></collision>"))


@pytest.mark.parametrize("name", ["binary.stl", "text.stl", "two.obj", "spike.dae"])
def test_a_links_mesh_collides_in_any_format(name, tmp_path):
    (tmp_path / "parts").mkdir()
    write_mesh(tmp_path / "parts" / name)
    floor = Plane("floor", [0, 0, -0.04], [0, 0, 1])
    arm = PhysicsArm(with_mesh(name), [0], "soft", shapes=[floor], package_dirs=tmp_path)
    arm.step([0.06], 1.5)
    assert arm.pose()[2, 3] == pytest.approx(-0.02, abs=3e-4)


def test_a_link_whose_mesh_is_absent_is_named_and_does_not_collide():
    with pytest.warns(UserWarning, match="does not collide: tool0.*package://parts/gone.stl"):
        arm = PhysicsArm(with_mesh("gone.stl"), [0], shapes=[Plane("floor", [0, 0, -0.04], [0, 0, 1])])
    assert arm.step([0.5], 1.0) == pytest.approx([0.5], abs=1e-4)


def test_the_exported_model_starts_and_sags_as_the_arm_does():
    arm = PhysicsArm(load("arm6r"), HEALTHY, "soft", payload=3.0)
    model = mujoco.MjModel.from_xml_string(arm.mjcf())
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("start").id)
    mujoco.mj_step(model, data, 2000)
    assert data.qpos == pytest.approx(arm.step(HEALTHY, 2.0), abs=1e-5)


@pytest.mark.parametrize(
    ("gone", "message"),
    [
        (inertial(0.5, 0.2), "needs an <inertial> with a mass.*: beam"),
        ('effort="20"', "needs an effort.*: pivot"),
    ],
)
def test_a_urdf_without_dynamics_is_refused(gone, message):
    with pytest.raises(UrdfError, match=message):
        PhysicsArm(Chain.from_urdf(lever_urdf().replace(gone, "")), [0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"chain_or_tree": planar(1.0)}, "read from a URDF"),
        ({"q": [0, 0]}, "q must"),
        ({"drives": "stif"}, "did you mean 'stiff'"),
        ({"payload": -1}, "payload must not be negative"),
        ({"friction": [1, 2]}, "friction must be one number, or one for each of pivot"),
        ({"others": {"thumb": 0}}, "no joint off the chain 'thumb'"),
        ({"shapes": [Points("cloud", [[1, 1, 1]])]}, "needs solid shapes"),
        ({"shapes": [Ball("twin", [1, 1, 1], 0.1)] * 2}, "two shapes are named 'twin'"),
        ({"scene": "absent.xml"}, "cannot read the scene absent.xml"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        PhysicsArm(**{"chain_or_tree": LEVER, "q": [0], **arguments})


def test_a_setpoint_with_nan_never_reaches_the_drives():
    arm = PhysicsArm(LEVER, [0.2])
    with pytest.raises(InputError, match="position"):
        arm.step([math.nan], DT)
    assert arm.step([0.2], 0.1) == pytest.approx([0.2], abs=1e-6)


@pytest.mark.parametrize("far", [1e12, -1e300])
def test_a_setpoint_far_beyond_the_stop_ends_there_and_leaves_the_other_drives_alone(far):
    arm = PhysicsArm(Chain.from_urdf(lever_urdf("", fingers()), tip="tool0"), [0.2], others={"left": 0.03})
    assert arm.step([far], 1.0) == pytest.approx([math.copysign(2, far)], abs=1e-3)
    assert arm.others["left"] == pytest.approx(0.03, abs=1e-4)


def test_without_mujoco_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(MissingDependencyError, match=r"pip install 'velocity_kinematics\[physics\]'"):
        PhysicsArm(LEVER, [0])
