"""The shipped shadow bundle on JSBSim, its intruders, and its score."""

import math
from pathlib import Path

import numpy as np
import pytest

from onboard.core import layout as L
from onboard.guidance.classical import ClassicalController
from onboard.pilot.shadow import Corrections, LearnedCorrections
from onboard.safety.fence import Circle, Fence, Polygon
from onboard.shadow.modes import Mode
from onboard.shadow.settings import Station
from sitl.bundles import aircraft_of, open_bundle
from sitl.shadow import intruders, score
from sitl.shadow.response import measure_response
from sitl.shadow.world import Conditions, World

ALTITUDE_M = 150.0


@pytest.fixture(scope="module")
def bundle():
    return open_bundle(None, "shadow")


@pytest.fixture(params=[LearnedCorrections, Corrections])
def follower(request):
    return request.param


def fly(bundle, follower, velocity, places, seconds, fence=None):
    """Followers at `places` (north, east, heading), and an intruder that leaves the origin at a steady `velocity`.

    `velocity` may be a function of time. Gives positions from the intruder, gauges, modes and the monitor's modes.
    """
    world = World(bundle, follower(bundle, len(places)), 1, seconds, 0, fence=fence)
    world.draw(0, np.random.default_rng(0), Conditions(wind_mps=4.0), np.zeros(2))
    path = world.paths[0]
    path[:] = 0.0
    path[:, L.V_NORTH] = velocity(np.arange(len(path)) / 5) if callable(velocity) else velocity
    path[1:, L.NORTH], path[:, L.DOWN] = np.cumsum(path[1:, L.V_NORTH]) / 5, -ALTITUDE_M
    world.fixed_wing[0] = path[-1, L.V_NORTH] > 20
    world.start(0, Station(), np.array([(north, east, -ALTITUDE_M, heading) for north, east, heading in places]))
    world.begin(np.arange(1))
    log = []
    for step in range(1, len(path)):
        world.sense()
        world.advance()
        offsets = world.plant.state[:, :3] - path[step, :3]
        log.append((offsets, world.gauges.copy(), world.shadow.modes.copy(), world.pilot.monitor.mode.copy()))
    offsets, gauges, modes, monitor = map(np.array, zip(*log, strict=True))
    assert (gauges[..., score.LIMITS] > 0).all()
    return offsets, gauges, modes, monitor


@pytest.mark.parametrize("side", [-1, 1])
def test_ahead_of_a_near_track_it_turns_away(bundle, follower, side):
    """The short way round, to fly back along the track, would swing its nose across it."""
    _, gauges, _, monitor = fly(bundle, follower, 25.0, [(155, side * 190, -side * math.radians(50))], 14)
    assert gauges[..., score.SEPARATION].min() > 60 and not monitor.any()


def test_from_dead_ahead_it_goes_round_to_100_m_behind_and_20_m_above(bundle, follower):
    offsets, gauges, _, monitor = fly(bundle, follower, 24.0, [(600, 0, math.pi)], 100)
    assert offsets[-100:, 0].mean(0) == pytest.approx([-100, 0, -20], abs=3)
    assert offsets[np.abs(offsets[:, 0, L.NORTH]).argmin(), 0, L.DOWN] < -35  # it passes higher than its station
    assert np.linalg.norm(offsets, axis=-1).min() > 60 and not monitor.any()
    assert gauges[:, 0, score.ERROR] == pytest.approx(np.linalg.norm(offsets[:, 0] - (-100, 0, -20), axis=-1))


def test_it_orbits_a_hovering_drone_clockwise(bundle, follower):
    offsets, _, modes, monitor = fly(bundle, follower, 0.0, [(-400, 0, 0)], 70)
    north, east, down = offsets[-150:, 0].T
    assert np.abs(np.hypot(north, east) - 100).max() < 15 and down.mean() == pytest.approx(-20, abs=3)
    assert np.ptp(bearings := np.unwrap(np.arctan2(east, north))) > 5 and (np.diff(bearings) > 0).all()
    assert (modes[5:] == Mode.ORBIT).all() and not monitor.any()


@pytest.mark.parametrize("velocity", [24.0, 0.0])
def test_three_followers_keep_stations_of_their_own(bundle, follower, velocity):
    offsets, *_ = fly(bundle, follower, velocity, [(-300, 0, 0), (0, 250, 0), (0, -250, 0)], 90)
    settled = offsets[-75:]
    assert np.linalg.norm(settled[..., :2], axis=-1).mean(0) == pytest.approx([100, 160, 220], abs=8)
    assert -settled[..., L.DOWN].mean(0) == pytest.approx([20, 65, 110], abs=4)


def test_it_breaks_off_at_the_fence_and_goes_back_when_the_intruder_does(bundle, follower):
    def out_and_back(time_s):
        return np.interp(time_s, (30, 42, 70, 82), (24, -12, -12, 0))

    _, gauges, modes, monitor = fly(
        bundle, follower, out_and_back, [(-100, 0, 0)], 115, Fence([Circle(True, (-2400, 0), 3100)])
    )
    changes = modes[5:, 0][np.diff(modes[5:, 0], prepend=-1) != 0]
    assert changes.tolist() == [Mode.TRAIL, Mode.BREAK_OFF, Mode.ORBIT]
    assert gauges[-25:, 0, score.ERROR].max() < 30 and not monitor.any()


def test_it_goes_round_a_runway_that_is_in_the_way(bundle):
    runway = Fence([Polygon(False, [[(-600, -500), (-400, -500), (-400, 500), (-600, 500)]])])
    _, gauges, _, monitor = fly(bundle, LearnedCorrections, 0.0, [(-900, 50, 0)], 110, runway)
    assert gauges[-50:, 0, score.ERROR].max() < 30 and not monitor.any()


def test_a_policy_from_before_the_reports_inputs_still_keeps_station():
    (folder,) = Path(__file__).parents[1].glob("stored/0.2.0/flight/bundles/*")
    _, gauges, *_ = fly(open_bundle(folder), LearnedCorrections, 24.0, [(-150, 30, 0)], 30)
    assert gauges[-50:, 0, score.ERROR].max() < 30


def test_the_classical_controller_answers_as_its_gains_say(bundle):
    aircraft = aircraft_of(bundle)
    response, gains = (
        measure_response(aircraft, ClassicalController(aircraft.airframe, 1, 1 / 60)),
        aircraft.airframe.gains,
    )
    assert (response.turn_per_s, response.climb_per_s) == pytest.approx(
        (gains.heading_gain, gains.altitude_gain), rel=0.2
    )


@pytest.mark.parametrize("fixed_wing", [True, False])
def test_intruders_fly_paths_that_their_kind_can(fixed_wing):
    paths, wind = np.zeros((20, 1200, 6)), np.array([8.0, 0, 0])
    for seed, path in enumerate(paths):
        intruders.draw_path(np.random.default_rng(seed), fixed_wing, np.zeros(2), wind, 0.2, path)
    velocities = paths[..., L.V_NORTH :]
    assert np.diff(paths[..., :3], axis=1) == pytest.approx(0.1 * (velocities[:, 1:] + velocities[:, :-1]), abs=1e-9)
    airspeeds, pulls = (
        np.linalg.norm(v[..., :2], axis=-1) for v in (velocities - wind, 5 * np.diff(velocities, axis=1))
    )
    assert (airspeeds.min(), airspeeds.max()) == pytest.approx((21, 27) if fixed_wing else (0.5, 15), abs=0.5)
    assert pulls.max() == pytest.approx(9.81 * math.tan(math.radians(25)) if fixed_wing else 2.0, abs=0.1)
    assert 79 < -paths[..., L.DOWN].max() < -paths[..., L.DOWN].min() < 301


@pytest.mark.parametrize(
    ("errors", "closed", "counted"),
    [
        ([90] * 10 + [5] * 10 + [90] * 5, [], range(15, 25)),  # once it has joined, straying counts against it
        ([90, 5, 5, 5, 90] * 5, [], []),  # passing through is not joining
        ([90] * 125, [], range(120, 125)),  # nor does it pay never to join
        ([5] * 25, [10, 11], [*range(5, 10), *range(17, 25)]),
    ],
)
def test_which_time_is_scored(errors, closed, counted):
    gauges = np.ones((len(errors), score.GAUGE_SIZE))
    gauges[:, score.ERROR], gauges[closed, score.OPEN] = errors, 0
    assert np.flatnonzero(score.scored(gauges, 1.0)).tolist() == list(counted)


def test_a_pass_between_two_steps_the_fence_and_the_floor_are_violations(bundle):
    before, after, gauges = np.zeros((1, 2, 6)), np.zeros((1, 2, 6)), np.zeros((1, score.GAUGE_SIZE))
    before[0, 0, :3], after[0, 0, :3] = (-50, 0, -25), (50, 0, -25)
    edges, airframe = Fence([Circle(True, (0, 0), 40)]).edges, bundle.manifest.airframe.record()
    score.gauge(before, after, np.array([True]), np.array([[100.0, 20]]), edges, airframe, gauges)
    assert gauges[0, score.LIMITS] == pytest.approx([-5, -10, -5])


def test_evaluate_shadow(cli):
    result = cli("evaluate", "shadow", "--episodes", 12, "--duration", 120, "--seed", 5, "--processes", 1)
    assert result["on_station"] > 0.9 and result["violations"] == result["baseline_violations"] == 0
    assert result["station_rms_m"] < result["baseline_station_rms_m"] < 12 and result["default"] == "learned"
    for name in ("on_station", "station_rms_m", "baseline_station_rms_m", "violations"):
        low, high = result["intervals"][name]
        assert low <= result[name] < high


def test_a_flight_too_short_to_join_has_no_figures(cli):
    result = cli(
        "evaluate", "shadow", "--episodes", 1, "--duration", 1, "--followers", 2, "--classical", "--processes", 1
    )
    assert result["on_station"] is result["intervals"]["on_station"] is None and result["violations"] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--standoff", 59], "from 60 m, its floor"),
        (["--standoff", "nan"], "from 60 m, its floor"),
        (["--bundle", "game"], "not a shadow bundle"),
    ],
)
def test_a_mistake_is_named(cli, arguments, cause):
    assert cause in cli("evaluate", "shadow", *arguments, refused=True)
