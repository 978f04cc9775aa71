"""The environment of ./run: a virtual environment with ROS 2 in reach, and a colcon build of the checkout.

Each of the two steps leaves a stamp when it has finished, which holds a digest of its inputs. A step
runs again when its stamp differs, and from nothing when the stamp is missing, as after an interruption.
"""

import fcntl
import hashlib
import importlib.util
import os
import platform
import shutil
import site
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

PACKAGE = "velocity_kinematics"
CHECKOUT = Path(__file__).resolve().parent.parent
SITE_PACKAGES = Path("lib", f"python{sysconfig.get_python_version()}", "site-packages")
WHEEL_PYTHONS = ((3, 10), (3, 14))  # The oldest and the newest that the ROS 2 wheels are built for.
APT_HINT = "on Debian or Ubuntu: sudo apt install build-essential cmake python3-dev python3-venv"
ACTIVE = "_VELOCITY_KINEMATICS_ACTIVE"  # The checkout whose environment a process is already in.
LOG_LINES_SHOWN = 10  # Of a step that failed: pip and colcon end with the cause.

COMPILED = ("package.xml", "CMakeLists.txt", "cmake", "action", "msg", "srv")  # An edit needs a build.
LINKED = ("launch", "config", "urdf", "rviz", "examples")  # Installed as links: only a new name needs one.


class SetupError(Exception):
    """What went wrong and what to do about it, in one line."""


def prepare_environment() -> dict[str, str]:
    """Install and build whatever is out of date, and return the environment to run commands in."""
    if os.environ.get(ACTIVE) == str(CHECKOUT):
        return dict(os.environ)
    distro = os.environ.get("ROS_DISTRO")
    check_platform(distro)
    root = Path(os.environ.get("VELOCITY_KINEMATICS_WORKSPACE") or CHECKOUT / ".workspace").resolve()
    workspace = Workspace(root / (distro or "wheels"), wheels=not distro)
    try:
        workspace.update()
    except OSError as error:
        raise SetupError(f"{error}; VELOCITY_KINEMATICS_WORKSPACE chooses another folder") from error
    return workspace.run_environment()


def check_platform(distro: str | None) -> None:
    """Refuse a machine on which neither the sourced ROS 2 nor the wheels can work."""
    if distro:
        if not importlib.util.find_spec("rclpy"):
            raise SetupError(
                f"ROS_DISTRO is {distro}, but {sys.executable} has no rclpy: "
                "source ROS 2's setup.bash with no other Python active, or unset ROS_DISTRO"
            )
        return
    oldest, newest = WHEEL_PYTHONS
    machine = f"{platform.system()} {platform.machine()}"
    if machine != "Linux x86_64" or not oldest <= sys.version_info[:2] <= newest:
        raise SetupError(
            f"no ROS 2 is sourced, and its wheels need Linux x86_64 with Python 3.{oldest[1]} to "
            f"3.{newest[1]}, not {machine} with {platform.python_version()}: source ROS 2 Humble or newer, "
            "or use `pip install .` for the library alone"
        )


def check_build_tools() -> None:
    missing = [tool for tool in ("cmake", "make", "c++") if not shutil.which(tool)]
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("Python.h")
    if not importlib.util.find_spec("ensurepip"):
        missing.append("venv")
    if missing:
        raise SetupError(f"the build needs {', '.join(missing)} ({APT_HINT})")


def files_under(names: Iterable[str]) -> list[Path]:
    paths = [path for name in names for path in (CHECKOUT / name, *(CHECKOUT / name).rglob("*"))]
    return sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def stamp_of(path: Path) -> str | None:
    return path.read_text() if path.exists() else None


def prepend(environment: dict[str, str], name: str, *paths: Path) -> None:
    environment[name] = os.pathsep.join(filter(None, [*map(str, paths), environment.get(name)]))


def say(message: str) -> None:
    print(f"run: {message}", file=sys.stderr, flush=True)


class Workspace:
    """One folder that holds the virtual environment and the build for one ROS 2."""

    def __init__(self, root: Path, wheels: bool) -> None:
        self.root = root
        self.wheels = wheels
        self.venv = root / "venv"
        self.colcon = root / "colcon"
        self.source = self.colcon / "src" / PACKAGE
        self.log = root / "install.log"
        names = ["tools.txt", "ros-wheels.txt"] if wheels else ["tools.txt"]
        self.requirements = [CHECKOUT / "requirements" / name for name in names]

    def update(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        with open(self.root / "lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("waiting for another ./run to finish its install")
                fcntl.flock(lock, fcntl.LOCK_EX)
            # A pip or colcon that outlives us, if we are killed, holds the lock until it ends.
            os.set_inheritable(lock.fileno(), True)
            self._install()
            self._build()

    def run_environment(self) -> dict[str, str]:
        environment = self._build_environment()
        prefix = self.colcon / "install" / PACKAGE
        prepend(environment, "PATH", prefix / "bin", prefix / "lib" / PACKAGE)
        prepend(environment, "AMENT_PREFIX_PATH", prefix)
        prepend(environment, "LD_LIBRARY_PATH", prefix / "lib")
        # The source comes before its installed copy, so a new module needs no build.
        prepend(environment, "PYTHONPATH", self.colcon / "python", prefix / SITE_PACKAGES)
        environment[ACTIVE] = str(CHECKOUT)
        return environment

    def _build_environment(self) -> dict[str, str]:
        environment = dict(os.environ, VIRTUAL_ENV=str(self.venv))
        prepend(environment, "PATH", self.venv / "bin")
        if self.wheels:
            # Left over from another environment of wheels, it would keep this one from finding its libraries.
            environment.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
            prepend(environment, "AMENT_PREFIX_PATH", self.venv)
            prepend(environment, "CMAKE_PREFIX_PATH", self.venv)
        return environment

    def _install(self) -> None:
        ros = None if self.wheels else getattr(importlib.util.find_spec("rclpy"), "origin", None)
        place = digest(self.root, sys.base_prefix, sys.version, ros)
        wanted = place + digest([path.read_bytes() for path in self.requirements])
        stamp = self.venv / "stamp"
        found = stamp_of(stamp)
        if found == wanted:
            return
        check_build_tools()
        say(f"setting up {self.root}, which takes a few minutes and is done once")
        stamp.unlink(missing_ok=True)
        if not (found and found.startswith(place)):
            shutil.rmtree(self.colcon, ignore_errors=True)
            self.run_step(
                "making a virtual environment", [sys.executable, "-m", "venv", "--clear", self.venv]
            )
        python = self.venv / "bin" / "python"
        files = [argument for path in self.requirements for argument in ("-r", path)]
        step = f"installing {'ROS 2 from wheels and ' if self.wheels else ''}the Python tools"
        self.run_step(step, [python, "-m", "pip", "install", "--disable-pip-version-check", *files])
        if self.wheels:
            self.run_step("adapting the wheels", [python, CHECKOUT / "scripts" / "adapt_wheels.py"])
        else:
            # What ROS 2 imports from its own Python, behind our pinned packages.
            (self.venv / SITE_PACKAGES / "sourced_ros.pth").write_text("\n".join(site.getsitepackages()))
        stamp.write_text(wanted)

    def _build(self) -> None:
        wanted = digest([(path, path.read_bytes()) for path in files_under(COMPILED)], files_under(LINKED))
        stamp = self.colcon / "stamp"
        found = stamp_of(stamp)
        if found == wanted:
            return
        if found is None:
            shutil.rmtree(self.colcon, ignore_errors=True)
        stamp.unlink(missing_ok=True)
        # CMake refuses a virtual environment inside the source folder, so it is shown a folder of links.
        links = [self.source / name for name in (*COMPILED, *LINKED, PACKAGE)]
        for link in [*links, self.colcon / "python" / PACKAGE]:
            link.parent.mkdir(parents=True, exist_ok=True)
            if link.resolve() != CHECKOUT / link.name:
                link.unlink(missing_ok=True)
                link.symlink_to(CHECKOUT / link.name)
        python = str(self.venv / "bin" / "python")
        build = [python, "-m", "colcon", "--log-level=error", "build", "--symlink-install"]
        build += ["--event-handlers", "desktop_notification-"]
        cmake = ["--no-warn-unused-cli", "-Wno-dev", "-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={python}"]
        build += ["--cmake-force-configure", "--cmake-args", *cmake]
        self.run_step("building the package with colcon", build, self.colcon)
        stamp.write_text(wanted)

    def run_step(self, step: str, command: Sequence[str | Path], folder: Path | None = None) -> None:
        """Announce a step in one line, and run it with its output in the log."""
        say(step)
        with self.log.open("w") as log:
            status = subprocess.call(
                command,
                cwd=folder,
                env=self._build_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                close_fds=False,
            )
        if status:
            ending = self.log.read_bytes().splitlines(keepends=True)[-LOG_LINES_SHOWN:]
            sys.stderr.buffer.writelines(ending)
            raise SetupError(f"{step} failed. Its whole output is in {self.log}. The next run starts afresh")
