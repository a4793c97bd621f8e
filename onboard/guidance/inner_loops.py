"""Roll rate, load factor and speed to sticks. Stateless, and shared by the classical controller and the monitor."""

import math

from onboard.core.airframe import Record
from onboard.core.geometry import GRAVITY, clamp, density_ratio
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, ALPHA, BETA, DOWN, LOAD, PITCH, ROLL, V_DOWN, Floats, P, Q

Sticks = tuple[float, float, float, float]

# The share of the limits on load and angle of attack that a controller may ask for. The rest is for overshoot.
USABLE = 0.85


@kernel
def equivalent_airspeed(own: Floats) -> float:
    return float(own[AIRSPEED] * math.sqrt(density_ratio(-own[DOWN])))


@kernel
def stick_scale(own: Floats, airframe: Record) -> float:
    """How much more stick a roll rate takes here than at the cruise point. Load takes the square of it."""
    cruise_mps = airframe.cruise_mps * math.sqrt(density_ratio(airframe.cruise_m))
    return clamp(cruise_mps / equivalent_airspeed(own), 0.5, 2.0)


@kernel
def usable_load(own: Floats, load: float, airframe: Record) -> float:
    """`load`, cut to what the structure takes and the wing gives short of the stall."""
    stall_load = (equivalent_airspeed(own) / airframe.stall_mps) ** 2
    alpha_room = USABLE - own[ALPHA] / airframe.max_alpha_rad
    most = min(USABLE * airframe.max_load, own[LOAD] + 2.0 * stall_load * alpha_room)
    least = max(1.0 + USABLE * (airframe.min_load - 1.0), -0.5 * stall_load)
    return clamp(load, least, max(most, least))


@kernel
def elevator_for(own: Floats, load: float, scale: float, airframe: Record) -> float:
    steady_q = GRAVITY * (own[LOAD] - math.cos(own[ROLL]) * math.cos(own[PITCH])) / own[AIRSPEED]
    pull = airframe.elevator_per_g * load + airframe.load_gain * (load - own[LOAD])
    return float(airframe.elevator_trim - pull * scale**2 + airframe.pitch_damping * (own[Q] - steady_q) * scale)


@kernel
def sticks_for(own: Floats, roll_rps: float, load: float, speed_mps: float, airframe: Record) -> Sticks:
    """Feed-forward plus proportional feedback, before any limit on travel."""
    scale = stick_scale(own, airframe)
    climb_mps2 = -GRAVITY * own[V_DOWN] / own[AIRSPEED]
    return (
        (airframe.aileron_per_rps * roll_rps + airframe.roll_damping * (roll_rps - own[P])) * scale,
        elevator_for(own, load, scale, airframe),
        -airframe.slip_gain * own[BETA],
        airframe.throttle_trim
        + airframe.speed_gain * (speed_mps - own[AIRSPEED])
        + climb_mps2 / (airframe.thrust_mps2 + airframe.idle_mps2),
    )


@kernel
def within_travel(sticks: Sticks) -> Sticks:
    aileron, elevator, rudder, throttle = sticks
    return clamp(aileron, -1.0, 1.0), clamp(elevator, -1.0, 1.0), clamp(rudder, -1.0, 1.0), clamp(throttle, 0.0, 1.0)
