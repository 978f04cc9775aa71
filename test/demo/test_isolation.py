import socket

import pytest

from velocity_kinematics import VelocityKinematicsError
from velocity_kinematics.demo.isolation import PrivateDomain


def test_a_domain_that_is_claimed_or_has_a_participant_is_never_chosen(monkeypatch):
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF")
    first = PrivateDomain()
    assert first.environment["ROS_DOMAIN_ID"] == str(first.id) != "0"
    assert first.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert "ROS_STATIC_PEERS" not in first.environment

    monkeypatch.setattr("velocity_kinematics.demo.isolation.DOMAINS", [first.id])
    with pytest.raises(VelocityKinematicsError, match="no ROS domain"):
        PrivateDomain()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as participant:
        participant.bind(("127.0.0.1", 7410 + 250 * first.id))
        first.release()
        with pytest.raises(VelocityKinematicsError, match="no ROS domain"):
            PrivateDomain()
