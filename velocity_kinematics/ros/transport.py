"""Two settings of Fast DDS without which commands are lost. Neither changes whom a node discovers.

No shared memory: before Fast DDS first writes to another process's, it checks that the reader is alive. If
that one is idle, it sleeps for 0.33 s under a lock that every publisher of the process needs.

Frequent announcements: a program that starts often misses the answer to its own first announcement, and gets
no second one. All that it publishes is then lost until the node next announces itself, by default after 3 s.

Point clouds do better without shared memory too. A publisher's is a tenth of the size of one cloud, so it
overwrites the first fragments unless the reader gets a core at once. A socket's buffer is the reader's own.
"""

import os
import socket
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rclpy.utilities import get_rmw_implementation_identifier

from velocity_kinematics.errors import InputError

_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PROFILES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")  # From version 3, and before.
_FOUND_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")  # In the working folder.
_LOOPBACK = "127.0.0.1"
_ANNOUNCEMENT_PERIOD = 100_000_000  # ns: less than a new publisher takes to learn of the topics in any case.

_PROFILE = """<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors><transport_descriptor>
    <transport_id>udp</transport_id><type>UDPv4</type>{buffer}
    <maxInitialPeersRange>32</maxInitialPeersRange>{interfaces}
  </transport_descriptor></transport_descriptors>
  <participant profile_name="velocity_kinematics" is_default_profile="true">
    <rtps>{transports}<builtin>{announcements}{peers}</builtin></rtps>
  </participant>
</profiles>
"""
_ANNOUNCEMENTS = f"""<discovery_config>
  <leaseAnnouncement><sec>0</sec><nanosec>{_ANNOUNCEMENT_PERIOD}</nanosec></leaseAnnouncement>
</discovery_config>"""
# What rmw_fastrtps sets up for the range LOCALHOST, less the shared memory: peers, and no multicast.
_ONLY_UDP = """<userTransports><transport_id>udp</transport_id></userTransports>
<useBuiltinTransports>false</useBuiltinTransports>"""
_ONLY_PEERS = """<metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>
<initialPeersList>{}</initialPeersList>"""
_ONLY_LOOPBACK = f"<interfaceWhiteList><address>{_LOOPBACK}</address></interfaceWhiteList>"
_BUFFER = "<receiveBufferSize>{}</receiveBufferSize>"


def dds_environment(
    environment: Mapping[str, str], folder: Path, announce: bool = False, buffer: int = 0
) -> dict[str, str]:
    """The variables to change in `environment`. They may name a profile, which is written into `folder`.

    `announce` is for a node that takes commands, and `buffer` for large messages: the bytes to ask of the
    system for each socket. A user's own profile is never replaced.
    """
    if not get_rmw_implementation_identifier().startswith("rmw_fastrtps"):
        return {}
    changes = {} if environment.get(_TRANSPORTS) else {_TRANSPORTS: "UDPv4"}
    if any(map(environment.get, _PROFILES)) or any(map(os.path.exists, _FOUND_PROFILES)):
        return changes
    parts = defaultdict(str, announcements=_ANNOUNCEMENTS if announce else "")
    if buffer and changes:  # The built-in transport would keep the system's default.
        parts |= {"buffer": _BUFFER.format(buffer), "transports": _ONLY_UDP}
    loopback_only = environment.get("ROS_LOCALHOST_ONLY") == "1"
    if loopback_only or environment.get(_RANGE) == "LOCALHOST":
        # For these two, rmw_fastrtps always adds shared memory. So the profile takes their place.
        # Should it not be loaded, the process has no transport, and reaches no one instead of everyone.
        changes = {_RANGE: "SYSTEM_DEFAULT", _TRANSPORTS: "NONE"}
        hosts = environment.get("ROS_STATIC_PEERS", "").split(";")
        if loopback_only:
            changes["ROS_LOCALHOST_ONLY"], parts["interfaces"], hosts = "0", _ONLY_LOOPBACK, []
        locators = "".join(map(_locator, [_LOOPBACK, *filter(None, hosts)]))
        parts |= {"transports": _ONLY_UDP, "peers": _ONLY_PEERS.format(locators)}
    profile = folder / "fastdds.xml"
    profile.write_text(_PROFILE.format_map(parts), "utf-8")
    return changes | dict.fromkeys(_PROFILES, str(profile))


@contextmanager
def dds_settings(announce: bool, buffer: int = 0) -> Iterator[None]:
    """Around `rclpy.init` and the making of the first node, which is when Fast DDS reads its settings.

    Later children get the user's own settings, since the profile is then gone.
    """
    with TemporaryDirectory() as folder:
        changes = dds_environment(os.environ, Path(folder), announce, buffer)
        before = {name: os.environ[name] for name in changes if name in os.environ}
        os.environ.update(changes)
        try:
            yield
        finally:
            for name in changes:
                del os.environ[name]
            os.environ.update(before)


def _locator(host: str) -> str:
    try:
        return f"<locator><udpv4><address>{socket.gethostbyname(host)}</address></udpv4></locator>"
    except OSError as error:
        raise InputError(f"ROS_STATIC_PEERS names {host!r}, which has no address: {error}") from None
