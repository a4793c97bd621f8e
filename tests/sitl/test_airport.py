"""Shadow scenarios, with a runtime process for each aircraft."""

import pytest

from onboard.log.reader import find_logs
from onboard.shadow.modes import Mode
from sitl.scenarios import load_scenario
from sitl.shadow.routes import Route

DRONE = 'name = "quad", kind = "multirotor", source = "remote_id", speed_mps = 5'
DRONE += ", route = [[-200, 0, 80], [-200, 0, 80, 999]]"
PLANE = 'name = "twin", kind = "fixed_wing", source = "adsb", speed_mps = 70'
PLANE += ", route = [[-200, -6000, 120], [-200, 9000, 120]]"


def scenario(folder, *visitors, top=""):
    tables = ", ".join("{" + each + "}" for each in visitors)
    (path := folder / "test.toml").write_text(f"{top}\nours.size = 1\nvisitors = [{tables}]\n")
    return path


def test_the_airport_begins_with_approved_drones_followed_and_replays(cli, tmp_path):
    result = cli("fly", "airport", "--duration", 34, "--out", tmp_path)
    assert (result["outcome"], result["vehicles"], result["faults"]) == ("clear", 4, [])
    assert [each["followed_s"] > 0 for each in result["visitors"]] == [True, True, False, False, False, False]
    assert len(list(tmp_path.glob("*.tlog"))) == 4 and result["min_separation_m"] > 30
    approvals = [(round(e.flight_s), e.track, e.by) for e in find_logs(tmp_path)[3].entries() if e.event == "approved"]
    assert approvals == [(5, result["visitors"][0]["track"], 254), (30, result["visitors"][1]["track"], 254)]
    assert cli("replay", tmp_path / "vehicle-04.mcap") == {"vehicles": 1, "ticks": 34 * 60, "mismatches": 0}


def test_a_follower_leaves_its_orbit_to_a_crewed_aircraft_and_goes_back(cli, tmp_path):
    acts = ", ".join(f'{{at_s = 3, action = "approve", visitor = "{name}"}}' for name in ("quad", "twin"))
    top = f"duration_s = 150\nwind = {{speed_mps = 8}}\noperator = [{acts}]"
    path = scenario(tmp_path, DRONE, f'{PLANE}, address = 999, category = "crewed"', top=top)
    result = cli("fly", path, "--out", tmp_path / "logs")
    modes = find_logs(tmp_path / "logs")[0].table("/decision")["mode"].tolist()
    assert list(dict.fromkeys(modes)) == [Mode.WAIT, Mode.ORBIT, Mode.GIVE_WAY] and modes[-1] == Mode.ORBIT
    quad, twin = result["visitors"]
    assert result["outcome"] == "clear" and 500 < result["min_berth_m"] < 1000
    assert quad["on_station_s"] > 15 and quad["nearest_m"] > 60 and twin["followed_s"] == 0


def test_a_berth_that_cannot_be_kept_is_a_violation(cli, tmp_path):
    sudden = f'{PLANE.replace("-6000", "-400")}, address = 999, category = "unknown"'
    result = cli("fly", scenario(tmp_path, sudden), "--duration", 2, "--out", tmp_path / "logs")
    assert (result["outcome"], result["violations"]) == ("violation", ["berth"])


@pytest.mark.parametrize("wind", [0j, 12j])
def test_every_visitor_of_the_airport_gets_to_the_end_of_its_route(wind):
    for visitor in load_scenario("airport").visitors:
        route = Route(visitor, wind)
        *_, last = filter(None, (route.step(0.2) for _ in range(5000)))
        end = visitor.route[-1]
        assert route.step(0.2) is None and last[:3] == pytest.approx(
            [end.north_m, end.east_m, -end.altitude_m], abs=130
        )


@pytest.mark.parametrize(
    ("visitors", "top", "cause"),
    [
        ([DRONE], "theirs.size = 1", "either"),
        ([], "", "either"),
        ([DRONE, DRONE], "", "of its own"),
        ([PLANE], "", "need an address"),
        ([f"{PLANE}, address = 1"], "", "our vehicles'"),
        ([f'{DRONE}, category = "crewed"'], "", "only ADS-B"),
        ([DRONE], 'operator = [{at_s = 1, action = "approve", visitor = "kite"}]', "no such visitor"),
        ([DRONE], 'operator = [{at_s = 1, action = "hold", vehicles = [2]}]', "no vehicle 2"),
        ([DRONE], "shadow.standoff_m = 40", "its floor"),
    ],
)
def test_a_mistake_in_a_scenario_is_named(cli, tmp_path, visitors, top, cause):
    assert cause in cli("fly", scenario(tmp_path, *visitors, top=top), "--out", tmp_path / "logs", refused=True)
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize(("name", "bundle"), [("airport", "game"), ("1v1", "shadow")])
def test_a_bundle_flies_only_its_own_kind_of_scenario(cli, tmp_path, name, bundle):
    assert f"is a {bundle} bundle" in cli("fly", name, "--bundle", bundle, "--out", tmp_path, refused=True)
