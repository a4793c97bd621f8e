import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onboard.explain.orders import balanced_ranks
from onboard.explain.shapley import Shapley
from onboard.explain.topics import topic_of
from onboard.observation.conflict import policy_features
from onboard.observation.pursuit import pursuit_features


def explainer(function, players, **options):
    """Shapley values of a NumPy function, which stands in for a graph."""
    session = SimpleNamespace(run=lambda _, inputs: [function(inputs["observation"])])
    width = function(np.zeros((1, len(players)))).shape[1]
    graph = SimpleNamespace(inputs={"observation": len(players)}, outputs={"action": width}, session=session)
    return Shapley(graph, np.array(players), np.ones(len(players)), **options)


def network(rng, width):
    first, second = rng.normal(size=(width, 32)) / width**0.5, rng.normal(size=(32, 2))
    first[0] = 0.0  # an input that is not used
    return lambda rows: np.tanh(rows @ first) @ second


def by_every_order(function, players, before, after):
    count = max(players) + 1
    ranks = np.array(list(itertools.permutations(range(count))))
    chains = ranks[:, None, players] < np.arange(count + 1)[:, None]
    gains = np.diff(function(np.where(chains, after, before)), axis=1)
    return np.take_along_axis(gains, ranks[..., None], 1).mean(0)


@settings(max_examples=30)
@given(st.integers(0, 2**31), st.integers(1, 40))
def test_values_sum_to_the_change_and_an_unused_or_unmoved_input_gets_nothing(seed, width):
    rng = np.random.default_rng(seed)
    function, (before, after) = network(rng, width), rng.normal(size=(2, width))
    after[-1] = before[-1]
    values = explainer(function, range(width)).values(before, after)
    assert values.sum(0) == pytest.approx(function(after) - function(before))
    assert np.abs(values[0]).max() < 1e-12 and not values[-1].any()


@pytest.mark.parametrize("players", [range(7), [0, 1, 1, 2, 3, 3, 3, 4, 5, 0, 5, 6]])
@pytest.mark.parametrize("seed", range(5))
def test_values_are_within_two_percent_of_enumeration(players, seed):
    rng, players = np.random.default_rng(seed), list(players)
    function, before = network(rng, len(players)), rng.normal(size=len(players))
    after = before + 0.7 * rng.normal(size=len(players))
    values, exact = explainer(function, players).values(before, after), by_every_order(function, players, before, after)
    assert np.abs(values - exact).sum() < 0.02 * np.abs(exact).sum()


def test_each_of_the_first_three_players_is_in_the_middle_equally_often():
    ranks = balanced_ranks(20, 12, np.random.default_rng(0))
    assert (np.sort(ranks) == np.arange(20)).all()
    assert np.bincount(ranks[:, :3].argsort()[:, 1]).tolist() == [4, 4, 4]


@pytest.mark.parametrize("features", [policy_features, pursuit_features])
def test_every_input_has_a_topic(f16, features):
    assert [each.name for each in features(f16.airframe) if topic_of(each) == each.name] == []
