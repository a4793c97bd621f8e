"""A point mass that is flown by three load factors, inside the airframe's limits and behind a rule that keeps clear."""

import math

from onboard.core.airframe import Record
from onboard.core.geometry import GRAVITY, Vector, clamp, density_ratio, dot, minus, norm, triple, wrap
from onboard.core.jit import kernel
from onboard.core.layout import DOWN, NORTH, V_NORTH, Bools, Floats

# A body: position and velocity in the same columns as a state, then these.
SPEED, SLOPE, COURSE, TURN = 6, 7, 8, 9  # TURN is the sideways load, positive to the right
BODY_SIZE = 10

# An action, each in [-1, 1]: the load along the path, to the right, and upwards beyond what holds the path straight.
ALONG, SIDEWAYS, UPWARDS = range(3)
ACTION_SIZE = 3

_USABLE = 0.75  # the share of the airframe's most load that a member of the team pulls
_UPWARD_SHARE = 0.5  # of that load, at full action
_STEEPEST_RAD, _LEVELLING_S = 0.6, 6.0
_WARY_S, _WARY_SEPARATIONS = 3.5, 2.0


@kernel
def most_load(airframe: Record, body: Floats, agility: float) -> float:
    """What the structure takes, or the wing gives."""
    lift = density_ratio(-body[DOWN]) * (body[SPEED] / airframe.stall_mps) ** 2
    return agility * clamp(lift, 1.5, _USABLE * airframe.max_load)


@kernel
def action_for(airframe: Record, body: Floats, agility: float, rates: Vector, action: Floats) -> None:
    """The action that comes nearest to these rates of speed, course and slope."""
    most, per_rps = most_load(airframe, body, agility), body[SPEED] / GRAVITY
    action[ALONG] = clamp((rates[0] + GRAVITY * math.sin(body[SLOPE])) / (agility * airframe.thrust_mps2), -1.0, 1.0)
    action[SIDEWAYS] = clamp(rates[1] * per_rps * math.cos(body[SLOPE]) / most, -1.0, 1.0)
    action[UPWARDS] = clamp(rates[2] * per_rps / (_UPWARD_SHARE * most), -1.0, 1.0)


@kernel
def escape(airframe: Record, bodies: Floats, flying: Bools, index: int) -> tuple[float, float]:
    """The direction, right and up, away from the soonest pass that is too near; zero if there is none."""
    body, soonest_s, right, up = bodies[index], _WARY_S, 0.0, 0.0
    for other in range(len(bodies)):
        if other == index or not flying[other]:
            continue
        offset = minus(triple(body, NORTH), triple(bodies[other], NORTH))
        drift = minus(triple(body, V_NORTH), triple(bodies[other], V_NORTH))
        time_s = clamp(-dot(offset, drift) / max(dot(drift, drift), 1e-9), 0.0, _WARY_S)
        miss = (offset[0] + time_s * drift[0], offset[1] + time_s * drift[1], offset[2] + time_s * drift[2])
        if time_s <= soonest_s and norm(miss) < _WARY_SEPARATIONS * airframe.min_separation_m:
            soonest_s, right = time_s, miss[1] * math.cos(body[COURSE]) - miss[0] * math.sin(body[COURSE])
            up = -miss[2] + (1.0 if index < other else -1.0)  # a metre settles a dead heat
    size = max(math.hypot(right, up), 1e-9)
    return right / size, up / size


@kernel
def advance(airframe: Record, body: Floats, agility: float, action: Floats, away: Floats, dt: float) -> None:
    """v̇ = g(n_x − sin θ), θ̇ = (g/v)(n_z − cos θ), ψ̇ = g·n_y/(v cos θ). An escape, `away`, overrides the action."""
    speed, slope, most = body[SPEED], body[SLOPE], most_load(airframe, body, agility)
    n_x = agility * airframe.thrust_mps2 / GRAVITY * clamp(action[ALONG], -1.0, 1.0)
    if away[0] or away[1]:
        n_y, pull, steepest_up, steepest_down = most * away[0], most * away[1], _STEEPEST_RAD, _STEEPEST_RAD
    else:
        n_y, pull = most * clamp(action[SIDEWAYS], -1.0, 1.0), _UPWARD_SHARE * most * clamp(action[UPWARDS], -1.0, 1.0)
        steepest_up = clamp((airframe.high_m + body[DOWN]) / (speed * _LEVELLING_S), -0.1, _STEEPEST_RAD)
        steepest_down = clamp((-body[DOWN] - airframe.low_m) / (speed * _LEVELLING_S), -0.1, _STEEPEST_RAD)
    pull = clamp(pull, -(steepest_down + slope) * speed / GRAVITY, (steepest_up - slope) * speed / GRAVITY)
    n_z = math.cos(slope) + pull
    cut = min(1.0, most / math.hypot(n_y, n_z))
    n_y, n_z = n_y * cut, n_z * cut
    body[SPEED] = clamp(speed + dt * GRAVITY * (n_x - math.sin(slope)), airframe.slow_mps, airframe.fast_mps)
    body[SLOPE] = slope + dt * GRAVITY / speed * (n_z - math.cos(slope))
    body[COURSE], body[TURN] = wrap(body[COURSE] + dt * GRAVITY * n_y / (speed * math.cos(slope))), n_y
    before = triple(body, V_NORTH)
    point(body)
    for axis in range(3):
        body[NORTH + axis] += dt * (before[axis] + body[V_NORTH + axis]) / 2


@kernel
def point(body: Floats) -> None:
    """Set the velocity from the speed, slope and course."""
    level = body[SPEED] * math.cos(body[SLOPE])
    body[V_NORTH], body[V_NORTH + 1] = level * math.cos(body[COURSE]), level * math.sin(body[COURSE])
    body[V_NORTH + 2] = -body[SPEED] * math.sin(body[SLOPE])
