"""Which link of each tip `~/elbow_target` draws."""

from collections.abc import Sequence

from velocity_kinematics.control.tasks.task import LinkTask
from velocity_kinematics.errors import InputError, listing
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree

_WRIST_JOINTS = 3
_FULL_ARM = 6  # Joints. With fewer, there is no telling how many of them are the wrist's.


def elbow_tasks(arm: Chain | Tree, links: str | Sequence[str]) -> dict[str, LinkTask]:
    """A task without a wish for each tip that has an elbow. `links` has one for each tip, or none."""
    links = [links] if links and isinstance(links, str) else links
    if links and len(links) != len(arm.tips):
        raise InputError(f"elbow_link must name one link for each of {listing(arm.tips)}, not {len(links)}")
    named = dict(zip(arm.tips, links, strict=False))
    elbows = {tip: named.get(tip) or _forearm(chain) for tip, chain in arm.chains.items()}
    try:
        return {tip: LinkTask(arm, link, None) for tip, link in elbows.items() if link}
    except InputError as error:
        raise InputError(f"elbow_link: {error}") from error


def _forearm(chain: Chain) -> str | None:
    """The link of the last joint before the wrist. Counting from the tip passes over a rail or a waist."""
    joints = [axis.joint for axis in chain.geometry.axes if axis.joint in chain.joint_names]
    if chain.robot is None or len(joints) < _FULL_ARM:
        return None
    return chain.robot.joint(joints[-1 - _WRIST_JOINTS]).child
