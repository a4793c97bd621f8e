"""The classical controller and the monitor on JSBSim, for every airframe."""

import math

import msgspec
import numpy as np
import pytest

from onboard.core.geometry import closest_approach
from onboard.core.layout import AIRSPEED, ALTITUDE, DOWN, EAST, HEADING, NORTH, PITCH, ROLL, SPEED, YAW
from onboard.core.picture import Picture
from onboard.guidance.classical import ClassicalController
from onboard.safety.fence import Circle, Fence
from onboard.safety.monitor import Mode, Monitor
from sitl.airframes import load_aircraft
from sitl.fleet.jsbsim_fleet import Fleet


@pytest.fixture(params=["f16", "c172p", "aerosonde"])
def aircraft(request):
    return load_aircraft(request.param)


def cruising(aircraft, count):
    starts, performance = np.zeros((count, 16)), aircraft.airframe.performance
    starts[:, [DOWN, AIRSPEED]] = -performance.cruise_m, performance.cruise_mps
    return starts


def holding(states):
    return states[:, [YAW, DOWN, AIRSPEED]] * [1, -1, 1]


def wrapped(angle):
    return (angle + math.pi) % math.tau - math.pi


def fly(aircraft, starts, seconds, order, *, gains=None, sticks=None, seen=True, late=False, wind=None, **options):
    """States and modes at each decision. `order` gives the commands, and `sticks` may overwrite the controller's."""
    size, airframe, rng = len(starts), aircraft.airframe, np.random.default_rng(0)
    tuned = msgspec.structs.replace(airframe, gains=msgspec.structs.replace(airframe.gains, **gains or {}))
    controller, monitor = ClassicalController(tuned, size, 1 / 60), Monitor(airframe, size, 1 / 60, **options)
    fleet, picture, rows = Fleet(aircraft.jsbsim, size), Picture.of_teams(1, size, 0), np.arange(size)
    for row in rows:
        fleet.reset(row, starts[row], wind_ned_mps=wind)
    own, tracks, surfaces = fleet.state, picture.tracks[0], fleet.cruise_surfaces()
    picture.live[:], tracks[:, :6] = seen, own[:, :6]
    states, modes = [own.copy()], []
    for _ in range(5 * seconds):
        report = states[-2 if late and len(states) > 1 else -1][:, :6].copy()
        if late:
            report[:, :3] += 0.2 * report[:, 3:] + rng.normal(0, 5, (size, 3))
        tracks[:, 6:] += 0.5 * (5 * (report[:, 3:] - tracks[:, 3:6]) - tracks[:, 6:])
        tracks[:, :6], command = report, order(own)
        monitor.look_ahead(own, picture, command, np.ones(size, np.bool_))
        for _ in range(12):
            controller.fly(rows, own, command, surfaces)
            if sticks is not None:
                surfaces[:] = sticks
            monitor.guard(rows, own, command, surfaces)
            fleet.everyone.step(surfaces)
        states.append(own.copy())
        modes.append(monitor.mode.copy())
    assert not fleet.broken.any()
    return np.array(states), np.array(modes)


def least_separation(states):
    first, second = np.triu_indices(states.shape[1], 1)
    lines = states[:, first, :3] - states[:, second, :3]
    near = np.argwhere(np.linalg.norm(lines[:-1], axis=-1) < 1000)
    return min(closest_approach(tuple(lines[k, pair]), tuple(lines[k + 1, pair])) for k, pair in near)


def steps_of(aircraft):
    test = aircraft.control_test
    signs = np.array([(a, b, c) for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)])
    return signs * (test.heading_step_rad, test.altitude_step_m, test.speed_step_mps)


def test_classical_controller_meets_the_control_test_on_its_largest_steps(aircraft):
    starts = cruising(aircraft, 8)
    command = holding(starts) + steps_of(aircraft)
    states, modes = fly(aircraft, starts, 12, lambda own: command, seen=False)
    errors = holding(states[-1]) - command
    assert np.abs(wrapped(errors[:, HEADING])).mean() < math.radians(2)
    assert np.abs(errors[:, ALTITUDE]).max() < 8
    assert np.abs(errors[:, SPEED]).mean() < 3
    assert not modes.any()


def test_classical_controller_writes_only_its_rows_and_gets_over_nan(aircraft):
    own, surfaces = cruising(aircraft, 2), np.full((2, 4), 0.25)
    controller, rows, command = ClassicalController(aircraft.airframe, 2, 1 / 60), np.array([1]), holding(own)
    controller.fly(rows, own, command * np.nan, surfaces)
    assert np.isnan(surfaces[1]).any()
    controller.fly(rows, own, command, surfaces)
    assert np.isfinite(surfaces).all() and surfaces[0].tolist() == [0.25] * 4


def test_the_command_is_still_flown_when_the_sticks_are_nan(aircraft):
    starts = cruising(aircraft, 8)
    command = holding(starts) + steps_of(aircraft)
    states, modes = fly(aircraft, starts, 25, lambda own: command, sticks=np.nan, seen=False)
    errors = holding(states[-1]) - command
    assert np.abs(wrapped(errors[:, HEADING])).max() < math.radians(5)
    assert np.abs(errors[:, ALTITUDE]).max() < 20
    assert (modes == Mode.FALLBACK).all()


@pytest.mark.parametrize("enforce", [True, False])
def test_stuck_sticks_stay_above_the_floor_and_inside_the_speeds(aircraft, enforce):
    limits, starts = aircraft.airframe.envelope, cruising(aircraft, 4)
    starts[:, DOWN], starts[:, ROLL], starts[:, PITCH] = -aircraft.airframe.commands.low_m, (0, 2.5, 1, 0), -0.2
    stuck = [[0, 1, 0, 1], [0, -0.6, 0, 1], [0.5, 0, 0.3, 0.5], [0, -1, 0, 0]]
    states, _ = fly(aircraft, starts, 30, holding, sticks=stuck, seen=False, enforce=enforce)
    speeds = states[..., AIRSPEED]
    assert (-states[..., DOWN].max() > limits.floor_m) == enforce
    assert (limits.min_speed_mps < speeds.min() and speeds.max() < limits.max_speed_mps) == enforce


@pytest.mark.parametrize("enforce", [True, False])
def test_a_command_through_the_fence_is_turned_back_in_wind(aircraft, enforce):
    speed, starts = aircraft.airframe.performance.cruise_mps, cruising(aircraft, 4)
    fence = Fence([Circle(True, (0, 0), 25 * speed)])
    starts[:, YAW] = 0, 1, 2, 3
    command, wind = holding(starts), np.array([0.15 * speed, 0, 0])
    states, _ = fly(aircraft, starts, 50, lambda own: command, seen=False, wind=wind, fence=fence, enforce=enforce)
    assert (np.hypot(states[..., NORTH], states[..., EAST]).max() < 25 * speed) == enforce


@pytest.mark.parametrize("outside_s", [5, 100])
def test_an_aircraft_outside_the_fence_is_brought_in(aircraft, outside_s):
    speed, starts = aircraft.airframe.performance.cruise_mps, cruising(aircraft, 1)
    fence = Fence([Circle(True, (-(50 + outside_s) * speed, 0), 50 * speed)])
    states, _ = fly(aircraft, starts, 3 * outside_s // 2 + 50, holding, fence=fence)
    assert fence.clearance_m(*states[-1, 0, :2]) > 0


@pytest.mark.parametrize("enforce", [True, False])
def test_exact_head_on(aircraft, enforce):
    starts = cruising(aircraft, 2)
    starts[1, [NORTH, YAW]] = 20 * starts[1, AIRSPEED], math.pi
    command = holding(starts)
    states, modes = fly(aircraft, starts, 20, lambda own: command, enforce=enforce)
    assert (least_separation(states) > aircraft.airframe.envelope.min_separation_m) == enforce
    assert not modes[:10].any() and not modes[-10:].any()


@pytest.mark.parametrize(("enforce", "late"), [(True, False), (True, True), (False, False)])
def test_twelve_against_twelve_in_hard_pursuit(enforce, late):
    aircraft, rng, team = load_aircraft("f16"), np.random.default_rng(7), np.arange(24) // 12
    starts, speeds = cruising(aircraft, 24), rng.choice([150.0, 244.0, 304.0], 24)
    starts[:, NORTH], starts[:, EAST], starts[:, YAW] = 6000 * team, 900 * (np.arange(24) % 12), math.pi * team
    starts[:, :3] += rng.normal(0, 100, (24, 3))

    def pursue(own):
        lines = own[None, :, :3] - own[:, None, :3]
        line = lines[np.arange(24), np.argmin(np.linalg.norm(lines, axis=2) + 1e9 * (team[:, None] == team), 1)]
        turn = wrapped(np.arctan2(line[:, EAST], line[:, NORTH]) - own[:, YAW]).clip(-math.pi / 6, math.pi / 6)
        return np.c_[own[:, YAW] + turn, -own[:, DOWN] - line[:, DOWN].clip(-200, 200), speeds]

    hard = {"heading_gain": 1.2, "bank_gain": 3.0, "max_bank_rad": 1.42, "max_roll_rps": 2.5}
    states, modes = fly(aircraft, starts, 60, pursue, gains=hard, late=late, enforce=enforce)
    assert (least_separation(states) > 150) == enforce
    assert (modes > 0).mean() < 0.1


def test_a_slow_aircraft_keeps_turning_away_from_an_exclusion_zone():
    """Its turn is so tight that a look-ahead of fixed length comes right round, and prefers clipping the zone."""
    aircraft, starts = load_aircraft("f16"), np.zeros((3, 16))
    starts[:, [NORTH, DOWN, ROLL, YAW, AIRSPEED]] = [
        (-8601, -3505, 0.57, -0.66, 155),
        (-8401, -5133, -0.27, 0.93, 161),
        (-8867, -5918, -0.94, 0.59, 157),
    ]
    command, fence = holding(starts), Fence([Circle(False, (0, 0), 8000)])
    states, _ = fly(aircraft, starts, 15, lambda own: command, seen=False, fence=fence)
    assert np.hypot(states[..., NORTH], states[..., EAST]).min() > 8000
