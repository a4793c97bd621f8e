"""Flies one escape on a point mass, and measures the room that it leaves to every limit."""

import math
from typing import NamedTuple

from onboard.core.airframe import Record
from onboard.core.geometry import (
    GRAVITY,
    Vector,
    ahead,
    body_axes,
    clamp,
    closest_approach,
    density_ratio,
    dot,
    minus,
    norm,
    triple,
)
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, ALPHA, BETA, DOWN, LOAD, NORTH, ROLL, V_DOWN, V_NORTH, Floats, P
from onboard.safety.escape import (
    bank_error,
    escape_demand,
    escape_load,
    escape_slope,
    height_margin,
    load_towards,
    roll_gain,
    speed_margin,
    turn_and_climb,
)
from onboard.safety.events import CEILING, FAST, FENCE, FLOOR, SEPARATION, SLOW, STEEP
from onboard.safety.fence import clearance
from onboard.safety.traffic import SIDE, SIDE_STEP, STEPS, STRAIGHT, TURNING, separation_margin, step_length

_MAX_STEPS = 96
_AMPLE = 2.5  # margins of room beyond which more is worth nothing
_PITCH_MARGIN = 0.06  # of the sine of pitch
_FENCE_TURN_RAD = 1.5 * math.pi  # enough to come back out of a corner
_RETURN_TURN_RAD = 0.4 * math.pi  # from outside; a longer turn would come round to face away again
_FENCE_WEIGHT = 5.0  # a long turn runs near the least speed throughout, which must not count for more than a breach
# A real wing rolls slowly under a pull, and builds load slowly after a push, so a level turn is the tightest.
_SLOPED_AT_FENCE = 10.0
_BREACH = 150.0  # for leaving the fence: more than passing traffic on the wrong side with room to spare
_NEAR_MISS = 300.0  # and losing separation costs more again


class Plan(NamedTuple):
    """One escape for some steps, and then another."""

    escape: int
    steps: int
    then: int


class Start(NamedTuple):
    """What the rollouts of one aircraft share."""

    position: Vector
    air_velocity: Vector
    wind: Vector
    bank_rad: float
    roll_rps: float
    load: float
    stall_mps: float  # true airspeed
    thinning: float  # air density over that at the cruise point
    lead_s: float  # how long the policy flies before the escape begins
    dt: float
    fence_m: float  # clearance
    fence_s: float  # the longest that an escape is followed for the fence's sake


@kernel
def start_of(own: Floats, edges: Floats, lead_s: float, airframe: Record) -> Start:
    nose, wing, belly = body_axes(own)
    velocity, speed = triple(own, V_NORTH), own[AIRSPEED]
    course = ahead(ahead(nose, belly, math.tan(own[ALPHA])), wing, math.tan(own[BETA]))
    drift = ahead(velocity, course, -speed / norm(course))
    wind = (drift[0], drift[1], 0.0)
    density = density_ratio(-own[DOWN])
    stall_mps = airframe.stall_mps / math.sqrt(density)
    load = escape_load(speed, stall_mps, airframe)
    dt = step_length(load, airframe)
    position = triple(own, NORTH)
    fence_m = clearance(edges, position[0], position[1])
    turn_mps2 = GRAVITY * math.sqrt(max(load**2 - 1.0, 0.25))
    turn_rad = _FENCE_TURN_RAD if fence_m > 0.0 else _RETURN_TURN_RAD
    fence_s = STEPS * dt + turn_rad * max(speed, airframe.cruise_mps) / turn_mps2
    if fence_m > 1.5 * fence_s * (max(speed, airframe.cruise_mps) + norm(wind)):
        fence_s = 0.0
    thinning = density / density_ratio(airframe.cruise_m)
    air = minus(velocity, wind)
    return Start(position, air, wind, own[ROLL], own[P], own[LOAD], stall_mps, thinning, lead_s, dt, fence_m, fence_s)


@kernel
def at_ease(own: Floats, start: Start, airframe: Record) -> bool:
    """So far inside the envelope and the fence that levelling off is sure to be clear."""
    spare_mps = 3.0 * speed_margin(airframe)
    spare_m = 3.0 * height_margin(airframe) + STEPS * start.dt * (abs(own[V_DOWN]) + GRAVITY * abs(own[LOAD]))
    return bool(
        start.fence_s == 0.0
        and abs(own[ROLL]) < 1.55
        and abs(own[V_DOWN]) < 0.25 * airframe.max_pitch_rad * own[AIRSPEED]
        and max(airframe.min_speed_mps, start.stall_mps) + spare_mps
        < own[AIRSPEED]
        < airframe.max_speed_mps - spare_mps
        and airframe.floor_m + spare_m < -own[DOWN] < airframe.ceiling_m - spare_m
    )


@kernel
def _shortfall(room: float) -> float:
    """Gentle while the margin is whole, so that no amount of comfort elsewhere pays for a breach."""
    return 0.0 if room >= _AMPLE else (_AMPLE - room) ** 2 + 100.0 * min(room - 1.0, 0.0) ** 2


@kernel
def _acceleration(air: Vector, right_g: float, up_g: float, start: Start, airframe: Record) -> Vector:
    """From lift, gravity, drag, and a throttle that seeks cruise speed."""
    speed, level = norm(air), max(math.sqrt(air[0] ** 2 + air[1] ** 2), 1e-3)
    north, east, slope, flat = air[0] / level, air[1] / level, -air[2] / speed, level / speed
    sought = airframe.speed_gain * (airframe.thrust_mps2 + airframe.idle_mps2) * (airframe.cruise_mps - speed)
    thrust = clamp(sought + GRAVITY * slope, -airframe.idle_mps2, airframe.thrust_mps2 * min(start.thinning, 1.0))
    drag = GRAVITY * (right_g**2 + up_g**2 - 1.0) * (start.stall_mps / speed) ** 2 / airframe.lift_to_drag
    along, right, up = thrust - max(drag, 0.0), GRAVITY * right_g, GRAVITY * up_g
    forward = along * flat - up * slope
    return forward * north - right * east, forward * east + right * north, GRAVITY - along * slope - up * flat


@kernel
def _traffic_room(
    threats: Floats, count: int, step: int, before: Vector, after: Vector, time_s: float, airframe: Record
) -> tuple[float, float]:
    """The least room to any threat during a step, and the sum of the shortfalls."""
    least, cost = math.inf, 0.0
    separation_m, margin_m = airframe.min_separation_m, separation_margin(time_s, airframe)
    for k in range(count):
        miss_m = math.inf
        for path in (TURNING, STRAIGHT):
            old = (threats[k, step - 1, path], threats[k, step - 1, path + 1], threats[k, step - 1, path + 2])
            new = (threats[k, step, path], threats[k, step, path + 1], threats[k, step, path + 2])
            offset = minus(after, new)
            miss_m = min(miss_m, closest_approach(minus(before, old), offset))
        room = (miss_m - separation_m) / margin_m
        cost += _NEAR_MISS * min(room - 0.5, 0.0) ** 2
        if step == threats[k, STEPS + 1, SIDE_STEP] and room < 2.0 * _AMPLE:
            side = (threats[k, STEPS + 1, SIDE], threats[k, STEPS + 1, SIDE + 1], threats[k, STEPS + 1, SIDE + 2])
            room = min(room, max(dot(offset, side) / (0.6 * separation_m), -0.5))
        least, cost = min(least, room), cost + _shortfall(room)
    return least, cost


@kernel
def roll_out(
    plan: Plan, start: Start, threats: Floats, count: int, edges: Floats, needed: float, airframe: Record
) -> tuple[int, float, float]:
    """The events of the limits to which `plan` leaves less than `needed` margins, and its shortfalls.

    Those to the floor and to traffic, and leaving the fence, are the grave ones; the rest are mild.
    """
    position, air, bank, roll_rps, load = start.position, start.air_velocity, start.bank_rad, start.roll_rps, start.load
    height_m, spare_mps = height_margin(airframe), speed_margin(airframe)
    # In a steep dive, a pull that builds a moment late costs far more height than the plain margin.
    floor_margin_m = height_m + 2.0 * airframe.lag_s * max(air[2], 0.0)
    slowest, steepest = max(airframe.min_speed_mps, start.stall_mps), math.sin(airframe.max_pitch_rad)
    roll_per_mps = airframe.roll_rate_rps * math.sqrt(start.thinning) / airframe.cruise_mps
    events, grave, mild, fence_room = 0, 0.0, 0.0, 1.0
    time_s, turned_rad, fence_m, fence_s, dt = 0.0, 0.0, start.fence_m, start.fence_s, start.lead_s
    sin_bank, cos_bank = math.sin(bank), math.cos(bank)
    speed = norm(air)
    for step in range(1, _MAX_STEPS):
        escape = plan.escape if step <= plan.steps else plan.then
        old_load, slope = load, -air[2] / speed
        wanted = escape_slope(escape, -position[2], speed, start.stall_mps, airframe)
        if step > STEPS and time_s > fence_s and abs(wanted - slope) < 0.2:
            break
        if step == 1:
            bank += roll_rps * dt
        else:
            dt = start.dt
            most = escape_load(speed, start.stall_mps, airframe)
            right, up = escape_demand(escape, wanted, slope, speed, most, airframe)
            gain = min(roll_gain(airframe), 1.0 / dt)
            sought_rps = clamp(gain * bank_error(right, up, bank), -roll_per_mps * speed, roll_per_mps * speed)
            blend = dt / (dt + airframe.lag_s)
            roll_rps += blend * (sought_rps - roll_rps)
            bank += roll_rps * dt
        old_right, old_up = old_load * sin_bank, old_load * cos_bank
        sin_bank, cos_bank = math.sin(bank), math.cos(bank)
        if step > 1:
            load += blend * (load_towards(right, up, sin_bank, cos_bank) - load)
        right, up = 0.5 * (old_right + load * sin_bank), 0.5 * (old_up + load * cos_bank)
        # The midpoint rule: a plain Euler step would gain speed in every turn.
        halfway = ahead(air, _acceleration(air, right, up, start, airframe), 0.5 * dt)
        air = ahead(air, _acceleration(halfway, right, up, start, airframe), dt)
        before, position = position, ahead(ahead(position, halfway, dt), start.wind, dt)
        time_s, speed = time_s + dt, norm(air)

        slope, lift_share = -air[2] / speed, up * (start.stall_mps / speed) ** 2
        sin_pitch = slope + 0.7 * airframe.max_alpha_rad * lift_share * math.sqrt(max(1.0 - slope**2, 0.0))
        for event, room in (
            (CEILING, (airframe.ceiling_m + position[2]) / height_m),
            (SLOW, (speed - slowest) / spare_mps),
            (FAST, (airframe.max_speed_mps - speed) / spare_mps),
            (STEEP, (steepest - abs(sin_pitch)) / _PITCH_MARGIN),
        ):
            events |= 0 if room >= needed else event
            mild += _shortfall(room)
        room = (-position[2] - airframe.floor_m) / floor_margin_m
        events |= 0 if room >= needed else FLOOR
        grave += 0.0 if room >= 1.0 else _shortfall(room)
        mild += _shortfall(room)
        if step <= STEPS and count > 0:
            room, cost = _traffic_room(threats, count, step, before, position, time_s, airframe)
            events |= 0 if room >= needed else SEPARATION
            grave += cost
        # A slow aircraft turns quickly, and would otherwise be followed right round and back into the fence.
        turned_rad += GRAVITY * right * dt / speed
        if abs(turned_rad) > _FENCE_TURN_RAD:
            fence_s = 0.0
        if time_s <= fence_s:
            # The margin covers a boundary between two steps, and a policy that starts to roll the wrong way.
            moved_m = norm(minus(position, before))
            margin_m = moved_m + airframe.cruise_mps * (start.lead_s + 2.0 * airframe.lag_s + 0.02 * time_s)
            # Clearance falls no faster than the aircraft moves, so it is measured again only once it could matter.
            fence_m -= moved_m
            if not fence_m > _AMPLE * margin_m:
                fence_m = clearance(edges, position[0], position[1])
            events |= 0 if fence_m >= needed * margin_m else FENCE
            # From outside, an escape is measured against flying straight back, or the distance would swamp its gain.
            best_m = min(start.fence_m + airframe.cruise_mps * time_s, 0.0) if start.fence_m < 0.0 else 0.0
            mild += _FENCE_WEIGHT * _shortfall((fence_m - best_m) / margin_m)
            fence_room = min(fence_room, fence_m / margin_m)
    mistrust = _SLOPED_AT_FENCE if events & FENCE and turn_and_climb(plan.then)[1] != 0 else 1.0
    if start.fence_m > 0.0:
        grave += _BREACH * math.log1p(mistrust * (1.0 - fence_room) ** 2)
    return events, grave, mistrust * mild
