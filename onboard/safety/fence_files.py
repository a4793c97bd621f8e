"""Reading fences from QGroundControl `.plan` files and GeoJSON."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np

from onboard.core import settings
from onboard.core.errors import UserError
from onboard.core.geodesy import LocalFrame
from onboard.safety.fence import Circle, Fence, Point, Polygon, Zone, require_few

MAX_RANGE_M = 200_000.0  # from the origin; a fence that is further off is a mistake

_ORDER = "a plan gives latitude first, GeoJSON longitude"

# Other programs write these files, so keys that we do not use are allowed, except where one could hide a zone.
_Position = Annotated[list[float], msgspec.Meta(min_length=2)]
_Ring = Annotated[list[_Position], msgspec.Meta(min_length=3)]
_Rings = Annotated[list[_Ring], msgspec.Meta(min_length=1)]


class _PlanPolygon(msgspec.Struct):
    inclusion: bool
    polygon: _Ring


class _Disc(msgspec.Struct):
    center: _Position
    radius: Annotated[float, msgspec.Meta(gt=0, le=1e7)]


class _PlanCircle(msgspec.Struct):
    inclusion: bool
    circle: _Disc


class _GeoFence(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    version: float
    breach_return: Any = None
    polygon: Any = None  # in version 1
    polygons: list[_PlanPolygon] = []
    circles: list[_PlanCircle] = []


class _Plan(msgspec.Struct, rename="camel"):
    file_type: Literal["Plan"]
    geo_fence: _GeoFence


class _GeoPolygon(msgspec.Struct, tag="Polygon"):
    coordinates: _Rings


class _GeoMultiPolygon(msgspec.Struct, tag="MultiPolygon"):
    coordinates: Annotated[list[_Rings], msgspec.Meta(min_length=1)]


class _Feature(msgspec.Struct, tag="Feature"):
    geometry: _GeoPolygon | _GeoMultiPolygon
    properties: dict[str, Any] | None = None


class _FeatureCollection(msgspec.Struct, tag="FeatureCollection"):
    features: list[_Feature]


_GeoJson = _GeoPolygon | _GeoMultiPolygon | _Feature | _FeatureCollection


class _Drawn(NamedTuple):
    """A zone as its file has it, latitude first. A circle's one ring is its centre."""

    name: str
    inclusion: bool
    parts: list[_Rings]
    radius_m: float = 0.0


def load_fence(path: Path, frame: LocalFrame | None = None) -> Fence:
    """The format is told from the contents, whatever the name. With no `frame`, the first point is the origin."""
    data = settings.read(path)
    try:
        if isinstance(data, dict) and "fileType" in data:
            drawn = _from_plan(msgspec.convert(data, _Plan).geo_fence)
        elif isinstance(data, dict) and "type" in data:
            drawn = _from_geojson(msgspec.convert(data, _GeoJson))
        else:
            raise UserError("neither a QGroundControl plan nor GeoJSON")
        if not drawn:
            raise UserError("holds no fence polygon or circle")
        rings = [ring for each in drawn for part in each.parts for ring in part]
        require_few(sum(len(ring) - (len(ring) > 1 and ring[0] == ring[-1]) for ring in rings))  # less closing points
        for ring in rings:
            _require_on_earth(ring)
        frame = frame or LocalFrame(*rings[0][0][:2])
        zones = [_zone(each, frame) for each in drawn]
        _require_airspace(zones, [each.name for each in drawn], frame)
        return Fence(zones)
    except (UserError, msgspec.ValidationError, UnicodeError) as error:
        raise UserError(f"{path}: {error}") from None


def _from_plan(fence: _GeoFence) -> list[_Drawn]:
    if fence.version != 2 or fence.polygon:
        version = 1 if fence.polygon else fence.version
        raise UserError(f"geoFence version {version:g} is not supported; save it again with QGroundControl 4 or later")
    return [_Drawn(f"polygon {n}", item.inclusion, [[item.polygon]]) for n, item in enumerate(fence.polygons, 1)] + [
        _Drawn(f"circle {n}", item.inclusion, [[[item.circle.center]]], item.circle.radius)
        for n, item in enumerate(fence.circles, 1)
    ]


def _from_geojson(root: _GeoJson) -> list[_Drawn]:
    drawn = []
    for number, item in enumerate(root.features if isinstance(root, _FeatureCollection) else [root], 1):
        feature, name = item if isinstance(item, _Feature) else _Feature(item), f"feature {number}"
        geometry = feature.geometry
        parts = [geometry.coordinates] if isinstance(geometry, _GeoPolygon) else geometry.coordinates
        swapped = [[[[point[1], point[0]] for point in ring] for ring in part] for part in parts]
        drawn.append(_Drawn(name, _inclusion(feature.properties or {}, name), swapped))
    return drawn


def _inclusion(properties: dict[str, Any], name: str) -> bool:
    """A map of no-fly zones looks just like a map of flying areas, so neither is assumed.

    Map editors store what was typed into a table as text or as 1 and 0, and some put its name in capitals.
    """
    try:
        (given,) = (value for key, value in properties.items() if key.lower() == "inclusion")
        return msgspec.convert(given, bool, strict=False)
    except (ValueError, msgspec.ValidationError):
        raise UserError(
            f'{name} does not say which side to stay on: make it a Feature with "properties": '
            '{"inclusion": true} to stay inside, or false to stay outside'
        ) from None


def _require_on_earth(ring: _Ring) -> None:
    for lat_deg, lon_deg, *_ in ring:
        if abs(lat_deg) > 90.0 or abs(lon_deg) > 180.0:
            raise UserError(f"latitude {lat_deg}, longitude {lon_deg} is not on Earth; {_ORDER}")


def _zone(drawn: _Drawn, frame: LocalFrame) -> Zone:
    parts = [[[frame.to_local(*point[:2]) for point in ring] for ring in part] for part in drawn.parts]
    if drawn.radius_m:
        return Circle(drawn.inclusion, parts[0][0][0], drawn.radius_m)
    return Polygon(drawn.inclusion, _merged(parts, drawn.name))


def _merged(parts: list[list[list[Point]]], name: str) -> list[list[Point]]:
    """A seam between two parts, as at the antimeridian, is no boundary."""
    import shapely  # only a flight with a fence pays for the import

    shapes = []
    for rings in parts:
        if any(len(set(ring)) < 3 for ring in rings):
            raise UserError(f"{name} has a ring of fewer than three different points")
        shapes.append(shapely.Polygon(rings[0], rings[1:]))
        if not shapes[-1].is_valid:
            reason = shapely.is_valid_reason(shapes[-1]).partition("[")[0].lower()
            raise UserError(f"{name} is not a valid polygon: {reason}")
    return [list(ring.coords)[:-1] for ring in shapely.get_rings(shapely.get_parts(shapely.union_all(shapes)))]


def _require_airspace(zones: list[Zone], names: list[str], frame: LocalFrame) -> None:
    """Aircraft would set off for a distant inclusion zone, and distant exclusion zones keep them from nothing."""
    import shapely

    def shape(zone: Zone) -> Any:
        if isinstance(zone, Circle):
            return shapely.Point(zone.centre).buffer(zone.radius_m)
        return shapely.build_area(shapely.MultiLineString([[*ring, ring[0]] for ring in zone.rings]))

    shapes, inside = np.array([shape(zone) for zone in zones]), np.array([zone.inclusion for zone in zones])
    ranges_m = shapely.distance(shapes, shapely.Point(0, 0))
    worst = np.where(inside, ranges_m, -1.0).argmax() if inside.any() else ranges_m.argmin()
    if ranges_m[worst] > MAX_RANGE_M:
        raise UserError(
            f"{names[worst]} is {ranges_m[worst] / 1e3:,.0f} km from the origin at latitude {frame.lat_deg:g}, "
            f"longitude {frame.lon_deg:g}: check the origin, and the order of the fence's numbers; {_ORDER}"
        )
    if (
        inside.any()
        and not shapely.intersection_all(shapes[inside]).difference(shapely.union_all(shapes[~inside])).area
    ):
        raise UserError("leaves nowhere to fly: an aircraft must be in every inclusion zone and no exclusion zone")
