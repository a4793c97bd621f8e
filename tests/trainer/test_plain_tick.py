"""The baseline tick must do the pilot's work, or timing it would show nothing."""

import numpy as np
import pytest

from onboard.allocation.allocators import Devaluation
from onboard.core.layout import AIRSPEED, ALPHA, BETA, PITCH, ROLL, YAW
from onboard.core.picture import Picture
from onboard.observation.conflict import URGENCY, observe_conflict, policy_features
from onboard.observation.control import control_features, observe_control
from onboard.pilot.pilot import Pilot
from sitl.bundles import open_bundle
from trainer.profiling import plain


@pytest.mark.parametrize("seed", range(3))
def test_numpy_gives_the_kernels_answers(seed):
    bundle, rng = open_bundle(None), np.random.default_rng(seed)
    airframe, pilot = bundle.manifest.airframe, Pilot(bundle, Picture.of_teams(1, 4, 4), Devaluation())
    start, velocity = rng.normal([0, 0, -6000], [9000, 9000, 500], (8, 3)), rng.normal(0, [170, 170, 20], (8, 3))
    own, filters = rng.normal(0, 0.3, (4, 16)), plain.Filters(bundle.manifest.tracking, 0.2)
    own[:, AIRSPEED], own[:, [ROLL, PITCH, YAW, ALPHA, BETA]] = 240, rng.normal(0, [1, 0.3, 2, 0.1, 0.05], (4, 5))
    for time_s in np.arange(15) / 5:
        motion = np.hstack([start + velocity * time_s, velocity]) + rng.normal(0, 2, (8, 6))
        own[:, :6], recovery = motion[:4], pilot.monitor.recovery[0, 0]
        pilot.maneuver(time_s, own, np.column_stack([motion, np.full(8, time_s)])[None])
        pilot.allocate()
        tracks = filters.update(motion)
    assert tracks == pytest.approx(pilot.picture.tracks[0], abs=1e-6)
    assert (4 + plain.allocate(tracks[:4], tracks[4:])).tolist() == pilot.assignment[0, :4].tolist()
    slot = pilot.followed[0]
    seen = plain.observe_maneuver(airframe, own[0], 0, recovery, tracks[slot], filters.predict(slot), 1.0)
    assert seen == pytest.approx(pilot.policy.observation[0, :URGENCY], rel=1e-4, abs=1e-4)
    expected = np.zeros((4, len(control_features(airframe))), np.float32)
    observe_control(airframe.record(), pilot.everyone, own, pilot.command, pilot.surfaces, expected)
    seen = plain.observe_control(airframe, own[0], pilot.command[0], pilot.surfaces[0])
    assert seen == pytest.approx(expected[0], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_numpy_finds_the_same_conflict(seed):
    airframe, rng = open_bundle(None).manifest.airframe, np.random.default_rng(seed)
    picture, own = Picture.of_teams(1, 1, 5), rng.normal(0, 1, (1, 16))
    picture.tracks[0], picture.live[0] = rng.normal(0, [700, 700, 200, 170, 170, 20, 20, 20, 5], (6, 9)), True
    own[0, :6], seen = picture.tracks[0, 0, :6], np.ones((1, len(policy_features(airframe))), np.float32)
    where = (picture.tracks, picture.live, picture.sky, picture.slot)
    observe_conflict(airframe.record(), own, *where, np.ones(1, np.bool_), seen)
    expected = plain.observe_conflict(airframe, own[0], picture.tracks[0, 0, 6:], picture.tracks[0, 1:])
    assert seen[0, URGENCY:] == pytest.approx(expected, abs=1e-5)
