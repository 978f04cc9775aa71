"""The arms that ship with the package."""

from pathlib import Path

from velocity_kinematics.errors import InputError

PACKAGE = "velocity_kinematics"
BUNDLED_ARMS = ("arm6r", "arm7r", "two_arms", "arm6r_gripper", "mobile_arm")


def bundled_urdf(name: str) -> Path:
    """The URDF or xacro file of one of `BUNDLED_ARMS`."""
    if name not in BUNDLED_ARMS:
        raise InputError(f"no bundled arm {name!r}; choose from {', '.join(BUNDLED_ARMS)}")
    package = Path(__file__).resolve().parent
    # An install has the folder inside the Python package; the checkout has it alongside.
    folder = package / "urdf" if (package / "urdf").is_dir() else package.parent / "urdf"
    return min(folder.glob(f"{name}.urdf*"))


def locate_urdf(name_or_path: str) -> Path:
    """The file that a user means by a bundled arm's name or by a path."""
    return bundled_urdf(name_or_path) if name_or_path in BUNDLED_ARMS else Path(name_or_path).expanduser()
