"""`skyherd report`: its figures against the simulator's, its page in Chromium, and its recording in pyacmi."""

import csv
import json
import math
import os
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from pyacmi import Acmi

from onboard.core.geodesy import LocalFrame
from onboard.link.frames import Encoder
from onboard.link.messages import AUTOPILOT, Layout
from onboard.log.reader import find_logs
from sitl.report import flight as flights
from sitl.report.files import write_report
from sitl.report.measures import latency
from sitl.report.sources import read_sources
from sitl.report.story import read_story
from tests.sitl.flights import flight

ORIGIN = 47.4, 8.5
NAMES = {5: "</script>", 6: "a,b|c\\", 7: "x\ny\x1b[2J", 8: "=1+1"}
SHOWN = ["</script>", "a,b|c\\", "x␊y␛[2J", "=1+1"]
TITLE = "<img src=x onerror=alert(1)>, $title\n\x1b[2J"


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """Four against four in a fence. A pilot takes vehicle 2 at 4 s, and vehicle 3's runtime is killed at 6 s."""
    folder = tmp_path_factory.mktemp("flight")
    ring = [[8.0, 47.0], [9.0, 47.0], [9.0, 47.8], [8.0, 47.8], [8.0, 47.0]]
    zone = {
        "type": "Feature",
        "properties": {"inclusion": True},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }
    (folder / "fence.geojson").write_text(json.dumps(zone))
    faults = 'kind = "mode", mode = "loiter", vehicles = [2], start_s = 4', 'kind = "kill", vehicles = [3], start_s = 6'
    top = 'fence = "fence.geojson"\norigin = {{lat_deg = {}, lon_deg = {}}}'.format(*ORIGIN)
    return flight(folder, 10, *faults, size=4, top=top)


@pytest.fixture(scope="module")
def story(flown):
    return read_story(flown.folder)


@pytest.fixture(scope="module")
def files(story, tmp_path_factory):
    return write_report(story, tmp_path_factory.mktemp("report"))


@pytest.fixture
def copy(flown, tmp_path):
    return shutil.copytree(flown.folder, tmp_path / TITLE)


@pytest.fixture
def hostile(copy):
    """Our logs alone, in which their aircraft are tracks with call signs."""
    named = Layout("adsb_vehicle", "ICAO_address callsign")
    messages = [named(system, name.encode()) for system, name in NAMES.items()]
    with (copy / "vehicle-01.tlog").open("ab") as tlog:
        tlog.writelines(bytes(8) + frame for frame in Encoder(1, AUTOPILOT).encode(messages))
    for system in NAMES:
        (copy / f"vehicle-{system:02d}.mcap").unlink()
    return copy


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_page(browser):
    """Any message on the console, error, dialogue or further request fails the test."""
    page, complaints = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.set_default_timeout(200_000)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))
    yield lambda path: page.goto(Path(path).as_uri()) and page
    page.close()
    assert complaints == []


def parsed(path):
    (acmi := Acmi()).load_acmi(str(path))
    return acmi


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_figures_are_the_simulators(flown, story):
    assert np.nanmin(story.separation_m) == pytest.approx(flown.result["min_separation_m"], abs=0.5)
    decision = flown.decisions(1)[25]
    row = story.flight.addresses.index(decision["followed"])
    theirs, ours = flown.ticks(decision["followed"])[300], flown.ticks(1)[300]
    apart = [theirs[axis] - ours[axis] for axis in ("north_m", "east_m", "down_m")]
    assert story.flight.followed[0, 25] == row and story.cast[row].side == "theirs"
    assert story.tracking["range"][0, 25] == pytest.approx(math.hypot(*apart), abs=0.5)
    assert story.tracking["altitude"][0, 25] == pytest.approx(-ours["down_m"] - decision["altitude_m"], abs=0.1)


def test_a_killed_runtimes_aircraft_is_drawn_from_what_the_others_saw(story):
    assert story.flight.seen[2].all() and (story.flight.followed[2, 32:] == flights.NOBODY).all()
    steps_m = np.linalg.norm(np.diff(story.flight.position[2], axis=0), axis=-1)
    assert steps_m.max() < 1.3 * steps_m.min()
    told = {(event.row + 1, event.text): event.start_s for event in story.events}
    assert told[2, "Released"] == told[2, "Fault: not guided"] == pytest.approx(4, abs=0.1)
    assert 5 < told[3, "Its runtime was killed, or hung"] <= 6


def test_runtimes_that_began_apart_are_put_on_one_map_and_clock(flown, story):
    first, second = find_logs(flown.folder)[:2]
    moved = msgspec.structs.replace(second.header.setup, origin_deg=LocalFrame(*ORIGIN).to_geodetic(1000, 0))
    second.header = msgspec.structs.replace(second.header, setup=moved)
    second.stamps_ns = lambda: first.stamps_ns() + 2_000_000_000
    apart = flights.sample(read_sources([first, second], together=False))
    assert apart.position[1, 15] - story.flight.position[1, 5] == pytest.approx([1000, 0, 0], abs=1)


def test_clocks_that_disagree_are_pointed_out(flown, story, monkeypatch):
    def an_hour_apart(logs, together):
        logs[1].stamps_ns = lambda: logs[0].stamps_ns() + 3600 * 10**9
        return read_sources(logs[:2], together=False)

    monkeypatch.setattr("sitl.report.story.read_sources", an_hour_apart)
    assert "clocks disagree" in " ".join(read_story(flown.folder).notes) and "clocks" not in " ".join(story.notes)


def test_idle_ticks_do_not_flatter_the_latency(story):
    counts = {each["stage"]: each["count"] for each in latency(story.flight)}
    assert counts["tick"] == counts["control"] < sum(len(source.ticks) for source in story.flight.sources)


def test_a_long_flight_is_sampled_less_often(flown, monkeypatch):
    monkeypatch.setattr(flights, "MAX_SAMPLES", 90)
    story = read_story(flown.folder)
    assert story.flight.time_s.tolist() == pytest.approx(range(11)) and "every 1 s" in " ".join(story.notes)


def test_the_recording_opens_in_an_independent_parser(flown, files):
    acmi, tick = parsed(files["acmi"]), flown.ticks(5)[120]
    assert (acmi.file_type, acmi.file_version, len(acmi.objects)) == ("text/acmi/tacview", 2.2, 8)
    assert acmi.timeframes == pytest.approx(np.arange(51) / 5)
    (aircraft,) = [each for each in acmi.objects.values() if each.get_value("Pilot") == "Vehicle 5"]
    lat, lon, altitude, roll, yaw = (
        aircraft.get_value(f, 2.0) for f in ("Latitude", "Longitude", "Altitude", "Roll", "Yaw")
    )
    place = *LocalFrame(*ORIGIN).to_local(lat, lon), -altitude
    assert place == pytest.approx(tick[["north_m", "east_m", "down_m"]].tolist(), abs=0.1)
    assert (roll, yaw) == pytest.approx(np.degrees([tick["roll_rad"], tick["yaw_rad"] % math.tau]), abs=0.1)


def test_the_page_plays_and_goes_where_a_click_says(story, files, open_page):
    page = open_page(files["html"])
    scene = lambda: page.evaluate("new Promise(requestAnimationFrame).then(() => byId('scene').toDataURL())")  # noqa: E731
    assert page.locator("#separation .scatterlayer .trace").count() == 9  # and the limit
    assert page.locator("#latency tbody tr").count() == 4 and page.locator(".lane").count() == 8
    assert "Stay inside" in page.inner_text("#legend") and "vehicle 3" in page.inner_text("#notes")
    at_first, reasons = scene(), story.explanation.reasons
    assert len(reasons) <= 100  # one page
    page.locator("#reasons button").last.click()
    assert scene() != at_first and page.input_value("#aircraft") == str(reasons[-1].row)
    assert float(page.input_value("#time")) == pytest.approx(reasons[-1].time_s) and reasons[-1].time_s > 1
    assert page.locator("#reasons li:visible").count() == sum(each.row == reasons[-1].row for each in reasons)
    page.locator("#separation").click()
    page.select_option("#measure", "heading")
    assert scene() and 4 < float(page.input_value("#time")) < 5
    page.click("#play")
    page.wait_for_selector("#clock:text('0:10.0 / 0:10.0')")
    assert page.inner_text("#play") == "Play"


def test_names_stay_text_in_the_recording_the_table_and_the_terminal(hostile, monkeypatch, capsys):
    from skyherd.commands.report import report

    (hostile / "flight.json").write_text("{")  # so that a note names the folder
    report(hostile)
    assert "\x1b" not in (said := "".join(capsys.readouterr())) and len(said.splitlines()) == 5
    acmi = parsed(hostile / "report.txt.acmi")
    pilots = {each.get_value("Pilot").replace("\\,", ",") for each in acmi.objects.values()}
    assert pilots == {*(f"Vehicle {k}" for k in (1, 2, 3, 4)), "</script>", "a,b¦c＼", "x␊y␛[2J", "=1+1"}
    assert all(each.tags == "Air+FixedWing" for each in acmi.objects.values())
    rows = table(hostile / "report.csv")
    assert {row["aircraft"] for row in rows if row["side"] != "ours"} == {*SHOWN[:3], "'=1+1"}
    assert {row["following"] for row in rows} <= {"", *SHOWN[:3], "'=1+1"}


def test_names_stay_text_in_the_page(hostile, cli, open_page):
    page = open_page(cli("report", hostile)["html"])
    assert page.inner_text("h1") == "<img src=x onerror=alert(1)>, $title␊␛[2J"
    assert page.locator("#aircraft option").all_inner_texts()[5:] == SHOWN
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)


@pytest.mark.parametrize("share", [0.0, 0.0005, 0.012, 0.5])
def test_a_log_cut_short_still_gives_a_report(copy, cli, share):
    (copy / "flight.json").unlink()
    for file in copy.glob("vehicle-*"):
        os.truncate(file, int(file.stat().st_size * (0.3 if file.name == "vehicle-04.mcap" else share)))
    rows = table(cli("report", copy)["csv"])
    last_s = max(float(row["time_s"]) for row in rows)
    assert 10 * max(share, 0.3) - 0.5 < last_s < 10 * max(share, 0.3) + 0.5 and len({r["aircraft"] for r in rows}) == 8


def test_nothing_is_overwritten_and_mistakes_are_named(copy, cli, tmp_path):
    (copy / "report.csv").write_text("mine")
    assert cli("report", copy)["html"] == str(copy / "report-2.html") and (copy / "report.csv").read_text() == "mine"
    assert "choose another --out" in cli("report", copy, "--out", copy / "report.csv", refused=True)
    assert "holds no flight logs" in cli("report", tmp_path, refused=True)
    os.truncate(log := copy / "vehicle-01.mcap", log.read_bytes().index(b"/status"))
    assert "before any vehicle was heard" in cli("report", log, refused=True)


def test_an_airport_report_names_its_tracks_and_tells_of_the_operator(cli, tmp_path):
    result = cli("fly", "airport", "--duration", 7, "--out", tmp_path, "--report")
    last = [row for row in table(result["csv"]) if row["time_s"] == "6.8"]
    assert [(row["aircraft"], row["side"]) for row in last[3:]] == [("Vehicle 4", "ours"), ("survey plane", "drone")]
    assert {row["following"] for row in last[:4]} == {"survey plane"}
    told = Path(result["acmi"]).read_text("utf-8")
    assert "Bookmark|1|Approved: survey plane" in told and "Message|1|Takes survey plane" in told


def test_a_pursuit_flight_has_a_report(cli, tmp_path):
    result = cli("fly", "tracking", "--bundle", "pursuit", "--duration", 2, "--out", tmp_path, "--report")
    assert [row["following"] for row in table(result["csv"])[-2:]] == ["Vehicle 2", "Vehicle 1"]
