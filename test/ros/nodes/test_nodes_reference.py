"""config/nodes.yaml and docs/reference/nodes.md say what the code does."""

import re
from pathlib import Path

import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from velocity_kinematics.analysis.monitor import MonitorSettings
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.declare import declarations
from velocity_kinematics.msg import Jacobians
from velocity_kinematics.ros.arm_node import ARM_PARAMETERS
from velocity_kinematics.runtime.settings import SupervisorSettings

ROOT = Path(__file__).resolve().parents[3]
ARM = {parameter.name: parameter.declaration for parameter in ARM_PARAMETERS}


@pytest.mark.parametrize(
    ("section", "declared"),
    [
        ("/**", ARM | declarations(MonitorSettings)),
        ("/**/servo_node", declarations(ServoSettings) | declarations(SupervisorSettings)),
    ],
)
def test_the_configuration_holds_the_defaults(section, declared):
    values = yaml.safe_load((ROOT / "config" / "nodes.yaml").read_bytes())[section]["ros__parameters"]
    assert values == {name: declared[name].default for name in values}


def test_the_page_has_jacobian_nodes_message_fields_in_a_table():
    first_cells = re.findall(
        r"^\|([^|]+)\|", (ROOT / "docs/reference/nodes.md").read_text("utf-8"), re.MULTILINE
    )
    named = set(re.findall(r"`(\w+)`", " ".join(first_cells)))
    assert set(Jacobians.get_fields_and_field_types()) - named == set()
