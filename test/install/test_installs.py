"""Each way to install the last commit, used with its clone gone. Run with `./run test -m install`."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).resolve().parents[2]
NODES = ("jacobian_node", "servo_node", "singularity_monitor", "sim_arm")
INSTALL_TIMEOUT = 1200  # s, for a slow network on a loaded machine.
REACH = (
    "import velocity_kinematics as vk;"
    "print(vk.__file__, vk.Chain.from_urdf_file(vk.bundled_urdf('arm6r')).pose([0] * 6)[0, 3].round(6))"
)

COLLISIONS = """
import velocity_kinematics as vk
try:
    model = vk.CollisionModel(vk.Chain.from_urdf_file(vk.bundled_urdf("arm6r")))
    model.add(vk.Ball("lamp", (0.55, 0, 0.3), 0.01))
    print(*model.contacts([0] * 6, 0.0)[0].names)
except vk.VelocityKinematicsError as error:
    print(error)
"""


def without_our_build(environment):
    """The same ROS 2 and tools, but no way to the checkout or to what ./run built from it."""
    paths = ("PATH", "PYTHONPATH", "AMENT_PREFIX_PATH", "LD_LIBRARY_PATH")
    return environment | {
        name: os.pathsep.join(part for part in environment[name].split(os.pathsep) if "/colcon/" not in part)
        for name in paths
    }


def without_ros(environment):
    ours = (
        "PYTHONPATH",
        "LD_LIBRARY_PATH",
        "AMENT_",
        "CMAKE_",
        "ROS_DISTRO",
        "_ROS",
        "_VELOCITY",
        "VELOCITY",
    )
    return {name: value for name, value in environment.items() if not name.startswith(ours)}


def check(*command, cwd, env):
    result = subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, text=True, timeout=INSTALL_TIMEOUT
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def clone(destination):
    subprocess.run(["git", "clone", "--quiet", ROOT, destination], check=True)
    return destination


def check_library_and_command_line(prefix, folder, environment):
    """`prefix` is the start of a command that runs the rest in the install."""
    location, reach = check(*prefix, "python", "-c", REACH, cwd=folder, env=environment).rsplit(maxsplit=1)
    assert Path(location).is_relative_to(folder)
    assert reach == "0.9"
    report = check(*prefix, "velocity-kinematics", "inspect", "arm7r", "--json", cwd=folder, env=environment)
    assert "joint7" in json.dumps(json.loads(report))


def check_the_collision_extra(prefix, requirement, folder, environment):
    """Without it, the error names it. `requirement` is what pip is then told to install."""
    assert "[collision]" in check(*prefix, "python", "-c", COLLISIONS, cwd=folder, env=environment)
    check(folder / "venv/bin/pip", "install", requirement, cwd=folder, env=environment)
    assert "lamp" in check(*prefix, "python", "-c", COLLISIONS, cwd=folder, env=environment)


def check_nodes(prefix, graph):
    from std_msgs.msg import Float64MultiArray
    from visualization_msgs.msg import MarkerArray

    jacobians = graph.record(Float64MultiArray, "jacobian_node/space")
    markers = graph.record(MarkerArray, "singularity_monitor/markers")
    nodes = [graph.run([*prefix, node, "--ros-args", "-p", "urdf_file:=arm7r"]) for node in NODES]
    graph.wait_for(
        lambda: jacobians and markers and all("ready" in node.output for node in nodes), "the nodes"
    )
    assert len(jacobians[0].data) == 6 * 7
    assert [node.stop() for node in nodes] == [0] * len(NODES)
    return nodes


def make_venv(folder, environment):
    """The start of a command that runs in it."""
    check(sys._base_executable, "-m", "venv", "venv", cwd=folder, env=environment)
    return ["env", f"PATH={folder / 'venv' / 'bin'}:{os.defpath}"]


def test_colcon_builds_and_tests_a_clone_in_another_workspace(graph, tmp_path):
    # colcon's setup scripts do not quote the path of their Python, and that of ours may hold a space.
    python = {"COLCON_PYTHON_EXECUTABLE": sys._base_executable}
    graph.environment = environment = without_our_build(graph.environment) | python
    clone(tmp_path / "src" / "velocity_kinematics")
    check("colcon", "build", cwd=tmp_path, env=environment)
    some_tests = environment | {"PYTEST_ADDOPTS": "-k 'test_layout or test_jacobian_node'"}
    check("colcon", "test", "--return-code-on-test-failure", cwd=tmp_path, env=some_tests)
    shutil.rmtree(tmp_path / "src")
    shutil.rmtree(tmp_path / "build")

    script = 'source install/setup.bash && PATH="$PWD/install/$0/lib/$0:$PATH" exec "$@"'
    sourced = ["bash", "-c", script, "velocity_kinematics"]
    check_library_and_command_line(sourced, tmp_path, environment)
    assert "lamp" in check(*sourced, "python", "-c", COLLISIONS, cwd=tmp_path, env=environment)
    jacobian_node, *_ = check_nodes(sourced, graph)
    assert "is not available" not in jacobian_node.output


def test_a_wheel_works_alone_on_numpy_1_26_and_its_nodes_work_beside_rclpy(graph, tmp_path):
    graph.environment = environment = without_ros(graph.environment)
    venv = make_venv(tmp_path, environment)
    source = clone(tmp_path / "source")
    check(*venv, "pip", "wheel", "--no-deps", source, cwd=tmp_path, env=environment)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("*.whl")
    numpy = "numpy==1.26.4" if sys.version_info < (3, 13) else "numpy"  # 1.26 has no wheels after 3.12.
    check(*venv, "pip", "install", wheel, numpy, cwd=tmp_path, env=environment)
    check_library_and_command_line(venv, tmp_path, environment)
    assert list(tmp_path.glob("venv/lib/*/site-packages/velocity_kinematics/py.typed"))

    ros = ROOT / "requirements" / "ros-wheels.txt"
    check(*venv, "pip", "install", numpy, "-r", ros, cwd=tmp_path, env=environment)
    jacobian_node, servo_node, *_ = check_nodes(venv, graph)
    assert jacobian_node.output.count("velocity_kinematics.msg is not available") == 1
    assert servo_node.output.count("[collision]") == 1
    check_the_collision_extra(venv, f"{wheel}[collision]", tmp_path, environment)


def test_pip_installs_from_a_git_url(tmp_path):
    environment = without_ros(os.environ)
    venv = make_venv(tmp_path, environment)
    source = clone(tmp_path / "source")
    check(tmp_path / "venv/bin/pip", "install", f"git+{source.as_uri()}", cwd=tmp_path, env=environment)
    source.rename(moved := tmp_path / "moved")
    check_library_and_command_line(venv, tmp_path, environment)
    check_the_collision_extra(
        venv, f"velocity_kinematics[collision] @ git+file://localhost{moved}", tmp_path, environment
    )


def test_run_repairs_an_interrupted_install_in_a_path_with_a_space(graph, tmp_path):
    graph.environment = environment = without_ros(without_our_build(graph.environment))
    checkout = clone(tmp_path / "my robots" / "velocity kinematics")
    run = [checkout / "run", "exec"]
    for progress in ("installing ROS 2", "building the package"):
        attempt = graph.run([*run, "true"])
        graph.wait_for(lambda: progress in attempt.output or not attempt.running, progress, INSTALL_TIMEOUT)  # noqa: B023
        os.killpg(attempt.popen.pid, signal.SIGINT)
        assert attempt.wait() == 130
        assert "Run it again" in attempt.output

    check_library_and_command_line(run, tmp_path, environment)
    check(
        *run, "python", "-c", "from velocity_kinematics.msg import Jacobians", cwd=checkout, env=environment
    )
    check_nodes(run, graph)
    again = graph.run([*run, "true"])
    assert (again.wait(), again.output) == (0, "")
    assert check("git", "status", "--porcelain", cwd=checkout, env=environment) == ""
