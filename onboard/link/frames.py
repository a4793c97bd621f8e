"""Between bytes and MAVLink 2 frames."""

import struct
from collections.abc import Iterable

from fastcrc.crc16 import mcrf4xx

from onboard.link.messages import Message, mavlink
from onboard.link.signing import SIGNATURE_SIZE, Signer

# Message id, sender's system and component, the payload at its full length, and the frame as it travelled.
Frame = tuple[int, int, int, bytes, bytes]

_MARKER: int = mavlink.PROTOCOL_MARKER_V2
_KEY_CHANGE: int = mavlink.MAVLINK_MSG_ID_SETUP_SIGNING  # it holds a secret key, which must reach no log
_HEADER = struct.Struct("<BBBBBBBHB")
_HEADER_SIZE = _HEADER.size
_SHORTEST = _HEADER_SIZE + 2
_KNOWN: dict[int, tuple[bytes, int]] = {
    message_id: (bytes([kind.crc_extra]), kind.unpacker.size) for message_id, kind in mavlink.mavlink_map.items()
}


def frame_size(start: bytes) -> int:
    """The length of the frame that begins with these three bytes."""
    return _SHORTEST + start[1] + SIGNATURE_SIZE * (start[2] & 1)


class Encoder:
    def __init__(self, system: int, component: int, signer: Signer | None = None) -> None:
        self._system, self._component, self._signer = system, component, signer
        self._sequence = 0

    def encode(self, messages: Iterable[Message]) -> list[bytes]:
        signer, frames = self._signer, []
        for message_id, payload in messages:
            payload = payload.rstrip(b"\0") or b"\0"
            frame = (
                _HEADER.pack(
                    _MARKER,
                    len(payload),
                    signer is not None,
                    0,
                    self._sequence,
                    self._system,
                    self._component,
                    message_id & 0xFFFF,
                    message_id >> 16,
                )
                + payload
            )
            frame += mcrf4xx(frame[1:] + _KNOWN[message_id][0]).to_bytes(2, "little")
            frames.append(signer.sign(frame) if signer else frame)
            self._sequence = (self._sequence + 1) & 0xFF
        return frames


class Decoder:
    """Passes on only frames with a known id, a good checksum and, given a signer, a good signature."""

    def __init__(self, signer: Signer | None = None, *, stream: bool = False) -> None:
        self._signer, self._stream = signer, stream
        self._rest = b""  # of a stream: a frame that has not all arrived
        self.malformed = self.unauthentic = 0

    def decode(self, data: bytes) -> list[Frame]:
        if self._rest:
            data, self._rest = self._rest + data, b""
        signer, frames, size = self._signer, [], len(data)
        start = data.find(_MARKER)
        while 0 <= start <= size - _SHORTEST:
            _, length, flags, _, _, system, component, low, high = _HEADER.unpack_from(data, start)
            message_id, crc_at = low | high << 16, start + _HEADER_SIZE + length
            end = crc_at + 2 + SIGNATURE_SIZE * flags
            if flags <= 1 and (known := _KNOWN.get(message_id)):
                if end > size:
                    if self._stream:
                        break
                elif mcrf4xx(data[start + 1 : crc_at] + known[0]) == data[crc_at] | data[crc_at + 1] << 8:
                    raw = data[start:end]
                    if signer is not None and not (flags and signer.verify(raw)):
                        self.unauthentic += 1
                    elif message_id != _KEY_CHANGE:
                        payload = data[start + _HEADER_SIZE : crc_at].ljust(known[1], b"\0")
                        frames.append((message_id, system, component, payload, raw))
                    start = data.find(_MARKER, end)
                    continue
            # The marker may have been any other byte of a damaged frame, so its length is not believed.
            self.malformed += 1
            start = data.find(_MARKER, start + 1)
        if self._stream and start >= 0:
            self._rest = data[start:]
        return frames
