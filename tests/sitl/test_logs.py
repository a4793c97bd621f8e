import dataclasses
import errno
import io
import json
import os
import shutil
import threading

import msgspec
import pytest
from mcap.reader import make_reader
from pymavlink import mavutil

from onboard.core.errors import UserError
from onboard.explain.narrator import Narrator
from onboard.link.messages import STATUS_TEXT, mavlink
from onboard.log import disk
from onboard.log.bundles import flown_bundle, keep_bundle
from onboard.log.reader import FlightLog, find_logs, read_tlog
from onboard.log.replay import replay
from onboard.log.schemas import TICK
from sitl.bundles import open_bundle
from tests.processes import until
from tests.sitl.flights import flight


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    return flight(tmp_path_factory.mktemp("flight"), 2, size=2)


@pytest.fixture
def copy(flown, tmp_path):
    return shutil.copytree(flown.folder, tmp_path / "copy")


def test_the_tlog_opens_in_pymavlink(flown):
    log, counts = mavutil.mavlink_connection(str(flown.folder / "vehicle-01.tlog")), {}
    while (message := log.recv_msg()) is not None:
        counts.setdefault(message.get_type(), []).append(message._timestamp)
    log.close()
    assert [len(counts[name]) for name in ("ATTITUDE", "RC_CHANNELS_OVERRIDE", "ADSB_VEHICLE")] == [120, 121, 30]
    assert counts["RC_CHANNELS_OVERRIDE"][-1] == counts["ATTITUDE"][-1]  # the release, on the way out
    assert "BAD_DATA" not in counts
    assert counts["ATTITUDE"][60] - counts["ATTITUDE"][0] == pytest.approx(1, abs=1e-4)


def test_the_mcap_opens_in_the_stock_reader_with_its_schemas(flown):
    with (flown.folder / "vehicle-02.mcap").open("rb") as file:
        found = {channel.topic: (schema, message) for schema, channel, message in make_reader(file).iter_messages()}
    assert {topic: each[0].encoding for topic, each in found.items()} == {
        "/tick": "ros2msg",
        "/decision": "ros2msg",
        "/status": "jsonschema",
    }
    assert b"float32 airspeed_mps\n" in found["/tick"][0].data
    assert set(json.loads(found["/status"][1].data)) == set(json.loads(found["/status"][0].data)["properties"])


@pytest.mark.parametrize("suffix", [".mcap", ".tlog"])
def test_a_log_cut_anywhere_replays_as_far_as_it_goes(copy, suffix):
    path, bundle, counts = copy / f"vehicle-02{suffix}", open_bundle(None), []
    whole = path.read_bytes()
    for size in range(len(whole) // 2, len(whole) // 2 + 1110, 37):
        path.write_bytes(whole[:size])
        result = replay(FlightLog(path.with_suffix(".mcap")), bundle)
        assert result.mismatches == 0
        counts.append(result.ticks)
    assert counts == sorted(counts) and 45 < counts[0] < counts[-1] < 70


def test_replay_finds_a_changed_command(cli, copy):
    path = copy / "vehicle-01.mcap"
    record = list(FlightLog(path).ticks())[30].record
    values = list(TICK.values(record)[1:])
    values[-6] += 0.01  # the rudder
    path.write_bytes(path.read_bytes().replace(record, TICK.pack(*values)))
    result = cli("replay", copy, status=1)
    assert (result["mismatches"], result["first_mismatch_s"]) == (1, {"vehicle 1": 0.5})


def test_replay_decides_afresh(flown):
    log = flown.log(2)
    log.header = msgspec.structs.replace(log.header, setup=msgspec.structs.replace(log.header.setup, team=[2]))
    assert replay(log, open_bundle(None)).mismatches > 10


def test_what_is_not_a_log_is_refused(cli, copy, tmp_path):
    path = copy / "vehicle-01.mcap"
    whole = path.read_bytes()
    for content, cause in ((b"text", "not a Skyherd"), (whole.replace(b'"format":1', b'"format":7'), "format 7")):
        path.write_bytes(content)
        with pytest.raises(UserError, match=cause):
            find_logs(copy)
    with pytest.raises(UserError, match="holds no flight logs"):
        find_logs(tmp_path)
    path.write_bytes(whole.replace(FlightLog(copy / "vehicle-02.mcap").header.bundle_sha256.encode(), b"0" * 64))
    assert "--bundle" in cli("replay", path, refused=True)


def test_a_full_disk_does_not_stop_the_flight(flown, tmp_path, monkeypatch):
    class Small(io.FileIO):
        def write(self, data):
            if self.tell() >= 12_000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[: 12_000 - self.tell()])

    monkeypatch.setattr(disk, "_create", lambda path: Small(path, "x"))
    full = flight(tmp_path, 2, size=2)
    assert (full.result["ticks"], full.result["log_error"]) == (480, "No space left on device")
    assert full.result["min_separation_m"] == flown.result["min_separation_m"]
    assert 25 < replay(full.log(1), open_bundle(None)).ticks < 60


def test_a_disk_that_hangs_blocks_nothing_and_fills_no_memory(tmp_path, monkeypatch):
    answer = threading.Event()

    class Hung(io.FileIO):
        def write(self, data):
            answer.wait()
            return super().write(data)

    monkeypatch.setattr(disk, "_create", lambda path: Hung(path, "x"))
    hung = disk.Disk([tmp_path / "log"])
    for _ in range(10 * disk.MAX_BACKLOG):
        hung.buffers[0].write(b"x")
        hung.hand_over()
    answer.set()
    hung.close()
    assert hung.error == "the disk does not keep up"
    assert (tmp_path / "log").stat().st_size - disk.MAX_BACKLOG in (0, 1)


def test_what_is_written_is_synced_as_it_goes_and_at_the_end(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_size))
    log = disk.Disk([tmp_path / "log"])
    for _ in range(disk.SYNC_EVERY):
        log.buffers[0].write(b"x")
        log.hand_over()
    assert until(lambda: synced) == [disk.SYNC_EVERY]
    log.buffers[0].write(b"x")
    log.close()
    assert synced == [disk.SYNC_EVERY, disk.SYNC_EVERY + 1]


def test_a_kill_loses_at_most_a_second(tmp_path):
    killed = flight(tmp_path, 6, 'kind = "kill", vehicles = [1], start_s = 4.99')
    result = replay(killed.log(1), open_bundle(None))
    assert (result.ticks >= 240, result.mismatches) == (True, 0)
    assert len(list(read_tlog(killed.folder / "vehicle-01.tlog"))) >= 6 * 240


def test_replay_does_not_mind_other_remarks(flown, monkeypatch):
    monkeypatch.setattr(Narrator, "step", lambda self, index, own, faults, outbox: outbox.append(text))
    for severity, mismatches in ((mavlink.MAV_SEVERITY_INFO, 0), (mavlink.MAV_SEVERITY_WARNING, 120)):
        text = STATUS_TEXT(severity, b"news")
        assert replay(flown.log(1), open_bundle(None)).mismatches == mismatches


def test_a_copy_of_a_log_beside_it_is_not_taken_for_another_vehicle(copy, cli):
    shutil.copy(copy / "vehicle-02.mcap", copy / "vehicle-02 (1).mcap")
    assert "are both logs of vehicle 2" in cli("report", copy, refused=True)


def test_a_flight_keeps_the_bundle_that_flew_it(copy):
    log, shipped = find_logs(copy)[0], open_bundle(None)
    log.header = msgspec.structs.replace(log.header, bundle="/moved")
    (kept,) = (copy / "bundles").iterdir()
    assert (flown_bundle(log).path, flown_bundle(log).manifest) == (kept, shipped.manifest)
    (kept / "control.onnx").write_bytes(b"damaged")
    assert flown_bundle(log, [shipped.path]).path == shipped.path
    with pytest.raises(UserError, match="--bundle"):
        flown_bundle(log)


def test_a_bundle_that_cannot_be_kept_leaves_nothing(tmp_path):
    gone = dataclasses.replace(open_bundle(None), path=tmp_path / "gone")
    keep_bundle(gone, 64 * "0", tmp_path)
    assert not list((tmp_path / "bundles").iterdir())
