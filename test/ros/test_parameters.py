import pytest

rclpy = pytest.importorskip("rclpy", reason="needs ROS 2")

from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.errors import InputError
from velocity_kinematics.ros.parameters import Parameter, Parameters, settings_parameters
from velocity_kinematics.ros.startup import ConfiguredNode, refuse_misspelling

DECLARED = [
    Parameter("rate", 250.0, "Cycles", "Hz", (1, 2000)),
    Parameter("gain", 1.0, "Feedback", range=(0, 10), live=True),
    Parameter("seed", 0, "Of the noise", range=(0, 9)),
    Parameter("output", "position", "Kind", choices=("position", "velocity"), live=True),
    Parameter("start", (), "Posture"),
    Parameter("joints", (), "Order", kind=str),
    Parameter("limit", 1.0, "Each", range=(0, 5), per_joint=True),
]


@pytest.fixture
def make_node(module_graph):
    nodes = []

    def make(*overrides):
        arguments = ["--ros-args", *(word for override in overrides for word in ("-p", override))]
        options = {"start_parameter_services": False, "enable_rosout": False}
        nodes.append(
            rclpy.create_node("subject", context=module_graph.context, cli_args=arguments, **options)
        )
        return nodes[-1]

    yield make
    for node in nodes:
        node.destroy_node()


def set_value(node, name, value):
    return node.set_parameters([rclpy.Parameter(name, value=value)])[0]


def test_whole_numbers_are_taken_for_floats_also_in_lists(make_node):
    values = Parameters(make_node("rate:=500", "start:=[0, 1]", "limit:=[1, 2]", "joints:=[a]"), DECLARED)
    assert repr([values[name] for name in ("rate", "start", "limit", "joints", "seed")]) == repr(
        [500.0, (0.0, 1.0), (1.0, 2.0), ("a",), 0]
    )


@pytest.mark.parametrize(
    ("override", "reason"),
    [
        ("rate:=0", "rate must be in the range 1 to 2000 Hz"),
        ("rate:=0.5", "rate must be in the range 1 to 2000 Hz"),
        ("rate:=.nan", "rate must be"),
        ("rate:=fast", "rate must be a finite number"),
        ("rate:=true", "rate must be a finite number"),
        ("seed:=1.5", "seed must be a whole number"),
        ("output:=effort", "position, velocity"),
        ("start:=1.0", "start must be a list"),
        ("limit:=[1.0, 6.0]", "limit must be in the range 0 to 5"),
    ],
)
def test_a_bad_value_stops_start_up_with_the_reason(make_node, override, reason):
    with pytest.raises(InputError, match=reason):
        Parameters(make_node(override), DECLARED)


def test_a_change_is_applied_only_if_live_valid_and_accepted(make_node):
    applied = []

    def on_change(values):
        if values["output"] == "velocity":
            raise InputError("not while moving")
        applied.append(values["gain"])

    node = make_node()
    values = Parameters(node, DECLARED, on_change)
    assert set_value(node, "gain", 3).successful
    assert "read-only" in set_value(node, "rate", 100.0).reason
    assert "0 to 10" in set_value(node, "gain", 11).reason
    assert set_value(node, "output", "velocity").reason == "not while moving"
    assert applied == [3.0]
    assert (values["gain"], values["rate"], values["output"]) == (3.0, 250.0, "position")


def test_descriptors_carry_unit_range_and_choices(make_node):
    node = make_node()
    Parameters(node, DECLARED)
    rate, output = node.describe_parameters(["rate", "output"])
    assert (rate.description, rate.read_only) == ("Cycles [Hz]", True)
    assert (rate.floating_point_range[0].from_value, rate.floating_point_range[0].to_value) == (1, 2000)
    assert "position, velocity" in output.additional_constraints


def test_a_settings_class_makes_the_round_trip(make_node):
    values = Parameters(make_node("damping:=1"), settings_parameters(ServoSettings))
    assert ServoSettings(**values) == ServoSettings(damping=1.0)


@pytest.mark.parametrize("refused", [{"a": -1.0, "b": 2.0}, {"a": 2.0, "b": -1.0}, {"a": 2.0, "b": "text"}])
def test_if_one_change_of_a_request_is_refused_nothing_changes(make_node, refused):
    node, in_force = make_node(), {"a": 1.0, "b": 1.0}

    def on_change(values):
        if min(values.values()) < 0.0:
            raise InputError("negative")
        in_force.update(values)

    groups = [Parameters(node, [Parameter(name, 1.0, "", live=True)], on_change) for name in "ab"]
    changes = [rclpy.Parameter(name, value=value) for name, value in refused.items()]
    assert not node.set_parameters_atomically(changes).successful
    assert in_force == {**groups[0], **groups[1]} == {"a": 1.0, "b": 1.0}
    assert [each.value for each in node.get_parameters(["a", "b"])] == [1.0, 1.0]


def test_the_start_up_parameters_are_listed_also_with_an_empty_list(module_graph):
    overrides = [rclpy.Parameter("scene.balls.a", value=[1.0]), rclpy.Parameter("output_joints")]
    node = ConfiguredNode("subject", context=module_graph.context, parameter_overrides=overrides)
    node.destroy_node()
    assert node.startup == {"scene.balls.a": [1.0], "output_joints": None}


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("workcel.planes.table", "workcell.planes.table"),
        ("Workspace.planes.table", "workcell.planes.table"),
        ("workcell/planes/table", "workcell.planes.table"),
        ("planes.table", "workcell.planes.table"),
        ("sceen.boxes.bin", "scene.boxes.bin"),
        ("controller.left.topic", "controllers.left.topic"),
        ("controllers.left.topik", "controllers.left.topic"),
        ("tool_offsets.hand", "tool_offset.hand"),
        ("moveitservo.scale.linear", "moveit_servo.scale.linear"),
        ("max_linear_sped", "max_linear_speed"),
    ],
)
def test_a_misspelt_name_is_refused_with_the_nearest_spelling(name, meant):
    with pytest.raises(InputError, match=f"did you mean '{meant}'"):
        refuse_misspelling(name, ["max_linear_speed", "controllers.left.topic"])


@pytest.mark.parametrize("name", ["axis_linear.x", "linear_scale/x", "controller_manager.rate", "lag"])
def test_another_node_s_name_in_a_shared_file_is_let_through(name):
    assert refuse_misspelling(name, ["max_linear_speed"]) is None
