"""For RViz: the line that each tool will draw on the route in force."""

import numpy as np
from builtin_interfaces.msg import Time
from visualization_msgs.msg import MarkerArray

from velocity_kinematics.display.glyphs import VIOLET, Glyph
from velocity_kinematics.model.arrays import Array
from velocity_kinematics.model.group import JointGroup
from velocity_kinematics.ros.arm_node import LATCHED, ArmNode
from velocity_kinematics.ros.markers import MarkerSet

_POINTS = 100  # A straight line of the joints is a curve of the tool.
_WIDTH = 0.005  # m


class RouteMarkers:
    def __init__(self, node: ArmNode, arm: JointGroup) -> None:
        self._arm, self._markers = arm, MarkerSet(node.frame_id(arm.base), lifetime=0.0)
        self._publisher = node.create_publisher(MarkerArray, "~/route", LATCHED)
        self._shown: Array | None = None

    def show(self, route: Array | None) -> None:
        """Only a change is published."""
        if route is not self._shown:
            self._shown = route
            self._publisher.publish(self._markers.update([] if route is None else self._lines(route), Time()))

    def _lines(self, route: Array) -> list[Glyph]:
        way = np.append(0.0, np.linalg.norm(np.diff(route, axis=0), axis=1).cumsum())
        places = np.linspace(0.0, way[-1], _POINTS)
        postures = np.column_stack([np.interp(places, way, joint) for joint in route.T])
        return [
            Glyph("route", number, "line", chain.pose(postures)[:, :3, 3], VIOLET, _WIDTH)
            for number, chain in enumerate(self._arm.chains.values())
        ]
