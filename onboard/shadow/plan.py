"""What each follower is doing: its mode, and about which centre."""

import math

import numpy as np

from onboard.core.airframe import Record
from onboard.core.geometry import clamp, triple
from onboard.core.jit import kernel
from onboard.core.layout import (
    A_EAST,
    A_NORTH,
    AIRSPEED,
    DOWN,
    EAST,
    NO_TRACK,
    NORTH,
    TRACK_SIZE,
    V_DOWN,
    V_EAST,
    V_NORTH,
    YAW,
    Bools,
    Floats,
    Ints,
)
from onboard.safety.fence import clearance
from onboard.shadow.detours import detour, pushed_inside
from onboard.shadow.modes import Mode
from onboard.shadow.stations import Flat, fence_room, place, rank_of, station_clearance, unit

# A plan begins with its centre, laid out as a track. The pairs are north and east.
DISTANCE, STATION_ALTITUDE, DETOUR_SIDE, DETOUR_COURSE, SLOW_TRACK = range(TRACK_SIZE, TRACK_SIZE + 5)
WIND, MEAN_WIND, RECENT_ACCELERATION, MEAN_ACCELERATION = range(SLOW_TRACK + 1, SLOW_TRACK + 9, 2)
# The time since the track's last report, and its estimated acceleration after each of the last few, newest first.
REPORT_AGE, ACCELERATIONS, REPORTS = MEAN_ACCELERATION + 2, MEAN_ACCELERATION + 3, 5
PLAN_SIZE = ACCELERATIONS + 3 * REPORTS
UNPLANNED = -1  # the mode before the first decision

# A follower's orders. Home is north, east and altitude, and NaN unless it has been recalled.
STANDOFF, ABOVE, HOME = range(3)
ORDERS_SIZE = HOME + 3

RESUME = 1.5  # fence rooms of clearance at which a follower that broke off goes back
_WIND_S, _MEAN_WIND_S, _RECENT_S, _MEAN_ACCELERATION_S = 0.3, 30.0, 1.0, 5.0  # the time constants of those pairs
# Shares of the slowest command: a track's airspeed below which it is orbited, and above which it is trailed again.
_ORBIT_BELOW, _TRAIL_ABOVE = 0.83, 0.97
_LEAST_GROUND_SPEED = 0.2  # below this share too, a course is mostly noise


@kernel
def _blend(plan: Floats, first: int, north: float, east: float, share: float) -> None:
    plan[first] += share * (north - plan[first])
    plan[first + 1] += share * (east - plan[first + 1])


@kernel
def feel_wind(own: Floats, plan: Floats, first: bool, dt: float) -> None:
    """The wind is what the ground velocity has beyond the air velocity."""
    heading, level_mps = own[YAW], math.sqrt(max(own[AIRSPEED] ** 2 - own[V_DOWN] ** 2, 0.0))
    north, east = own[V_NORTH] - level_mps * math.cos(heading), own[V_EAST] - level_mps * math.sin(heading)
    _blend(plan, WIND, north, east, 1.0 if first else dt / (dt + _WIND_S))
    _blend(plan, MEAN_WIND, north, east, 1.0 if first else dt / (dt + _MEAN_WIND_S))


@kernel
def _too_slow(track: Floats, plan: Floats, fresh: bool, airframe: Record) -> bool:
    airspeed = math.hypot(track[V_NORTH] - plan[MEAN_WIND], track[V_EAST] - plan[MEAN_WIND + 1])
    limit = (_ORBIT_BELOW + _TRAIL_ABOVE) / 2 if fresh else _TRAIL_ABOVE if plan[SLOW_TRACK] else _ORBIT_BELOW
    ground_speed = math.hypot(track[V_NORTH], track[V_EAST])
    return bool(airspeed < limit * airframe.slow_mps or ground_speed < _LEAST_GROUND_SPEED * airframe.slow_mps)


@kernel
def _circle(plan: Floats, centre: Flat, radius_m: float, fence: Floats, edges: Floats, airframe: Record) -> None:
    """A circle that is moved as far as it needs to clear `edges`. Where it cannot clear them all, the fence wins."""
    needed_m = radius_m + RESUME * fence_room(airframe)
    north, east = pushed_inside(edges, centre[0], centre[1], needed_m)
    plan[:TRACK_SIZE], plan[DISTANCE] = 0.0, radius_m
    plan[NORTH], plan[EAST] = pushed_inside(fence, north, east, needed_m)


@kernel
def _feel_track(track: Floats, plan: Floats, new: bool, airframe: Record, dt: float) -> None:
    plan[SLOW_TRACK] = _too_slow(track, plan, new, airframe)
    for column, lag_s in ((RECENT_ACCELERATION, _RECENT_S), (MEAN_ACCELERATION, _MEAN_ACCELERATION_S)):
        _blend(plan, column, track[A_NORTH], track[A_EAST], 1.0 if new else dt / (dt + lag_s))
    plan[REPORT_AGE] += dt
    if new or triple(track, A_NORTH) != triple(plan, ACCELERATIONS):  # only a report changes it
        plan[REPORT_AGE] = 0.0
        for index in range(3 * REPORTS - 1, -1, -1):
            plan[ACCELERATIONS + index] = (
                track[A_NORTH + index % 3] if new or index < 3 else plan[ACCELERATIONS + index - 3]
            )


@kernel
def _mode_for(track: Floats, slow: bool, distance_m: float, needed_m: float, fence: Floats, berths: Floats) -> int:
    if not station_clearance(not slow, track, distance_m, fence) >= needed_m:
        return Mode.BREAK_OFF.value
    if not station_clearance(not slow, track, distance_m, berths) >= needed_m:
        return Mode.GIVE_WAY.value
    return Mode.ORBIT.value if slow else Mode.TRAIL.value


@kernel
def update_plans(
    own: Floats,
    tracks: Floats,
    live: Bools,
    kind: Ints,
    skies: Ints,
    slots: Ints,
    assignment: Ints,
    followed: Ints,
    fresh: Bools,
    fence: Floats,
    berths: Floats,
    orders: Floats,
    airframe: Record,
    dt: float,
    modes: Ints,
    plans: Floats,
) -> None:
    """`berths` are more edges, laid out as the fence's. A state that is not finite leaves its plan as it was."""
    room_m, edges = fence_room(airframe), np.concatenate((fence, berths))
    for row, sky in enumerate(skies):
        state, plan, order, before, mode = own[row], plans[row], orders[row], modes[row], Mode.WAIT.value
        if not math.isfinite(state.sum()):
            continue
        feel_wind(state, plan, before == UNPLANNED, dt)
        distance_m, slot = order[STANDOFF], followed[row]
        if clearance(berths, state[NORTH], state[EAST]) < (room_m if before == Mode.GIVE_WAY.value else 0.0):
            mode = Mode.GIVE_WAY.value
        elif math.isfinite(order[HOME]):
            mode = Mode.RECALL.value
            _circle(plan, (order[HOME], order[HOME + 1]), distance_m, fence, edges, airframe)
            plan[STATION_ALTITUDE] = clamp(order[HOME + 2], airframe.low_m, airframe.high_m)
        if slot != NO_TRACK:
            track, rank = tracks[sky, slot], rank_of(live[sky], kind[sky], assignment[sky], slots[row], slot)
            distance_m, altitude_m = place(rank, track, order[STANDOFF], order[ABOVE], airframe)
            _feel_track(track, plan, fresh[row] or before == UNPLANNED, airframe, dt)
            if mode == Mode.WAIT.value:
                needed_m = room_m * (RESUME if before in (Mode.BREAK_OFF.value, Mode.GIVE_WAY.value) else 1.0)
                mode = _mode_for(track, plan[SLOW_TRACK] > 0.0, distance_m, needed_m, fence, berths)
            if following(mode):
                for column in range(TRACK_SIZE):
                    plan[column] = track[column]
                plan[DISTANCE], plan[STATION_ALTITUDE] = distance_m, altitude_m
        if _marking_time(mode) and not (
            _marking_time(before) and clearance(berths, plan[NORTH], plan[EAST]) >= plan[DISTANCE] + room_m
        ):
            north, east = unit(state[V_NORTH], state[V_EAST])
            beside = (state[NORTH] - distance_m * east, state[EAST] + distance_m * north)
            _circle(plan, beside, distance_m, fence, edges, airframe)
            if not _marking_time(before):
                plan[STATION_ALTITUDE] = clamp(-state[DOWN], airframe.low_m, airframe.high_m)
        here, centre = (state[NORTH], state[EAST]), (plan[NORTH], plan[EAST])
        in_the_way = fence if mode == Mode.GIVE_WAY.value else edges
        plan[DETOUR_SIDE], plan[DETOUR_COURSE] = detour(in_the_way, here, centre, plan[DETOUR_SIDE], room_m)
        modes[row] = mode


@kernel
def following(mode: int) -> bool:
    return mode == Mode.TRAIL.value or mode == Mode.ORBIT.value


@kernel
def _marking_time(mode: int) -> bool:
    """On a circle that began where the aircraft was."""
    return mode in (Mode.WAIT.value, Mode.BREAK_OFF.value, Mode.GIVE_WAY.value)
