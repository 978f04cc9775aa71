"""docs/jobs/force.md and the jobs' configurations agree with the code."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from job_client import ROOT, configured

from velocity_kinematics import JobServo, JobSettings, Servo, ServoSettings
from velocity_kinematics.declare import declarations
from velocity_kinematics.runtime.settings import SupervisorSettings
from velocity_kinematics.sim.sensor import SimSensorSettings
from velocity_kinematics.sim.settings import SimArmSettings

PAGE = (ROOT / "docs/jobs/force.md").read_text(encoding="utf-8")
SETTINGS = {
    "servo_node": (JobSettings, ServoSettings, SupervisorSettings),
    "sim_arm": (SimArmSettings, SimSensorSettings),
}


def test_the_page_has_every_method_of_job_servo():
    methods = [name for name in vars(JobServo).keys() - vars(Servo).keys() if not name.startswith("_")]
    assert [name for name in methods if f"`{name}`" not in PAGE] == []


@pytest.mark.parametrize("node", SETTINGS)
@pytest.mark.parametrize("job", ["teleop", "press", "guide", "look"])
def test_a_configuration_sets_only_declared_parameters_to_valid_values(job, node):
    declared = {name: each for kind in SETTINGS[node] for name, each in declarations(kind).items()}
    values = configured(f"{job}.yaml", node)
    assert values.keys() <= declared.keys()
    for name, value in values.items():
        declared[name].check(name, value)
