"""`skyherd fly` as a user meets it."""

import json
import os
import signal
import socket
from pathlib import Path

import numpy as np
import pytest

from onboard.log.reader import read_tlog
from sitl.game import rules
from tests.processes import skyherd, start, until
from tests.sitl.flights import flight, write_scenario


def traffic(folder):
    return [list(read_tlog(path)) for path in sorted(folder.glob("*.tlog"))]


def session_members(session):
    """Processes that are alive, which a zombie is not."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, its_session = path.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(its_session) == session and state != "Z":
            found.append(int(path.parent.name))
    return found


def test_fly_prints_its_keys_and_leaves_logs_that_replay(cli, tmp_path):
    status, output, _ = skyherd("fly", "3v3", "--duration", 2, "--json", cwd=tmp_path)
    result = json.loads(output)
    assert (status, result["outcome"], result["vehicles"], result["sim_s"]) == (0, "draw", 6, 2)
    assert (result["deadline_misses"], result["ticks"]) == (0, 720)
    assert result["wall_s"] > 0 and 150 < result["min_separation_m"] < 4000
    folder = tmp_path / result["out"]
    assert len(traffic(folder)) == 6
    assert json.loads((folder / "flight.json").read_text())["result"] == result
    assert cli("replay", folder) == {"vehicles": 6, "ticks": 720, "mismatches": 0}
    before = traffic(folder)
    assert "earlier flight" in cli("fly", "1v1", "--out", folder, refused=True) and traffic(folder) == before


def test_the_summary_says_that_lockstep_is_not_paced(tmp_path):
    status, output, _ = skyherd("fly", "1v1", "--duration", 1, "--out", tmp_path)
    assert status == 0 and all(words in output for words in ("Outcome: draw", " 800 ", " 1,200 ", "lockstep"))


def test_a_seed_repeats_exactly(tmp_path):
    faults = 'kind = "loss", share = 0.1', 'kind = "sensor_noise"', 'kind = "kill", vehicles = [1], start_s = 1'
    first, again, other = (
        traffic(flight(tmp_path / name, 4, *faults, size=2, top=f"seed = {seed}\nwind.turbulence_mps = 2").folder)
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    assert first[1:] == again[1:] != other[1:]  # the killed runtime's own log ends wherever its disk had got to


def test_twelve_against_twelve_agree_on_their_assignments(tmp_path):
    flown = flight(tmp_path, 1, size=12)
    assigned = flown.decisions(1)["assigned"][-1, :12]
    assert set(assigned) <= set(range(13, 25))
    assert [flown.decisions(system)["followed"][-1] for system in range(1, 13)] == assigned.tolist()


def test_an_aircraft_that_leaves_is_dropped_by_everyone_at_once(tmp_path, monkeypatch):
    judge, calls = rules.Referee.judge, iter(range(99))

    def capture_in_turn(referee, states, broken):
        judge(referee, states, broken)
        if (row := {5: 2, 10: 3}.get(next(calls))) is not None:
            referee.fate[0, row] = rules.Fate.CAPTURED

    monkeypatch.setattr(rules.Referee, "judge", capture_in_turn)
    flown = flight(tmp_path, 60, size=2)
    assert (flown.result["outcome"], flown.result["sim_s"], flown.result["dead_runtimes"]) == ("win", 2, [])
    assert flown.result["removed"][0] == {"vehicle": 3, "fate": "captured", "time_s": 1}
    assert flown.decisions(1)["track"][4:6].tolist() == [[1, 2, 3, 4], [1, 2, 0, 4]]
    assert flown.changes(4, "leader") == [(0, 3), (pytest.approx(1.017), 4)]
    assert len(flown.ticks(3)) == 60


def test_a_fence_reaches_every_runtime(tmp_path):
    ring = [[8.0, 46.95], [9.0, 46.95], [9.0, 48.0], [8.0, 48.0], [8.0, 46.95]]  # our side starts south of it
    zone = {
        "type": "Feature",
        "properties": {"inclusion": True},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }
    (tmp_path / "fence.geojson").write_text(json.dumps(zone))
    flown = flight(tmp_path, 1, top='fence = "fence.geojson"\norigin = {lat_deg = 47, lon_deg = 8.5}')
    assert (flown.changes(1, "monitor_mode"), flown.changes(2, "monitor_mode")) == ([(0, "FENCE")], [(0, "POLICY")])


def test_a_flight_on_the_wall_clock_replays(cli, tmp_path):
    status, output, _ = skyherd("fly", "1v1", "--duration", 2, "--realtime", "--out", tmp_path, "--json")
    result, replayed = json.loads(output), cli("replay", tmp_path)
    assert (status, result["realtime"], result["sim_s"]) == (0, True, 2)
    assert (replayed["ticks"], replayed["mismatches"]) == (result["ticks"], 0)
    assert np.isfinite(result["control_us"]["p99"])


def test_mistakes_give_one_message_and_exit_2(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        for arguments, cause in (
            (["1v1", "--port", taken.getsockname()[1]], "is in use"),
            ([write_scenario(tmp_path, top="sead = 1")], "sead"),
            (["2v9"], "one of 1v1, 3v3"),
        ):
            assert cause in cli("fly", *arguments, refused=True)
    assert skyherd("fly", "1v1", "--duration", "nan", cwd=tmp_path)[0] == 2
    assert not (tmp_path / "flights").exists()


@pytest.mark.parametrize("ending", ["ctrl_c", "killed_parent"])
@pytest.mark.parametrize("pace", [[], ["--realtime"]], ids=["lockstep", "realtime"])
def test_no_process_is_left_and_the_logs_are_whole(cli, tmp_path, ending, pace):
    scenario = write_scenario(tmp_path, 'kind = "mode", mode = "loiter", start_s = 9', top="duration_s = 9000")
    process = start("fly", scenario, "--out", tmp_path, "--json", *pace, start_new_session=True)
    try:
        until(lambda: sum(path.stat().st_size > 2000 for path in tmp_path.glob("*.tlog")) == 2)
        assert len(session_members(process.pid)) == 3
        if ending == "ctrl_c":
            os.killpg(process.pid, signal.SIGINT)
            output, message = process.communicate(timeout=60)
            assert (process.returncode, json.loads(output)["outcome"]) == (130, "interrupted")
            assert "Traceback" not in message
    finally:
        process.kill()
        process.communicate()
    until(lambda: not session_members(process.pid))
    assert all(path.read_bytes().endswith(b"\x89MCAP0\r\n") for path in tmp_path.glob("*.mcap"))
    assert cli("replay", tmp_path)["mismatches"] == 0
