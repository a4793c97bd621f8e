"""The shadow task's tracks, from ADS-B, Remote ID and other MAVLink systems. None is followable until approved."""

import math
from dataclasses import dataclass

import numpy as np

from onboard.core.geodesy import LocalFrame
from onboard.core.layout import DOWN, EAST, NORTH, TIME, V_NORTH
from onboard.link.encoding import GONE_S, HAS_CLIMB, HAS_VELOCITY, IS_SIMULATED
from onboard.link.messages import HEARTBEAT, POSITION, TRACK, Layout, mavlink
from onboard.operator.protocol import Category, Source, hashed_address
from onboard.runtime.datums import Datums
from onboard.runtime.setup import MAX_ADDRESS, Setup
from onboard.runtime.telemetry import Telemetry
from onboard.runtime.tracks import AHEAD_S, Tracks

REMOTE_ID = Layout(
    "open_drone_id_location",
    "latitude longitude altitude_barometric altitude_geodetic height timestamp "
    "direction speed_horizontal speed_vertical id_or_mac",
)
UNKNOWN_M, UNKNOWN_STAMP = -1000.0, 0xFFFF  # in Remote ID

RANGE_M = 20_000.0  # so that distant airliners take no slots
KEPT_S = 30.0  # a silent track keeps its slot, and its approval, this long

_TOP_SPEED, _TOP_CLIMB = 25_425, 6200  # of Remote ID, in cm/s; more means unknown
_ALTITUDES_M = (-500.0, 30_000.0)
_MOVING_MPS = 1.0
_REORDER_MS = 2000
_VELOCITY_LAG_S = 1.5  # of a velocity that is worked out from positions


def _numbers(prefix: str, names: str) -> list[int]:
    return [getattr(mavlink, f"{prefix}_{name}") for name in names.split()]


_CREWED = "LIGHT SMALL LARGE HIGH_VORTEX_LARGE HEAVY HIGHLY_MANUV ROTOCRAFT GLIDER LIGHTER_AIR PARACHUTE ULTRA_LIGHT"
_EMITTERS = dict.fromkeys(_numbers("ADSB_EMITTER_TYPE", _CREWED), Category.CREWED)
_EMITTERS[mavlink.ADSB_EMITTER_TYPE_UAV] = Category.UAV
_DRONES = _numbers(
    "MAV_TYPE",
    "FIXED_WING QUADROTOR COAXIAL HELICOPTER HEXAROTOR OCTOROTOR TRICOPTER DECAROTOR DODECAROTOR GENERIC_MULTIROTOR "
    "FLAPPING_WING VTOL_DUOROTOR VTOL_QUADROTOR VTOL_TILTROTOR VTOL_RESERVED2 VTOL_RESERVED3 VTOL_RESERVED4",
)
_EARTHBOUND = _numbers("MAV_TYPE", "ANTENNA_TRACKER GCS GROUND_ROVER SURFACE_BOAT SUBMARINE")


@dataclass
class Sighting:
    """What is known of a track that is not a teammate's."""

    source: Source
    identity: bytes  # what its address was hashed from, if it was
    category: Category = Category.UNKNOWN
    settled: bool = False  # it has been called crewed, or two aircraft share its address: it can never be a UAV
    altitude_s: float = -math.inf  # the time of its last report with an altitude


@dataclass
class _Report:
    """Altitude and velocities are NaN where they are not known."""

    address: int
    identity: bytes
    source: Source
    category: Category
    time_s: float
    lat_e7: int
    lon_e7: int
    altitude_m: float
    velocity: list[float]  # north, east, down


class Sightings(Tracks):
    """`wide` marks the slots that are given a wide berth. `news` collects addresses whose category is new."""

    def __init__(self, setup: Setup, frame: LocalFrame, telemetry: Telemetry, max_age_s: float) -> None:
        super().__init__(setup, frame, telemetry.clock, max_age_s, KEPT_S)
        self.datums = Datums(telemetry, setup.shadow.geoid_m)
        self.known: dict[int, Sighting] = {}
        self.wide = np.zeros(setup.slots, np.bool_)
        self.news: dict[int, Category] = {}
        self._telemetry, self._ours = telemetry, {setup.system, *setup.shadow.echoes}
        self._types: dict[int, int] = {}
        self._boot_ms: dict[int, int] = {}

    def read(self, payload: bytes, now_s: float) -> None:
        address, lat, lon, altitude_mm, course, speed, climb, flags, stamp, datum, emitter, age = TRACK.unpack(payload)
        if age == GONE_S:
            super().read(payload, now_s)
            return
        if not flags & mavlink.ADSB_FLAGS_VALID_COORDS:
            return
        geometric = datum == mavlink.ADSB_ALTITUDE_TYPE_GEOMETRIC and not flags & IS_SIMULATED
        altitude_m = altitude_mm / 1e3 if flags & mavlink.ADSB_FLAGS_VALID_ALTITUDE else math.nan
        altitude_m = (self.datums.from_ellipsoid if geometric else self.datums.from_sea_level)(altitude_m)
        velocity = _velocity(course, speed, climb, flags & HAS_VELOCITY == HAS_VELOCITY, flags & HAS_CLIMB)
        category = _EMITTERS.get(emitter, Category.UNKNOWN) if address else Category.UNKNOWN
        identity = b"" if 0 < address <= MAX_ADDRESS else payload[:4]
        time_s = self._time_of(flags, stamp, age, self._clock.flight_s(now_s))
        self._take(_Report(address, identity, Source.ADSB, category, time_s, lat, lon, altitude_m, velocity), now_s)

    def read_remote_id(self, payload: bytes, now_s: float) -> None:
        lat, lon, *altitudes, stamp_s, course, speed, climb, identity = REMOTE_ID.unpack(payload)
        if not any(identity):  # an autopilot's own position, on its way to its transmitter
            return
        pressure_m, ellipsoid_m, height_m = (math.nan if each == UNKNOWN_M else each for each in altitudes)
        choices = (self.datums.from_ellipsoid(ellipsoid_m), self.datums.from_standard_pressure(pressure_m), height_m)
        altitude_m = next(filter(math.isfinite, choices), math.nan)
        velocity = _velocity(course, speed, climb, speed <= _TOP_SPEED, abs(climb) <= _TOP_CLIMB)
        # A drone whose clock is wrong is still in the air, so a stamp that cannot be right is passed over.
        age_s = self.datums.age_s(stamp_s, now_s)
        time_s = self._clock.flight_s(now_s) - (age_s if 0.0 <= age_s <= self._max_age_s else 0.0)
        self._take(_Report(0, identity, Source.REMOTE_ID, Category.UAV, time_s, lat, lon, altitude_m, velocity), now_s)

    def read_heartbeat(self, system: int, payload: bytes) -> None:
        """Of another system's autopilot."""
        self._types[system] = HEARTBEAT.unpack(payload)[1]

    def read_position(self, system: int, payload: bytes, now_s: float) -> None:
        """Of another system's autopilot. Its clock orders its reports, and ours times them."""
        boot_ms, lat, lon, altitude_mm, _, *velocity_cm, _ = POSITION.unpack(payload)
        kind, last_ms = self._types.get(system), self._boot_ms.get(system, -_REORDER_MS)
        if not system or kind in _EARTHBOUND or 0 <= last_ms - boot_ms < _REORDER_MS:
            return
        self._boot_ms[system], category = boot_ms, Category.UAV if kind in _DRONES else Category.UNKNOWN
        time_s, altitude_m = self._clock.flight_s(now_s), self.datums.from_sea_level(altitude_mm / 1e3)
        velocity = [each / 100 for each in velocity_cm]
        self._take(_Report(system, b"", Source.MAVLINK, category, time_s, lat, lon, altitude_m, velocity), now_s)

    def expire(self, flight_s: float) -> list[int]:
        expired = super().expire(flight_s)
        if expired:
            self.known = {address: each for address, each in self.known.items() if address in self.slot_of}
            self.wide[expired] = False
        return expired

    def heard(self, address: int, now_s: float) -> bool:
        """Whether a track's last report is fresh enough to fly on."""
        slot = self.slot_of.get(address)
        return slot is not None and bool(self._clock.flight_s(now_s) - self.reports[0, slot, TIME] <= self._max_age_s)

    def placed(self, address: int) -> bool:
        """Whether a track that is known has a position, however old."""
        return not math.isnan(self.reports[0, self.slot_of[address], TIME])

    def _take(self, report: _Report, now_s: float) -> None:
        address = hashed_address(report.identity) if report.identity else report.address
        lat, lon, own = report.lat_e7, report.lon_e7, self._telemetry.state[0]
        if address in self._ours or lat == lon == 0 or abs(lat) > 900_000_000 or abs(lon) > 1_800_000_000:
            return
        if not (self._clock.started and -AHEAD_S <= self._clock.flight_s(now_s) - report.time_s <= self._max_age_s):
            return
        north, east = self._frame.to_local(lat / 1e7, lon / 1e7)
        if math.hypot(north - own[NORTH], east - own[EAST]) > RANGE_M:
            return
        if (slot := self.slot_of.get(address)) is None and (slot := self._claim(address, now_s)) is None:
            return
        has_altitude = _ALTITUDES_M[0] < report.altitude_m < _ALTITUDES_M[1]
        usable = has_altitude if slot < self._members else self._classify(address, slot, report, has_altitude)
        if usable and report.time_s > self._times[slot]:
            # With no altitude, the worst is assumed: that it is at ours.
            self._store(slot, [north, east, -report.altitude_m if has_altitude else own[DOWN]], report, has_altitude)

    def _classify(self, address: int, slot: int, report: _Report, has_altitude: bool) -> bool:
        """False for a report with no altitude, while an earlier one with an altitude still stands."""
        before = self.known[address].category if address in self.known else None
        sighting = self.known.setdefault(address, Sighting(report.source, report.identity))
        if has_altitude:
            sighting.altitude_s = max(sighting.altitude_s, report.time_s)
        placed = report.time_s - sighting.altitude_s < self._max_age_s / 2
        if report.category is Category.CREWED:
            sighting.category, sighting.settled = Category.CREWED, True
        elif not sighting.settled:
            sighting.settled = report.identity != sighting.identity
            sighting.category = report.category if placed and not sighting.settled else Category.UNKNOWN
        self.wide[slot] = sighting.category is not Category.UAV
        if sighting.category is not before:
            self.news[address] = sighting.category
        return has_altitude or not placed

    def _store(self, slot: int, position: list[float], report: _Report, has_altitude: bool) -> None:
        last, velocity = self.reports[0, slot].tolist(), report.velocity
        if position[:DOWN] == last[:DOWN] and math.hypot(*velocity[:DOWN]) > _MOVING_MPS:
            return  # a relay has repeated an old report
        dt = report.time_s - last[TIME]
        for axis, value in enumerate(velocity):
            if math.isnan(value):
                was, moved_m = last[V_NORTH + axis], position[axis] - last[axis]
                telling = dt <= self._max_age_s and (has_altitude or axis != DOWN)
                velocity[axis] = was + (moved_m - was * dt) / (dt + _VELOCITY_LAG_S) if telling else 0.0
        self.reports[0, slot], self._times[slot] = (*position, *velocity, report.time_s), report.time_s
        self.gone.discard(slot)


def _velocity(course_cdeg: int, speed_cm: int, climb_cm: int, level_known: int, climb_known: int) -> list[float]:
    known = level_known and (course_cdeg <= 36_000 or speed_cm == 0)
    speed_mps, course_rad = speed_cm / 100 if known else math.nan, math.radians(course_cdeg / 100)
    down_mps = climb_cm / -100 if climb_known else math.nan
    return [speed_mps * math.cos(course_rad), speed_mps * math.sin(course_rad), down_mps]
