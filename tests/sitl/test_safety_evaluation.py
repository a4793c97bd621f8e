import numpy as np
import pytest

from onboard.core.geometry import body_axes
from onboard.core.layout import AIRSPEED
from sitl.airframes import load_aircraft
from sitl.bundles import open_bundle
from sitl.evaluation import safety
from sitl.evaluation.encounters import KINDS, draw, range_fence
from sitl.evaluation.workers import Workers


@pytest.mark.parametrize("name", ["f16", "c172p"])
@pytest.mark.parametrize("kind", KINDS)
def test_encounters_start_clear_and_bite_an_aircraft_that_flies_straight(name, kind):
    airframe = load_aircraft(name).airframe
    limits, fence = airframe.envelope, range_fence(airframe)
    for seed in range(10):
        encounter = draw(airframe, kind, np.random.default_rng(seed))
        times = np.arange(0, encounter.last_s + safety.AFTERMATH_S, 0.1)
        path = encounter.own[:3] + times[:, None] * encounter.own[AIRSPEED] * body_axes(encounter.own)[0]
        rooms = np.c_[
            -path[:, 2] - limits.floor_m,
            [fence.clearance_m(*point[:2]) for point in path],
            np.linalg.norm(path - [encounter.other_at(t)[:3] for t in times], axis=1) - limits.min_separation_m,
        ]
        assert rooms[0].min() > 0
        assert rooms.min() < 0


def test_no_violation_with_the_monitor_and_many_without(monkeypatch):
    monkeypatch.setattr(safety, "HEALTHY_S", 20.0)
    result = safety.evaluate_safety(open_bundle(None), 40, 0, Workers(1))
    assert (result["encounters"], result["violations"], result["nuisance"]) == (40, 0, 0)
    assert result["violations_unprotected"] > 20
    assert min(result["least_room_m"].values()) > 0
    assert [counts["encounters"] for counts in result["by_kind"].values()] == [5] * 8
    assert [counts["encounters"] for counts in result["by_policy"].values()] == [8] * 5
    assert all(result["by_limit"][limit]["violations_unprotected"] for limit in ("ground", "fence", "control"))


def test_a_seed_repeats_and_another_does_not():
    bundle = open_bundle(None)
    first, again, other = (safety.fly_encounters(bundle, [seed << 32 | 2]) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_a_slow_aircraft_banked_the_wrong_way_turns_inside_a_fence_that_leaves_no_time(shipped):
    """Each has only the room of a prompt level turn: a climbing or a diving one crosses the fence."""
    least = safety.fly_encounters(shipped, [2027 << 32 | 257, 2027 << 32 | 665])[..., safety.LIMITS.index("fence")]
    assert (least[:, 0] > 0).all() and (least[:, 1] < 0).any()
