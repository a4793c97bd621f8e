"""Other aircraft, from their reports, in the numbered slots that the pilot reads."""

import math
import struct

import numpy as np

from onboard.core.geodesy import LocalFrame
from onboard.core.layout import FOLLOWABLE, REPORT_SIZE, TEAMMATE, TIME, TRACK_SIZE, TRAFFIC
from onboard.core.picture import Picture
from onboard.link.encoding import GONE_S, HAS_CLIMB, HAS_POSITION, HAS_VELOCITY, IS_SIMULATED
from onboard.link.messages import TRACK, mavlink
from onboard.runtime.clock import VehicleClock
from onboard.runtime.setup import MAX_ADDRESS, Setup

_UAV: int = mavlink.ADSB_EMITTER_TYPE_UAV
_STAMP_FLAGS: int = IS_SIMULATED | mavlink.ADSB_FLAGS_VALID_SQUAWK
_STAMP_RANGE_S = 30
AHEAD_S = 0.5  # our clock lags by this much at most, when its own messages are lost
_RAD_PER_CDEG = math.radians(0.01)
_REPORT = struct.Struct(f"{REPORT_SIZE}d")


class Tracks:
    """The team has the first slots. Only a simulated UAV is followable; anything else is traffic."""

    def __init__(self, setup: Setup, frame: LocalFrame, clock: VehicleClock, max_age_s: float, kept_s: float) -> None:
        """A track is flown on for `max_age_s` after its last report, and keeps its slot for `kept_s`."""
        slots, self._members = setup.slots, len(setup.team)
        self.slot_of = {system: slot for slot, system in enumerate(setup.team)}
        self.addresses = setup.team + [0] * (slots - self._members)
        self.own_slot = self.slot_of[setup.system]
        self.reports = np.full((1, slots, REPORT_SIZE), np.nan)
        self.picture = Picture(
            np.zeros((1, slots, TRACK_SIZE)),
            np.zeros((1, slots), np.bool_),
            np.full((1, slots), TRAFFIC),
            np.zeros(1, np.int64),
            np.array([self.own_slot]),
        )
        self.picture.kind[0, : self._members] = TEAMMATE
        self.gone: set[int] = set()  # slots
        self.full_s = -math.inf  # when a track last found no slot
        self._frame, self._clock, self._max_age_s, self._kept_s = frame, clock, max_age_s, kept_s
        self._memory, self._kind = self.reports.data.cast("B"), self.picture.kind[0].data
        self._times = [-math.inf] * slots
        self._free = list(range(slots - 1, self._members - 1, -1))

    def read(self, payload: bytes, now_s: float) -> None:
        address, lat, lon, altitude_mm, course, speed, climb, flags, stamp, _, emitter, age_s = TRACK.unpack(payload)
        clock, slot, gone = self._clock, self.slot_of.get(address), age_s == GONE_S
        flight_s = clock.flight_s(now_s)
        time_s = self._time_of(flags, stamp, 0 if gone else age_s, flight_s)
        if slot == self.own_slot or not (clock.started and -AHEAD_S <= flight_s - time_s <= self._max_age_s):
            return
        if slot is not None and time_s <= self._times[slot]:
            return
        if gone:
            if slot is not None:
                self.gone.add(slot)
                self.reports[0, slot, TIME], self._times[slot] = math.nan, time_s
            return
        if flags & HAS_POSITION != HAS_POSITION or abs(lat) > 900_000_000 or abs(lon) > 1_800_000_000:
            return
        if slot is None and (not 0 < address <= MAX_ADDRESS or (slot := self._claim(address, now_s)) is None):
            return
        if slot >= self._members:
            self._kind[slot] = FOLLOWABLE if emitter == _UAV and flags & IS_SIMULATED else TRAFFIC
        north, east = self._frame.to_local(lat / 1e7, lon / 1e7)
        speed_mps, course_rad = speed / 100 if flags & HAS_VELOCITY == HAS_VELOCITY else 0.0, course * _RAD_PER_CDEG
        _REPORT.pack_into(
            self._memory,
            slot * _REPORT.size,
            north,
            east,
            altitude_mm / -1e3,
            speed_mps * math.cos(course_rad),
            speed_mps * math.sin(course_rad),
            climb / -100 if flags & HAS_CLIMB else 0.0,
            time_s,
        )
        self._times[slot] = time_s
        self.gone.discard(slot)

    def expire(self, flight_s: float) -> list[int]:
        """Free, and return, the slots of tracks that the pilot has long since dropped."""
        oldest_s = flight_s - self._kept_s
        expired = [s for s in self.slot_of.values() if s >= self._members and self._times[s] < oldest_s]
        for slot in expired:
            del self.slot_of[self.addresses[slot]]
            self.addresses[slot], self._times[slot] = 0, -math.inf
            self.picture.live[0, slot], self.reports[0, slot, TIME] = False, math.nan
            self.gone.discard(slot)
            self._free.append(slot)
        return expired

    def _time_of(self, flags: int, stamp: int, age_s: int, flight_s: float) -> float:
        """When an ADSB_VEHICLE's position held."""
        stamped = flags & _STAMP_FLAGS == IS_SIMULATED and age_s < _STAMP_RANGE_S
        return self._clock.time_of(stamp) if stamped else flight_s - age_s

    def _claim(self, address: int, now_s: float) -> int | None:
        if not self._free:
            self.full_s = now_s
            return None
        slot = self.slot_of[address] = self._free.pop()
        self.addresses[slot] = address
        return slot
