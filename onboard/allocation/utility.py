"""How well placed each vehicle is against each track."""

import math

import numpy as np

from onboard.core.geometry import angle_between, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import NORTH, V_NORTH, Bools, Floats, Ints


@kernel
def slots_of(live: Bools, kind: Ints, wanted: int) -> Ints:
    return np.flatnonzero(live & (kind == wanted))


@kernel
def coasted(tracks: Floats, ahead_s: float) -> Floats:
    """One sky's tracks after flying straight on."""
    later = tracks.copy()
    later[:, NORTH : NORTH + 3] += ahead_s * tracks[:, V_NORTH : V_NORTH + 3]
    return later


@kernel
def advantages(tracks: Floats, vehicles: Ints, others: Ints) -> tuple[Floats, Floats]:
    """S = A_ij − A_ji, and the distance, as (others, vehicles) matrices. A is 1 head towards, and 0 head away."""
    advantage, distance = np.empty((len(others), len(vehicles))), np.empty((len(others), len(vehicles)))
    for j, other in enumerate(others):
        for i, vehicle in enumerate(vehicles):
            line = minus(triple(tracks[other], NORTH), triple(tracks[vehicle], NORTH))
            ours = angle_between(triple(tracks[vehicle], V_NORTH), line)
            theirs = math.pi - angle_between(triple(tracks[other], V_NORTH), line)
            advantage[j, i] = (theirs - ours) / math.pi
            distance[j, i] = norm(line)
    return advantage, distance


@kernel
def utilities(
    tracks: Floats, vehicles: Ints, others: Ints, threat_weight: float, base: float, range_m: float
) -> tuple[Floats, Floats]:
    """U = (base + max(S, 0) + β·max(−S, 0))·exp(−distance/range), and the distance, laid out as `advantages`.

    The published utility has no base and an infinite range.
    """
    advantage, distance = advantages(tracks, vehicles, others)
    return (base + np.maximum(advantage, -threat_weight * advantage)) * np.exp(-distance / range_m), distance
