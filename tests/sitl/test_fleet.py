import shutil
import subprocess
import sys
from pathlib import Path

import jsbsim
import numpy as np
import pytest

from onboard.core import layout as L
from onboard.core.errors import UserError
from sitl.airframes import Model, load_aircraft
from sitl.fleet import jsbsim_fleet, model_files
from sitl.fleet.jsbsim_fleet import Fleet
from sitl.game.orders import cruise_state

STICKS = np.array([[0.1, -0.2, 0.05, 0.6]])


def flown(fleet, start, sticks=STICKS, **conditions):
    fleet.reset(0, start, **conditions)
    fleet.everyone.step(np.array(sticks), 300)
    return fleet.state[0].copy()


@pytest.mark.parametrize("name", ["f16", "c172p", "aerosonde"])
@pytest.mark.parametrize("before", [[0.5, -1, 0.3, 1], [-0.5, 1, 0.3, 0], [np.nan] * 4])
def test_a_reset_leaves_no_trace_of_the_last_flight(name, before, capfd):
    aircraft = load_aircraft(name)
    fleet, start = Fleet(aircraft.jsbsim, 1), cruise_state(aircraft, 1.0)
    first = flown(fleet, start)
    flown(fleet, start * 0.7, [before], fuel_scale=0.3, wind_ned_mps=np.array([3.0, 4, 1]))
    assert fleet.broken[0] == np.isnan(before[0]) and np.isfinite(fleet.state).all()
    assert flown(fleet, start) == pytest.approx(first, abs=1e-9, rel=0) and not fleet.broken[0]
    assert capfd.readouterr() == ("", "")


def test_a_reset_gives_the_state_that_was_asked_for_with_the_gear_up(f16):
    fleet, start = Fleet(f16.jsbsim, 1), cruise_state(f16, np.pi / 2)
    start[[L.NORTH, L.EAST, L.ROLL]] = 13_000, -5000, 0.4
    fleet.reset(0, start, wind_ned_mps=np.array([10.0, 0, 0]))
    assert fleet.state[0, :6] == pytest.approx([13_000, -4996, -6000, 10, 244, 0], abs=0.5)
    assert fleet.state[0, [L.ROLL, L.YAW, L.BETA]] == pytest.approx([0.4, np.pi / 2, 0], abs=0.01)
    assert fleet.state[0, L.AIRSPEED] == pytest.approx(244, abs=0.2)
    assert fleet.planes[0].fdm["gear/gear-pos-norm"] == 0


def test_the_models_that_are_switched_off_change_nothing(f16, monkeypatch):
    start = cruise_state(f16, 1.0)
    lean = flown(Fleet(f16.jsbsim, 1), start)
    monkeypatch.setattr(jsbsim_fleet, "_CONSTANT_MODELS", ())
    assert flown(Fleet(f16.jsbsim, 1), start) == pytest.approx(lean, abs=1e-6)


def test_more_fuel_is_more_mass(f16):
    fleet = Fleet(f16.jsbsim, 2)
    for row, scale in enumerate((0.5, 2.0)):
        fleet.reset(row, cruise_state(f16, 0.0), scale)
    light, heavy = (plane.fdm["inertia/weight-lbs"] for plane in fleet.planes)
    assert heavy - light == pytest.approx(4500)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Model("f61"), "cannot load 'f61'"),
        (Model("c172x"), "opens a port"),
        (Model("f16", properties={"gear/up": 1}), "no property 'gear/up'"),
    ],
)
def test_a_wrong_model_is_named(model, cause):
    with pytest.raises(UserError, match=cause):
        Fleet(model, 1)


def test_an_airframe_file_finds_its_jsbsim_folder_beside_itself(tmp_path):
    (tmp_path / "mine").symlink_to(jsbsim.get_default_root_dir())
    text = (Path(load_aircraft.__code__.co_filename).parent / "c172p.toml").read_text()
    (tmp_path / "plane.toml").write_text(text.replace("[jsbsim]", '[jsbsim]\nroot = "mine"'))
    aircraft = load_aircraft(str(tmp_path / "plane.toml"))
    start = cruise_state(aircraft, 0.0)
    assert (flown(Fleet(aircraft.jsbsim, 1), start) == flown(Fleet(load_aircraft("C172P").jsbsim, 1), start)).all()


def test_jsbsim_may_be_installed_outside_site_packages(tmp_path):
    shutil.copytree(Path(jsbsim.__file__).parent, tmp_path / "jsbsim")
    elsewhere = f"import sys, site; sys.path.insert(0, {str(tmp_path)!r}); site.getsitepackages = list"
    flight = "from sitl.airframes import Model; from sitl.fleet.jsbsim_fleet import Fleet; Fleet(Model('f16'), 1)"
    subprocess.run([sys.executable, "-c", f"{elsewhere}; {flight}"], check=True)


def test_the_lean_f16_flies_as_the_whole_one_to_the_last_bit(f16, monkeypatch):
    """From a tail slide to beyond Mach 1, with sticks at random, so that the speed brake and every flap act."""
    size, rng = 12, np.random.default_rng(0)
    lean = Fleet(f16.jsbsim, size)
    monkeypatch.setattr(model_files, "_GEAR_UP", None)
    whole = Fleet(f16.jsbsim, size)
    assert len(lean.planes[0].fdm.get_property_catalog()) < len(whole.planes[0].fdm.get_property_catalog())
    for row, speed_mps in enumerate(np.geomspace(5, 400, size)):
        start = cruise_state(f16, row)
        start[L.AIRSPEED], start[L.PITCH] = speed_mps, rng.uniform(0, 1.4)
        lean.reset(row, start)
        whole.reset(row, start)
    braked, flaps = False, set()
    for sticks in rng.uniform([-1, -1, -1, 0], 1, (40, size, 4)):
        lean.everyone.step(sticks, 20)
        whole.everyone.step(sticks, 20)
        assert lean.state.tolist() == whole.state.tolist()
        braked |= any(plane.fdm["fcs/speedbrake-pos-rad"] for plane in whole.planes)
        flaps |= {plane.fdm["fcs/lef-pos-rad"] for plane in whole.planes}
    assert braked and len(flaps) == 4


def test_an_actuator_moves_at_the_rate_that_its_file_gives(f16):
    """The f16's ailerons take 0.3 s from stop to stop."""
    fleet = Fleet(f16.jsbsim, 1)
    fleet.reset(0, cruise_state(f16, 0.0))
    fleet.everyone.step(np.array([[1.0, 0, 0, 0.6]]), 3)
    assert fleet.planes[0].fdm["fcs/left-aileron-pos-norm"] == pytest.approx(3 / 60 * 2 / 0.3, abs=0.01)
