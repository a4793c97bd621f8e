"""The optimum of the sum that greedy devaluation approximates."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from onboard.allocation.allocators import Devaluation
from onboard.allocation.utility import utilities
from onboard.core.layout import Floats, Ints
from sitl.allocation.skies import SkyBySky


def optimum(utility: Floats, devaluation: float) -> Ints:
    """Each vehicle's track from a (vehicles, tracks) matrix, when a track's k-th follower counts U·δᵏ⁻¹."""
    vehicles, tracks = utility.shape
    places = np.kron(devaluation ** np.arange(vehicles), utility)  # a column for each place behind each track
    return np.asarray(linear_sum_assignment(places, maximize=True)[1] % tracks)


@dataclass(frozen=True)
class Exact(SkyBySky):
    threat_weight: float = Devaluation.threat_weight
    devaluation: float = Devaluation.devaluation

    def solve(self, tracks: Floats, vehicles: Ints, others: Ints) -> Ints:
        return optimum(utilities(tracks, vehicles, others, self.threat_weight, 0.0, np.inf)[0].T, self.devaluation)
