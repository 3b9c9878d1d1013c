"""Chooses the Fast DDS profile, and so the transport, that each node uses.

Shared memory fails silently between two users, and after systemd has deleted its files at a logout.
UDP does not, and on loopback it is as fast, but only if the kernel lets a socket hold whole frames.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal

from weldcrawler.core.resources import resource

# udp: our nodes receive over UDP. shared: they receive through shared memory.
Transport = Literal["udp", "shared"]

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
FRAME_BUFFER = 4194304  # bytes that the UDP profiles ask for
BUFFER_LIMIT = Path("/proc/sys/net/core/rmem_max")
FRAMELESS_NODES = "gate", "drive", "adhesion"


def profile(transport: Transport, network: bool) -> str:
    scope = "" if network else "-local"
    kind = "-udp" if transport == "udp" else ""
    return str(resource(f"config/fastdds{scope}{kind}.xml"))


def frame_transport() -> Transport:
    """For a node that may receive frames."""
    try:
        return "udp" if int(BUFFER_LIMIT.read_text()) >= FRAME_BUFFER else "shared"
    except OSError:  # older kernels hide the limit from a container
        return "shared"


def choose_for_node(name: str) -> None:
    """Give UDP to a node that handles no frames, unless its profile is not one of ours.

    Call it before ROS starts.
    """
    if name not in FRAMELESS_NODES:
        return
    for network in (False, True):
        if os.environ.get(PROFILE_VARIABLE) == profile("shared", network):
            os.environ[PROFILE_VARIABLE] = profile("udp", network)
