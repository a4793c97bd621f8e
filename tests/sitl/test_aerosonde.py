"""Our JSBSim model against the trim and the linear models that Beard and McLain publish (chap5_check.py)."""

import msgspec
import numpy as np
import pytest
from scipy.optimize import fsolve

from onboard.core import layout as L
from sitl.airframes import RATE_HZ, load_aircraft
from sitl.fleet.jsbsim_fleet import Fleet
from sitl.game.orders import cruise_state

AEROSONDE = load_aircraft("aerosonde")
SOURCE_DOWN_M = 362.0  # below sea level, where the standard atmosphere has the source's 1.2682 kg/m³
SOURCE_ALPHA_RAD, SOURCE_ELEVATOR_RAD, SOURCE_VOLTAGE = 0.05001, -0.12478, 0.67675
# Over (u, w, q, θ), and over (v, p, r, φ).
LONGITUDINAL = [
    [-0.20677, 0.50039, -1.21984, -9.79512],
    [-0.56064, -4.46394, 24.37105, -0.53939],
    [0.19994, -3.99298, -5.29474, 0],
    [0, 0, 1, 0],
]
LATERAL = [
    [-0.77677, 1.24976, -24.96874, 9.79757],
    [-3.86672, -22.62885, 10.90504, 0],
    [0.78308, -0.11509, -1.22765, 0],
    [0, 1, 0.05005, 0],
]


def flown(model, start, sticks, gust=(0.0, 0.0, 0.0)):
    """The state after each step, under a row of `sticks` for each. The air starts to move at `gust`."""
    fleet, states = Fleet(model, 1), []
    fleet.reset(0, start)
    fleet.set_wind(0, np.array(gust))
    for row in sticks:
        fleet.everyone.step(np.array([row]))
        states.append(fleet.state[0].copy())
    return np.array(states)


@pytest.fixture(scope="module")
def as_published():
    """The model without parasitic drag, as the source has it; where it starts; and the sticks that trim it there."""
    properties = AEROSONDE.jsbsim.properties | {"aero/parasitic-drag": 0.0}
    model = msgspec.structs.replace(AEROSONDE.jsbsim, properties=properties, cruise_alpha_rad=SOURCE_ALPHA_RAD)
    start = cruise_state(AEROSONDE, 0.0)
    start[L.DOWN] = SOURCE_DOWN_M
    fleet = Fleet(model, 1)

    def drift(sticks):
        fleet.reset(0, start)
        fleet.everyone.step(np.array([sticks]), 3 * RATE_HZ)
        return fleet.state[0, [L.P, L.V_DOWN, L.BETA, L.AIRSPEED]] - [0, 0, 0, 25]

    return model, start, fsolve(drift, [0.01, 0.01, 0.01, 0.5], epsfcn=1e-6, xtol=1e-5)


def test_it_trims_where_the_source_does(as_published):
    model, start, sticks = as_published
    assert flown(model, start, [sticks] * 3 * RATE_HZ)[-1, L.ALPHA] == pytest.approx(SOURCE_ALPHA_RAD, abs=1e-3)
    assert -0.1365 + 0.6 * sticks[L.ELEVATOR] == pytest.approx(SOURCE_ELEVATOR_RAD, abs=2e-3)
    assert np.sqrt(sticks[L.THROTTLE]) == pytest.approx(SOURCE_VOLTAGE, rel=0.01)


@pytest.mark.parametrize(
    ("published", "gust", "columns"),
    [
        (LONGITUDINAL, (0.01, 0.0, 0.01), [L.AIRSPEED, L.ALPHA, L.Q, L.PITCH]),
        (LATERAL, (0.0, 0.01, 0.0), [L.BETA, L.P, L.R, L.ROLL]),
    ],
)
def test_its_modes_are_those_of_the_source(as_published, published, gust, columns):
    """The roots of the linear law that best fits the free motion after a slight gust."""
    model, start, trim = as_published
    sticks = [trim] * 5 * RATE_HZ
    free = (flown(model, start, sticks, gust) - flown(model, start, sticks))[5:, columns]
    step = np.linalg.lstsq(free[:-1], free[1:])[0]
    found = np.sort_complex(np.log(np.linalg.eigvals(step).astype(complex)) * RATE_HZ)
    assert found == pytest.approx(np.sort_complex(np.linalg.eigvals(published)), rel=0.08)


def test_centred_sticks_hold_it_at_the_cruise_point():
    start = cruise_state(AEROSONDE, 0.0)
    states = flown(AEROSONDE.jsbsim, start, [[0, 0, 0, AEROSONDE.jsbsim.cruise_throttle]] * 10 * RATE_HZ)
    assert (np.abs(states - start).max(0)[[L.DOWN, L.AIRSPEED, L.ROLL]] < [1.0, 0.2, 0.03]).all()


def test_the_wing_stalls_near_the_speed_that_the_monitor_counts_on():
    sticks = [[0, -step / (12 * RATE_HZ), 0, 0.4] for step in range(12 * RATE_HZ)]
    states = flown(AEROSONDE.jsbsim, cruise_state(AEROSONDE, 0.0), sticks)
    lift = states[:, L.LOAD] / states[:, L.AIRSPEED] ** 2
    assert lift.max() ** -0.5 == pytest.approx(AEROSONDE.airframe.performance.stall_mps, abs=0.3)
    assert lift[-1] < 0.8 * lift.max() and states[-1, L.ALPHA] > AEROSONDE.airframe.envelope.max_alpha_rad


def test_a_servo_lags_its_stick():
    fleet, travel = Fleet(AEROSONDE.jsbsim, 1), []
    fleet.reset(0, cruise_state(AEROSONDE, 0.0))
    for _ in range(15):
        fleet.everyone.step(np.array([[0.1, 0, 0, 0.5]]))
        travel.append(fleet.planes[0].fdm["fcs/aileron-servo"] / 0.1)
    assert travel == pytest.approx(1 - np.exp(-np.arange(1, 16) / RATE_HZ / 0.05))


def test_its_settings_hold_no_path():
    assert msgspec.to_builtins(AEROSONDE)["jsbsim"]["root"] is None
