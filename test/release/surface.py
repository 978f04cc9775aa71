"""The public surface as it is now, as `{name: value}` tables that a release's tables are compared with.

`python test/release/surface.py FOLDER` writes the tables of a new release. Then delete from `python.json`
each constructor, member and argument that the docs do not show: only what they show is promised.
"""

import argparse
import dataclasses
import enum
import inspect
import json
import runpy
import sys
import tempfile
from pathlib import Path
from unittest import mock

import velocity_kinematics
from velocity_kinematics.cli.main import make_parser

ROOT = Path(__file__).resolve().parents[2]
SRDF = '<robot name="arm6r"><group name="arm"><chain base_link="base_link" tip_link="tool0"/></group></robot>'
MOVEIT = {
    "moveit_servo.move_group_name": "arm",
    "moveit_servo.is_primary_planning_scene_monitor": True,  # Accepted, though it is not declared.
    "robot_description_semantic": SRDF,
}
# Each node's name, executable and parameters.
NODES = {
    "servo_node": ("servo_node", {}),
    "jacobian_node": ("jacobian_node", {}),
    "singularity_monitor": ("singularity_monitor", {}),
    "sim_arm": ("sim_arm", {"force_sensor": True}),
    "two_tips": ("servo_node", {"urdf_file": "two_arms", "tip_links": ["left_hand", "right_hand"]}),
    "stand_in": ("servo_node", MOVEIT),
}
LAUNCH_MODULES = (
    "launch",
    "launch.actions",
    "launch.logging",
    "launch.substitutions",
    "launch.substitutions.substitution_failure",
    "launch_ros.actions",
    "launch_ros.parameter_descriptions",
    "launch_ros.substitutions",
)


def arguments(name, function):
    """Each argument's place, if it may be given by position, and its default."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name == "self":
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name}({each.name}) place", place
        yield f"{name}({each.name})", "required" if each.default is each.empty else repr(each.default)


def members(name, cls):
    if issubclass(cls, enum.Enum):
        yield from ((f"{name}.{member.name}", member.value) for member in cls)
    elif issubclass(cls, Exception):
        yield from ((f"{name} is a {base.__name__}", True) for base in cls.__mro__[1:])
    else:
        yield from arguments(name, cls)
        fields = [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
        for member in sorted({*fields, *dir(cls)}):
            if not member.startswith("_"):
                yield f"{name}.{member}", True
                value = getattr(cls, member, None)
                if inspect.isfunction(value) or inspect.ismethod(value):
                    yield from arguments(f"{name}.{member}", value)


def python():
    table = {}
    for name in velocity_kinematics.__all__:
        value = getattr(velocity_kinematics, name)
        table[name] = True
        table.update(members(name, value) if inspect.isclass(value) else arguments(name, value))
    return table


def interfaces():
    table = {}
    for file in [*ROOT.glob("msg/*.msg"), *ROOT.glob("srv/*.srv")]:
        for part, text in enumerate(file.read_text("utf-8").split("\n---\n")):
            for words in filter(None, (line.partition("#")[0].split() for line in text.splitlines())):
                name, _, value = words[1].partition("=")
                table[f"{file.name} {part} {name}"] = f"{words[0]} {value}".strip()
    return table


def flags(name, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, inner in action.choices.items():
                yield from flags(f"{name} {command}", inner)
        else:
            for flag in action.option_strings or [action.dest]:
                yield f"{name} {flag}", repr(action.default)
                yield from ((f"{name} {flag} {choice}", True) for choice in action.choices or ())


def command_line():
    return dict(flags("velocity-kinematics", make_parser()))


def demo():
    from velocity_kinematics.demo.main import parse_arguments

    with mock.patch.object(argparse.ArgumentParser, "parse_args", lambda parser, *_: parser):
        return dict(flags("demo", parse_arguments()))


def launch_arguments():
    """Read with stand-ins for `launch`, so that they are held where it is not installed too."""
    stand_ins = {name: mock.MagicMock() for name in LAUNCH_MODULES}
    declare, table = stand_ins["launch.actions"].DeclareLaunchArgument, {}
    stand_ins["launch.substitutions"].LaunchConfiguration = lambda name, default: default
    with mock.patch.dict(sys.modules, stand_ins):
        for name in [name for name in sys.modules if name.startswith("velocity_kinematics.ros.launch")]:
            del sys.modules[name]
        for file in ROOT.glob("launch/*.launch.py"):
            declare.reset_mock()
            runpy.run_path(str(file))["generate_launch_description"]()
            for (name,), options in declare.call_args_list:
                table[f"{file.name} {name}"] = Path(options["default_value"]).name
                table.update(
                    (f"{file.name} {name} {choice}", True) for choice in options.get("choices") or ()
                )
    return table


def nodes(graph):
    """The topics, services and parameters of the running nodes."""
    from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
    from rclpy.parameter import parameter_value_to_python

    started = [
        graph.start(executable, remap=[f"__node:={node}"], **{"urdf_file": "arm6r", **given})
        for node, (executable, given) in NODES.items()
    ]
    graph.wait_for(lambda: all("ready" in process.output for process in started), "the nodes")
    table = {}
    for node in NODES:
        names = graph.call(ListParameters, f"{node}/list_parameters").result.names
        values = graph.call(GetParameters, f"{node}/get_parameters", GetParameters.Request(names=names))
        about = graph.call(
            DescribeParameters, f"{node}/describe_parameters", DescribeParameters.Request(names=names)
        )
        for name, value, descriptor in zip(names, values.values, about.descriptors, strict=True):
            value = parameter_value_to_python(value)
            if name != "start_type_description_service":  # rclpy's own, in some distributions.
                table[f"{node} parameter {name}"] = (
                    value if isinstance(value, str | float | int) else list(value)
                )
                if not descriptor.read_only:
                    table[f"{node} parameter {name} is live"] = True
    return table


def endpoints(graph):
    probe = graph.node
    kinds = {
        "publishes": probe.get_publisher_names_and_types_by_node,
        "subscribes to": probe.get_subscriber_names_and_types_by_node,
        "serves": probe.get_service_names_and_types_by_node,
    }
    return {
        f"{node} {kind} {name}": types[0]
        for node in set(NODES) & set(probe.get_node_names())
        for kind, ask in kinds.items()
        for name, types in ask(node, "/")
        if not types[0].startswith(("rcl_interfaces", "type_description_interfaces"))
    }


def write(folder, name, table):
    (folder / f"{name}.json").write_text(json.dumps(table, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))  # Only for this import, or launch/ would pass for ROS 2's package.
    from scenarios.ros_graph import Graph

    del sys.path[0]

    for read in (python, interfaces, command_line, demo, launch_arguments):
        write(Path(sys.argv[1]), read.__name__, read())
    with tempfile.TemporaryDirectory() as scratch:
        graph = Graph(Path(scratch))
        try:
            write(Path(sys.argv[1]), "nodes", nodes(graph))
            graph.spin_for(2.0)
            write(Path(sys.argv[1]), "endpoints", endpoints(graph))
        finally:
            graph.close()
