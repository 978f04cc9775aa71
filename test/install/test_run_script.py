"""What ./run says when it cannot work. test_installs.py has the cases that install."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def run(*arguments, **environment):
    bare = {name: value for name, value in os.environ.items() if not name.startswith(("_VELOCITY", "ROS_"))}
    command = [sys.executable, SCRIPTS / "run.py", *arguments]
    return subprocess.run(command, env=bare | environment, capture_output=True, text=True)


@pytest.mark.parametrize("arguments", [(), ("dmeo",), ("exec",)])
def test_a_wrong_command_gets_the_usage_before_anything_is_installed(arguments, tmp_path):
    result = run(*arguments, VELOCITY_KINEMATICS_WORKSPACE=str(tmp_path))
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "exec COMMAND" in result.stderr


def test_missing_build_tools_are_named_in_one_line(tmp_path):
    result = run("exec", "true", VELOCITY_KINEMATICS_WORKSPACE=str(tmp_path), PATH=str(tmp_path))
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "cmake, make, c++" in line or "its wheels need Linux x86_64" in line


@pytest.mark.parametrize(("system", "machine"), [("Darwin", "arm64"), ("Linux", "aarch64")])
def test_a_platform_without_wheels_is_told_what_to_do(system, machine, monkeypatch):
    workspace = runpy.run_path(str(SCRIPTS / "workspace.py"))
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    with pytest.raises(workspace["SetupError"], match=f"not {system} {machine} .*source ROS 2"):
        workspace["check_platform"](None)


def test_a_step_is_one_line_and_one_that_fails_shows_its_end_and_names_its_log(tmp_path, capfd):
    script = runpy.run_path(str(SCRIPTS / "workspace.py"))
    workspace = script["Workspace"](tmp_path, wheels=True)
    chatty = "print('chatter\\n' * 500, flush=True)"
    workspace.run_step("installing", [sys.executable, "-c", chatty])
    assert capfd.readouterr() == ("", "run: installing\n")

    with pytest.raises(script["SetupError"], match=f"installing failed.*{tmp_path / 'install.log'}"):
        workspace.run_step("installing", [sys.executable, "-c", f"{chatty}; exit('the disk is full')"])
    shown = capfd.readouterr().err.splitlines()
    assert (shown[-1], len(shown)) == ("the disk is full", 11)
    assert (tmp_path / "install.log").read_text().count("chatter") == 500
