import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from onboard.allocation.allocators import make_allocator
from onboard.core import layout as L
from onboard.core.geometry import air_heading, body_axes, closest_approach, wrap
from onboard.core.picture import Picture
from onboard.guidance.actions import choose, steer
from onboard.observation import maneuver
from onboard.observation.control import LATERAL, control_features, observe_control
from onboard.pilot.pilot import Pilot

seeds = st.integers(0, 2**32)


def random_state(rng):
    spread = [3000, 3000, 500, 150, 150, 30, 1.5, 0.4, 2, 0.5, 0.1, 0.1, 30, 0.1, 0.03, 1]
    return rng.normal([0, 0, -6000, 0, 0, 0, 0, 0, 0, 0, 0, 0, 240, 0.1, 0, 2], spread)


def attitude(state):
    return Rotation.from_euler("ZYX", state[[L.YAW, L.PITCH, L.ROLL]])


@given(seeds)
def test_axes_and_heading_agree_with_scipy(seed):
    state = random_state(np.random.default_rng(seed))
    alpha, beta = state[[L.ALPHA, L.BETA]]
    path = attitude(state).apply([np.cos(alpha) * np.cos(beta), np.sin(beta), np.sin(alpha) * np.cos(beta)])
    assert np.array(body_axes(state)) == pytest.approx(attitude(state).as_matrix().T)
    assert wrap(air_heading(state) - np.arctan2(path[1], path[0])) == pytest.approx(0, abs=1e-9)


@given(seeds)
def test_closest_approach_agrees_with_sampling(seed):
    start, end = np.random.default_rng(seed).normal(0, 100, (2, 3))
    sampled = np.linalg.norm(np.linspace(start, end, 2001), axis=1).min()
    assert closest_approach(tuple(start), tuple(end)) == pytest.approx(sampled, abs=0.1)


@given(seed=seeds)
def test_a_mirrored_aircraft_differs_in_exactly_the_lateral_features(f16, seed):
    rng, features = np.random.default_rng(seed), control_features(f16.airframe)
    own, command, sticks = np.tile(random_state(rng), (2, 1)), np.tile([0.3, 6100, 250], (2, 1)), np.full((2, 4), 0.2)
    own[1, [L.EAST, L.V_EAST, L.ROLL, L.YAW, L.P, L.R, L.BETA]] *= -1
    command[1, L.HEADING] *= -1
    sticks[1, [L.AILERON, L.RUDDER]] *= -1
    seen = np.full((2, len(features)), np.nan, np.float32)
    observe_control(f16.airframe.record(), np.arange(2), own, command, sticks, seen)
    assert seen[1] == pytest.approx(seen[0] * [-1 if f.name in LATERAL else 1 for f in features], abs=1e-4)


@given(seed=seeds)
def test_the_maneuver_observation_agrees_with_scipy(shipped, seed):
    rng, airframe = np.random.default_rng(seed), shipped.manifest.airframe
    own, other = random_state(rng), random_state(rng)
    pilot = Pilot(shipped, Picture.of_teams(1, 1, 1), make_allocator("nearest", airframe))
    pilot.assignment[0, 0] = 1
    pilot.sense(0.0, own[None], np.array([[[*own[:6], 0.0], [*other[:6], 0.0]]]))
    names = [feature.name for feature in shipped.manifest.maneuver.features]
    seen = dict(zip(names, pilot.policy.observation[0], strict=True))
    level = Rotation.from_euler("Z", own[L.YAW]).inv()
    for seconds, moment in enumerate(("now", "ahead1", "ahead2")):
        line = other[:3] + seconds * other[3:6] - own[:3]
        x, y, z = attitude(own).inv().apply(line)
        position = level.apply(line) / (np.linalg.norm(line) + 4000)
        expected = [*position, np.arctan2(-z, np.hypot(x, y)), np.arctan2(y, x), *level.apply(other[3:6])]
        assert [v for name, v in seen.items() if name.startswith(moment)] == pytest.approx(expected, abs=1e-3)
    line = other[:3] - own[:3]
    assert 4000 * np.exp(seen["range"]) == pytest.approx(np.linalg.norm(line), rel=1e-4)
    assert np.cos(seen["nose_angle"]) == pytest.approx(
        attitude(own).apply([1, 0, 0]) @ line / np.linalg.norm(line), abs=1e-5
    )
    for name in ("range", "bearing", "elevation", "nose_angle", "tail_angle", "closing_speed"):
        assert names[getattr(maneuver, name.upper())] == name


def test_choices_become_the_published_steps_within_the_limits(f16):
    logits, steps, command = np.zeros((3, 15), np.float32), np.zeros((3, 3)), np.zeros((3, 3))
    logits[0, [4, 6, 11]] = logits[1, [0, 9, 14]] = 1
    logits[2, 3] = np.nan
    own = np.zeros((3, 16))
    own[:, [L.DOWN, L.AIRSPEED]] = [(-6000, 240), (-8950, 300), (-6000, 240)]
    choose(logits, steps)
    steer(f16.airframe.record(), own, np.zeros(3, np.int64), steps, command)
    assert command[:2] == pytest.approx(np.array([[np.pi / 6, 5900, 208.5], [-np.pi / 6, 9000, 304]]))
    assert np.isnan(command[2, L.HEADING])  # for the monitor to see
