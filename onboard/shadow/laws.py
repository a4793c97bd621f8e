"""The classical follower: vector fields that lead to a station or an orbit, with the track's motion fed forward.

A law gives a demand, in the columns of a command: turn rate, climb rate and airspeed.
"""

import math

from onboard.core.airframe import Record
from onboard.core.geometry import GRAVITY, Vector, clamp, wrap
from onboard.core.jit import kernel
from onboard.core.layout import A_EAST, A_NORTH, AIRSPEED, EAST, NORTH, ROLL, V_DOWN, V_EAST, V_NORTH, YAW, Floats
from onboard.shadow.plan import DETOUR_COURSE, DETOUR_SIDE, DISTANCE, STATION_ALTITUDE, WIND
from onboard.shadow.stations import Flat, forward_of, resolve, station_error, swing

# Shares of the stand-off. A follower that is ahead of its station by the first starts to give way to one side, and by
# the second it aims well wide: the way back to the station never leads past the track. It also aims a separation
# higher, since the track may turn towards it.
_GIVE_WAY_FROM, _GIVE_WAY_BY, _WIDE = 0.4, 0.8, 1.5
_NEAR, _OFF_NOSE_RAD = 4.0, 0.6  # in stand-offs; and a track that is less far off the nose is quickest turned past


@kernel
def _giving_way(plan: Floats, error: Vector) -> float:
    return clamp((-error[0] / plan[DISTANCE] - _GIVE_WAY_FROM) / (_GIVE_WAY_BY - _GIVE_WAY_FROM), 0.0, 1.0)


@kernel
def _turn_towards(own: Floats, heading: float, steady_rps: float, gain: float, shadowing: Record) -> float:
    turning_rps = GRAVITY * math.tan(clamp(own[ROLL], -1.2, 1.2)) / own[AIRSPEED]
    damping = shadowing.turn_damping * (steady_rps - turning_rps)
    return float(steady_rps + gain * wrap(heading - own[YAW]) + damping)


@kernel
def _turning_away(own: Floats, plan: Floats, heading: float) -> float:
    """`heading`; or, where the short way to it would swing the nose across a near track, a turn the other way."""
    north, east = plan[NORTH] - own[NORTH], plan[EAST] - own[EAST]
    turn, bearing = wrap(heading - own[YAW]), wrap(math.atan2(east, north) - own[YAW])
    across = turn * bearing > 0.0 and _OFF_NOSE_RAD < abs(bearing) < abs(turn)
    return float(own[YAW] - turn) if across and math.hypot(north, east) < _NEAR * plan[DISTANCE] else heading


@kernel
def _trail(own: Floats, plan: Floats, error: Vector, forward: Flat, shadowing: Record) -> Flat:
    distance_m, ground_mps = plan[DISTANCE], math.hypot(plan[V_NORTH], plan[V_EAST])
    speeding, turning = resolve(plan[A_NORTH], plan[A_EAST], forward)
    wind = resolve(plan[WIND], plan[WIND + 1], forward)
    swing_mps = swing(plan, distance_m)
    wide = _WIDE * _giving_way(plan, error)
    right_m = error[1] + shadowing.course_lead_s * swing_mps - math.copysign(wide * distance_m, error[1])
    along = ground_mps + shadowing.speed_lead_s * speeding + shadowing.along_gain * error[0] - wind[0]
    across = shadowing.swing * swing_mps + shadowing.across_gain * right_m - wind[1]
    heading = math.atan2(forward[1], forward[0]) + math.atan2(across, along)
    if wide == _WIDE:
        heading = _turning_away(own, plan, heading)
    track_air = (ground_mps - wind[0], -wind[1])
    track_rps = (turning * track_air[0] - speeding * track_air[1]) / max(track_air[0] ** 2 + track_air[1] ** 2, 1.0)
    turn_rps = _turn_towards(own, heading, shadowing.turn_share * track_rps, shadowing.course_gain, shadowing)
    speed = math.hypot(along, across) * (1.0 - shadowing.skew_share * (1.0 - math.cos(heading - own[YAW])))
    return turn_rps, speed + shadowing.speed_boost * (speed - own[AIRSPEED])


@kernel
def _crab(course: float, drift: Flat, airspeed: float) -> Vector:
    """To keep `course` about a centre whose air velocity is `drift`: heading, headway, and the crab's cosine."""
    along, across = resolve(drift[0], drift[1], (math.cos(course), math.sin(course)))
    sine = clamp(across / airspeed, -0.95, 0.95)
    cosine = math.sqrt(1.0 - sine**2)
    return course + math.asin(sine), max(airspeed * cosine - along, 0.0), cosine


@kernel
def _orbit(own: Floats, plan: Floats, error: Vector, forward: Flat, shadowing: Record, airframe: Record) -> Flat:
    airspeed, radius_m = own[AIRSPEED], plan[DISTANCE] + max(error[1], 0.0)
    drift = (plan[V_NORTH] - plan[WIND], plan[V_EAST] - plan[WIND + 1])
    inward_rad = math.atan(shadowing.orbit_gain * error[1] / airspeed)
    course = math.atan2(forward[1], forward[0]) + inward_rad
    heading, headway, _ = _crab(course, drift, airspeed)
    _, later, cosine = _crab(course + shadowing.orbit_lead_s * headway / radius_m, drift, airspeed)
    pull = later**2 * math.cos(inward_rad) / radius_m + resolve(plan[A_NORTH], plan[A_EAST], forward)[1]
    steady_rps = shadowing.orbit_share * pull / (airspeed * cosine)
    circling = airframe.slow_mps + shadowing.orbit_spare * math.hypot(drift[0], drift[1])
    hurry = clamp(error[1] / plan[DISTANCE] - 0.5, 0.0, 1.0)
    speed = circling + hurry * (airframe.fast_mps - circling)
    return _turn_towards(own, heading, steady_rps, shadowing.orbit_course_gain, shadowing), speed


@kernel
def classical_demand(trailing: bool, own: Floats, plan: Floats, shadowing: Record, airframe: Record) -> Vector:
    error = station_error(trailing, own, plan, plan[DISTANCE], plan[STATION_ALTITUDE])
    forward = forward_of(trailing, own, plan)
    if plan[DETOUR_SIDE]:
        heading = _crab(plan[DETOUR_COURSE], (-plan[WIND], -plan[WIND + 1]), own[AIRSPEED])[0]
        turn_rps, speed = _turn_towards(own, heading, 0.0, shadowing.course_gain, shadowing), airframe.cruise_mps
    elif trailing:
        turn_rps, speed = _trail(own, plan, error, forward, shadowing)
    else:
        turn_rps, speed = _orbit(own, plan, error, forward, shadowing, airframe)
    held = not airframe.low_m < plan[STATION_ALTITUDE] < airframe.high_m
    over_m = min(airframe.min_separation_m, airframe.high_m - plan[STATION_ALTITUDE]) if trailing else 0.0
    up_m = error[2] + over_m * _giving_way(plan, error)
    climb_mps = shadowing.height_gain * up_m - (0.0 if held else plan[V_DOWN])
    return within_reach((turn_rps, climb_mps, speed), airframe)


@kernel
def demand_limits(airframe: Record) -> Flat:
    """The fastest turn and climb that a follower asks for."""
    turn_rps = GRAVITY * math.tan(airframe.max_bank_rad) / airframe.cruise_mps
    return 1.2 * turn_rps, airframe.cruise_mps * math.sin(airframe.max_climb_rad)


@kernel
def within_reach(demand: Vector, airframe: Record) -> Vector:
    turn_rps, climb_mps = demand_limits(airframe)
    return (
        clamp(demand[0], -turn_rps, turn_rps),
        clamp(demand[1], -climb_mps, climb_mps),
        clamp(demand[2], airframe.slow_mps, airframe.fast_mps),
    )
