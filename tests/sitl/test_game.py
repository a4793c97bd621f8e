import math

import numpy as np
import pytest
from scipy.stats import binomtest

from onboard.allocation.allocators import make_allocator
from onboard.core import layout as L
from sitl.evaluation.games import Fixture, evaluate_games, jobs_of, play, start
from sitl.evaluation.statistics import SHARE, mean_interval, share_interval
from sitl.evaluation.workers import Workers
from sitl.game.match import Match, Team, make_side
from sitl.game.opponents import Rule
from sitl.game.reports import Reports
from sitl.game.rules import Fate, Referee
from sitl.game.starts import head_on


def placed(*aircraft):
    """One game's states from (north, east, yaw in degrees)."""
    states = np.zeros((1, len(aircraft), L.STATE_SIZE))
    states[0][:, [L.NORTH, L.EAST, L.YAW]] = np.array(aircraft) * [1, 1, math.pi / 180]
    states[..., L.DOWN] = -6000
    return states


def judged(airframe, ours, *moments, variant="standard"):
    count = moments[0].shape[1]
    referee = Referee(airframe, 1, ours, count - ours, variant)
    for states in moments:
        referee.judge(states, np.zeros((1, count), bool))
    return referee


@pytest.mark.parametrize(
    ("nose", "tail", "distance", "variant", "captured"),
    [
        (3.9, 19.9, 3999, "standard", True),
        (4.1, 0, 1000, "standard", False),
        (0, 20.1, 1000, "standard", False),
        (0, 0, 4001, "standard", False),
        (4.9, 29, 4999, "similar", True),
        (59, 89, 7999, "simple", True),
        (0, 4.1, 1000, "strict", False),
        (0, 0, 2001, "strict", False),
    ],
)
def test_capture_needs_nose_tail_and_range_for_either_side(f16, nose, tail, distance, variant, captured):
    pair = [(0, 0, nose), (distance, 0, tail)]
    assert judged(f16.airframe, 1, placed(*pair), variant=variant).outcome()[0] == captured
    assert judged(f16.airframe, 1, placed(*pair[::-1]), variant=variant).outcome()[0] == -captured


def test_a_teammate_is_not_captured(f16):
    assert not judged(f16.airframe, 2, placed((0, 0, 0), (1000, 0, 0), (0, 9000, 0))).fate.any()


def test_separation_lost_between_two_decisions_is_seen(f16):
    referee = judged(f16.airframe, 1, placed((-60, 0, 0), (60, 140, 180)), placed((60, 0, 0), (-60, 140, 180)))
    assert (referee.fate == Fate.LOST_SEPARATION).all() and referee.min_separation_m[0] == pytest.approx(140)


def test_a_side_that_lost_separation_cannot_win(f16):
    referee = judged(f16.airframe, 2, placed((0, 0, 0), (0, 9000, 0), (0, 100, 0)))
    assert referee.left() == ([1], [0]) and referee.outcome()[0] == 0


def test_the_ground_removes_an_aircraft(f16):
    states = placed((0, 0, 0), (0, 9000, 0))
    states[0, 0, L.DOWN] = 0
    assert judged(f16.airframe, 1, states).fate.tolist() == [[Fate.CRASHED, Fate.FLYING]]


def test_starts_are_the_specified_ones(f16):
    starts = np.array([head_on(f16.airframe, 2, 2, seed) for seed in range(400)])
    centres = [[-13_200, -1000, -6000], [-13_200, 1000, -6000], [13_200, -1000, -6000], [13_200, 1000, -6000]]
    assert starts[..., :3].mean(0) == pytest.approx(np.array(centres), abs=130)
    assert starts[..., :3].std(0).mean(0) == pytest.approx([800, 600, 300], rel=0.06)
    assert starts[:, 2:, L.YAW].std() == pytest.approx(0.1, rel=0.1)


def test_a_series_gives_each_side_each_end(shipped):
    nearest, airframe = make_allocator("nearest", shipped.manifest.airframe), shipped.manifest.airframe
    fixture = Fixture(Team(shipped, 2, nearest), Team(shipped, 3, nearest))
    (seeds,) = jobs_of(fixture, 4, 9)
    states = start(fixture, seeds).states
    assert np.sign(states[..., L.NORTH]).tolist() == 2 * [[-1, -1, 1, 1, 1], [1, 1, -1, -1, -1]]
    drawn = head_on(airframe, 2, 3, seeds[1])
    assert states[1, :, :3] == pytest.approx(drawn[:, :3] * [-1, -1, 1], abs=5)
    assert np.exp(1j * states[1, :, L.YAW]) == pytest.approx(-np.exp(1j * drawn[:, L.YAW]), abs=1e-3)


def test_reports_are_as_late_lossy_and_noisy_as_asked():
    reports, heard = Reports(1, 2, 0), []
    reports.loss[:], reports.noise_m[:], reports.delay[:] = 0.2, 5, 1
    for decision in range(2000):
        reports.update(decision * 0.2, placed((0, 0, 0), (1000, 0, 0)), np.array([[True, True]]), 1)
        heard.append((reports.latest[0, 0, L.NORTH], decision * 0.2 - reports.latest[0, 0, L.TIME]))
    north, age = np.array(heard[10:]).T
    assert (north.mean(), north.std()) == pytest.approx((1000, 5), abs=0.4)
    assert age.min() == pytest.approx(0.2) and (age > 0.3).mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("flyer", [Rule.STRAIGHT, Rule.RANDOM])
def test_the_duel_opponent_beats_straight_and_random_flyers(shipped, flyer):
    nearest = make_allocator("nearest", shipped.manifest.airframe)
    fixture = Fixture(Team(shipped, 1, nearest, Rule.PURSUIT), Team(shipped, 1, nearest, flyer))
    result = evaluate_games(fixture, 12, 5, Workers(1))
    assert result["win"] >= 0.9 and result["crash"] == 0


def test_a_game_does_not_depend_on_its_batch(shipped):
    team = Team(shipped, 2, make_allocator("default", shipped.manifest.airframe))
    fixture = Fixture(team, team, duration_s=60)
    assert play(fixture, [7, 8]).min_separation_m[1] == play(fixture, [9, 10, 8]).min_separation_m[2]


def test_neither_side_is_favoured_but_by_its_start(shipped):
    """Through the merge and the first captures, two equal teams that change places and order fly the same game."""
    team, games = Team(shipped, 3, make_allocator("nearest", shipped.manifest.airframe)), np.arange(2)
    match = Match(shipped.manifest, *(make_side(team, 3, 2, seed) for seed in games), "simple")
    starts = head_on(shipped.manifest.airframe, 3, 3, 0)
    match.reset(games, np.array([starts, starts[::-1]]))
    while not match.referee.over().any():
        match.sense()
        match.advance()
    np.testing.assert_allclose(match.states[0], match.states[1, ::-1], atol=1e-3)
    assert match.referee.outcome().tolist() in ([1, -1], [-1, 1])


def test_intervals():
    assert share_interval(80, 100) == pytest.approx([0.7112, 0.8666], abs=1e-4)
    for hits, trials in ((0, 1), (1, 1), (0, 400), (3, 7), (379, 400), (400, 400)):
        assert share_interval(hits, trials) == pytest.approx(binomtest(hits, trials).proportion_ci(method="wilson"))
    assert mean_interval([1, 2, 3]) == pytest.approx([2 - 2.4841, 2 + 2.4841], abs=1e-4)
    assert mean_interval([1.0, 1.0, 0.11], SHARE) == [0.0, 1.0]


def test_the_interval_of_a_weighted_mean_covers_the_pooled_figure():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        durations = rng.uniform(0, 1, 30)  # and a longer flight is rougher, so that the pooled figure is 2/3
        low, high = mean_interval(durations + rng.normal(0, 0.1, 30), weights=durations)
        covered += low < 2 / 3 < high
    assert 0.92 < covered / 400 < 0.98
