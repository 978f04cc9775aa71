"""What the launch files share: their arguments, and the actions that start our nodes from them."""

import os
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from ament_index_python import PackageNotFoundError, get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.logging import launch_config
from launch.substitutions.substitution_failure import SubstitutionFailure
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

from velocity_kinematics.bundled import PACKAGE, locate_urdf
from velocity_kinematics.errors import InputError, check_choice, listing
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.ros.launch.viewer import (
    parse_xacro_args,
    robot_description,
    rviz_arguments,
    rviz_prefix,
)
from velocity_kinematics.ros.transport import dds_environment

DRIVERS = ("ur", "franka", "kinova", "xarm", "so101")  # Each has config/NAME.yaml.
# Name, default and description. A launch file may give other defaults.
ARGUMENTS = (
    ("urdf_file", "", "A URDF or xacro file, or arm6r or arm7r. Empty: the robot_description topic"),
    ("xacro_args", "", "The arguments of a xacro file, as in 'ur_type:=ur5e name:=ur'"),
    ("base_link", "", "The link that the chain starts from. Empty: the URDF's root"),
    ("tip_link", "", "The link that the chain ends at. Empty: tool0, else the only leaf"),
    ("params_file", "", "The nodes' parameters. The four arguments above, where not empty, override it"),
    ("arm", "", f"The settings for a maker's driver: {listing(DRIVERS)}. Your params_file overrides them"),
    ("namespace", "", "The namespace of every node and topic"),
    ("launch_rviz", "false", "Whether to start RViz"),
    ("handle", "false", "Whether each tip has a handle in RViz, which moves the arm when it is dragged"),
    ("use_sim_time", "false", "Whether the nodes follow /clock"),
)
ARM_ARGUMENTS = ("urdf_file", "xacro_args", "base_link", "tip_link")
FLAGS = ("true", "false", "True", "False")


def config_file(name: str) -> str:
    """The path of a file in the package's config/."""
    return str(get_package_share_path(PACKAGE) / "config" / name)


def parameter_files(params_file: str, driver: str, distribution: str) -> list[Path]:
    """In rising order of priority: a file of ours, those for the driver, and a file of the user's."""
    if driver:
        check_choice("arm", driver, DRIVERS)
    folder = Path(config_file(""))
    files = [folder / f"{driver}.yaml"] if driver else []
    # NAME.DISTRIBUTION.yaml holds from that distribution on. Their names follow the alphabet.
    files += [
        each for each in sorted(folder.glob(f"{driver}.*.yaml")) if each.suffixes[0][1:] <= distribution
    ]
    if params_file:
        given = Path(params_file).expanduser()
        files.insert(0 if given.parent == folder else len(files), given)
    return files


def describe_launch(
    actions: Callable[["ArmLaunch"], Iterable[Action]], *arguments: DeclareLaunchArgument, **defaults: str
) -> LaunchDescription:
    """The shared arguments with these `defaults`, further `arguments`, and the `actions` for their values."""
    defaults = {"params_file": config_file("nodes.yaml"), **defaults}
    shared = [
        DeclareLaunchArgument(
            name,
            default_value=defaults.get(name, default),
            description=description,
            choices=FLAGS if default in FLAGS else None,
        )
        for name, default, description in ARGUMENTS
    ]
    start = OpaqueFunction(function=lambda context: list(actions(ArmLaunch(context))))
    return LaunchDescription([*shared, *arguments, start])


class ArmLaunch:
    """The values of the launch arguments, as `arm["tip_link"]`, and the actions that follow from them."""

    def __init__(self, context: LaunchContext) -> None:
        self._context = context
        self._arguments: dict[str, str] = dict(context.launch_configurations)
        self._namespace = "/".join(
            part.strip("/") for part in (self._arguments.get("ros_namespace", ""), self["namespace"]) if part
        )
        self._files = parameter_files(self["params_file"], self["arm"], os.environ.get("ROS_DISTRO", ""))
        self._sections = [section for file in self._files for section in _read_sections(file).items()]

    def __getitem__(self, name: str) -> str:
        return self._arguments[name]

    def flag(self, name: str) -> bool:
        return self[name].lower() == "true"

    def require(self, package: str, executable: str) -> None:
        """Refuse a missing program now. launch finds out while others start, and leaves those running."""
        try:
            ExecutableInPackage(executable, package).perform(self._context)
        except (PackageNotFoundError, SubstitutionFailure):
            raise InputError(f"{executable}, of the ROS package {package}, is not installed") from None

    def node(self, executable: str, **parameters: Any) -> Node:
        """One of our nodes. These `parameters` win over the file's. If it ends, so does the launch."""
        given = {name: self[name] for name in ARM_ARGUMENTS if self[name]} | parameters
        ended = Shutdown(reason=f"{executable} ended")
        return self.other_node(PACKAGE, executable, given, on_exit=ended)

    def environment(self) -> dict[str, str]:
        """The variables that keep another package's node off shared memory. Ours see to that themselves."""
        return dds_environment(os.environ, Path(launch_config.log_dir))

    def other_node(self, package: str, executable: str, parameters: dict[str, Any], **options: Any) -> Node:
        """Any package's node, with our namespace, clock and parameter file. `options` go to `Node`."""
        self.require(package, executable)
        # Text is marked as such, or launch would read it as YAML.
        values = {
            name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
            for name, value in parameters.items()
        }
        return Node(
            package=package,
            executable=executable,
            namespace=f"/{self._namespace}",
            parameters=[*self._files, {"use_sim_time": self.flag("use_sim_time"), **values}],
            **{"name": executable, "output": "screen", **options},
        )

    def servo_nodes(self, **servo_parameters: Any) -> list[Node]:
        """The three nodes that go beside a driver."""
        handle = {"handle": True} if self.flag("handle") else {}
        servo = self.node("servo_node", **handle, **servo_parameters)
        return [self.node("jacobian_node"), servo, self.node("singularity_monitor")]

    def simulated_arm(self, **parameters: Any) -> list[Node]:
        """robot_state_publisher and sim_arm, with the joints off the chain, so that every link has a pose."""
        return [self.state_publisher(), self.node("sim_arm", publish_other_joints=True, **parameters)]

    def state_publisher(self, description: str | None = None) -> Node:
        """robot_state_publisher, for the arm's file or for this URDF text."""
        parameters = {"robot_description": description or self.description}
        name = "robot_state_publisher"
        return self.other_node(name, name, parameters, additional_env=self.environment())

    def rviz(self) -> list[Action]:
        """RViz, if `launch_rviz` asks for it. A robot's own computer often has none, and runs without."""
        if not self.flag("launch_rviz"):
            return []
        try:
            self.require("rviz2", "rviz2")
        except InputError as error:
            return [LogInfo(msg=f"going on without RViz: {error}")]
        base = self.chain.base if self._arm("urdf_file") else self._arm("base_link")
        wheels = self._configured("base") or {}
        if wheels.get("kind") or self._configured("base.kind"):
            base = wheels.get("odom_frame") or self._configured("base.odom_frame") or "odom"
        frame_prefix = self._arm("frame_prefix")
        options = {
            "arguments": rviz_arguments(frame_prefix + base if base else None),
            "prefix": None if base else rviz_prefix(frame_prefix),
            "exec_name": "rviz2",
        }
        return [self.other_node("rviz2", "rviz2", {}, name=None, output="log", **options)]

    @property
    def urdf(self) -> Path:
        if not self._arm("urdf_file"):
            raise InputError("this launch file needs urdf_file")
        return locate_urdf(self._arm("urdf_file"))

    @cached_property
    def description(self) -> str:
        """The arm's file as URDF text, with xacro expanded."""
        words = self._arguments.get("xacro_args") or self._configured("xacro_args") or ()
        return robot_description(self.urdf, parse_xacro_args(words))

    @cached_property
    def chain(self) -> Chain:
        """With several tips, the one to the first."""
        tip = self._arm("tip_link") or (self._configured("tip_links") or [None])[0]
        return Chain.from_urdf(self.description, self._arm("base_link") or None, tip)

    def _arm(self, name: str) -> str:
        return str(self._arguments.get(name) or self._configured(name) or "")

    def _configured(self, name: str) -> Any:
        """What the parameter file gives this parameter of servo_node, or None."""
        full_name = "/" + f"{self._namespace}/servo_node".lstrip("/")
        found = None
        for pattern, parameters in self._sections:
            if fnmatchcase(full_name, ("/" + pattern.lstrip("/")).replace("/**", "*")):
                found = parameters.get(name, found)
        return found


def _read_sections(file: Path) -> dict[str, dict[str, Any]]:
    """A parameter file's `ros__parameters`, by the pattern of node names that each stands under."""
    try:
        tree = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError) as error:  # For a missing file, launch_ros would only warn, and go on.
        raise InputError(f"cannot read params_file: {' '.join(str(error).split())}") from None
    if not (sections := _sections(tree, "")):
        raise InputError(f"{file.name} has no ros__parameters; {config_file('nodes.yaml')} shows the form")
    return sections


def _sections(tree: object, pattern: str) -> dict[str, dict[str, Any]]:
    sections = {}
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters" and isinstance(branch, dict):
            sections[pattern] = branch
        else:
            sections |= _sections(branch, f"{pattern}/{str(key).strip('/')}")
    return sections
