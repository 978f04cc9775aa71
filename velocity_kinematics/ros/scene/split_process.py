"""The process that splits meshes for `servo_node`. A thread would hold Python's lock for many cycles."""

from __future__ import annotations

import os
import pickle
import select
import subprocess
import sys
from contextlib import suppress

from velocity_kinematics.errors import InputError
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.splitting import Hulls

_IDLE = 5.0  # s without a mesh, after which the process ends and frees its memory.
_NICENESS = 5  # The cycle comes first.


class SplitProcess:
    """For one thread, which waits for each answer."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def hulls(self, triangles: Array) -> Hulls:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if self._process and self._process.poll() is None:
                return _ask(self._process, triangles)
        if self._closed:
            raise InputError("the node has ended")
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the servo.
            )
            return _ask(self._process, triangles)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise InputError(f"the process that splits meshes gave no answer ({error!r})") from None

    def close(self) -> None:
        self._closed = True
        if self._process:
            self._process.kill()


def _ask(process: subprocess.Popen[bytes], triangles: Array) -> Hulls:
    assert process.stdin is not None
    assert process.stdout is not None
    pickle.dump(triangles, process.stdin)
    process.stdin.flush()
    hulls: Hulls = pickle.load(process.stdout)
    return hulls


def _serve() -> None:
    os.nice(_NICENESS)
    with suppress(EOFError, OSError):
        while select.select([sys.stdin], [], [], _IDLE)[0]:
            pickle.dump(Hulls(pickle.load(sys.stdin.buffer)).completed(), sys.stdout.buffer)
            sys.stdout.flush()


if __name__ == "__main__":
    _serve()
