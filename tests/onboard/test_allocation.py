import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linear_sum_assignment

from onboard.allocation import allocate
from onboard.allocation.allocators import Devaluation, Nearest, make_allocator
from onboard.core.errors import UserError
from onboard.core.layout import TRAFFIC
from onboard.core.picture import Picture

shapes = st.tuples(st.integers(0, 7), st.integers(0, 7))
tied = st.sampled_from([0.0, 0.5, 0.64, 0.8, 1.0, -1.0])


def reference(utility, devaluation, distance=None):
    """The rule as it is written: three loops."""
    values = [list(row) for row in utility]
    chosen = [-1] * len(values)
    while -1 in chosen and values[0]:
        *_, i, j = min(
            (-value, 0 if distance is None else distance[i][j], i, j)
            for i, row in enumerate(values)
            if chosen[i] == -1
            for j, value in enumerate(row)
        )
        chosen[i] = j
        for row in values:
            row[j] *= devaluation
    return chosen


def sky(ours, theirs):
    """A picture from lists of (north, east, north speed, east speed)."""
    picture = Picture.of_teams(1, len(ours), len(theirs))
    picture.tracks[0][:, [0, 1, 3, 4]] = np.reshape([*ours, *theirs], (-1, 4))
    picture.live[:] = True
    return picture


def assigned(allocator, picture, before=None):
    assignment = np.full(picture.live.shape, -1)
    if before:
        assignment[0, : len(before)] = before
    allocator(picture, assignment)
    return assignment[0, : len(picture.slot)].tolist()


@given(arrays(float, shapes, elements=tied | st.floats(-1, 1)), st.sampled_from([0.0, 0.5, 0.8, 1.0]))
def test_greedy_is_the_plain_rule(utility, devaluation):
    assert allocate(utility, devaluation).tolist() == reference(utility, devaluation)


@pytest.mark.parametrize("shape", [(40, 40), (50, 7), (7, 50)])
def test_large_matrices_in_which_every_track_wants_the_same_vehicle(shape):
    rng = np.random.default_rng(1)
    for utility in (rng.random(shape), np.outer(rng.random(shape[0]), rng.random(shape[1]))):
        kept = utility.copy()
        assert allocate(utility).tolist() == reference(utility, 0.8)
        assert (utility == kept).all()


@given(arrays(float, st.tuples(st.integers(1, 6), st.integers(1, 6)), elements=st.floats(0, 1)))
def test_greedy_reaches_half_the_optimum_of_the_devalued_sum(utility):
    repeated = np.hstack([utility * 0.8**k for k in range(len(utility))])
    optimum = repeated[linear_sum_assignment(repeated, maximize=True)].sum()
    chosen = allocate(utility)
    followers = (sorted(utility[chosen == j, j], reverse=True) for j in range(utility.shape[1]))
    assert sum(value * 0.8**k for values in followers for k, value in enumerate(values)) >= optimum / 2 - 1e-12


@pytest.mark.parametrize(
    ("utility", "devaluation", "cause"),
    [([1.0, 2.0], 0.8, "shape"), ([[math.nan]], 0.8, "finite"), ([[1.0]], math.nan, "devaluation")],
)
def test_bad_input_is_named(utility, devaluation, cause):
    with pytest.raises(ValueError, match=cause):
        allocate(utility, devaluation)


@given(st.integers(0, 6), st.integers(0, 6), st.integers(0, 2**32), st.booleans())
def test_the_published_allocator_agrees_with_its_formulas(vehicles, tracks, seed, coincident):
    rng = np.random.default_rng(seed)
    ours, theirs = rng.normal(0, 1000, (vehicles, 4)), rng.normal(0, 1000, (tracks, 4))
    if coincident and vehicles and tracks:
        theirs[0, :2] = ours[0, :2]

    def facing(a, b):
        line = complex(*(b - a)[:2])
        return 1 - abs(np.angle(complex(*a[2:]) / line)) / math.pi if line else 0.5

    lead = [[facing(a, b) - facing(b, a) for b in theirs] for a in ours]
    utility = [[max(s, 0) + 0.7 * max(-s, 0) for s in row] for row in lead]
    expected = [j if j < 0 else j + vehicles for j in reference(utility, 0.8)]
    assert assigned(Devaluation(), sky(ours, theirs)) == expected


def test_head_on_ties_go_to_the_nearer_track():
    picture = sky([(0, 0, 200, 0)], [(9000, 0, -200, 0), (5000, 0, -200, 0)])
    assert assigned(Devaluation(), picture) == [2]


def test_nearest_first_keeps_its_track_until_a_merge_or_until_it_is_gone():
    picture, nearest = sky([(0, 0, 200, 0)], [(5000, 0, 0, 200), (2000, 0, 0, 200)]), Nearest(1500.0)
    assert assigned(nearest, picture) == [2]
    assert assigned(nearest, picture, [1]) == [1]
    picture.tracks[0, 2, 0] = 1400
    assert assigned(nearest, picture, [1]) == [2]
    picture.live[0, 2] = False
    assert assigned(nearest, picture, [2]) == [1]


@pytest.mark.parametrize("name", ["default", "devaluation", "Nearest"])
def test_traffic_is_never_assigned(f16, name):
    picture = sky([(0, 0, 200, 0)], [(1000, 0, 200, 0)])
    picture.kind[0, 1] = TRAFFIC
    assert assigned(make_allocator(name, f16.airframe), picture, [1]) == [-1]


def test_an_unknown_allocator_lists_the_known(f16):
    with pytest.raises(UserError, match=r"neerest.*nearest"):
        make_allocator("neerest", f16.airframe)
