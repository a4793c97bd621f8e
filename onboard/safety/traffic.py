"""Which tracks could come close, where they may go, and on which side to pass them."""

import math

from onboard.core.airframe import Record
from onboard.core.geometry import GRAVITY, Vector, ahead, clamp, closest_approach, dot, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import A_NORTH, NORTH, V_NORTH, Floats
from onboard.safety.events import HAND_BACK

STEPS = 12  # of the look-ahead at traffic: one while the policy still flies, then equal ones

# A threat's row: for each step, where it is if it flies straight and where if it keeps turning. Then the side on which
# to pass it, the step by which to be there, how far it would now miss by, and 1 to pass over it or -1 under.
STRAIGHT, TURNING = 0, 3
SIDE, SIDE_STEP, MISS, OVER = 0, 3, 4, 5
THREAT_SHAPE = (STEPS + 2, 6)


@kernel
def step_time(step: int, lead_s: float, dt: float) -> float:
    return lead_s + (step - 1) * dt if step > 0 else 0.0


@kernel
def step_length(load: float, airframe: Record) -> float:
    """Look far enough to roll and then move aside by well over the separation, with the `load` at hand."""
    sideways_mps2 = GRAVITY * math.sqrt(max(load**2 - 1.0, 1.0))
    return float(5.0 * airframe.lag_s + math.sqrt(5.0 * airframe.min_separation_m / sideways_mps2)) / (STEPS - 1)


@kernel
def separation_margin(time_s: float, airframe: Record) -> float:
    """Room for late tracks, and for what the other aircraft may yet do."""
    return float(0.2 * airframe.min_separation_m + 0.08 * airframe.cruise_mps * time_s)


@kernel
def could_meet(
    track: Floats, position: Vector, velocity: Vector, own_mps2: float, lead_s: float, dt: float, airframe: Record
) -> bool:
    """False only if no escape can bring the track within the margins."""
    offset, closing = minus(triple(track, NORTH), position), minus(triple(track, V_NORTH), velocity)
    swerve_mps2 = own_mps2 + norm(triple(track, A_NORTH))
    horizon_s = step_time(STEPS, lead_s, dt)
    # The whole horizon first, which rules out most tracks, then its quarters, which have less time to swerve in.
    for parts in (1, 4):
        near = False
        for part in range(parts):
            start_s, end_s = horizon_s * part / parts, horizon_s * (part + 1) / parts
            reach_m = 0.5 * swerve_mps2 * end_s**2 + HAND_BACK * separation_margin(end_s, airframe)
            miss_m = closest_approach(ahead(offset, closing, start_s), ahead(offset, closing, end_s))
            near = near or miss_m < airframe.min_separation_m + reach_m
        if not near:
            return False
    return True


@kernel
def extrapolate(track: Floats, lead_s: float, dt: float, threat: Floats) -> None:
    """Fill in the two paths. The turning one is a circle, since a parabola would gain speed."""
    start, velocity, acceleration = triple(track, NORTH), triple(track, V_NORTH), triple(track, A_NORTH)
    rate_squared = min(dot(acceleration, acceleration) / max(dot(velocity, velocity), 1.0), 1.0 / dt**2)
    point, moving = start, velocity
    for step in range(STEPS + 1):
        straight = ahead(start, velocity, step_time(step, lead_s, dt))
        for axis in range(3):
            threat[step, STRAIGHT + axis], threat[step, TURNING + axis] = straight[axis], point[axis]
        span = dt if step else lead_s
        halfway = ahead(moving, acceleration, 0.5 * span)
        point = ahead(point, halfway, span)
        acceleration = ahead(acceleration, halfway, -rate_squared * span)
        moving = ahead(halfway, acceleration, 0.5 * span)


@kernel
def choose_side(
    track: Floats, position: Vector, velocity: Vector, lead_s: float, dt: float, airframe: Record, threat: Floats
) -> None:
    """Pass on the side of the present miss. The other aircraft's monitor finds the opposite side, so the two part."""
    offset, closing = minus(position, triple(track, NORTH)), minus(velocity, triple(track, V_NORTH))
    time_s = clamp(-dot(offset, closing) / max(dot(closing, closing), 1e-6), 0.0, step_time(STEPS, lead_s, dt))
    # A bias to the right of the relative motion settles an exact head-on; it too is opposite for the other aircraft.
    right = (-closing[1], closing[0], 0.0)
    miss = ahead(ahead(offset, closing, time_s), right, 0.15 * airframe.min_separation_m / max(norm(right), 1e-6))
    # Who goes over is settled apart from who goes right, so that the two are seldom both in doubt. The direction of
    # the relative motion decides, unless the heights already differ; its reference lies along no usual course.
    lead_m = math.copysign(0.5 * airframe.min_separation_m, 0.6 * closing[0] + 0.8 * closing[1])
    threat[STEPS + 1, OVER] = math.copysign(1.0, lead_m - miss[2])
    # A small difference in height must not settle it, or both aircraft may dodge to the same side.
    miss = (miss[0], miss[1], miss[2] * min(abs(miss[2]) / airframe.min_separation_m, 1.0))
    threat[STEPS + 1, MISS] = length = max(norm(miss), 1e-6)
    for axis in range(3):
        threat[STEPS + 1, SIDE + axis] = miss[axis] / length
    threat[STEPS + 1, SIDE_STEP] = clamp(1.0 + math.floor((time_s - lead_s) / dt + 0.5), 1.0, STEPS)
