"""Installed executables as child processes, for the demo, the tests and the benchmarks."""

import codecs
import contextlib
import json
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from signal import SIGINT, SIGKILL
from typing import Any

from ament_index_python import get_package_prefix

GRACE = 5.0  # s for a process to end by itself after SIGINT.


def node_command(package: str, executable: str, parameters: Mapping[str, Any], file: Path) -> list[str]:
    """The command that starts a node, open to more ROS arguments. Its parameters are written to `file`."""
    command = [str(Path(get_package_prefix(package), "lib", package, executable)), "--ros-args"]
    if parameters:
        # JSON is YAML with every string quoted. PyYAML would leave the axis y bare, and ROS read it as true.
        text = json.dumps({"/**": {"ros__parameters": parameters}}, default=os.fspath, ensure_ascii=False)
        file.write_text(text, encoding="utf-8")
        command += ["--params-file", str(file)]
    return command


class Process:
    """A child in a process group of its own, with stdout and stderr in one file."""

    def __init__(self, command: Sequence[str | Path], environment: Mapping[str, str], log: Path) -> None:
        self.command = [str(word) for word in command]
        self._log = log
        with open(log, "wb") as output:
            self.popen = subprocess.Popen(
                # setpriv, of util-linux, has the kernel tell the child when we die, even by SIGKILL.
                ["setpriv", "--pdeathsig", "TERM", *self.command],
                env=environment,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        return codecs.utf_8_decode(self._log.read_bytes())[0]  # The last character may be half written.

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait(self, timeout: float = 60.0) -> int:
        """The exit status."""
        return self.popen.wait(timeout)

    def stop(self, number: int = SIGINT) -> int:
        self.signal(number)
        return self.wait()


def end_all(processes: Iterable[Process]) -> None:
    """End the processes and their children. They are asked first: a killed Fast DDS leaks shared memory."""
    every = list(processes)
    for process in every:
        process.signal(SIGINT)
    for process in every:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(GRACE)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.popen.pid, SIGKILL)
        process.wait()
