"""The laws, the observation and the pilot of a pursuit bundle."""

import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from onboard.allocation.allocators import make_allocator
from onboard.core import layout as at
from onboard.core.errors import UserError
from onboard.core.picture import Picture
from onboard.guidance.pursuit import Mode, closing_speed, pursue
from onboard.inference.bundle import load_bundle
from onboard.observation.pursuit import observe_pursuit, pursuit_features
from onboard.pilot.pilot import Pilot
from onboard.safety.events import Event
from onboard.safety.events import Mode as MonitorMode
from sitl.tracking.choosers import Chooser
from tests.onboard.test_bundle import edit

seeds = st.integers(0, 2**32)


def encounter(seed):
    """An aircraft in still air, without α or β, and a track."""
    rng, own = np.random.default_rng(seed), np.zeros(at.STATE_SIZE)
    own[:3], own[at.AIRSPEED] = rng.normal([0, 0, -6000], 500), rng.uniform(150, 304)
    own[[at.ROLL, at.PITCH, at.YAW, at.P]] = rng.uniform(-1, 1, 4) * [1.5, 0.5, math.pi, 1]
    own[3:6] = Rotation.from_euler("ZYX", own[[at.YAW, at.PITCH, at.ROLL]]).apply([own[at.AIRSPEED], 0, 0])
    line = rng.normal(0, [1, 1, 0.2]) * rng.uniform(300, 4000)
    return own, np.concatenate([own[:3] + line, rng.normal(0, [160, 160, 20]), rng.normal(0, 20, 3)])


def command_of(f16, mode, own, track, lead=(0.0, 0.0, 0.0), age_s=0.0):
    command = np.zeros(3)
    pursue(f16.airframe.record(), int(mode), own, track, np.array(lead), age_s, command)
    return command


@given(seeds, st.sampled_from([Mode.LAG, Mode.LEAD, Mode.PURE]), st.floats(0, 0.2))
def test_each_law_follows_its_equations(f16, seed, mode, age_s):
    (own, track), lead = encounter(seed), np.array([300.0, -200.0, 40.0])
    velocity = track[3:6] + age_s * track[6:]
    line = track[:3] + age_s * (track[3:6] + velocity) / 2 - own[:3]
    range_m, speed = np.linalg.norm(line), np.linalg.norm(velocity)
    aim = line + {Mode.LAG: -min(600, range_m / 2) * velocity / speed, Mode.LEAD: lead, Mode.PURE: 0}[mode]
    error = range_m - 624
    wanted = 0.1 * error if error < 108 else math.sqrt(2 * 1.08 * (error - 54))
    airspeed = np.clip(speed + wanted + (wanted - (own[3:6] - velocity) @ line / range_m), 150, 304)
    energy = np.clip((own[at.AIRSPEED] ** 2 - airspeed**2) / 2 / 9.80665, -0.15 * range_m, 0.15 * range_m)
    heading, *rest = command_of(f16, mode, own, track, lead, age_s)
    assert np.exp(1j * heading) == pytest.approx(np.exp(1j * math.atan2(aim[1], aim[0])))
    assert rest == pytest.approx([np.clip(energy - own[2] - aim[2], 3000, 9000), airspeed])


@given(seeds)
def test_an_energy_mode_never_closes_faster_than_the_speed_law(f16, seed):
    speeds = {mode: command_of(f16, mode, *encounter(seed))[at.SPEED] for mode in Mode}
    assert speeds[Mode.BRAKE] == 150 and speeds[Mode.TURN] == min(244, speeds[Mode.PURE])
    assert speeds[Mode.DIVE] == speeds[Mode.CLIMB] == speeds[Mode.AWAY] == speeds[Mode.TURN]


@given(seeds)
def test_dive_and_climb_head_as_lead_does_and_away_heads_opposite_to_pure(f16, seed):
    own, track = encounter(seed)
    commands = {mode: command_of(f16, mode, own, track, (300.0, -200.0, 40.0)) for mode in Mode}
    ways = {mode: np.exp(1j * command[at.HEADING]) for mode, command in commands.items()}
    assert ways[Mode.DIVE] == ways[Mode.CLIMB] == ways[Mode.LEAD] and ways[Mode.AWAY] == pytest.approx(-ways[Mode.PURE])
    rises = [commands[mode][at.ALTITUDE] + own[at.DOWN] for mode in (Mode.DIVE, Mode.CLIMB, Mode.AWAY)]
    assert rises == pytest.approx([-200, 200, 0])


def test_the_speed_law_backs_away_inside_the_stand_off_range_and_can_always_brake(f16):
    ranges = np.arange(1.0, 9000.0)
    closing = np.array([closing_speed(f16.airframe.record(), range_m) for range_m in ranges])
    assert (closing[ranges <= 600] < 0).all() and (np.diff(closing) > 0).all()
    assert (closing[1:] * np.diff(closing)).max() < f16.airframe.performance.idle_mps2


def test_in_a_crosswind_it_is_the_course_that_heads_for_the_track(f16):
    own, track = np.zeros(at.STATE_SIZE), np.array([624.0, 0, -6000, 200, 0, 0, 0, 0, 0])
    own[[at.DOWN, at.V_NORTH, at.YAW, at.AIRSPEED]] = -6000, 200, math.atan2(30, 200), math.hypot(30, 200)
    assert command_of(f16, Mode.PURE, own, track) == pytest.approx([own[at.YAW], 6000, own[at.AIRSPEED]])


def observed(f16, own, track):
    names = [feature.name for feature in pursuit_features(f16.airframe)]
    out, first = np.zeros((1, len(names)), np.float32), np.zeros(1, np.int64)
    observe_pursuit(f16.airframe.record(), own[None], np.zeros((1, 6)), track[None, None], first, first, out)
    return dict(zip(names, out[0].tolist(), strict=True))


@given(seeds)
def test_the_observation_is_the_published_state_and_the_same_in_a_mirror(f16, seed):
    own, track = encounter(seed)
    seen, line = observed(f16, own, track), track[:3] - own[:3]
    unit = line / np.linalg.norm(line)
    expected = {
        "range": math.log(np.linalg.norm(line) / 600),
        "nose_angle": math.acos(unit @ own[3:6] / own[at.AIRSPEED]),
        "aspect": math.acos(-unit @ track[3:6] / np.linalg.norm(track[3:6])),
        "height_difference": own[2] - track[2],
        "track_load": np.linalg.norm(track[6:] / 9.80665 - [0, 0, 1]),
        "climb_angle": own[at.PITCH],
        "bearing": abs(np.angle(complex(*line[:2]) / complex(*own[3:5]))),
    }
    assert {name: seen[name] for name in expected} == pytest.approx(expected, rel=1e-4, abs=1e-4)
    own[[at.EAST, at.V_EAST, at.ROLL, at.YAW, at.P]] *= -1
    track[1::3] *= -1
    assert observed(f16, own, track) == pytest.approx(seen, rel=1e-4, abs=1e-4)


def pilot_behind(bundle, policy=None, reported=True):
    """After one decision, 2 km behind a track that crosses to the right."""
    pilot = Pilot(bundle, Picture.of_teams(1, 1, 1), make_allocator("nearest", bundle.manifest.airframe), policy=policy)
    own = np.zeros((1, at.STATE_SIZE))
    own[0, [at.DOWN, at.V_NORTH, at.AIRSPEED, at.LOAD]] = -6000, 244, 244, 1
    reports = np.array([[[*own[0, :6], 0], [2000, 0, -6000, 0, 200, 0, 0 if reported else np.nan]]])
    pilot.assignment[0, 0] = 1
    pilot.sense(0.0, own, reports)
    return pilot, own


@pytest.mark.parametrize(("mode", "east_m"), [(Mode.LAG, -600), (Mode.PURE, 0), (Mode.LEAD, 400)])
def test_the_command_moves_with_the_track_at_every_control_tick(shipped, mode, east_m):
    pilot, own = pilot_behind(shipped, Chooser(shipped.manifest.airframe, 1, mode))
    pilot.decide(own)
    for tick in range(12):
        pilot.control(own, pilot.everyone)
        assert pilot.command[0, at.HEADING] == pytest.approx(math.atan2(east_m + 200 * tick / 60, 2000))
    assert pilot.kind.mode_names[pilot.kind.mode(0)] == mode.name


@pytest.mark.parametrize(("mode", "number"), [(Mode.BRAKE, 4), (Mode.DIVE, 7), (Mode.AWAY, 9)])
def test_a_ground_station_gets_the_documented_numbers(shipped, mode, number):
    pilot, own = pilot_behind(shipped, Chooser(shipped.manifest.airframe, 1, mode))
    assert pilot.kind.mode(0) == 5
    pilot.decide(own)
    assert pilot.kind.mode(0) == number


def test_with_nothing_to_follow_it_circles(pursuit):
    pilot, own = pilot_behind(pursuit, reported=False)
    pilot.decide(own)
    pilot.control(own, pilot.everyone)
    assert pilot.kind.mode_names[pilot.kind.mode(0)] == "ORBIT" and pilot.monitor.mode[0] == MonitorMode.POLICY
    assert pilot.command[0] == pytest.approx([math.pi / 24, 6000, 244])


def test_nan_from_the_policy_hands_over_to_the_monitor(pursuit):
    pilot, own = pilot_behind(pursuit)
    pilot.policy.observation[0, 0] = np.nan
    pilot.decide(own)
    pilot.control(own, pilot.everyone)
    assert pilot.kind.mode_names[pilot.kind.mode(0)] == "FAULT" and pilot.monitor.events[0] & Event.BAD_COMMAND
    assert pilot.monitor.mode[0] == MonitorMode.FALLBACK and np.isfinite(pilot.surfaces).all()


@pytest.mark.parametrize(("task", "cause"), [("game", "other inputs"), ("race", "no task 'race'.*game, pursuit")])
def test_a_bundle_cannot_pass_for_another_kind(pursuit, tmp_path, task, cause):
    edit(copy := shutil.copytree(pursuit.path, tmp_path / "bundle"), "task", to=task)
    with pytest.raises(UserError, match=cause):
        load_bundle(copy)
