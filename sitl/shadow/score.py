"""The score of a shadow flight. It is taken from the truth, and never from what a pilot believes."""

import numpy as np

from onboard.core.airframe import Record
from onboard.core.geometry import closest_approach, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import DOWN, EAST, NORTH, Bools, Floats
from onboard.safety.fence import clearance
from onboard.shadow.stations import fence_room, place, station_clearance, station_error

ON_STATION_M = 30.0
SETTLE_S = 5.0  # a follower has joined once it has been on station this long; passing through is not joining
JOIN_LIMIT_S = 120.0  # from then on it is scored, joined or not
_OPEN_ROOMS = 2.0  # a station with less clearance than this many fence rooms is not asked for

# A follower's gauges: its distance from its station; 1 while the fence leaves that station open; how far it is inside
# each limit, which is negative in a violation; and the parts of the error, as `station_error` gives them.
ERROR, OPEN, SEPARATION, FENCE, FLOOR, PARTS = range(6)
GAUGE_SIZE = PARTS + 3
LIMITS = slice(SEPARATION, FLOOR + 1)


@kernel
def gauge(
    before: Floats, truth: Floats, fixed_wing: Bools, stations: Floats, edges: Floats, airframe: Record, out: Floats
) -> None:
    """`truth` is (skies, followers + 1, 6), with the intruder last, and `before` the same a decision earlier."""
    followers = truth.shape[1] - 1
    for row in range(len(out)):
        sky, rank = divmod(row, followers)
        own, intruder, gauges = truth[sky, rank], truth[sky, followers], out[row]
        distance_m, altitude_m = place(rank, intruder, stations[sky, 0], stations[sky, 1], airframe)
        error = station_error(fixed_wing[sky], own, intruder, distance_m, altitude_m)
        gauges[ERROR], gauges[PARTS], gauges[PARTS + 1], gauges[PARTS + 2] = norm(error), error[0], error[1], error[2]
        clear_m = station_clearance(fixed_wing[sky], intruder, distance_m, edges)
        gauges[OPEN] = clear_m >= _OPEN_ROOMS * fence_room(airframe)
        nearest_m = np.inf
        for other in range(followers + 1):
            if other != rank:
                was = minus(triple(before[sky, other], NORTH), triple(before[sky, rank], NORTH))
                now = minus(triple(truth[sky, other], NORTH), triple(own, NORTH))
                nearest_m = min(nearest_m, closest_approach(was, now))
        gauges[SEPARATION] = nearest_m - airframe.min_separation_m
        gauges[FENCE], gauges[FLOOR] = clearance(edges, own[NORTH], own[EAST]), -own[DOWN] - airframe.floor_m


@kernel
def scored(gauges: Floats, dt: float) -> Bools:
    """Which steps of one follower's (steps, GAUGE_SIZE) count. It must join afresh each time its station opens."""
    counts, waited, settled, joined = np.zeros(len(gauges), np.bool_), 0, 0, False
    for step, now in enumerate(gauges):
        if not now[OPEN]:
            waited, settled, joined = 0, 0, False
            continue
        waited, settled = waited + 1, settled + 1 if now[ERROR] <= ON_STATION_M else 0
        joined = joined or settled > round(SETTLE_S / dt) or waited > round(JOIN_LIMIT_S / dt)
        counts[step] = joined
    return counts
