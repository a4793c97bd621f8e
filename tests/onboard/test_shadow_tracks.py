"""What the shadow runtime makes of the tracks that it hears."""

import pytest

from onboard.core.layout import DOWN, TIME, V_NORTH
from onboard.link.messages import mavlink
from onboard.operator.protocol import hashed_address
from onboard.shadow.modes import Mode
from tests.onboard.shadow_bench import DRONE, MAC, Bench, adsb, other_system, remote_id


def test_altitudes_are_brought_to_one_reference_by_what_our_autopilot_measures():
    bench = Bench()
    gps = mavlink.MAVLink_gps_raw_int_message(0, 3, 0, 0, 580_000, 0, 0, 0, 0, 9, 628_000)
    pressure = mavlink.MAVLink_scaled_pressure_message(0, 954.61, 0, 0)  # 500 m in the standard atmosphere
    bench.tick((gps, (1, 1)), (pressure, (1, 1)))
    macs = [bytes([number]) * 20 for number in (1, 2, 3)]
    bench.tick(
        adsb(datum=0),
        adsb(DRONE + 1, datum=1),
        remote_id(macs[0], pressure=0, height=0),
        remote_id(macs[1], ellipsoid=-1000, pressure=470, height=0),
        remote_id(macs[2], ellipsoid=-1000, height=75),
    )
    altitudes = [-bench.report(track)[DOWN] for track in (DRONE, DRONE + 1, *map(hashed_address, macs))]
    assert altitudes == pytest.approx([100, 52, 52, 120, 75], abs=0.2)


def test_a_track_with_no_altitude_is_taken_to_be_at_ours():
    bench = Bench()
    bench.tick(remote_id(ellipsoid=-1000))
    assert bench.report(hashed_address(MAC))[DOWN] == pytest.approx(-150) and bench.agent.tracks.wide.sum() == 1


def test_velocities_and_a_velocity_that_is_unknown():
    bench = Bench()
    bench.tick(adsb(speed=2000), *other_system(1000), remote_id(bytes(19) + b"\1", motion=(18_000, 700, 200)))
    velocities = [bench.report(track)[V_NORTH:TIME] for track in (DRONE, 42, hashed_address(bytes(19) + b"\1"))]
    assert velocities == [pytest.approx(each, abs=1e-6) for each in ([0, 20, 0], [0, 5, -1], [-7, 0, -2])]
    for second in range(12):
        north = 10.0 * second
        bench.run(1, remote_id(north=north, motion=(36_100, 25_500, 6300)), adsb(7, flags=3, north=north, speed=999))
    for track in (hashed_address(MAC), 7):
        assert bench.report(track)[V_NORTH:TIME] == pytest.approx([10, 0, 0], abs=0.1)


def test_remote_id_is_timed_by_utc_across_the_hour_and_old_news_is_dropped():
    bench = Bench()
    utc = mavlink.MAVLink_system_time_message(3600 * 10**6 * 490_000 + 500_000, 0)
    bench.tick((utc, (1, 1)), remote_id(stamp=3599.25), adsb(speed=2000), *other_system(5000))
    assert bench.report(hashed_address(MAC))[TIME] == pytest.approx(1 / 60 - 1.25, abs=1e-3)
    bench.run(1)
    bench.tick(adsb(speed=2000), *other_system(4900, north=50))
    assert bench.report(DRONE)[TIME] == bench.report(42)[TIME] == pytest.approx(1 / 60)


def test_our_own_echoes_and_far_traffic_take_no_slot():
    bench = Bench(echoes=(DRONE,))
    bench.tick(adsb(), adsb(1), remote_id(bytes(20)), adsb(9, east=30_000))
    assert not bench.agent.tracks.known


@pytest.mark.parametrize(("emitter", "mode"), [(1, Mode.GIVE_WAY), (0, Mode.GIVE_WAY), (14, Mode.WAIT)])
def test_crewed_and_unknown_traffic_is_given_way_to_from_far_off(emitter, mode):
    bench = Bench()
    bench.run(1, adsb(emitter=emitter, east=-3000, speed=6000))
    assert bench.agent.pilot.kind.mode(0) == mode
