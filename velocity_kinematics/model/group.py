"""An arm with one tip or several."""

from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.tree import Tree

JointGroup = Chain | Tree
"""Both have a `JointSet`'s members, `tips`, `chains` and `size`."""
