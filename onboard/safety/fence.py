"""Horizontal fences in the local frame, and the distance to them."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
import numpy as np

from onboard.core import settings
from onboard.core.errors import UserError
from onboard.core.geometry import clamp
from onboard.core.jit import kernel
from onboard.core.layout import Floats
from onboard.core.settings import Positive, Settings

MAX_POINTS = 1000  # bounds the time that a look-ahead takes; a circle counts as one point

Point = tuple[float, float]  # metres north and east


class Polygon(Settings, frozen=True, tag="polygon"):
    """A point is inside if an odd number of rings surround it, so rings can be holes or separate parts."""

    inclusion: bool
    rings: Annotated[list[Annotated[list[Point], msgspec.Meta(min_length=3)]], msgspec.Meta(min_length=1)]


class Circle(Settings, frozen=True, tag="circle"):
    inclusion: bool
    centre: Point
    radius_m: Positive


Zone = Polygon | Circle


def require_few(points: int) -> None:
    if points > MAX_POINTS:
        raise UserError(f"the fence has {points} points, more than the limit of {MAX_POINTS}; simplify it")


class Fence:
    """The aircraft stays inside every inclusion zone and outside every exclusion zone, at all altitudes."""

    def __init__(self, zones: Sequence[Zone] = ()) -> None:
        self.zones = list(zones)
        # One row per edge or circle: start, end, radius, then +1 or -1 on the last row of an inclusion or exclusion.
        rows: list[list[float]] = []
        for zone in zones:
            if isinstance(zone, Circle):
                rows.append([*zone.centre, *zone.centre, zone.radius_m, 0.0])
            else:
                rows += [[*ring[k - 1], *ring[k], 0.0, 0.0] for ring in zone.rings for k in range(len(ring))]
            rows[-1][-1] = 1.0 if zone.inclusion else -1.0
        require_few(len(rows))
        self.edges: Floats = np.array(rows, np.float64).reshape(-1, 6)
        if not np.isfinite(self.edges).all():
            raise UserError("the fence has a point or radius that is not finite")

    def clearance_m(self, north_m: float, east_m: float) -> float:
        return clearance(self.edges, float(north_m), float(east_m))

    def to_data(self) -> Any:
        """Plain lists and dictionaries, for a flight log."""
        return msgspec.json.decode(msgspec.json.encode(self.zones))

    @classmethod
    def from_data(cls, data: Any) -> "Fence":
        return cls(settings.convert(data, list[Zone], "fence"))


@kernel
def clearance(edges: Floats, north_m: float, east_m: float) -> float:
    """The distance to the nearest boundary, negative where the aircraft may not be, or at NaN."""
    if not math.isfinite(north_m + east_m):
        return -math.inf
    least, nearest, inside = math.inf, math.inf, False
    for k in range(len(edges)):
        north, east = north_m - edges[k, 0], east_m - edges[k, 1]
        along_north, along_east = edges[k, 2] - edges[k, 0], edges[k, 3] - edges[k, 1]
        radius, sign = edges[k, 4], edges[k, 5]
        squared = along_north**2 + along_east**2
        share = clamp((north * along_north + east * along_east) / squared, 0.0, 1.0) if squared > 0.0 else 0.0
        nearest = min(nearest, (north - share * along_north) ** 2 + (east - share * along_east) ** 2)
        if (edges[k, 0] > north_m) != (edges[k, 2] > north_m) and east < north * along_east / along_north:
            inside = not inside
        if sign != 0.0:
            distance = math.sqrt(nearest)
            least = min(least, sign * (radius - distance if radius > 0.0 else distance if inside else -distance))
            nearest, inside = math.inf, False
    return least
