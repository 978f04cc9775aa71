import dataclasses

import numpy as np
import pytest
from arm_zoo import HEALTHY, changed, load

pytest.importorskip("rclpy", reason="needs ROS 2")

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import JointState
from visualization_msgs.msg import Marker, MarkerArray

from velocity_kinematics import Tree, analyze, bundled_urdf
from velocity_kinematics.analysis.monitor import MonitorSettings
from velocity_kinematics.display.arm_view import NAMESPACES, ArmView
from velocity_kinematics.ros.markers import MarkerSet, shapes_from_markers

ARM = load("arm6r")
NODE = "/left/singularity_monitor"
STRETCHED = changed(HEALTHY, q1=0, q2=-np.pi / 4, q3=0)
AT_REST = {"arm", "screw_axes", "linear_ellipsoid", "angular_ellipsoid"}
DEFAULTS = {
    "reference_point": "wrist",
    "characteristic_length": 0.0,
    "warn_threshold": 0.05,
    "focus_joint": "",
}


def assert_valid(array):
    """What RViz asks of markers."""
    assert len({(marker.ns, marker.id) for marker in array.markers}) == len(array.markers)
    for marker in array.markers:
        scale, turn = marker.scale, marker.pose.orientation
        assert all(0 < size < np.inf for size in (scale.x, scale.y, scale.z, marker.color.a))
        assert np.linalg.norm([turn.x, turn.y, turn.z, turn.w]) == pytest.approx(1)
        assert np.isfinite([(p.x, p.y, p.z) for p in (marker.pose.position, *marker.points)]).all()


def shown(array, namespace=None):
    added = [marker for marker in array.markers if marker.action == Marker.ADD]
    return (
        [marker for marker in added if marker.ns == namespace] if namespace else {each.ns for each in added}
    )


def test_shapes_survive_the_way_to_markers_and_back():
    q = changed(HEALTHY, q5=0)
    shapes = ArmView(
        ARM, q, analyze(ARM, q), MonitorSettings(focus_joint="joint2"), True, np.ones(6)
    ).shapes()
    array = MarkerSet("base", 1.0).update(shapes, Time())
    assert_valid(array)
    for before, after in zip(shapes, shapes_from_markers(array), strict=True):
        for field in dataclasses.fields(before):
            assert getattr(after, field.name) == pytest.approx(getattr(before, field.name), abs=1e-7)


class Monitor:
    def __init__(self, graph):
        self.graph = graph
        options = {"rate": 10, "frame_prefix": "left/", "joint_state_timeout": 60.0}
        graph.start("singularity_monitor", "left", urdf_file="arm6r", **options)
        self.arrays = graph.record(MarkerArray, f"{NODE}/markers")
        self.reports = graph.record(DiagnosticArray, "/diagnostics")
        self.state = JointState(name=ARM.joint_names, position=HEALTHY)
        self.stream = graph.stream(graph.publisher(JointState, "/left/joint_states"), lambda: self.state, 50)

    def set(self, **values):
        return self.graph.set_parameters(NODE, **values)

    def put(self, q, rates=0.0):
        self.state = JointState(name=ARM.joint_names, position=list(map(float, q)), velocity=[rates] * 6)

    def markers(self, wanted):
        self.arrays.clear()
        array = self.graph.wait_for(lambda: next(filter(wanted, self.arrays), None), "the markers")
        assert_valid(array)
        return array

    def status(self, wanted):
        self.reports.clear()
        statuses = lambda: (report.status[0] for report in self.reports)  # noqa: E731
        return self.graph.wait_for(lambda: next(filter(wanted, statuses()), None), "a status")

    def status_at(self, q, **analysis):
        self.put(q)
        margin = pytest.approx(analyze(ARM, q, **analysis).margin, abs=1e-5)
        return self.status(lambda status: status.values and float(values_of(status)["margin"]) == margin)


def values_of(status):
    return {pair.key: pair.value for pair in status.values}


@pytest.fixture(scope="module")
def running(module_graph):
    return Monitor(module_graph)


@pytest.fixture
def monitor(running):
    running.put(HEALTHY)
    assert running.set(**DEFAULTS, joint_state_timeout=60.0).successful
    running.markers(lambda array: shown(array) == AT_REST)
    return running


def test_a_late_subscriber_sees_everything_while_the_arm_rests(monitor):
    late = monitor.graph.record(MarkerArray, f"{NODE}/markers", 1)
    array = monitor.graph.wait_for(lambda: late, "markers")[0]
    assert shown(array) == AT_REST and len(shown(array, "screw_axes")) == 6
    assert {marker.header.frame_id for marker in array.markers} == {"left/base_link"}


def test_a_singularity_is_marked_and_nothing_is_left_behind(monitor):
    monitor.put(STRETCHED, rates=0.3)
    array = monitor.markers(lambda array: shown(array) == set(NAMESPACES))
    assert shown(array, "label")[0].text == "elbow: cannot move along (0.71, 0, 0.71)"
    monitor.put(HEALTHY)
    after = monitor.markers(lambda array: shown(array) == AT_REST)
    deleted = {(marker.ns, marker.id) for marker in after.markers if marker.action == Marker.DELETE}
    assert deleted >= {(marker.ns, marker.id) for marker in array.markers if marker.ns not in AT_REST}


def test_diagnostics_go_up_and_down_with_hysteresis_and_name_the_family(monitor):
    # For this arm σ / length is about 0.6 of the elbow's angle.
    statuses = [monitor.status_at(changed(HEALTHY, q3=bend)) for bend in (0.095, 0.05, 0.0, 0.095, 0.2)]
    ok, warn, error = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
    assert [status.level for status in statuses] == [ok, warn, error, warn, ok]
    assert [values_of(status)["families"] for status in statuses] == ["", "elbow", "elbow", "elbow", ""]
    assert statuses[2].message.startswith("elbow: cannot move along")
    assert statuses[2].name == "left/singularity_monitor: singularity"


def test_length_point_thresholds_and_focus_change_while_it_runs(monitor):
    q = changed(HEALTHY, q5=0.3)
    assert monitor.status_at(q).level == DiagnosticStatus.OK
    assert monitor.set(
        reference_point="tip", characteristic_length=1, warn_threshold=0.4, focus_joint="joint2"
    ).successful
    status = monitor.status_at(q, length=1.0, point=(0, 0, 0))
    assert (status.level, values_of(status)["families"]) == (DiagnosticStatus.WARN, "wrist")

    def labelled_at_the_tip(array):
        centre = shown(array, "linear_ellipsoid")[0].pose.position
        return "label" in shown(array) and np.allclose((centre.x, centre.y, centre.z), ARM.pose(q)[:3, 3])

    array = monitor.markers(labelled_at_the_tip)
    assert [marker.id for marker in shown(array, "screw_axes") if marker.color.a == 1] == [1]


def test_a_bad_value_is_refused_with_the_reason(monitor):
    for values, words in (
        ({"focus_joint": "elbow"}, "Choices: joint1"),
        ({"reference_point": "hand"}, "wrist, tip"),
        ({"error_threshold": 1.0}, "warn_threshold"),
    ):
        result = monitor.set(**values)
        assert not result.successful and words in result.reason


def test_wild_and_missing_joint_states_are_reported_and_survived(monitor):
    monitor.put([1e308] * 6)
    assert monitor.status(lambda status: "joint1" in status.message).level == DiagnosticStatus.STALE
    monitor.put(HEALTHY, rates=1e308)
    monitor.set(joint_state_timeout=1.0)
    monitor.markers(lambda array: "tool_velocity" in shown(array))
    monitor.put(changed(HEALTHY, q4=np.nan), rates=0.3)
    monitor.set(joint_state_timeout=0.2)
    status = monitor.status(lambda status: status.message == "no recent state of joint4")
    assert status.level == DiagnosticStatus.STALE
    monitor.markers(lambda array: shown(array) == AT_REST)


def test_an_unknown_focus_joint_stops_start_up_with_one_line(graph):
    process = graph.start("singularity_monitor", urdf_file="arm6r", focus_joint="joint9")
    assert process.wait() == 2
    assert process.output.count("\n") == 1 and "'joint9'" in process.output


def test_each_tip_has_its_own_status_and_markers(graph):
    tips = ["left_hand", "right_hand"]
    names = Tree.from_urdf_file(bundled_urdf("two_arms"), tips=tips).joint_names
    graph.start("singularity_monitor", urdf_file="two_arms", tip_links=tips, joint_state_timeout=60.0)
    arrays = graph.record(MarkerArray, "singularity_monitor/markers")
    reports = graph.record(DiagnosticArray, "/diagnostics")
    bent, straight = [0, 1.1, 0, -1.6, 0, 0.5, 0], [0, np.pi / 2, 0, 0, 0, 0.5, 0]
    state = JointState(name=names, position=list(map(float, [0, *bent, *straight])))
    graph.stream(graph.publisher(JointState, "joint_states"), state, 20)
    graph.wait_for(lambda: arrays and reports and reports[-1].status[0].values)
    left, right = reports[-1].status
    assert (left.hardware_id, left.message) == ("left_hand", "healthy")
    assert (right.name, values_of(right)["families"]) == (
        "singularity_monitor: singularity of right_hand",
        "elbow",
    )
    assert_valid(arrays[-1])
    assert len(shown(arrays[-1], "left_hand/screw_axes")) == 8
    assert {"right_hand/label", "left_hand/label"} & shown(arrays[-1]) == {"right_hand/label"}
