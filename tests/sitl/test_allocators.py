import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from onboard.allocation.allocators import Devaluation, make_allocator
from onboard.core.layout import FOLLOWABLE, TEAMMATE, TRAFFIC
from onboard.core.picture import Picture
from sitl.allocation import EVERY_ALLOCATOR
from sitl.allocation.exact import optimum
from sitl.allocation.matrix_game import MatrixGame, _worth, maximin


def scattered(ours, theirs, seed):
    picture, rng = Picture.of_teams(1, ours, theirs), np.random.default_rng(seed)
    picture.tracks[0, :, :6] = rng.normal(0, [4000, 4000, 300, 170, 170, 10], (ours + theirs, 6))
    picture.live[:] = True
    return picture, np.full(picture.live.shape, -1)


def devalued_sum(utility, chosen):
    followers = (sorted(utility[np.equal(chosen, j), j], reverse=True) for j in range(utility.shape[1]))
    return sum(value * 0.8**k for values in followers for k, value in enumerate(values))


@pytest.mark.parametrize("name", EVERY_ALLOCATOR)
def test_as_aircraft_come_and_go_every_teammate_has_a_track_that_may_be_followed(f16, name):
    allocator, rng = make_allocator(name, f16.airframe, EVERY_ALLOCATOR), np.random.default_rng(0)
    picture, assignment = scattered(5, 7, 0)
    kinds = picture.kind.copy()
    for _ in range(40):
        picture.live[:] = rng.random(12) < rng.random()
        picture.kind[:] = np.where(rng.random(12) < 0.2, TRAFFIC, kinds)
        allocator(picture, assignment)
        flying, followable = ((picture.live & (picture.kind == kind))[0] for kind in (TEAMMATE, FOLLOWABLE))
        assert (assignment[0, ~flying] == -1).all()
        assert set(assignment[0, flying]) <= set(np.flatnonzero(followable) if followable.any() else [-1])


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 2**32))
def test_cover_leaves_no_track_unattended_while_a_vehicle_is_spare(f16, ours, theirs, seed):
    picture, assignment = scattered(ours, theirs, seed)
    make_allocator("cover", f16.airframe)(picture, assignment)
    assert len(set(assignment[0, :ours])) == min(ours, theirs)


def test_cover_sends_the_worse_placed_vehicle_to_the_unattended_track():
    picture, assignment = scattered(2, 2, 0)
    picture.tracks[0, :, :6] = [[north, east, 0, 200, 0, 0] for north, east in ((0, 0), (0, 300), (900, 0), (0, 9000))]
    for cover, expected in ((False, [2, 2]), (True, [2, 3])):
        Devaluation(range_m=4000.0, base=0.3, cover=cover)(picture, assignment)
        assert assignment[0, :2].tolist() == expected


def test_looking_ahead_passes_over_a_track_that_is_about_to_go_by():
    picture, assignment = scattered(1, 2, 0)
    picture.tracks[0, :, :6] = [[0, 0, 0, 200, 0, 0], [500, 300, 0, -200, 0, 0], [2000, -300, 0, -200, 0, 0]]
    for ahead_s, expected in ((0.0, 1), (4.0, 2)):
        Devaluation(range_m=4000.0, base=0.3, ahead_s=ahead_s)(picture, assignment)
        assert assignment[0, 0] == expected


@pytest.mark.parametrize("name", ["default", "cover"])
def test_noise_on_the_tracks_does_not_make_it_thrash(f16, name):
    def switches(allocator):
        count, rng = 0, np.random.default_rng(1)
        for seed in range(10):
            picture, assignment = scattered(12, 12, seed)
            true = picture.tracks.copy()
            for second in range(40):
                picture.tracks[..., :6] = true[..., :6] + rng.normal(0, [20, 20, 20, 4, 4, 4], (24, 6))
                before = assignment.copy()
                allocator(picture, assignment)
                count += (assignment != before).sum() * (second >= 10)
        return count

    allocator = make_allocator(name, f16.airframe)
    assert switches(allocator) < switches(replace(allocator, loyalty=1.0)) / 10


@given(arrays(float, st.tuples(st.integers(1, 4), st.integers(1, 3)), elements=st.floats(0, 1)))
def test_exact_is_the_best_of_all_assignments(utility):
    everything = itertools.product(range(utility.shape[1]), repeat=len(utility))
    best = max(devalued_sum(utility, chosen) for chosen in everything)
    assert devalued_sum(utility, optimum(utility, 0.8)) == pytest.approx(best)


def test_maximin_solves_known_games():
    assert maximin(np.array([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]])) == pytest.approx([1 / 3] * 3)
    assert maximin(np.array([[3.0, -1], [-2, 1]])) == pytest.approx([3 / 7, 4 / 7])


def test_the_payoff_devalues_a_second_follower_and_halves_one_that_is_followed_back():
    values = np.array([[0.4, 1.0], [0.2, 0.6]])  # (tracks, vehicles)
    worth = _worth(values, np.array([[0, 0], [0, 1]]), np.array([[1, 0], [0, 1]]), 0.8)
    assert worth == pytest.approx(np.array([[0.5 + 0.32, 1.0 + 0.16], [0.4 + 0.6, 0.2 + 0.3]]))


def test_the_matrix_game_is_whole_when_small_and_bounded_when_large():
    small, large = (np.random.default_rng(0).random((size, size)) for size in (3, 12))
    assert len(np.unique(MatrixGame().candidates(small, small), axis=0)) == 27
    assert 1 < len(np.unique(MatrixGame().candidates(large, large), axis=0)) <= 32


def test_ground_allocators_play_games_between_unequal_teams(cli):
    game = ("evaluate", "team", "--size", 2, "--against", 3, "--episodes", 1, "--duration", 2)
    assert cli(*game, "--allocator", "exact", "--opponent", "matrix-game")["aircraft_s"] == 10
    assert "matrix-game" in cli(*game, "--allocator", "best", refused=True)
