"""Reading fences from QGroundControl `.plan` files and GeoJSON."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from onboard.core import settings
from onboard.core.errors import UserError
from onboard.core.geodesy import LocalFrame
from onboard.core.settings import Positive
from onboard.safety.fence import Circle, Fence, Point, Polygon, Zone

# Other programs write these files, so keys that we do not use are allowed.
_Position = Annotated[list[float], msgspec.Meta(min_length=2)]
_Ring = Annotated[list[_Position], msgspec.Meta(min_length=3)]
_Rings = Annotated[list[_Ring], msgspec.Meta(min_length=1)]


class _PlanPolygon(msgspec.Struct):
    inclusion: bool
    polygon: _Ring


class _Disc(msgspec.Struct):
    center: _Position
    radius: Positive


class _PlanCircle(msgspec.Struct):
    inclusion: bool
    circle: _Disc


class _GeoFence(msgspec.Struct):
    version: int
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


def load_fence(path: Path, frame: LocalFrame) -> Fence:
    """The format is told from the contents, whatever the file's name."""
    data = settings.read(path)
    try:
        if isinstance(data, dict) and "fileType" in data:
            zones = _plan_zones(msgspec.convert(data, _Plan).geo_fence, frame)
        elif isinstance(data, dict) and "type" in data:
            zones = _geojson_zones(msgspec.convert(data, _GeoJson), frame)
        else:
            raise UserError("neither a QGroundControl plan nor GeoJSON")
        if not zones:
            raise UserError("holds no fence polygon or circle")
        fence = Fence(zones)
        _require_airspace(zones)
    except (UserError, msgspec.ValidationError) as error:
        raise UserError(f"{path}: {error}") from None
    return fence


def _plan_zones(fence: _GeoFence, frame: LocalFrame) -> list[Zone]:
    if fence.version != 2:
        raise UserError(
            f"geoFence version {fence.version} is not supported; save it again with QGroundControl 4 or later"
        )
    zones: list[Zone] = [
        _polygon(item.inclusion, [[[_local(frame, *point[:2]) for point in item.polygon]]], f"polygon {number}")
        for number, item in enumerate(fence.polygons, 1)
    ]
    return zones + [
        Circle(item.inclusion, _local(frame, *item.circle.center[:2]), item.circle.radius) for item in fence.circles
    ]


def _geojson_zones(root: _GeoJson, frame: LocalFrame) -> list[Zone]:
    features = root.features if isinstance(root, _FeatureCollection) else [root]
    zones: list[Zone] = []
    for number, item in enumerate(features, 1):
        feature = item if isinstance(item, _Feature) else _Feature(item)
        # A map of no-fly zones looks just like a map of flying areas, so neither is assumed.
        inclusion = (feature.properties or {}).get("inclusion")
        if not isinstance(inclusion, bool):
            raise UserError(
                f'feature {number} does not say which side to stay on: make it a Feature with "properties": '
                '{"inclusion": true} to stay inside, or false to stay outside'
            )
        geometry = feature.geometry
        parts = [geometry.coordinates] if isinstance(geometry, _GeoPolygon) else geometry.coordinates
        local = [[[_local(frame, point[1], point[0]) for point in ring] for ring in part] for part in parts]
        zones.append(_polygon(inclusion, local, f"feature {number}"))
    return zones


def _local(frame: LocalFrame, lat_deg: float, lon_deg: float) -> Point:
    if abs(lat_deg) > 90.0 or abs(lon_deg) > 180.0:
        raise UserError(
            f"latitude {lat_deg}, longitude {lon_deg} is not on Earth; a plan gives latitude first, GeoJSON longitude"
        )
    return frame.to_local(lat_deg, lon_deg)


def _polygon(inclusion: bool, parts: list[list[list[Point]]], name: str) -> Polygon:
    """Parts are merged, so that a seam between two, as at the antimeridian, is no boundary."""
    import shapely  # only a flight with a fence pays for the import

    shapes = []
    for rings in parts:
        if any(len(set(ring)) < 3 for ring in rings):
            raise UserError(f"{name} has a ring of fewer than three different points")
        shapes.append(shapely.Polygon(rings[0], rings[1:]))
        if not shapes[-1].is_valid:
            reason = shapely.is_valid_reason(shapes[-1]).partition("[")[0].lower()
            raise UserError(f"{name} is not a valid polygon: {reason}")
    merged = shapely.get_rings(shapely.get_parts(shapely.union_all(shapes)))
    return Polygon(inclusion, [list(ring.coords)[:-1] for ring in merged])


def _require_airspace(zones: list[Zone]) -> None:
    import shapely

    def shape(zone: Zone) -> Any:
        if isinstance(zone, Circle):
            return shapely.Point(zone.centre).buffer(zone.radius_m)
        return shapely.build_area(shapely.MultiLineString([[*ring, ring[0]] for ring in zone.rings]))

    if inside := [shape(zone) for zone in zones if zone.inclusion]:
        outside = shapely.union_all([shape(zone) for zone in zones if not zone.inclusion])
        if shapely.intersection_all(inside).difference(outside).area == 0.0:
            raise UserError("leaves nowhere to fly: an aircraft must be in every inclusion zone and no exclusion zone")
