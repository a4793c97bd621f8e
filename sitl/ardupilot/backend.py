"""ArduPilot's JSON protocol: a packet of servo outputs in, a line of sensor readings out, in lockstep."""

import struct
from collections.abc import Callable

import msgspec

from sitl.airframes import RATE_HZ
from sitl.ardupilot.aircraft import Launched

FRAMES_A_STEP = 5  # ArduPlane's gyroscopes must be read well above its 50 Hz loop

_START = struct.Struct("<HHI4H")  # magic, the frame rate that it would like, frame count, the first outputs
_SIZES = {18458: 40, 29569: 72}  # by magic: 16 or 32 outputs


class Backend:
    def __init__(self, launch: Callable[[], Launched]) -> None:
        self.aircraft, self._launch = launch(), launch
        self.frames = self.restarts = self.ignored = 0
        self._count, self._answer = -1, b""

    @property
    def time_s(self) -> float:
        return self.frames / (FRAMES_A_STEP * RATE_HZ)

    def answer(self, packet: bytes) -> bytes | None:
        """A repeated packet gets the same answer, and a count that goes back puts the aircraft on its rail again."""
        if _SIZES.get(int.from_bytes(packet[:2], "little")) != len(packet):
            self.ignored += 1
            return None
        _, _, count, *pulses_us = _START.unpack_from(packet)
        if count == self._count:
            return self._answer
        if count < self._count:
            self.aircraft, self.frames = self._launch(), 0
            self.restarts += 1
        if (part := self.frames % FRAMES_A_STEP) == 0:
            self.aircraft.step(pulses_us)
        self.frames += 1
        readings = {"timestamp": self.time_s} | self.aircraft.sense((part + 1) / FRAMES_A_STEP)
        self._count, self._answer = count, b"\n" + msgspec.json.encode(readings) + b"\n"
        return self._answer
