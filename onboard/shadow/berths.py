"""The wide berth that crewed and unknown traffic is given: a moving exclusion zone along the path ahead of each."""

import numpy as np

from onboard.core.jit import kernel
from onboard.core.layout import DOWN, EAST, NORTH, V_DOWN, V_EAST, V_NORTH, Bools, Floats

AHEAD_S = 60.0  # long enough to turn and fly out of the zone, into wind
VERTICAL_M = 200.0  # traffic that stays further above or below has no zone


@kernel
def berths_of(tracks: Floats, wide: Bools, own: Floats, berth_m: float) -> Floats:
    """Edges, laid out as a fence's, that keep an aircraft `berth_m` from the path of each track marked in `wide`."""
    edges, count = np.empty((len(tracks), 6)), 0
    for slot, track in enumerate(tracks):
        now_m = track[DOWN] - own[DOWN]
        then_m = now_m + AHEAD_S * track[V_DOWN]
        if wide[slot] and min(now_m, then_m) < VERTICAL_M and max(now_m, then_m) > -VERTICAL_M:
            end = (track[NORTH] + AHEAD_S * track[V_NORTH], track[EAST] + AHEAD_S * track[V_EAST])
            for column, value in enumerate((track[NORTH], track[EAST], end[0], end[1], berth_m, -1.0)):
                edges[count, column] = value
            count += 1
    return edges[:count]
