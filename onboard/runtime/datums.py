"""The references that other aircraft's reports use, as our own autopilot measures them."""

import math
from collections.abc import Callable

from onboard.link.messages import Layout, mavlink
from onboard.runtime.telemetry import Telemetry

GPS = Layout("gps_raw_int", "alt fix_type alt_ellipsoid")
PRESSURE = Layout("scaled_pressure", "press_abs")
UTC = Layout("system_time", "time_unix_usec")

_MAX_GEOID_M = 120.0
_HOUR_S = 3600.0
_SINCE_2015_US = 1_420_070_400_000_000  # an autopilot with no fix counts from 1970


class Datums:
    """Each altitude is given above the field, as the pilot has it, and is NaN if its reference is not known."""

    def __init__(self, telemetry: Telemetry, geoid_m: float) -> None:
        self.readers: dict[int, Callable[[bytes, float], None]] = {
            GPS.id: self._gps,
            PRESSURE.id: self._pressure,
            UTC.id: self._utc,
        }
        self._telemetry, self._geoid_m = telemetry, geoid_m
        self._field_pressure_m = self._start_utc_s = math.nan

    def from_sea_level(self, altitude_m: float) -> float:
        return altitude_m - self._telemetry.ground_m

    def from_ellipsoid(self, altitude_m: float) -> float:
        return self.from_sea_level(altitude_m - self._geoid_m)

    def from_standard_pressure(self, altitude_m: float) -> float:
        return altitude_m - self._field_pressure_m

    def age_s(self, past_hour_s: float, now_s: float) -> float:
        """Of a moment that is given in seconds past the UTC hour. NaN if either clock is unknown."""
        if not 0.0 <= past_hour_s <= _HOUR_S:
            return math.nan
        return (self._start_utc_s + now_s - past_hour_s + _HOUR_S / 2) % _HOUR_S - _HOUR_S / 2

    def _gps(self, payload: bytes, now_s: float) -> None:
        sea_mm, fix, ellipsoid_mm = GPS.unpack(payload)
        if fix >= mavlink.GPS_FIX_TYPE_3D_FIX and ellipsoid_mm and abs(ellipsoid_mm - sea_mm) <= 1e3 * _MAX_GEOID_M:
            self._geoid_m = (ellipsoid_mm - sea_mm) / 1e3

    def _pressure(self, payload: bytes, now_s: float) -> None:
        (pressure_hpa,) = PRESSURE.unpack(payload)
        if 300.0 < pressure_hpa < 1100.0 and self._telemetry.position_s > -math.inf:
            standard_m = 44_330.8 * (1.0 - (pressure_hpa / 1013.25) ** 0.190263)
            self._field_pressure_m = standard_m - self._telemetry.altitude_m

    def _utc(self, payload: bytes, now_s: float) -> None:
        if (unix_us := UTC.unpack(payload)[0]) > _SINCE_2015_US:
            self._start_utc_s = unix_us / 1e6 - now_s
