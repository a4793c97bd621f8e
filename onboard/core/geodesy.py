"""Between latitude and longitude and the flat local frame in which the pilot works."""

import math

from onboard.core.errors import UserError

_EQUATOR_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.694_379_990_14e-3
MAX_ORIGIN_LAT_DEG = 89.0


class LocalFrame:
    """An equirectangular map with the WGS84 radii of curvature at its origin.

    North and east are true everywhere on it, so headings and velocities need no conversion. Altitude stays above sea
    level. East distances are stretched by tan(latitude) × (distance north) / (Earth's radius): 0.16% at 45° and 10 km.
    """

    def __init__(self, lat_deg: float, lon_deg: float) -> None:
        if not (abs(lat_deg) <= MAX_ORIGIN_LAT_DEG and abs(lon_deg) <= 180.0):
            raise UserError(
                f"the origin ({lat_deg}, {lon_deg}) must lie within latitude ±{MAX_ORIGIN_LAT_DEG:g}° "
                "and longitude ±180°"
            )
        self.lat_deg, self.lon_deg = lat_deg, lon_deg
        lat_rad = math.radians(lat_deg)
        flattening = 1.0 - _ECCENTRICITY_SQUARED * math.sin(lat_rad) ** 2
        self._north_m_per_deg = math.radians(_EQUATOR_M * (1.0 - _ECCENTRICITY_SQUARED) / flattening**1.5)
        self._east_m_per_deg = math.radians(_EQUATOR_M * math.cos(lat_rad) / math.sqrt(flattening))

    def to_local(self, lat_deg: float, lon_deg: float) -> tuple[float, float]:
        """Metres north and east of the origin, the short way round."""
        return (lat_deg - self.lat_deg) * self._north_m_per_deg, _wrap(lon_deg - self.lon_deg) * self._east_m_per_deg

    def to_geodetic(self, north_m: float, east_m: float) -> tuple[float, float]:
        """Latitude, and longitude within ±180°."""
        return self.lat_deg + north_m / self._north_m_per_deg, _wrap(self.lon_deg + east_m / self._east_m_per_deg)


def _wrap(lon_deg: float) -> float:
    return lon_deg if -180.0 <= lon_deg <= 180.0 else (lon_deg + 180.0) % 360.0 - 180.0
