"""The nodes' own settings for Fast DDS: no shared memory, frequent announcements, and no wider discovery."""

import os
import socket
from contextlib import suppress
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import JointState

from scenarios.ros_graph import uses_shared_memory
from velocity_kinematics.demo.isolation import FIRST_PORT, PORTS_PER_DOMAIN
from velocity_kinematics.ros import transport

LAST_PEER_PORT = 10 + 2 * 31  # Within a domain's block: where its 32nd participant listens.


def first_port(graph):
    """The port of the domain's multicast discovery."""
    return FIRST_PORT + PORTS_PER_DOMAIN * int(graph.environment["ROS_DOMAIN_ID"])


def sockets_of(pid):
    """The address, as Linux writes it, and the port of each of a process's UDP sockets."""
    own = {os.path.basename(os.path.realpath(file)) for file in Path(f"/proc/{pid}/fd").iterdir()}
    rows = (line.split() for line in Path("/proc/net/udp").read_text().splitlines()[1:])
    return [(row[1][:8], int(row[1][9:], 16)) for row in rows if f"socket:[{row[9]}]" in own]


@pytest.mark.parametrize("loopback_only", [False, True])
def test_a_node_on_localhost_uses_neither_shared_memory_nor_multicast(graph, loopback_only):
    graph.environment |= {"ROS_LOCALHOST_ONLY": "1"} if loopback_only else {}
    states = graph.record(JointState, "joint_states")
    pid = graph.start("sim_arm", urdf_file="arm6r").popen.pid
    graph.wait_for(lambda: states, "joint states")
    assert uses_shared_memory(os.getpid()) and not uses_shared_memory(pid)
    addresses, ports = zip(*sockets_of(pid), strict=True)
    assert first_port(graph) not in ports
    assert not loopback_only or set(addresses) == {"0100007F"}


def test_the_servo_keeps_announcing_itself_also_to_static_peers(graph):
    """At Fast DDS's own rate, 25 announcements take nearly a minute."""
    graph.environment |= {"ROS_STATIC_PEERS": "127.0.0.2", "ROS_LOCALHOST_ONLY": "0"}
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.2", first_port(graph) + LAST_PEER_PORT))
        peer.setblocking(False)
        graph.start("servo_node", urdf_file="arm6r")
        heard = []

        def count():
            with suppress(BlockingIOError):
                heard.append(peer.recv(4))
            return heard.count(b"RTPS")

        graph.wait_for(count, "an announcement")
        graph.wait_for(lambda: count() >= 25, "more announcements", timeout=30.0)


@pytest.mark.parametrize(
    "environment",
    [
        {},
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"},
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
    ],
    ids=str,
)
def test_what_the_user_has_set_is_kept(environment, tmp_path):
    changes = transport.dds_environment(environment, tmp_path)
    assert not changes.keys() & {*environment, "ROS_AUTOMATIC_DISCOVERY_RANGE"}
    assert "FASTDDS_BUILTIN_TRANSPORTS" in environment or changes["FASTDDS_BUILTIN_TRANSPORTS"] == "UDPv4"


def test_another_middleware_keeps_its_range(monkeypatch, tmp_path):
    monkeypatch.setattr(transport, "get_rmw_implementation_identifier", lambda: "rmw_cyclonedds_cpp")
    assert transport.dds_environment({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, tmp_path) == {}


def test_a_node_s_children_get_the_user_s_settings(monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    before = dict(os.environ)
    with transport.dds_settings(announce=True):
        assert os.environ != before
    assert os.environ == before
