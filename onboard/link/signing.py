"""MAVLink 2 message signing.

Unlike pymavlink's, it believes a timestamp only after the signature, follows the clock, and refuses every frame that
was signed before it started.
"""

import time
from hashlib import sha256
from hmac import compare_digest
from pathlib import Path

from onboard.core import settings
from onboard.core.errors import UserError

KEY_SIZE = 32
SIGNATURE_SIZE = 13
STAMPS_PER_S = 100_000

_EPOCH_UNIX_S = 1_420_070_400  # 1 January 2015
_NEW_STREAM_SLACK = 60 * STAMPS_PER_S
_LAST_STAMP = (1 << 48) - (1 << 42)  # leaves a year's room, so that no peer can make our own count overflow


def load_key(path: Path) -> bytes:
    """A key file holds 32 bytes, or the same as 64 hexadecimal digits."""
    raw = settings.read_bytes(path)
    try:
        key = raw if len(raw) == KEY_SIZE else bytes.fromhex(raw.decode("utf-8-sig"))
    except ValueError:
        key = b""
    if len(key) != KEY_SIZE:
        raise UserError(
            f"{path}: a signing key is {KEY_SIZE} bytes, or {2 * KEY_SIZE} hexadecimal digits saved as UTF-8"
        )
    if not any(key):
        raise UserError(f"{path}: a key of all zeros means no signing in MAVLink; use a random one")
    return key


def _clock() -> int:
    return time.time_ns() // (1_000_000_000 // STAMPS_PER_S) - _EPOCH_UNIX_S * STAMPS_PER_S


class Signer:
    """`floor` is a timestamp that nothing accepted before a restart has passed."""

    def __init__(self, key: bytes, floor: int = 0) -> None:
        self._key = key
        self.timestamp = self._floor = max(floor, _clock())
        self._streams: dict[bytes, int] = {}

    def sign(self, frame: bytes) -> bytes:
        self.timestamp = max(self.timestamp + 1, _clock())
        frame += (self.timestamp << 8).to_bytes(7, "little")  # the low byte is the link id
        return frame + sha256(self._key + frame).digest()[:6]

    def verify(self, frame: bytes) -> bool:
        if not compare_digest(sha256(self._key + frame[:-6]).digest()[:6], frame[-6:]):
            return False
        stream, stamp = frame[5:7] + frame[-13:-12], int.from_bytes(frame[-12:-6], "little")
        last = self._streams.get(stream) or max(self._floor, self.timestamp - _NEW_STREAM_SLACK)
        if not last < stamp < _LAST_STAMP:
            return False
        self._streams[stream] = stamp
        if stamp > self.timestamp:
            self.timestamp = stamp
        return True
