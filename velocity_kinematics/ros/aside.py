"""Action servers on a thread of their own: rclpy takes 0.1 s to decode a goal of 5,000 poses."""

import threading
from collections.abc import Iterable

from rclpy.action import ActionServer
from rclpy.node import Node

from velocity_kinematics.ros.spin import NodeExecutor

_SPIN_TIMEOUT = 0.25  # s: the longest that the thread takes to notice its end.


class Aside:
    """Their goal and cancel callbacks run on that thread. Their execute callbacks stay with the node."""

    def __init__(self, node: Node, servers: Iterable[ActionServer]) -> None:
        # An executor serves only whole nodes. This one is hidden, and in the graph the servers stay `node`'s.
        self._holder = Node(
            f"_{node.get_name()}_goals",
            namespace=node.get_namespace(),
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        for server in servers:
            node.remove_waitable(server)
            self._holder.add_waitable(server)
        self._closed = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        self._holder.destroy_node()

    def _spin(self) -> None:
        executor = NodeExecutor()
        executor.add_node(self._holder)
        while not self._closed:
            executor.spin_once(_SPIN_TIMEOUT)
        executor.shutdown()
