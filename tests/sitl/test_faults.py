"""Each fault has a flight, which is judged from its logs."""

import numpy as np
import pytest

from onboard.link.frames import Decoder
from onboard.link.messages import ATTITUDE, STICKS
from onboard.log.replay import replay
from onboard.runtime.supervisor import State
from sitl.bundles import open_bundle
from tests.sitl.flights import flight


def near(*changes, within=0.05):
    return [(pytest.approx(time_s, abs=within), value) for time_s, value in changes]


def stick_times(flown, system):
    """When the runtime sent sticks, releases apart."""
    return [
        tick.number / 60
        for tick in flown.log(system).ticks()
        for frame in Decoder().decode(b"".join(tick.sent))
        if frame[0] == STICKS.id and any(STICKS.unpack(frame[3])[:4])
    ]


def assert_quiet(flown):
    assert (flown.result["faults"], flown.result["dead_runtimes"], flown.result["removed"]) == ([], [], [])
    for system in range(1, flown.result["vehicles"] + 1):
        assert flown.changes(system, "state")[-1][1] == "ENGAGED"
        assert len(flown.changes(system, "state")) <= 2


def test_a_healthy_flight_stays_quiet(tmp_path):
    flown = flight(tmp_path, 12, size=3)
    assert_quiet(flown)
    assert [flown.changes(system, "leader") for system in range(1, 7)] == 3 * [[(0, 1)]] + 3 * [[(0, 4)]]
    assert set(flown.result["dropped_frames"].values()) == {0}


def test_wind_and_turbulence(tmp_path):
    calm = flight(tmp_path / "calm", 3).ticks(1)
    windy = flight(tmp_path / "windy", 3, top="wind = {speed_mps = 30, from_deg = 270, turbulence_mps = 3}")
    assert_quiet(windy)
    assert windy.ticks(1)["v_east_mps"][0] - calm["v_east_mps"][0] == pytest.approx(30, abs=0.5)
    assert np.diff(windy.ticks(1)["airspeed_mps"]).std() > 3 * np.diff(calm["airspeed_mps"]).std()


def test_sensor_noise(tmp_path):
    flown = flight(tmp_path, 5, 'kind = "sensor_noise", scale = 2')
    assert_quiet(flown)
    assert np.diff(flown.ticks(1)["down_m"], 2).std() == pytest.approx(6**0.5, rel=0.2)


def test_late_and_noisy_tracks(tmp_path):
    flown = flight(tmp_path, 8, 'kind = "track_delay", delay_s = 0.4', 'kind = "track_noise", position_m = 5')
    assert_quiet(flown)
    seen, truth = flown.decisions(1), flown.ticks(2)[::12]
    assert seen["track"][:3, 1].tolist() == [0, 0, 2]
    assert 0.3 < np.abs(seen["north_m"][5:, 1] - truth["north_m"][5:]).mean() < 10  # the delay alone is worth 98 m


def test_packet_loss(tmp_path):
    whole, flown = flight(tmp_path / "whole", 8), flight(tmp_path / "lossy", 8, 'kind = "loss", share = 0.2')
    assert_quiet(flown)
    assert flown.ticks(1)["frames_in"].sum() / whole.ticks(1)["frames_in"].sum() == pytest.approx(0.8, abs=0.03)


def test_link_delay(tmp_path):
    flown = flight(tmp_path, 3, 'kind = "delay", delay_s = 0.05')
    assert_quiet(flown)
    assert stick_times(flown, 1)[0] == 0.05


def test_duplication(tmp_path):
    clean, flown = flight(tmp_path / "a", 3, size=2), flight(tmp_path / "b", 3, 'kind = "duplicate", share = 1', size=2)
    assert_quiet(flown)
    assert (flown.ticks(2)["frames_in"] >= 2 * clean.ticks(2)["frames_in"]).all()
    assert flown.decisions(2).tobytes() == clean.decisions(2).tobytes()


def test_reordering(tmp_path):
    flown = flight(tmp_path, 5, 'kind = "reorder", share = 0.3')
    assert_quiet(flown)
    frames = Decoder().decode(b"".join(frame for tick in flown.log(1).ticks() for frame in tick.received))
    assert np.diff([ATTITUDE.unpack(frame[3])[0] for frame in frames if frame[0] == ATTITUDE.id]).min() < 0
    assert np.diff(flown.ticks(1)["north_m"]).min() >= 0


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        pytest.param('kind = "loss"', [], id="blackout"),
        pytest.param('kind = "nan", sensor = "attitude"', ["BAD_TELEMETRY"], id="nan_attitude"),
        pytest.param('kind = "nan", sensor = "airspeed"', ["BAD_TELEMETRY"], id="nan_airspeed"),
        pytest.param('kind = "stuck", sensor = "attitude"', ["STUCK_TELEMETRY"], id="stuck_attitude"),
        pytest.param('kind = "stuck", sensor = "position"', ["STUCK_TELEMETRY"], id="stuck_position"),
        pytest.param('kind = "wrong", sensor = "position", offset = 2000', ["BAD_TELEMETRY"], id="wrong_position"),
        pytest.param('kind = "wrong", sensor = "airspeed", offset = -200', ["BAD_TELEMETRY"], id="wrong_airspeed"),
        pytest.param('kind = "wrong", sensor = "attitude", offset = 50', ["BAD_TELEMETRY"], id="wrong_roll"),
    ],
)
def test_telemetry_faults_suspend_until_a_second_after_they_end(tmp_path, fault, named):
    flown = flight(tmp_path, 4, f"{fault}, vehicles = [1], start_s = 1, end_s = 2")
    assert flown.result["faults"] == ["STALE_TELEMETRY", *named]
    assert flown.changes(1, "state") == near((0, "ENGAGED"), (1.25, "SUSPENDED"), (3, "ENGAGED"))
    assert not [time_s for time_s in stick_times(flown, 1) if 1.3 < time_s < 2.95]
    assert np.isfinite(flown.ticks(1)["roll_rad"] + flown.ticks(1)["airspeed_mps"]).all()
    assert flown.changes(2, "state") == [(0, "ENGAGED")]
    assert replay(flown.log(1), open_bundle(None)).mismatches == 0


def test_one_bad_sample_is_named_and_flown_through(tmp_path):
    flown = flight(tmp_path, 2, 'kind = "nan", start_s = 1, end_s = 1.01')
    assert (flown.result["faults"], flown.changes(1, "state")) == (["BAD_TELEMETRY"], [(0, "ENGAGED")])


def test_a_long_blackout_needs_a_person_to_engage_again(tmp_path):
    flown = flight(tmp_path, 9, 'kind = "loss", start_s = 1, end_s = 5', 'kind = "engage", start_s = 8')
    assert flown.changes(1, "state") == near((0, "ENGAGED"), (1.25, "SUSPENDED"), (4.3, "RELEASED"), (8, "ENGAGED"))
    assert "NO_HEARTBEAT" in flown.result["faults"]


def test_a_mode_change_ends_our_commands_until_we_are_asked(tmp_path):
    flown = flight(
        tmp_path,
        6,
        'kind = "mode", mode = "manual", start_s = 1.05',
        'kind = "engage", start_s = 1.5',
        'kind = "mode", mode = "guided", start_s = 2',
        'kind = "engage", start_s = 5',
    )
    assert flown.changes(1, "state") == near((0, "ENGAGED"), (1.05, "RELEASED"), (5, "ENGAGED"), within=1e-3)
    assert not [time_s for time_s in stick_times(flown, 1) if 1.05 <= time_s < 5]
    assert flown.result["faults"] == ["NOT_GUIDED"]


def test_an_autopilot_reboot_releases_and_time_runs_on(tmp_path):
    guided = 'kind = "mode", mode = "guided", start_s = 2'
    flown = flight(tmp_path, 5, 'kind = "reboot", start_s = 2', guided, 'kind = "engage", start_s = 4')
    assert flown.changes(1, "state") == near((0, "ENGAGED"), (2, "RELEASED"), (4, "ENGAGED"))
    assert "REBOOT" in flown.result["faults"]
    assert flown.ticks(1)["flight_s"] == pytest.approx(np.arange(300) / 60, abs=0.002)
    assert flown.decisions(1)["followed"][-1] == 2


def test_a_clock_wrap_changes_nothing(tmp_path):
    clean, flown = flight(tmp_path / "clean", 3), flight(tmp_path / "wrap", 3, 'kind = "clock_wrap", start_s = 1.5')
    frames = Decoder().decode(b"".join(frame for tick in flown.log(1).ticks() for frame in tick.received))
    assert [ATTITUDE.unpack(frame[3])[0] for frame in frames if frame[0] == ATTITUDE.id][89:91] == [2**32 - 17, 0]
    assert flown.decisions(1).tobytes() == clean.decisions(1).tobytes()


@pytest.mark.parametrize(("loss", "seed"), [(0, 0), (0.2, 0), (0.2, 1), (0.2, 2)])
def test_a_dead_leader_is_replaced_within_two_seconds(tmp_path, loss, seed):
    faults = 'kind = "kill", vehicles = [1], start_s = 2.05', f'kind = "loss", share = {loss}'
    flown = flight(tmp_path, 6, *faults, size=3, top=f"seed = {seed}")
    assert flown.result["dead_runtimes"] == [1]
    for system in (2, 3):
        assert [leader for time_s, leader in flown.changes(system, "leader") if time_s <= 4.05][-1] == 2
    assigned = flown.decisions(3)["assigned"][-1, :3]
    assert assigned[0] == 0 and set(assigned[1:]) <= {4, 5, 6}


def test_the_autopilot_holds_an_aircraft_whose_runtime_has_died(tmp_path):
    flown = flight(tmp_path, 30, 'kind = "kill", vehicles = [1], start_s = 3')
    seen = flown.decisions(2)
    assert flown.result["removed"] == []
    assert np.abs(seen["v_down_mps"][-25:, 1]).max() < 5
    assert abs(seen["down_m"][-1, 1] - seen["down_m"][15, 1]) < 200


def test_each_part_of_a_split_team_has_a_leader_and_they_merge_again(tmp_path):
    flown = flight(tmp_path, 7, 'kind = "split", vehicles = [1], start_s = 1, end_s = 5', size=3)
    assert flown.result["faults"] == ["TEAM_SPLIT"]
    assert flown.changes(1, "leader") == [(0, 1)]
    assert flown.changes(3, "leader") == near((0, 1), (2.2, 2), (5, 1), within=0.1)
    for system in (1, 2, 3):
        assert (flown.ticks(system)["state"] == State.ENGAGED).all()
        assert set(flown.decisions(system)["followed"][1:]) <= {4, 5, 6}
        assert flown.decisions(system)["track"].all()  # it still keeps clear of everyone
    assert flown.decisions(3)["assigned"][-1].tolist() == flown.decisions(1)["assigned"][-1].tolist()


def test_a_leader_that_is_taken_over_hands_on_at_once(tmp_path):
    flown = flight(tmp_path, 2, 'kind = "mode", mode = "rtl", vehicles = [1], start_s = 1.05', size=2)
    assert flown.changes(2, "leader") == near((0, 1), (1.2, 2))
