"""The monitor's decisions on made-up states. tests/sitl/test_monitor_flights.py flies them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from onboard.core.layout import AIRSPEED, ALPHA, DOWN, ELEVATOR, LOAD, NORTH, PITCH, ROLL, THROTTLE, YAW, P
from onboard.core.picture import Picture
from onboard.safety.escape import ESCAPES
from onboard.safety.events import TAKE_OVER
from onboard.safety.fence import Circle, Fence
from onboard.safety.monitor import RECOVERY_SIZE, Event, Mode, Monitor
from onboard.safety.rollout import Plan, at_ease, roll_out, start_of
from onboard.safety.traffic import THREAT_SHAPE
from sitl.airframes import load_aircraft

F16 = load_aircraft("f16").airframe
STICKS = [0.1, -0.1, 0.0, 0.4]


def state(north=0.0, east=0.0, altitude=6000.0, speed=244.0, yaw=0.0, climb=0.0):
    own = np.zeros(16)
    level = speed * math.cos(climb)
    own[:6] = north, east, -altitude, level * math.cos(yaw), level * math.sin(yaw), -speed * math.sin(climb)
    own[[PITCH, YAW, AIRSPEED, LOAD]] = climb, yaw, speed, 1.0
    return own


class Bench:
    """Aircraft that all see each other."""

    def __init__(self, *states, **options):
        size = len(states)
        self.own, self.monitor = np.array(states), Monitor(F16, size, 1 / 60, **options)
        self.picture, self.active = Picture.of_teams(1, size, 0), np.ones(size, np.bool_)
        self.picture.live[:] = True
        self.command = np.tile([0.0, 6000.0, 244.0], (size, 1))

    def look(self):
        self.picture.tracks[0, :, :6] = self.own[:, :6]
        self.monitor.look_ahead(self.own, self.picture, self.command, self.active)
        return Mode(self.monitor.mode[0])

    def guard(self, sticks=STICKS):
        surfaces = np.tile(np.array(sticks, float), (len(self.own), 1))
        self.monitor.guard(np.arange(len(self.own)), self.own, self.command, surfaces)
        return surfaces[0]


def test_leaves_a_healthy_flight_alone():
    bench = Bench(state(), state(east=500), state(north=2000, altitude=6600, yaw=math.pi))
    assert bench.look() == Mode.POLICY
    assert bench.guard().tolist() == STICKS
    assert not bench.monitor.events.any()
    assert bench.monitor.recovery.tolist() == [[0.0] * RECOVERY_SIZE] * 3


@pytest.mark.parametrize(
    ("changes", "column", "value", "event", "mode"),
    [
        ({"altitude": 1800, "climb": -0.5}, ROLL, 0, Event.FLOOR, Mode.FLOOR),
        ({"altitude": 10_100, "climb": 0.5}, ROLL, 0, Event.CEILING, Mode.ENVELOPE),
        ({"speed": 105}, ROLL, 0, Event.SLOW, Mode.ENVELOPE),
        ({"speed": 125, "altitude": 9500}, ROLL, 0, Event.SLOW, Mode.ENVELOPE),
        ({"speed": 335}, ROLL, 0, Event.FAST, Mode.ENVELOPE),
        ({"climb": 1.0}, ROLL, 0, Event.STEEP, Mode.ENVELOPE),
        ({}, ALPHA, 0.5, Event.STALL, Mode.ENVELOPE),
        ({}, LOAD, 8.5, Event.OVERLOAD, Mode.ENVELOPE),
        ({"north": 48_300}, ROLL, 0, Event.FENCE, Mode.FENCE),
        ({}, DOWN, math.nan, Event.BAD_STATE, Mode.BLIND),
    ],
)
def test_each_limit_takes_over_and_hands_back(changes, column, value, event, mode):
    bench = Bench(state(**changes), fence=Fence([Circle(True, (0, 0), 50_000)]))
    bench.own[0, column] = value
    assert bench.look() == mode
    assert bench.monitor.events[0] == event
    assert bench.monitor.recovery[0, 0] == 1.0
    bench.own[0] = state()
    assert [bench.look() for _ in range(7)][-1] == Mode.POLICY


def test_the_gravest_event_sets_the_mode():
    bench = Bench(state(altitude=1700, climb=-0.5, speed=338))
    bench.command[:] = np.nan
    assert bench.look() == Mode.FLOOR
    assert bench.monitor.events[0] == Event.FLOOR | Event.FAST | Event.BAD_COMMAND


def test_hands_back_later_than_it_takes_over():
    bench = Bench(state(altitude=1620))
    assert bench.look() == Mode.POLICY
    modes = []
    for altitude in (1580, 1620, 1660):
        bench.own[0] = state(altitude=altitude)
        modes.append(bench.look())
    assert modes == [Mode.FLOOR, Mode.FLOOR, Mode.POLICY]


def test_an_exact_head_on_sends_both_to_the_right():
    bench = Bench(state(), state(north=1700, yaw=math.pi))
    bench.look()
    assert bench.monitor.mode.tolist() == [Mode.SEPARATION] * 2
    assert bench.monitor.recovery[:, 1].tolist() == [1, 1]


def test_the_higher_of_two_does_not_dive_through_the_lower():
    bench = Bench(state(altitude=6080), state(north=1200, yaw=math.pi))
    bench.look()
    assert bench.monitor.recovery[:, 2].tolist() == [1, -1]


def test_recovery_does_not_depend_on_heading():
    def recovery(yaw):
        bench = Bench(
            state(yaw=yaw), state(1500 * math.cos(yaw + 0.03), 1500 * math.sin(yaw + 0.03), yaw=yaw + math.pi)
        )
        assert bench.look() == Mode.SEPARATION
        return bench.monitor.recovery

    assert recovery(2.0) == pytest.approx(recovery(0.0))


def test_sees_a_track_that_is_turning_in():
    bench = Bench(state(), state(north=1200, east=330, yaw=math.pi))
    assert bench.look() == Mode.POLICY
    bench.picture.tracks[0, 1, 7] = -60.0
    bench.own[0, ROLL] = 1.3
    assert bench.look() == Mode.SEPARATION


def test_finds_one_conflict_among_240_tracks_but_not_a_dead_one():
    bench = Bench(state(), *(state(east=3000 + 1000 * k) for k in range(239)), state(north=1500, yaw=math.pi))
    assert bench.look() == Mode.SEPARATION
    assert np.flatnonzero(bench.monitor.mode).tolist() == [0, 240]
    bench.picture.live[0, 240] = False
    assert bench.look() == Mode.POLICY


def test_a_nan_track_is_a_fault():
    bench = Bench(state(), state(north=math.nan))
    assert bench.look() == Mode.FALLBACK
    assert bench.monitor.events[0] == Event.BAD_TRACK


@pytest.mark.parametrize("bad", [math.nan, math.inf, 1.01, -0.01])
def test_bad_sticks_are_replaced_without_a_step_and_distrusted_for_a_second(bad):
    bench = Bench(state())
    bench.look()
    bench.guard([0.9, 0.0, 0.0, 0.4])
    assert bench.guard([0.0, 0.0, 0.0, bad])[0] == pytest.approx(0.7)
    assert (bench.monitor.mode[0], bench.monitor.events[0]) == (Mode.FALLBACK, Event.BAD_STICKS)
    assert [bench.look() for _ in range(6)] == [Mode.FALLBACK] * 5 + [Mode.POLICY]


def test_a_recovery_goes_on_after_a_tick_of_nan():
    bench = Bench(state(altitude=1800, climb=-0.5))
    bench.look()
    modes = []
    for north in (math.nan, 0.0):
        bench.own[0, NORTH] = north
        bench.guard()
        modes.append(bench.monitor.mode[0])
    assert modes == [Mode.BLIND, Mode.FLOOR]


def test_eases_the_elevator_at_the_load_limit_and_leaves_the_policy_flying():
    bench = Bench(state(altitude=3000, speed=300))
    bench.own[0, LOAD] = 7.5
    sticks = bench.guard([0.1, -1.0, 0.0, 0.4])
    assert -0.6 < sticks[ELEVATOR] < -0.2
    assert np.delete(sticks, ELEVATOR).tolist() == [0.1, 0.0, 0.4]
    assert (bench.monitor.mode[0], bench.monitor.events[0]) == (Mode.POLICY, Event.STICK_LIMIT)


def test_unenforced_it_reports_and_touches_nothing():
    bench = Bench(state(altitude=1800, climb=-0.5), enforce=False)
    assert bench.look() == Mode.POLICY
    assert np.isnan(bench.guard([math.nan] * 4)).all()
    assert bench.monitor.events[0] == Event.FLOOR | Event.BAD_STICKS
    assert not bench.monitor.recovery.any()


def test_reset_and_leaving_the_flight_clear_only_their_rows():
    bench = Bench(*(state(east=5000 * k, altitude=1500) for k in range(3)))
    bench.active[0] = False
    bench.look()
    bench.monitor.reset(np.array([1]))
    assert bench.monitor.mode.tolist() == [Mode.POLICY, Mode.POLICY, Mode.FLOOR]
    assert bench.monitor.recovery[:, 0].tolist() == [0, 0, 1]


@settings(deadline=None, max_examples=300)
@given(st.dictionaries(st.integers(0, 15), st.floats()), arrays(float, 3), arrays(float, 4))
def test_sticks_come_out_finite_and_in_range_whatever_goes_in(damage, command, sticks):
    bench = Bench(state(), state(north=900, yaw=3.0), fence=Fence([Circle(True, (0, 0), 9000)]))
    bench.own[0, list(damage)], bench.command[0] = list(damage.values()), command
    for _ in range(2):
        surfaces = bench.guard(sticks)
        assert (np.abs(surfaces) <= 1).all() and surfaces[THROTTLE] >= 0
        bench.look()
        assert np.isfinite(bench.monitor.recovery).all()


@pytest.mark.parametrize("name", ["f16", "c172p"])
def test_the_quick_screen_passes_only_states_that_have_a_clear_escape(name):
    airframe, rng = load_aircraft(name).airframe, np.random.default_rng(0)
    record, limits, edges, threats = airframe.record(), airframe.envelope, Fence().edges, np.zeros((0, *THREAT_SHAPE))
    passed = 0
    for _ in range(3000):
        altitude, speed = rng.uniform((limits.floor_m, limits.min_speed_mps), (limits.ceiling_m, limits.max_speed_mps))
        own = state(altitude=altitude, speed=speed, climb=rng.uniform(-0.3, 0.3))
        most = min(limits.max_load, (speed / start_of(own, edges, 0.2, record).stall_mps) ** 2)
        own[[ROLL, P, LOAD]] = rng.uniform((-2, -1, -0.4 * most), (2, 1, most))
        start = start_of(own, edges, 0.2, record)
        if at_ease(own, start, record):
            passed += 1
            plans = [Plan(escape, 0, escape) for escape in range(ESCAPES)]
            assert any(roll_out(plan, start, threats, 0, edges, TAKE_OVER, record)[0] == 0 for plan in plans)
    assert passed > 500
