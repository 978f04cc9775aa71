"""A ROS domain that nothing else uses, so that a demo or a test can never command a real arm."""

import os
import random
import socket

from velocity_kinematics.errors import VelocityKinematicsError

DOMAINS = range(1, 101)  # 0 is everybody's default, and the ports of higher ones are Linux's ephemeral ports.

# The RTPS standard gives each domain a block of UDP ports.
FIRST_PORT, PORTS_PER_DOMAIN = 7400, 250
PARTICIPANT_PORTS = range(10, 42, 2)  # Within a block: where its first 16 participants listen.
CLAIM_PORT = 249  # Within a block: only a 120th participant would want it, so holding it is our lock.

# Settings that could widen discovery beyond this machine.
DISCOVERY_SETTINGS = (
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
)


def _bind(port: int) -> socket.socket:
    bound = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        bound.bind(("127.0.0.1", port))
    except OSError:
        bound.close()
        raise
    return bound


class PrivateDomain:
    """Claims an unused domain until `release`, and confines this process and its children to loopback.

    Pass `id` to `rclpy.init`, and `environment` to child processes.
    """

    def __init__(self) -> None:
        for name in DISCOVERY_SETTINGS:
            os.environ.pop(name, None)
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        if os.environ.get("ROS_DISTRO") == "humble":  # It knows only the older setting, of which others warn.
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        candidates = [domain for domain in DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
        for domain in random.SystemRandom().sample(candidates, len(candidates)):
            block = FIRST_PORT + PORTS_PER_DOMAIN * domain
            try:
                for port in PARTICIPANT_PORTS:
                    _bind(block + port).close()
                self._claim = _bind(block + CLAIM_PORT)
            except OSError:
                continue
            self.id = domain
            return
        raise VelocityKinematicsError(f"no ROS domain from {DOMAINS[0]} to {DOMAINS[-1]} is free on loopback")

    @property
    def environment(self) -> dict[str, str]:
        return dict(os.environ, ROS_DOMAIN_ID=str(self.id))

    def release(self) -> None:
        self._claim.close()
