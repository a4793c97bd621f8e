"""Greedy assignment with dynamic devaluation."""

import math

import numpy as np
from numpy.typing import ArrayLike

from onboard.core.jit import kernel
from onboard.core.layout import NO_TRACK, Floats, Ints


@kernel
def _best_free(values: Floats, distances: Floats, free: Ints) -> int:
    """The free vehicle that values one track most; ties go to the nearer, then to the lower index."""
    best = free[0]
    top = values[best]
    for vehicle in free[1:]:
        value = values[vehicle]
        if value >= top and (value > top or distances[vehicle] < distances[best]):
            best, top = vehicle, value
    return int(best)


@kernel
def greedy(values: Floats, distances: Floats, devaluation: float) -> Ints:
    """Each vehicle's track. Both matrices are (tracks, vehicles), and `values` is used up.

    Every track remembers its best offer. An offer from a vehicle that has since been taken is still an upper bound, so
    it is renewed only when it comes out on top. The answer is exactly that of the plain triple loop.
    """
    tracks, vehicles = values.shape
    chosen = np.full(vehicles, NO_TRACK)
    if tracks == 0 or vehicles == 0:
        return chosen
    free, count = np.arange(vehicles), vehicles
    bidder, offer = np.empty(tracks, np.int64), np.empty(tracks)
    for track in range(tracks):
        bidder[track] = _best_free(values[track], distances[track], free)
        offer[track] = values[track, bidder[track]]
    while True:
        track, top = 0, offer[0]
        for other in range(1, tracks):
            if offer[other] >= top and (
                offer[other] > top
                or (distances[other, bidder[other]], bidder[other]) < (distances[track, bidder[track]], bidder[track])
            ):
                track, top = other, offer[other]
        vehicle = bidder[track]
        if chosen[vehicle] == NO_TRACK:
            chosen[vehicle] = track
            count -= 1
            if count == 0:
                return chosen
            for place in range(np.searchsorted(free[: count + 1], vehicle), count):
                free[place] = free[place + 1]
            for each in range(vehicles):
                values[track, each] *= devaluation
        bidder[track] = _best_free(values[track], distances[track], free[:count])
        offer[track] = values[track, bidder[track]]


@kernel
def _allocate(utility: Floats, devaluation: float) -> Ints:
    values = utility.T.copy()
    finite = True
    for value in values.ravel():
        finite &= math.isfinite(value)
    if not finite:
        raise ValueError("utility must be finite")
    return greedy(values, np.broadcast_to(0.0, values.shape), devaluation)


def allocate(utility: ArrayLike, devaluation: float = 0.8) -> Ints:
    """Each vehicle's track index from a (vehicles, tracks) matrix, or -1 when there is no track.

    Until every vehicle has a track: assign the free vehicle with the largest utility, and multiply that track's column
    by `devaluation`. Ties go to the lower vehicle index, then to the lower track index.
    """
    matrix = np.ascontiguousarray(utility, np.float64)
    if matrix.ndim != 2:
        raise ValueError(f"utility must be a (vehicles, tracks) matrix, not of shape {matrix.shape}")
    if not 0 <= devaluation <= 1:
        raise ValueError(f"devaluation must be from 0 to 1, not {devaluation}")
    return _allocate(matrix, float(devaluation))
