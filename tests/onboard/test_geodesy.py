import math

import pymap3d
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onboard.core.errors import UserError
from onboard.core.geodesy import LocalFrame

longitudes = st.floats(-180, 180)


@given(st.floats(-70, 70), longitudes, st.floats(-2000, 2000), st.floats(-2000, 2000))
def test_agrees_with_the_tangent_plane_near_the_origin(lat, lon, north, east):
    point = pymap3d.ned2geodetic(north, east, 0, lat, lon, 0)[:2]
    # The two maps part with the square of the distance.
    allowed = 0.01 + (north**2 + east**2) * abs(math.tan(math.radians(lat))) / 6.3e6
    assert math.dist(LocalFrame(lat, lon).to_local(*point), (north, east)) <= allowed


@given(st.floats(-85, 85), longitudes, st.floats(-3e5, 3e5), st.floats(-3e5, 3e5))
def test_the_two_conversions_are_inverses(lat, lon, north, east):
    frame = LocalFrame(lat, lon)
    point = frame.to_geodetic(north, east)
    assert abs(point[1]) <= 180
    assert frame.to_local(*point) == pytest.approx((north, east), abs=1e-6)


def test_crosses_the_antimeridian_the_short_way():
    assert LocalFrame(0, 179.99).to_local(0, -179.99) == pytest.approx((0, 2226.39), abs=0.01)


@pytest.mark.parametrize("origin", [(90, 0), (0, 181), (math.nan, 0), (0, math.nan)])
def test_refuses_an_origin_that_has_no_map(origin):
    with pytest.raises(UserError, match="origin"):
        LocalFrame(*origin)
