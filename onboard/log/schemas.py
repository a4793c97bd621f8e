"""What the MCAP log holds. Frequent records are fixed-size CDR with ROS 2 schemas, which plotting tools read."""

import json
import struct
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from onboard.core.settings import Settings
from onboard.operator.journal import Entry
from onboard.runtime.setup import Setup

FORMAT = 1
METADATA = "skyherd"
TICK_TOPIC, DECISION_TOPIC, STATUS_TOPIC, OPERATOR_TOPIC = "/tick", "/decision", "/status", "/operator"

_LITTLE_ENDIAN_CDR = b"\0\1\0\0"
_CODES = {"float64": "d", "float32": "f", "uint32": "I"}


class Header(Settings, frozen=True):
    """The log's metadata record."""

    format: int
    setup: Setup
    bundle: str
    bundle_sha256: str  # of the manifest, which holds the graphs' hashes
    rate_hz: int
    features: int  # in the manoeuvre policy's observation
    modes: tuple[str, ...] = ()  # the names of the numbers in a decision's `mode`, which is there only if they are
    narrated: bool = False  # whether its statuses name the manoeuvre, as those of release 0.1.0 do not


class Status(Settings, frozen=True):
    """Written, as JSON, whenever anything but the time changes."""

    flight_s: float
    state: str
    faults: list[str]
    monitor_mode: str
    monitor_events: list[str]
    leader: int
    mode: str = ""  # of a bundle that flies named modes, while it is engaged
    maneuver: str = ""  # from the manoeuvre filter, while telemetry is fresh


STATUS_SCHEMA, ENTRY_SCHEMA = (
    json.dumps(msgspec.json.schema_components([kind])[1][kind.__name__]).encode() for kind in (Status, Entry)
)


class Record:
    """A message from groups of (type, names, array length). Only the first is 8 bytes wide, so nothing is padded."""

    def __init__(self, name: str, *groups: tuple[str, str, int]) -> None:
        fields = [(kind, field, length) for kind, names, length in groups for field in names.split()]
        self.name = f"skyherd/msg/{name}"
        self.schema = "".join(f"{kind}{f'[{n}]' if n else ''} {field}\n" for kind, field, n in fields).encode()
        layout = struct.Struct("<4s" + "".join(f"{n or 1}{_CODES[kind]}" for kind, _, n in fields))
        self._pack, self.values, self.size = layout.pack, layout.unpack, layout.size
        columns = [(field, "<" + _CODES[kind], (n,) if n else ()) for kind, field, n in fields]
        self._dtype = np.dtype([("_encapsulation", "V4"), *columns])

    def pack(self, *values: float) -> bytes:
        return self._pack(_LITTLE_ENDIAN_CDR, *values)

    def table(self, data: bytes) -> NDArray[Any]:
        """Any number of messages, end to end, as an array with a column for each field."""
        return np.frombuffer(data, self._dtype)[list(self._dtype.names or ())[1:]]


TIMINGS = "control_us maneuver_us allocate_us tick_us"
TIMINGS_SIZE = 4 * len(TIMINGS.split())  # the bytes at the end of a tick that a replay cannot repeat

TICK = Record(
    "Tick",
    ("float64", "flight_s", 0),
    ("uint32", "index frames_in frames_out state faults monitor_mode monitor_events", 0),
    ("float32", "north_m east_m down_m v_north_mps v_east_mps v_down_mps roll_rad pitch_rad yaw_rad", 0),
    ("float32", "p_rps q_rps r_rps airspeed_mps alpha_rad beta_rad load_g", 0),
    ("float32", "aileron elevator rudder throttle", 0),
    ("float32", TIMINGS, 0),
)


def decision_record(header: Header) -> Record:
    """Tracks are named by their addresses, and 0 is none."""
    slots, features = header.setup.slots, header.features
    return Record(
        "Decision",
        ("float64", "flight_s", 0),
        ("uint32", "index followed mode" if header.modes else "index followed", 0),
        ("float32", "heading_step altitude_step speed_step heading_rad altitude_m speed_mps", 0),
        ("float32", "observation", features),
        ("uint32", "track assigned", slots),
        ("float32", "north_m east_m down_m v_north_mps v_east_mps v_down_mps", slots),
    )
