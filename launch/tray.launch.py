"""Two simulated arms on one waist carry a tray from side to side."""

import sys

from ament_index_python import get_package_share_path
from launch.actions import ExecuteProcess

from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.ros.launch.actions import config_file, describe_launch
from velocity_kinematics.ros.launch.jobs import flag_argument


def actions(arm):
    example = get_package_share_path(PACKAGE) / "examples" / "carry_tray.py"
    namespace = ["--ros-args", "-r", f"__ns:=/{arm['namespace'].strip('/')}"]
    carrier = ExecuteProcess(
        cmd=[sys.executable, str(example), *namespace], name="carry_tray", output="screen"
    )
    return [*arm.simulated_arm(), *arm.servo_nodes(), *arm.rviz(), *([carrier] if arm.flag("carry") else [])]


def generate_launch_description():
    return describe_launch(
        actions,
        flag_argument("carry", "Whether to run examples/carry_tray.py. With false, send your own commands"),
        urdf_file="two_arms",
        params_file=config_file("two_arms.yaml"),
        launch_rviz="true",
    )
