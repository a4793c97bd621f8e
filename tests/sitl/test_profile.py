"""What `skyherd profile` reports. How long anything took is never asserted."""

import json
from xml.etree import ElementTree

from tests.processes import skyherd
from tests.sitl.flights import flight

ROOMY = [f"--budget={stage}=1e9" for stage in ("control", "maneuver", "allocate", "tick")]
EXTRAS = ["jsbsim", "onnx", "plotly", "scipy", "torch"]


def test_it_runs_on_the_base_install(tmp_path):
    status, output, message = skyherd("profile", "--duration", 2, "--json", *ROOMY, without=EXTRAS, cwd=tmp_path)
    assert status == 0, message
    result = json.loads(output)
    for stage in ("control_us", "maneuver_us", "allocate_us", "tick_us"):
        assert list(result[stage]) == ["p50", "p99", "p999", "max"]
        assert list(result[stage].values()) == sorted(result[stage].values())
    assert (result["baseline_tick_us"], result["missed"], result["dropped_frames"]["unauthentic"]) == (None, [], 0)
    assert 0 < result["cpu_share"] <= 1 and 50 < result["rss_mb"] < 2000 and result["startup_s"] > 0
    plot = tmp_path / result["plot"]
    assert list(plot.parent.iterdir()) == [plot]
    assert sum("samples" in text for text in ElementTree.parse(plot).getroot().itertext()) == 4


def test_it_profiles_a_flight_log_beside_the_baseline_and_fails_a_missed_budget(tmp_path):
    log = flight(tmp_path, 1.5, size=2).folder / "vehicle-01.tlog"
    status, output, _ = skyherd(
        "profile", "--log", log, "--out", tmp_path, "--json", *ROOMY, "--budget", "control=0.001"
    )
    result = json.loads(output)
    assert (status, result["missed"]) == (1, ["control"])
    assert result["baseline_tick_us"]["max"] >= result["baseline_tick_us"]["p50"] > 0
