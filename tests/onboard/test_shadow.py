"""The shadow pilot on states that are given, with nothing flying."""

import cmath
import json
import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely import LineString, box

from onboard.allocation.allocators import make_allocator
from onboard.bundles import SHADOW
from onboard.core import layout as L
from onboard.core.errors import UserError
from onboard.core.picture import Picture
from onboard.inference.bundle import MANIFEST, load_bundle
from onboard.observation.shadow import LATERAL
from onboard.pilot.pilot import Pilot
from onboard.pilot.shadow import Corrections, LearnedCorrections, Shadow
from onboard.safety.fence import Fence, Polygon
from onboard.safety.monitor import Event
from onboard.shadow.detours import open_run, pushed_inside
from onboard.shadow.modes import Mode
from onboard.shadow.settings import Station
from onboard.shadow.stations import place, rank_of, station_error

RUNWAY = Fence([Polygon(False, [[(0, -1000), (200, -1000), (200, 1000), (0, 1000)]])])
metres, angles = st.floats(-2000, 2000), st.floats(-math.pi, math.pi)


@pytest.fixture(scope="module")
def bundle():
    return load_bundle(SHADOW)


def flying(north=0.0, east=0.0, altitude=170.0, heading=0.0, speed=25.0, wind=0j):
    state, velocity = np.zeros(L.STATE_SIZE), cmath.rect(speed, heading) + wind
    state[: L.V_DOWN] = north, east, -altitude, velocity.real, velocity.imag
    state[[L.YAW, L.AIRSPEED, L.LOAD]] = heading, speed, 1.0
    return state


def pilot_of(bundle, kind=L.FOLLOWABLE, **options):
    picture = Picture.of_teams(1, 1, 1)
    picture.kind[0, 1] = kind
    pilot = Pilot(bundle, picture, make_allocator("nearest", bundle.manifest.airframe), **options)
    pilot.assignment[0, 0] = 1
    return pilot


def decide(pilot, own, track, now_s=0.0):
    """One decision, on reports of this moment. Gives the mode."""
    reports = np.array([[[*state[: L.TIME], now_s] for state in (own, track)]])
    pilot.maneuver(now_s, own[None], reports)
    return pilot.kind.mode(0)


@given(metres, metres, angles, st.floats(60, 400))
def test_station_errors_agree_with_complex_numbers(north, east, course, distance):
    own, track = flying(north, east, 140.0), flying(30.0, -70.0, 150.0, course)
    line = complex(30, -70) - complex(north, east)
    behind = line / cmath.rect(1, course) - distance
    assert station_error(True, own, track, distance, 170.0) == pytest.approx((behind.real, behind.imag, 30), abs=1e-9)
    assert station_error(False, own, track, distance, 170.0) == pytest.approx((0, abs(line) - distance, 30), abs=1e-9)


@given(st.lists(st.tuples(st.booleans(), st.integers(-1, 1)), min_size=1, max_size=12), st.floats(60, 1100))
def test_the_followers_of_a_track_get_stations_that_are_well_apart(bundle, team, altitude):
    live, assignment = (np.array(column) for column in zip(*team, strict=True))
    kind, airframe = np.full(len(team), L.TEAMMATE), bundle.manifest.airframe.record()
    ranks = [rank_of(live, kind, assignment, slot, 1) for slot in np.flatnonzero(live & (assignment == 1))]
    assert ranks == list(range(len(ranks)))
    distances = [place(rank, flying(altitude=altitude), 100.0, 20.0, airframe)[0] for rank in ranks]
    assert (np.diff([0, *distances]) >= 60).all()


@pytest.mark.parametrize("station", [Station(59.9), Station(0), Station(-100), Station(math.nan), Station(math.inf)])
def test_the_standoff_cannot_be_set_below_its_floor(bundle, station):
    kind = pilot_of(bundle).kind
    kind.set_station(np.arange(1), Station(60))
    with pytest.raises(UserError, match="from 60 m, its floor"):
        kind.set_station(np.arange(1), station)


def edited(tmp_path, edit):
    folder = shutil.copytree(SHADOW, tmp_path / "bundle")
    manifest = json.loads((folder / MANIFEST).read_text())
    edit(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return folder


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda manifest: manifest["shadow"]["station"].update(standoff_m=30), "from 60 m, its floor"),
        (lambda manifest: manifest["shadow"]["station"].update(above_m=-5), "above its track"),
        (lambda manifest: manifest["airframe"]["envelope"].update(min_separation_m=10), "below 30 m"),
        (lambda manifest: manifest.pop("shadow"), "not a shadow bundle"),
    ],
)
def test_nor_can_a_manifest_lower_it(tmp_path, edit, cause):
    with pytest.raises(UserError, match=cause):
        pilot_of(load_bundle(edited(tmp_path, edit)))


def test_the_manifest_chooses_the_follower(tmp_path):
    learned = load_bundle(edited(tmp_path / "a", lambda manifest: manifest["shadow"].update(follower="learned")))
    classical = load_bundle(edited(tmp_path / "b", lambda manifest: manifest["shadow"].update(follower="classical")))
    assert type(pilot_of(learned).policy) is LearnedCorrections and type(pilot_of(classical).policy) is Corrections


@pytest.mark.parametrize("kind", [L.TRAFFIC, L.TEAMMATE])
def test_a_track_that_is_not_followable_steers_nothing_even_when_it_is_assigned(bundle, kind):
    commands = []
    for track in (flying(100, 30, 150), flying(-300, -200, 250, 2.0)):
        pilot = pilot_of(bundle, kind)
        assert decide(pilot, flying(), track) == Mode.WAIT
        commands.append(pilot.command.tolist())
    assert commands[0] == commands[1]


def test_following_ends_at_the_next_decision_once_a_track_is_not_followable(bundle):
    pilot = pilot_of(bundle)
    assert decide(pilot, flying(), flying(100, 0, 150)) == Mode.TRAIL
    pilot.picture.kind[0, 1] = L.TRAFFIC
    assert decide(pilot, flying(5), flying(105, 0, 150), 0.2) == Mode.WAIT


@pytest.mark.parametrize(
    ("airspeed", "wind", "mode"), [(22, -10, Mode.TRAIL), (12, 10, Mode.ORBIT), (8, -8, Mode.ORBIT), (0, 0, Mode.ORBIT)]
)
def test_a_track_is_orbited_by_its_speed_through_the_air(bundle, airspeed, wind, mode):
    assert decide(pilot_of(bundle), flying(heading=1.0, wind=wind), flying(200, speed=airspeed, wind=wind)) == mode


def test_a_speed_near_the_limit_changes_no_mode(bundle):
    pilot, modes, north = pilot_of(bundle), [], 200.0
    for step, speed in enumerate(np.repeat([22.0, 17.5, 14.0, 18.5, 22.0], 50)):
        modes.append(decide(pilot, flying(), flying(north := north + speed / 5, speed=speed), step / 5))
    assert modes[49::50] == [Mode.TRAIL, Mode.TRAIL, Mode.ORBIT, Mode.ORBIT, Mode.TRAIL]


@given(metres, metres, angles, st.floats(0, 40), st.tuples(*[st.floats(-1e6, 1e6, width=32)] * 3))
def test_commands_stay_in_range_whatever_the_policy_says(bundle, north, east, course, speed, action):
    pilot, limits = pilot_of(bundle, policy=Corrections(bundle, 1)), bundle.manifest.airframe.commands
    pilot.policy.action[:] = action
    decide(pilot, flying(), flying(north / 10, east / 10, 20.0, course, speed))
    heading, altitude, airspeed = pilot.command[0]
    assert abs(heading) <= math.pi and limits.low_m <= altitude <= limits.high_m
    assert limits.slow_mps <= airspeed <= limits.fast_mps


@pytest.mark.parametrize(
    ("standoff_m", "north", "heeded"), [(100, 110, True), (100, 400, False), (240, 250, True), (241, 250, False)]
)
def test_the_policy_has_a_say_only_near_a_station_like_those_it_was_trained_on(bundle, standoff_m, north, heeded):
    pilot = pilot_of(bundle, policy=Corrections(bundle, 1))
    pilot.kind.set_station(np.arange(1), Station(standoff_m))
    pilot.policy.action[:] = np.nan
    decide(pilot, flying(), flying(north, 0, 150))
    assert bool(pilot.monitor.events[0] & Event.BAD_COMMAND) == heeded


def test_a_state_of_nan_leaves_no_trace(bundle):
    pilot, own = pilot_of(bundle), flying()
    for step, state in enumerate((own * np.nan, own, own * np.nan, own)):
        decide(pilot, state, flying(100 + 5 * step, 0, 150), step / 5)
        assert np.isfinite(pilot.command).all() == (state is own)


@given(st.floats(-50, 50), angles, angles, st.floats(-0.5, 0.5), st.floats(-5, 5))
def test_a_mirror_changes_the_sign_of_just_the_lateral_features(bundle, east, heading, course, roll, crosswind):
    seen = []
    for sign in (1, -1):
        pilot = pilot_of(bundle, policy=Corrections(bundle, 1))
        own = flying(0, sign * east, 160, sign * heading / 4, wind=sign * crosswind * 1j)
        own[[L.ROLL, L.P]] = sign * roll
        for step in range(2):
            decide(pilot, own, flying(100 + 5 * step, 0, 150, sign * course * (1 + step) / 40), step / 5)
        seen.append(pilot.policy.observation[0].copy())
    signs = [-1 if feature.name in LATERAL else 1 for feature in Shadow.features(bundle.manifest)]
    assert seen[0] == pytest.approx(seen[1] * signs, abs=1e-4)


@given(metres, metres, metres, metres)
def test_an_open_run_agrees_with_shapely(north, east, end_north, end_east):
    clear_m = LineString([(north, east), (end_north, end_east)]).distance(box(0, -1000, 200, 1000))
    is_open = open_run(RUNWAY.edges, (north, east), (end_north, end_east), 60.0) == math.inf
    assert is_open if clear_m > 60 else not is_open or clear_m > 0


@given(metres, metres)
def test_a_circle_is_moved_clear_of_the_fence(north, east):
    moved = pushed_inside(RUNWAY.edges, north, east, 250.0)
    assert RUNWAY.clearance_m(*moved) >= 249
    assert moved == (north, east) or RUNWAY.clearance_m(north, east) < 250


def test_the_shipped_bundle_records_its_commands_and_no_path(bundle):
    manifest = bundle.manifest
    assert manifest.control.training.command.startswith("skyherd train control --airframe=aerosonde")
    assert manifest.maneuver.training.command.startswith("skyherd train shadow")
    assert "/" not in manifest.control.training.command + manifest.maneuver.training.command
    assert manifest.simulation["jsbsim"]["root"] is None
