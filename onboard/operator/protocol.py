"""What an operator and a runtime say to each other. It imports nothing heavy."""

import struct
import zlib
from enum import IntEnum
from typing import NamedTuple

from onboard.link.messages import ENGAGE, TUNNEL, Layout, Message, mavlink
from onboard.runtime.setup import MAX_ADDRESS

APPROVE: int = mavlink.MAV_CMD_DO_FOLLOW  # the track, and seconds or 0. Track 0 revokes every approval
REVOKE: int = mavlink.MAV_CMD_USER_1  # the track
LIST: int = mavlink.MAV_CMD_USER_2  # the lowest track to list
HOLD: int = mavlink.MAV_CMD_DO_PAUSE_CONTINUE  # 0 holds, and 1 resumes
RECALL: int = mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH

ANSWER = Layout("command_ack", "command result result_param2 target_system target_component")

LISTING = 0xA502  # a TUNNEL payload type from the experimental range
PAGE_ROWS = 6
_HEAD, _ROW = struct.Struct("<BBB?I"), struct.Struct("<IBBHiihBB")
_HASHED = 0xF80000  # the tracks that have no 24-bit address of their own are numbered from here


def hashed_address(identity: bytes) -> int:
    """The same on every vehicle of a team, and exact in a command's 32-bit float."""
    return _HASHED | zlib.crc32(identity) & MAX_ADDRESS - _HASHED


def command_for(action: str, track: int) -> tuple[int, int]:
    """The command and its first parameter."""
    return {
        "approve": (APPROVE, track),
        "revoke": (REVOKE, track),
        "hold": (HOLD, 0),
        "resume": (HOLD, 1),
        "recall": (RECALL, 0),
        "release": (ENGAGE, 0),
        "engage": (ENGAGE, 1),
    }[action]


class Category(IntEnum):
    UNKNOWN = 0
    CREWED = 1
    UAV = 2


class Source(IntEnum):
    ADSB = 0
    REMOTE_ID = 1
    MAVLINK = 2


class Order(IntEnum):
    FOLLOW = 0
    HOLD = 1
    RECALL = 2


class Refusal(IntEnum):
    """An answer's `result_param2`."""

    NONE = 0
    BAD_NUMBER = 1
    NO_SUCH_TRACK = 2
    NOT_A_UAV = 3


class Row(NamedTuple):
    track: int
    category: int
    source: int
    approved_s: int  # left
    lat_e7: int
    lon_e7: int
    altitude_m: int  # above the field
    speed_mps: int
    course_2deg: int


class Page(NamedTuple):
    state: int
    order: int
    mode: int
    more: bool
    followed: int
    rows: list[Row]

    def message(self, system: int, component: int) -> Message:
        data = _HEAD.pack(*self[:-1]) + b"".join(_ROW.pack(*row) for row in self.rows)
        return TUNNEL(LISTING, system, component, len(data), data)

    @classmethod
    def read(cls, payload: bytes) -> "Page | None":
        kind, _, _, length, data = TUNNEL.unpack(payload)
        if kind != LISTING:
            return None
        starts = range(_HEAD.size, min(length, len(data)) - _ROW.size + 1, _ROW.size)
        return cls._make((*_HEAD.unpack_from(data), [Row(*_ROW.unpack_from(data, start)) for start in starts]))
