import json
import math

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from onboard.core.errors import UserError
from onboard.core.geodesy import LocalFrame
from onboard.safety.fence import MAX_POINTS, Circle, Fence, Polygon
from onboard.safety.fence_files import load_fence

FRAME = LocalFrame(47.4, 8.5)
NOTCHED = [(-900, -900), (-900, 900), (900, 900), (100, 0), (900, -900)]
HOLE = [(-600, -100), (-600, 100), (-400, 0)]


def square(half, north=0, east=0):
    return [(north + a * half, east + b * half) for a, b in ((-1, -1), (-1, 1), (1, 1), (1, -1))]


def lat_lon(points):
    return [list(FRAME.to_geodetic(*point)) for point in points]


def ring(points):
    return [point[::-1] for point in lat_lon([*points, points[0]])]


def feature(inclusion, kind, coordinates):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": {"inclusion": inclusion, "name": "field"}, "geometry": geometry}


def plan(polygons=(), circles=(), version=2):
    return {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "QGroundControl",
        "mission": {"items": [{"command": 22, "params": [15, 0, 0, None, 47.4, 8.5, 50], "type": "SimpleItem"}]},
        "rallyPoints": {"points": [], "version": 2},
        "geoFence": {
            "version": version,
            "polygons": [{"inclusion": side, "polygon": lat_lon(points), "version": 1} for side, points in polygons],
            "circles": [
                {"inclusion": side, "circle": {"center": lat_lon([centre])[0], "radius": radius}, "version": 1}
                for side, centre, radius in circles
            ],
        },
    }


@pytest.fixture
def load(tmp_path):
    def load(data, frame=FRAME):
        path = tmp_path / "fence.json"
        path.write_text(data if isinstance(data, str) else json.dumps(data), "utf-8")
        return load_fence(path, frame)

    return load


@settings(deadline=None, max_examples=300)
@given(st.booleans(), st.integers(-12, 12) | st.floats(-12, 12), st.integers(-12, 12) | st.floats(-12, 12))
def test_clearance_agrees_with_shapely(inclusion, north, east):
    shape, point = shapely.Polygon(NOTCHED, [HOLE]), shapely.Point(100 * north, 100 * east)
    expected = shape.boundary.distance(point) * (1 if shape.contains(point) == inclusion else -1)
    fence = Fence([Polygon(inclusion, [NOTCHED, HOLE])])
    assert fence.clearance_m(point.x, point.y) == pytest.approx(expected, abs=1e-6)


def test_nan_is_outside_and_no_fence_is_far_away():
    assert Fence([Circle(False, (0, 0), 10)]).clearance_m(math.nan, 0) < 0
    assert Fence().clearance_m(0, 0) == math.inf


def test_plan_with_a_mission_and_all_four_kinds_of_zone(load):
    polygons = [(True, square(1000)), (False, square(100, north=500))]
    fence = load(plan(polygons, [(True, (0, 0), 1200), (False, (-500, 0), 50)]))
    for point, expected in {(0, 900): 100, (500, 0): -100, (-420, 0): 30, (900, 900): 1200 - 900 * 2**0.5}.items():
        assert fence.clearance_m(*point) == pytest.approx(expected, abs=1e-3)


def test_geojson_with_holes_parts_and_an_exclusion(load):
    parts = [[ring(square(1000)), ring(square(100))], [ring(square(500, east=5000))]]
    features = [feature(True, "MultiPolygon", parts), feature(False, "Polygon", [ring(square(50, north=600))])]
    fence = load({"type": "FeatureCollection", "features": features})
    for point, expected in {(0, 0): -100, (0, 300): 200, (0, 5000): 500, (0, 2000): -1000, (600, 0): -50}.items():
        assert fence.clearance_m(*point) == pytest.approx(expected, abs=1e-3)


def test_a_cut_along_the_antimeridian_is_no_boundary(load):
    halves = [[[[180 * s, -1, 0], [179.9 * s, -1, 0], [179.9 * s, 1, 0], [180 * s, 1, 0]]] for s in (1, -1)]
    fence = load(feature(True, "MultiPolygon", halves), LocalFrame(0, 179.97))
    assert fence.clearance_m(0, 0) == pytest.approx(0.07 * 111_319.5, abs=1)


def test_survives_a_trip_through_json(load):
    fence = load(plan([(True, NOTCHED)], [(False, (0, -300), 40)]))
    again = Fence.from_data(json.loads(json.dumps(fence.to_data())))
    assert again.edges.tolist() == fence.edges.tolist()
    with pytest.raises(UserError, match="radius_m"):
        Fence.from_data([{"type": "circle", "inclusion": True, "centre": [0, 0], "radius_m": -1}])


def test_a_plan_as_windows_saves_it_and_with_decimals_for_whole_numbers(load):
    data = plan([(True, NOTCHED)], [(False, (0, -300), 40)])
    expected = load(data).zones
    data["geoFence"] |= {"version": 2.0, "breachReturn": [47.4, 8.5, 50]}
    assert load("\ufeff" + json.dumps(data, indent=4).replace("\n", "\r\n")).zones == expected


@pytest.mark.parametrize(("typed", "side"), [("true", True), ("FALSE", False), (1, True), (0, False)])
def test_a_side_as_a_map_editors_table_stores_it(load, typed, side):
    data = feature(None, "Polygon", [ring(square(100))]) | {"properties": {"INCLUSION": typed}}
    assert load(data).zones[0].inclusion is side


def test_distant_exclusions_may_stand_beside_a_near_one_and_a_fence_can_be_checked_anywhere(load):
    assert len(load(plan(circles=[(False, (5000, 0), 50), (False, (900_000, 0), 50)])).zones) == 2
    assert load(plan(circles=[(True, (900_000, 0), 50)]), None).zones == [Circle(True, (0, 0), 50)]


def test_the_limit_on_points_is_met_exactly_and_comes_before_any_geometry(load, monkeypatch):
    assert len(load(feature(True, "Polygon", [ring(ROUND[:-1])])).edges) == MAX_POINTS
    monkeypatch.delattr(shapely, "Polygon")
    with pytest.raises(UserError, match=f"1001 points, more than the limit of {MAX_POINTS}"):
        load(plan([(True, ROUND)]))


ROUND = [(900 * math.cos(k / 200), 900 * math.sin(k / 200)) for k in range(MAX_POINTS + 1)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1, 2], "neither"),
        (plan(), "no fence polygon or circle"),
        ({"fileType": "Plan"}, "geoFence"),
        (plan(version=1), "version 1"),
        (plan(circles=[(True, (0, 0), 0)]), "radius"),
        (plan(circles=[(True, (0, 0), math.nan)]), "finite"),
        (plan([(True, [(0, 0), (9, 9), (0, 9), (9, 0)])]), "polygon 1 is not a valid polygon: self-intersection"),
        (plan([(True, [(0, 0), (9, 9), (0, 0)])]), "three different points"),
        (plan([(True, square(100)), (True, square(100, east=900))]), "nowhere to fly"),
        (plan([(True, square(100))], [(False, (0, 0), 500)]), "nowhere to fly"),
        (json.dumps(plan([(False, HOLE)], [(True, (0, 0), 999)])).replace("polygons", "Polygons"), "Polygons"),
        (json.dumps(plan([(False, HOLE)])).replace('"circles"', '"polygons"'), "'polygons' is given twice"),
        (feature(True, "Polygon", [lat_lon(square(100))]), r"feature 1 is 5,... km from the origin.*latitude first"),
        (feature(False, "Polygon", [lat_lon(square(100))]), r"feature 1 is 5,... km from the origin"),
        (plan(circles=[(False, (0, 0), 9), (True, (300_000, 0), 1000)]), "circle 2 is 299 km"),
        ({"type": "Polygon", "coordinates": [ring(square(100))]}, "which side"),
        (feature("yes", "Polygon", [ring(square(100))]), "which side"),
        (feature(True, "LineString", ring(square(100))), "LineString"),
        (feature(True, "Polygon", [[[37, -122], [38, -122], [38, -121]]]), "GeoJSON longitude"),
    ],
)
def test_refuses_a_bad_file_by_name_and_cause(load, data, message):
    with pytest.raises(UserError, match=f"fence.json.*{message}"):
        load(data)
