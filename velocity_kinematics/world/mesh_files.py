"""Finding a mesh's file, and reading it as convex pieces."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np

from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.world.convex import Piece
from velocity_kinematics.world.mesh_formats import MAX_TRIANGLES, READERS
from velocity_kinematics.world.splitting import Hulls

MAX_MESH_BYTES = 100_000_000
# m. No link or obstacle is this large, but one in mm that is read as m often is.
MAX_MESH_SIZE = 1000.0


def find_mesh(name: str, folder: Path | None, package_dirs: Sequence[Path]) -> Path:
    """The file that a URDF in `folder` means. A URDF that came as text has no folder."""
    scheme, _, rest = name.strip().replace("\\", "/").rpartition("://")
    if scheme == "package":
        package, _, inside = rest.partition("/")
        places = [home / inside for home in _homes_of(package, folder, package_dirs)]
    elif scheme in ("", "file"):
        starts = [folder] if folder else [*package_dirs, Path.cwd()]
        places = [start / rest for start in starts]
    else:
        raise InputError(f"the mesh {name!r} is not a path, a file:// or a package:// address")
    for place in places:
        for file in (place, Path(unquote(str(place)))):
            if os.path.isfile(file):
                return file
    looked = ", ".join(dict.fromkeys(map(str, places))) or "nothing, because no package_dirs are given"
    raise InputError(f"the mesh {name!r} was not found. Looked for: {looked}")


def _homes_of(package: str, folder: Path | None, package_dirs: Sequence[Path]) -> list[Path]:
    """Where a package may be: in `package_dirs`, in the ament index, and in the folders above the URDF."""
    homes = []
    for top in package_dirs:
        # A workspace's src folder has its packages at the top, or within repositories.
        nested = (each for depth in ("*/", "*/*/") for each in sorted(top.glob(f"{depth}package.xml")))
        homes += [top / package, *[top] * _is_package(top, package), *sorted(top.glob(f"*/{package}"))]
        homes += [manifest.parent for manifest in nested if _is_package(manifest.parent, package)]
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    homes += [Path(prefix, "share", package) for prefix in prefixes]
    for above in (folder, *folder.parents) if folder else ():
        homes += [*[above] * _is_package(above, package), above / package]
    return homes


def _is_package(folder: Path, package: str) -> bool:
    """A clone's folder often has another name than the package in it."""
    try:
        return package in (folder.name, ElementTree.parse(folder / "package.xml").findtext("name"))
    except (OSError, ElementTree.ParseError):
        return folder.name == package


def read_mesh(file: Path, scale: Sequence[float]) -> Piece:
    """An STL, DAE or OBJ file, with its own unit and then this scale along x, y and z."""
    try:
        status = file.stat()
    except OSError as error:
        raise InputError(f"cannot read the mesh {file}: {error.strerror}") from None
    return _read_mesh(file.absolute(), tuple(scale), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=128)  # Both arms of a robot, and all motors of a hobby arm, share their files.
def _read_mesh(file: Path, scale: tuple[float, ...], size: int, _modified: int) -> Piece:
    what = f"the mesh {file}"
    if size > MAX_MESH_BYTES:
        raise InputError(f"{what} is larger than the limit of {MAX_MESH_BYTES // 1_000_000} MB")
    if not size:
        raise InputError(f"cannot read {what}: it is empty")
    if file.suffix.lower() not in READERS:
        raise InputError(f"cannot read {what}: its name must end in one of {listing(READERS)}")
    try:
        triangles = READERS[file.suffix.lower()](file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {what}: {error}") from None
    return Hulls(checked_triangles(triangles * scale, what), keep=True).piece()


def checked_triangles(triangles: Array, what: str) -> Array:
    """The (k, 3, 3) triangles that a user gave."""
    if len(triangles) > MAX_TRIANGLES:
        raise InputError(f"{what} has {len(triangles):,} triangles; the limit is {MAX_TRIANGLES:,}")
    if not len(triangles):
        raise InputError(f"{what} has no triangles")
    if not np.isfinite(triangles).all():
        raise InputError(f"{what} holds NaN or infinity")
    if (size := np.abs(triangles).max()) > MAX_MESH_SIZE:
        raise InputError(f"{what} reaches {size:,.0f} m from its origin; does it need a scale of 0.001?")
    return triangles
