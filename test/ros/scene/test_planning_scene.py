"""MoveIt's scene messages, each checked by where it leaves things in a real collision model."""

import time
from concurrent.futures import Future

import numpy as np
import pytest

pytest.importorskip("coal", reason="needs coal")
pytest.importorskip("moveit_msgs", reason="needs moveit_msgs, which the ROS 2 wheels lack")

from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped
from moveit_msgs.msg import (
    AllowedCollisionEntry,
    AttachedCollisionObject,
    CollisionObject,
    LinkPadding,
    LinkScale,
)
from moveit_msgs.msg import PlanningScene as SceneMessage
from shape_msgs.msg import Mesh, MeshTriangle, Plane, SolidPrimitive
from std_msgs.msg import Header
from test_octomap import encoded

from velocity_kinematics import Ball, Chain, CollisionModel, InputError, Status, bundled_urdf
from velocity_kinematics.contact.reports import Fault
from velocity_kinematics.model.se3 import make_pose
from velocity_kinematics.ros.scene.followers import Followers
from velocity_kinematics.ros.scene.objects import ObjectReader
from velocity_kinematics.ros.scene.planning_scene import PlanningScene

ARM = Chain.from_urdf_file(bundled_urdf("arm6r"))
STRETCHED = np.zeros(6)  # The tool is at (0.9, 0, 0.3), and its z is the base's x.
QUARTER_TURN = Quaternion(z=0.5**0.5, w=0.5**0.5)
ADD, REMOVE, APPEND, MOVE = (getattr(CollisionObject, name) for name in ("ADD", "REMOVE", "APPEND", "MOVE"))


class Cell:
    """A scene, with the frames and the worker that the node would give it."""

    def __init__(self):
        self.model, self.q, self.world, self.jobs = CollisionModel(ARM), STRETCHED, np.eye(4), []
        self.tracked, self.followers = {}, Followers(self)
        self.scene = PlanningScene(self.model, self, ObjectReader(self), self.followers)

    def base_T_frame(self, frame_id):
        if frame_id in self.tracked:
            return self.tracked[frame_id]
        if frame_id not in ARM.robot:
            raise Fault(Status.UNKNOWN_FRAME, frame_id)
        return self.model.link_pose(frame_id, self.q)

    def link_T_frame(self, link, frame_id):
        return ARM.robot.relative_pose(link, frame_id, {})

    def moves_by_itself(self, frame_id):
        return frame_id in self.tracked

    def is_world(self, frame_id):
        return not frame_id

    def base_T_world(self):
        return self.world

    def submit(self, *job):
        self.jobs.append((Future(), job))
        return self.jobs[-1][0]

    def send(self, message, **origin):
        kinds = {CollisionObject: "object", AttachedCollisionObject: "attached", SceneMessage: "scene"}
        for change in getattr(self.scene, f"{kinds[type(message)]}_changes")(message, **origin):
            change.make()

    def centres(self, name):
        """Of an object's shapes, in the base frame."""
        shape, link = self.model.attached.get(name) or (self.model.scene[name], ARM.base)
        return np.array([(self.base_T_frame(link) @ pose)[:3, 3] for _, pose in shape.pieces()])

    def gap(self, name):
        return min(
            (each.distance for each in self.model.contacts(self.q, 2.0) if name in each.names), default=None
        )


@pytest.fixture
def cell():
    return Cell()


def at(x=0.0, y=0.0, z=0.0, turn=None):
    return Pose(position=Point(x=float(x), y=float(y), z=float(z)), orientation=turn or Quaternion())


def balls(name, *poses, frame="base_link", operation=ADD, **fields):
    shapes = [SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[0.05]) for _ in poses]
    fields = {"primitives": shapes, "primitive_poses": list(poses), **fields}
    return CollisionObject(id=name, header=Header(frame_id=frame), operation=operation, **fields)


def carried(message, link="tool0", touch_links=()):
    return AttachedCollisionObject(object=message, link_name=link, touch_links=list(touch_links))


def scene_of(*objects, is_diff=True, attached=()):
    message = SceneMessage(is_diff=is_diff)
    message.world.collision_objects = list(objects)
    message.robot_state.is_diff, message.robot_state.attached_collision_objects = is_diff, list(attached)
    if not is_diff:
        message.robot_state.joint_state.name = list(ARM.joint_names)
    return message


def near(expected):
    return pytest.approx(np.array(expected, dtype=float), abs=1e-6)


def test_a_shape_is_placed_by_the_frame_then_the_objects_pose_then_its_own(cell):
    cell.send(balls("pair", at(0.1), at(0, 0.2), pose=at(1, 1, 0, QUARTER_TURN)))
    assert cell.centres("pair") == near([[1, 1.1, 0], [0.8, 1, 0]])
    cell.send(balls("ahead", at(z=0.3, turn=Quaternion(w=0.0)), frame="tool0"))
    cell.q = np.ones(6)
    assert cell.centres("ahead") == near([[1.2, 0, 0.3]])


def test_each_kind_of_shape_has_moveits_dimensions(cell):
    def gap(kind, *dimensions):
        primitive = SolidPrimitive(type=kind, dimensions=dimensions)
        cell.send(balls("thing", at(0.3, 0, 1.3), primitives=[primitive]))
        return cell.gap("thing")

    to_centre = gap(SolidPrimitive.SPHERE, 0.1) + 0.1
    assert gap(SolidPrimitive.BOX, 0.05, 0.1, 0.6) == pytest.approx(to_centre - 0.3, abs=0.01)
    assert gap(SolidPrimitive.CYLINDER, 0.8, 0.05) == pytest.approx(to_centre - 0.4, abs=0.01)
    assert gap(SolidPrimitive.CONE, 0.8, 0.05) <= to_centre - 0.39
    for sign in (1.0, -1.0):
        cell.send(balls("thing", planes=[Plane(coef=[0.0, 0.0, 2 * sign, -2.6 * sign])]))
        assert cell.gap("thing") == pytest.approx(to_centre, abs=0.03)


def test_add_replaces_append_adds_move_moves_and_remove_removes(cell):
    cell.send(balls("a", at(1)))
    cell.send(balls("a", at(2)))
    cell.send(balls("a", operation=MOVE, pose=at(0, 2)))  # A lone shape's pose has become the object's.
    assert cell.centres("a") == near([[0, 2, 0]])
    cell.send(balls("a", at(3), operation=APPEND))
    assert cell.centres("a") == near([[0, 2, 0], [3, 0, 0]])
    cell.send(balls("a", operation=MOVE, pose=at(z=1), primitive_poses=[at(1), at(2)]))
    assert cell.centres("a") == near([[1, 0, 1], [2, 0, 1]])
    cell.send(balls("b", at(1)))
    cell.send(balls("a", operation=REMOVE))
    assert list(cell.model.scene) == ["b"]


def test_removing_everything_and_a_whole_scene_leave_the_nodes_own_shapes(cell):
    cell.model.add(Ball("own", (2, 0, 0), 0.1))
    cell.send(scene_of(balls("a", at(1)), attached=[carried(balls("part", at(z=0.1), frame="tool0"))]))
    cell.send(scene_of(balls("b", at(1))))
    cell.send(balls("", operation=REMOVE))
    assert (list(cell.model.scene), list(cell.model.attached)) == (["own"], ["part"])
    cell.send(balls("c", at(1)))
    cell.send(scene_of(balls("d", at(1)), is_diff=False))
    assert (set(cell.model.scene), list(cell.model.attached)) == ({"own", "d"}, [])


def test_a_picked_object_goes_with_the_hand_and_stays_where_it_is_let_go(cell):
    cell.send(balls("part", at(1, 0, 0.3)))
    cell.send(scene_of(balls("part", operation=REMOVE), attached=[carried(balls("part"))]))
    cell.q = np.array([np.pi / 2, 0, 0, 0, 0, 0])
    assert (list(cell.model.scene), cell.centres("part")) == ([], near([[0, 1, 0.3]]))
    with pytest.raises(InputError, match="attached to 'tool0', not to 'link3'"):
        cell.send(carried(balls("part", operation=REMOVE), "link3"))
    cell.send(carried(balls("", operation=REMOVE), ""))
    cell.q = STRETCHED
    assert (list(cell.model.attached), cell.centres("part")) == ([], near([[0, 1, 0.3]]))


def test_touch_links_hold_only_while_the_part_is_carried(cell):
    def touched():
        return {
            name for each in cell.model.contacts(cell.q, 0.0) if "part" in each.names for name in each.names
        }

    part = balls("part", at(0.55, 0, 0.3))
    cell.send(carried(part))
    links = touched() - {"part"}
    assert links
    cell.send(carried(part, touch_links=[*links, "a link of another robot"]))
    assert not touched()
    cell.send(carried(balls("part", operation=REMOVE)))
    assert links <= touched()


def test_the_matrix_allows_pairs_until_another_replaces_it(cell):
    cell.send(balls("cloth", at(0.55, 0, 0.3)))
    anything = scene_of()
    matrix = anything.allowed_collision_matrix
    matrix.entry_names, matrix.default_entry_names, matrix.default_entry_values = (
        ["link1", "cloth"],
        ["cloth"],
        [True],
    )
    matrix.entry_values = [AllowedCollisionEntry(enabled=[False, False])] * 2
    cell.send(anything)
    assert [set(each.names) for each in cell.model.contacts(cell.q, 2.0) if "cloth" in each.names] == [
        {"link1", "cloth"}
    ]
    cell.send(scene_of(balls("cloth", at(0.55, 0, 0.3)), is_diff=False))
    assert cell.gap("cloth") < 0


def test_objects_subframes_and_fixed_frames_are_frames(cell):
    cell.send(
        balls(
            "shelf",
            at(),
            at(),
            pose=at(1, 0, 0, QUARTER_TURN),
            subframe_names=["top"],
            subframe_poses=[at(z=1)],
        )
    )
    cell.send(balls("book", at(0.1), frame="shelf/top"))
    assert cell.centres("book") == near([[1, 0.1, 1]])
    message, corner = (
        scene_of(balls("bin", at(1), frame="corner")),
        TransformStamped(header=Header(frame_id="corner")),
    )
    corner.transform.translation.y = 2.0
    message.fixed_frame_transforms = [corner]
    cell.send(message)
    assert cell.centres("bin") == near([[1, 2, 0]])


def test_obstacles_stay_in_the_world_when_the_base_moves(cell):
    cell.send(balls("post", at(2)))
    cell.world = make_pose(np.eye(3), np.array([-0.5, 0, 0]))
    cell.scene.refresh()
    assert cell.centres("post") == near([[1.5, 0, 0]])


def test_a_mesh_is_its_box_until_it_is_split_and_is_split_once(cell):
    corners = [(1.0, -1.0, 1.0), (1.0, 1.0, 1.0), (2.0, 0.0, 1.0), (2.0, 0.0, 0.0)]
    faces = [MeshTriangle(vertex_indices=face) for face in ([0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3])]
    wedge = balls(
        "wedge", meshes=[Mesh(vertices=[Point(x=x, y=y, z=z) for x, y, z in corners], triangles=faces)]
    )
    cell.send(scene_of(wedge, is_diff=False))
    assert cell.gap("wedge") == pytest.approx(0.1, abs=0.02)
    ((future, (split, *arguments)),) = cell.jobs
    future.set_result(split(*arguments))
    cell.scene.refresh()
    assert cell.gap("wedge") > 0.5
    cell.send(scene_of(wedge, is_diff=False))
    assert (len(cell.jobs), cell.gap("wedge") > 0.5) == (1, True)


def test_a_links_padding_and_scale_count_until_they_are_set_again(cell):
    cell.send(carried(balls("part", at(z=0.1), frame="tool0"), "link6"))
    cell.send(balls("post", at(1.3, 0, 0.3)))
    paddings = [LinkPadding(link_name=name, padding=0.03) for name in ("link6", "of another robot")]
    cell.send(SceneMessage(is_diff=True, link_padding=paddings))
    assert cell.gap("post") == pytest.approx(0.2 - 0.03)
    cell.send(SceneMessage(is_diff=True, link_scale=[LinkScale(link_name="link6", scale=1.2)]))
    assert cell.gap("post") == pytest.approx(0.2 - 0.03 - 0.01)


def with_octomap(data, kind="OcTree"):
    message = scene_of()
    placed = message.world.octomap
    placed.header.frame_id, placed.origin = "base_link", at(1, 0, 0.3)
    placed.octomap.id, placed.octomap.resolution, placed.octomap.data = kind, 0.02, data
    return message


def refresh_until(cell, condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        cell.scene.refresh()
        time.sleep(0.001)


def test_an_octomap_counts_and_stays_in_the_world_until_it_is_cleared(cell):
    cell.send(with_octomap(encoded([(0, y - 3, z - 3) for y, z in np.ndindex(6, 6)], free=[(-3, 0, 0)])))
    assert "being read" in cell.scene.unknown
    refresh_until(cell, lambda: not cell.scene.unknown)
    cell.send(scene_of())
    assert 0.09 < cell.gap("<octomap>") <= 0.1
    cell.world = make_pose(np.eye(3), np.array([-0.05, 0, 0]))
    refresh_until(cell, lambda: cell.gap("<octomap>") <= 0.05)
    cell.send(with_octomap([], "cleared"))
    assert cell.gap("<octomap>") is None


def test_an_octomap_that_cannot_be_read_leaves_the_scene_unknown(cell):
    cell.send(with_octomap([1, 2, 3]))
    refresh_until(cell, lambda: "within a node" in cell.scene.unknown)
    cell.send(scene_of(is_diff=False))
    assert not cell.scene.unknown


def test_move_groups_whole_scene_drops_only_what_move_group_has_known(cell):
    for name in ("unheard", "heard"):
        cell.send(balls(name, at(2)))
    cell.send(scene_of(balls("heard", at(2)), balls("applied", at(2))), monitored=True)
    cell.send(scene_of(balls("new", at(2)), is_diff=False), monitored=True)
    assert set(cell.model.scene) == {"unheard", "new"}


@pytest.mark.parametrize(
    ("refused", "too_little", "enough"),
    [
        (balls("a", at(np.nan)), balls("a", operation=MOVE), balls("a", at(1))),
        (balls("a", at(np.nan)), balls("b", at(1)), scene_of(is_diff=False)),
        (balls("a", operation=MOVE, pose=at(np.nan)), scene_of(), balls("a", operation=MOVE)),
        (balls("b", operation=MOVE), balls("a", operation=REMOVE), balls("", operation=REMOVE)),
        (carried(balls("a"), "hand"), balls("a", operation=REMOVE), carried(balls("a", operation=REMOVE))),
    ],
)
def test_a_refused_object_leaves_the_scene_unknown_until_it_is_sent_again_or_removed(
    cell, refused, too_little, enough
):
    cell.send(balls("a", at(2)))
    with pytest.raises((InputError, Fault)) as error:
        cell.send(refused)
    cell.send(too_little)
    assert str(error.value) in cell.scene.unknown
    cell.send(enough)
    assert not cell.scene.unknown


def test_an_object_is_placed_once_its_frame_is_known(cell):
    with pytest.raises(Fault):
        cell.send(balls("book", at(z=0.1), frame="shelf"))
    cell.send(balls("shelf", at(2)))
    cell.scene.retry()
    assert (cell.scene.unknown, cell.centres("book")) == ("", near([[2, 0, 0.1]]))


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (balls("a"), "no shapes"),
        (balls("a", at(np.nan)), "NaN"),
        (carried(balls("a", at(), primitives=[SolidPrimitive(type=1, dimensions=[1e30] * 3)])), "10,000 m"),
        (balls("a", at(), frame="nowhere"), "nowhere"),
        (balls("a", at(), primitive_poses=[at(), at()]), "more primitive_poses"),
        (balls("a", at(), primitives=[SolidPrimitive(type=1, dimensions=[1.0])]), "with 1 dimensions"),
        (balls("a", at(), primitives=[SolidPrimitive(type=2, dimensions=[-1.0])]), "positive"),
        (
            balls("a", meshes=[Mesh(vertices=[Point()], triangles=[MeshTriangle(vertex_indices=[0, 1, 2])])]),
            "lacks",
        ),
        (balls("a", planes=[Plane()]), "normal is zero"),
        (balls("a", operation=MOVE, primitive_poses=[at(), at()]), "poses for 2"),
        (balls("b", operation=MOVE), "no such object"),
        (balls("link2", at()), "no link has"),
        (balls("a", at(), operation=b"\x09"), "operation"),
        (carried(balls("a"), "hand"), "hand"),
        (SceneMessage(is_diff=True, link_padding=[LinkPadding(link_name="link1", padding=-0.1)]), "padding"),
    ],
)
def test_a_bad_message_names_its_fault_and_leaves_the_scene_as_it_was(cell, message, reason):
    cell.send(balls("a", at(2)))
    with pytest.raises((InputError, Fault), match=reason):
        cell.send(message)
    assert (list(cell.model.scene), cell.centres("a")) == (["a"], near([[2, 0, 0]]))


def test_an_obstacle_follows_a_tracked_frame_until_it_is_placed_otherwise(cell):
    def walk(y):
        cell.tracked["hand"] = make_pose(np.eye(3), (1.0, y, 0.0))
        cell.followers.work(1.0)

    walk(0.0)
    cell.send(balls("glove", at(z=0.1), frame="hand"))
    walk(0.5)
    cell.send(balls("glove", at(1.0, 0.0, 0.1)), monitored=True)  # move_group's copy
    cell.world = make_pose(np.eye(3), (-0.3, 0.0, 0.0))
    cell.scene.refresh()
    assert cell.centres("glove") == near([[1.0, 0.5, 0.1]])
    cell.send(balls("glove", operation=MOVE, pose=at(2.0)))
    walk(0.7)
    assert cell.centres("glove") == near([[2.0, 0.0, 0.0]])
    cell.send(balls("glove", operation=MOVE, frame="hand"))
    cell.send(balls("glove", operation=REMOVE))
    walk(0.9)
    assert not cell.model.scene
