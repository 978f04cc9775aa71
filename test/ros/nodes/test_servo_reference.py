"""The docs' reference tables and ServoStatus.msg, against the code."""

import re

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rcl_interfaces.srv import ListParameters
from reference_tables import PAGES, updated

from velocity_kinematics import Status
from velocity_kinematics.msg import ServoStatus

# What rclpy and tf2_ros give every node, and the parts of an action.
STANDARD = re.compile(r".*(parameter|type_description|/_action/).*|/rosout|/tf|/tf_static|use_sim_time")


def test_the_message_has_a_constant_for_each_status():
    constants = {
        name: getattr(ServoStatus, name) for name in dir(ServoStatus) if re.fullmatch("[A-Z_]+", name)
    }
    del constants["SLOT_TYPES"]
    assert {name: code for name, code in constants.items() if name[0] != "_"} == {
        s.name: s.value for s in Status
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_are_those_of_the_code(page):
    text = page.read_text(encoding="utf-8")
    assert text == updated(text), "run: ./run exec python test/helpers/reference_tables.py"


def test_the_docs_have_every_topic_service_and_parameter_of_the_running_nodes(graph):
    graph.start("servo_node", urdf_file="arm6r")
    graph.start("sim_arm", urdf_file="arm6r", surface_stiffness=1e4)
    graph.wait_for(lambda: all("ready" in process.output for process in graph.processes), "both nodes")
    probe, page = graph.node, " ".join(each.read_text(encoding="utf-8") for each in PAGES)
    for node, last in [("servo_node", "/servo_node/guide"), ("sim_arm", "/servo_node/wrench")]:
        names = list(graph.call(ListParameters, f"{node}/list_parameters").result.names)

        def endpoints(node=node):
            return [
                name
                for listing in (
                    probe.get_publisher_names_and_types_by_node,
                    probe.get_subscriber_names_and_types_by_node,
                    probe.get_service_names_and_types_by_node,
                )
                for name, _ in listing(node, "/")
            ]

        graph.wait_for(lambda node=node: node in probe.get_node_names(), node)
        graph.wait_for(lambda last=last, endpoints=endpoints: last in endpoints(), last)
        for name in [*names, *endpoints()]:
            spellings = name, name.lstrip("/"), name.replace(f"/{node}/", "~/")
            assert STANDARD.fullmatch(name) or any(f"`{each}`" in page for each in spellings), name
