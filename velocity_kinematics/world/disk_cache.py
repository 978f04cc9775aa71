"""Arrays that took seconds to compute, kept in the user's cache folder for the next process."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray


def kept(key: bytes, compute: Callable[[], Sequence[NDArray[Any]]]) -> Sequence[NDArray[Any]]:
    """What `compute` gives, which must follow from `key`. A damaged or unwritable file only costs time."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    file = home / "velocity_kinematics" / f"{hashlib.sha256(_code() + key).hexdigest()}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), open(file, "rb") as old:
        return list(np.load(old).values())  # The archive has a checksum of each.
    arrays = compute()
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=file.parent, delete=False) as new:
            np.savez(new, *arrays)
        os.replace(new.name, file)  # Another process sees all of it or nothing.
    return arrays


@cache
def _code() -> bytes:
    """A result of another version of this folder's code is not used."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(each.read_bytes() for each in files)).digest()
