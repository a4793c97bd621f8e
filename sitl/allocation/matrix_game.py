"""Allocation as a zero-sum game, in which each side's pure strategies are its assignments."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from onboard.allocation.allocators import Devaluation
from onboard.allocation.greedy import greedy
from onboard.allocation.utility import utilities
from onboard.core.jit import kernel
from onboard.core.layout import Floats, Ints
from sitl.allocation.skies import SkyBySky

_JITTER = 0.3  # the spread of the logarithm of the factors that vary the candidates
_RETURNED = 0.5  # the worth of following an aircraft that follows back, over that of following one that does not


@dataclass(frozen=True)
class MatrixGame(SkyBySky):
    """Flies the likeliest assignment of our maximin strategy."""

    threat_weight: float = Devaluation.threat_weight
    devaluation: float = Devaluation.devaluation
    strategies: int = 32  # for each side, at most

    def solve(self, tracks: Floats, vehicles: Ints, others: Ints) -> Ints:
        ours, distance = utilities(tracks, vehicles, others, self.threat_weight, 0.0, np.inf)
        theirs = utilities(tracks, others, vehicles, self.threat_weight, 0.0, np.inf)[0]
        rows, columns = self.candidates(ours, distance), self.candidates(theirs, distance.T.copy())
        payoff = _worth(ours, rows, columns, self.devaluation) - _worth(theirs, columns, rows, self.devaluation).T
        return np.asarray(rows[maximin(payoff).argmax()])

    def candidates(self, values: Floats, distance: Floats) -> Ints:
        """Every assignment if they are few enough. Otherwise the greedy one, and greedy ones for jittered utilities."""
        tracks, vehicles = values.shape
        if tracks**vehicles <= self.strategies:
            return np.array(list(itertools.product(range(tracks), repeat=vehicles)))
        # The same factors every time, so that the same picture gives the same answer.
        factors = np.random.default_rng(0).lognormal(0.0, _JITTER, (self.strategies, tracks, vehicles))
        factors[0] = 1.0
        return np.array([greedy(jittered, distance, self.devaluation) for jittered in values * factors])


def maximin(payoff: Floats) -> Floats:
    """The odds over rows that make the least expected payoff largest."""
    gains = payoff - payoff.min() + 1.0
    weights = linprog(np.ones(len(gains)), A_ub=-gains.T, b_ub=-np.ones(gains.shape[1])).x
    return np.asarray(weights / weights.sum())


@kernel
def _worth(values: Floats, own: Ints, other: Ints, devaluation: float) -> Floats:
    """One side's devalued sum, for each of its `own` assignments against each of the `other` side's."""
    worth = np.zeros((len(own), len(other)))
    for row, chosen in enumerate(own):
        gains = np.array([values[chosen[vehicle], vehicle] for vehicle in range(len(chosen))])
        weight = np.ones(len(values))
        for vehicle in np.argsort(-gains):
            track = chosen[vehicle]
            for column, answer in enumerate(other):
                worth[row, column] += gains[vehicle] * weight[track] * (_RETURNED if answer[track] == vehicle else 1.0)
            weight[track] *= devaluation
    return worth
