"""Orders of players that stand in well for all orders.

An order and its reverse together give exact Shapley values where players interact in twos. For threes, each player of
a three must also be in the middle in a third of the orders. These orders come near that, and nearest for the first
players.
"""

import numpy as np

from onboard.core.jit import kernel
from onboard.core.layout import Floats, Ints

_SWEEPS = 4


def balanced_ranks(players: int, orders: int, rng: np.random.Generator) -> Ints:
    """(orders, players): each player's place in each order."""
    ranks = np.zeros((orders, players), np.int64)
    _insert_all(ranks, 1.0 / (2.0 + np.arange(players)) ** 1.5, rng.random((players, orders, players)))
    return ranks


@kernel
def _tally(ranks: Ints, place: int, count: int, middle: Ints, step: int) -> None:
    """`middle[j, k]` counts the orders in which j lies between k and the newcomer."""
    for j in range(count):
        for k in range(count):
            if place <= ranks[j] < ranks[k] or ranks[k] < ranks[j] < place:
                middle[j, k] += step


@kernel
def _insert_all(ranks: Ints, weights: Floats, draws: Floats) -> None:
    """Each player joins every order, and then moves in one order at a time to where its threes are most even."""
    orders, players = ranks.shape
    for new in range(1, players):
        places, middle = np.empty(orders, np.int64), np.zeros((new, new), np.int64)
        for order in range(orders):
            places[order] = draws[new, order, : new + 1].argmin()
            _tally(ranks[order], places[order], new, middle, 1)
        for move in range(_SWEEPS * orders):
            order, rises = move % orders, np.zeros(new + 1)
            _tally(ranks[order], places[order], new, middle, -1)
            for j in range(new):
                for k in range(new):
                    if ranks[order, j] < ranks[order, k]:
                        own, weight = orders - 1 - middle[j, k] - middle[k, j], weights[j] * weights[k]
                        rises[ranks[order, j] + 1] += weight * (own - middle[j, k])
                        rises[ranks[order, k] + 1] += weight * (middle[k, j] - own)
            places[order] = (rises.cumsum() + 1e-9 * draws[new, order, : new + 1]).argmin()
            _tally(ranks[order], places[order], new, middle, 1)
        for order in range(orders):
            for j in range(new):
                ranks[order, j] += ranks[order, j] >= places[order]
            ranks[order, new] = places[order]
