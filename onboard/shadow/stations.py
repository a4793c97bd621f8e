"""Where a follower should be. Pilots and the score share this geometry."""

import math

from onboard.core.airframe import Record
from onboard.core.geometry import Vector, clamp
from onboard.core.jit import kernel
from onboard.core.layout import A_EAST, A_NORTH, DOWN, EAST, NORTH, TEAMMATE, V_EAST, V_NORTH, Bools, Floats, Ints
from onboard.safety.fence import clearance

Flat = tuple[float, float]  # north and east; or forward and right

# Each further follower of a track is this many minimum separations further out, and this many higher.
_FURTHER, _HIGHER = 2.0, 1.5
_FENCE_ROOM_S = 4.0


@kernel
def rank_of(live: Bools, kind: Ints, assignment: Ints, own_slot: int, followed: int) -> int:
    """How many teammates in earlier slots follow the same track. Each works out its own, and none is the same."""
    rank = 0
    for slot in range(own_slot):
        rank += int(live[slot] and kind[slot] == TEAMMATE and assignment[slot] == followed)
    return rank


@kernel
def place(rank: int, track: Floats, standoff_m: float, above_m: float, airframe: Record) -> tuple[float, float]:
    """A station's level distance from its track, and its altitude."""
    step_m = rank * airframe.min_separation_m
    altitude_m = above_m + _HIGHER * step_m - track[DOWN]
    return standoff_m + _FURTHER * step_m, clamp(altitude_m, airframe.low_m, airframe.high_m)


@kernel
def unit(north: float, east: float) -> Flat:
    """A vector with no direction is taken to point north."""
    length = math.hypot(north, east)
    return (1.0, 0.0) if length == 0.0 else (north / length, east / length)


@kernel
def resolve(north: float, east: float, forward: Flat) -> Flat:
    """A level vector's parts along `forward`, and to the right of it."""
    return north * forward[0] + east * forward[1], east * forward[0] - north * forward[1]


@kernel
def forward_of(trailing: bool, own: Floats, track: Floats) -> Flat:
    """The direction of flight on station: the track's course, or the orbit's tangent."""
    if trailing:
        return unit(track[V_NORTH], track[V_EAST])
    return unit(track[EAST] - own[EAST], own[NORTH] - track[NORTH])


@kernel
def station_error(trailing: bool, own: Floats, track: Floats, distance_m: float, altitude_m: float) -> Vector:
    """How far the station, or the nearest point of the orbit, lies ahead, to the right and above."""
    north, east, up = track[NORTH] - own[NORTH], track[EAST] - own[EAST], altitude_m + own[DOWN]
    if not trailing:
        return 0.0, math.hypot(north, east) - distance_m, up
    ahead, right = resolve(north, east, forward_of(True, own, track))
    return ahead - distance_m, right, up


@kernel
def swing(track: Floats, distance_m: float) -> float:
    """How fast a turn of the track carries a trailing station to the right."""
    turning = resolve(track[A_NORTH], track[A_EAST], unit(track[V_NORTH], track[V_EAST]))[1]
    return -distance_m * turning / math.hypot(track[V_NORTH], track[V_EAST])


@kernel
def fence_room(airframe: Record) -> float:
    """The clearance from which an aircraft can still turn back at its leisure."""
    return float(_FENCE_ROOM_S * airframe.cruise_mps)


@kernel
def station_clearance(trailing: bool, track: Floats, distance_m: float, edges: Floats) -> float:
    """From the fence: of a whole orbit, or of a trailing station and of the track, where it is about to be."""
    clear_m = clearance(edges, track[NORTH], track[EAST])
    if not trailing:
        return clear_m - distance_m
    north, east = unit(track[V_NORTH], track[V_EAST])
    return min(clear_m, clearance(edges, track[NORTH] - distance_m * north, track[EAST] - distance_m * east))
