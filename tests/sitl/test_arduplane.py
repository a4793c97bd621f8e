"""Ten minutes of shadowing behind a real ArduPlane SITL. It runs when ARDUPLANE names the binary, in real time."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from onboard.link.messages import GUIDED, mavlink
from tests.sitl.arduplane import BINARY, ISOLATED

pytestmark = pytest.mark.skipif(not BINARY, reason="set ARDUPLANE to an ArduPlane SITL binary")


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("arduplane"), Path(__file__).parents[2]
    command = [*ISOLATED, sys.executable, "-m", "tests.sitl.arduplane_flight", folder, "300"]
    subprocess.run(command, check=True, timeout=3000, env=os.environ | {"PYTHONPATH": str(root)})
    print(text := (folder / "figures.json").read_text())
    return json.loads(text)


def test_preflight_passes_only_with_a_fence_that_encloses(figures):
    assert figures["preflight"]["passed"] and not figures["preflight"]["simulated"]
    off, exclusion, inclusion = figures["fences"]
    assert "FENCE_ENABLE" in off and "does not enclose" in exclusion and inclusion == "ok"


def test_it_keeps_station_and_its_distance(figures):
    assert figures["on_station"] >= 0.9 and figures["min_separation_m"] > 30 and figures["lowest_m"] > 30


def test_the_link_is_half_empty_at_57600_baud(figures):
    assert max(figures["bytes_per_s"].values()) < 5760 / 2


def test_a_pilot_keeps_the_aircraft_even_back_in_guided(figures):
    assert figures["commands_after_takeover"] == [] and figures["mode_after_takeover"] == GUIDED
    assert "Skyherd RELEASED: NOT_GUIDED" in figures["announced"]


def test_a_runtime_that_is_killed_hangs_or_stops_leaves_the_aircraft_in_loiter(figures):
    assert all(figures[f"{end}_to_loiter_s"] < 15 for end in ("killed", "hung", "stopped"))


def test_an_abandoned_aircraft_is_turned_back_by_its_own_fence(figures):
    assert figures["mode_when_abandoned"] == mavlink.PLANE_MODE_RTL
