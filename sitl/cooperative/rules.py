"""Scripted pilots: the intruders, and a team to compare the learned one with."""

import math

from onboard.core.airframe import Record
from onboard.core.geometry import angle_between, clamp, dot, minus, norm, triple, wrap
from onboard.core.jit import kernel
from onboard.core.layout import NORTH, V_NORTH, Bools, Floats
from onboard.guidance.pursuit import stand_off_m
from sitl.cooperative.dynamics import COURSE, SLOPE, SPEED, action_for
from sitl.cooperative.world import INTRUDER, LEAD, TEAM, World

_STEERING_PER_S, _SPEED_PER_S, _RANGE_PER_S = 0.7, 0.7, 0.15
_BEHIND_RAD = math.radians(60)
_REACTION_S = 1.0  # how long an evasive intruder has been held when it breaks away
_DRAW_RAD = 0.6  # how far off its tail the scripted lead keeps the intruder: the best of a sweep from 0 to 3


def fly_intruder(world: World, evasive: Bools) -> None:
    """It follows the lead. Where `evasive`, it breaks away from a hold that would be complete before its own."""
    _intrude(world.airframe, world.agility, world.bodies, world.held_s, evasive, world.actions)


def fly_team(world: World) -> None:
    """The wingmen follow the intruder, and the lead draws it round a wide circle in front of them."""
    _defend(world.airframe, world.bodies, world.actions)


@kernel
def _follow(airframe: Record, body: Floats, agility: float, other: Floats, action: Floats) -> None:
    """Make for a stand-off behind the other and two separations above it. From behind, face it and keep that range."""
    line, theirs = minus(triple(other, NORTH), triple(body, NORTH)), triple(other, V_NORTH)
    stand_off, range_m = stand_off_m(airframe), max(norm(line), 1.0)
    speed_mps = dot(theirs, line) / range_m + _RANGE_PER_S * (range_m - stand_off)
    if angle_between(theirs, line) > _BEHIND_RAD:
        back_s, above_m = stand_off / other[SPEED], 2.0 * airframe.min_separation_m
        line = (line[0] - back_s * theirs[0], line[1] - back_s * theirs[1], line[2] - back_s * theirs[2] - above_m)
        speed_mps = max(speed_mps, airframe.cruise_mps)
    drift, level_m = minus(theirs, triple(body, V_NORTH)), max(math.hypot(line[0], line[1]), 1.0)
    swing_rps = (line[0] * drift[1] - line[1] * drift[0]) / level_m**2
    rates = (
        _SPEED_PER_S * (speed_mps - body[SPEED]),
        _STEERING_PER_S * wrap(math.atan2(line[1], line[0]) - body[COURSE]) + swing_rps,
        _STEERING_PER_S * (math.atan2(-line[2], level_m) - body[SLOPE]),
    )
    action_for(airframe, body, agility, rates, action)


@kernel
def _bearing(body: Floats, other: Floats) -> float:
    return wrap(math.atan2(other[NORTH + 1] - body[NORTH + 1], other[NORTH] - body[NORTH]) - body[COURSE])


@kernel
def _intrude(airframe: Record, agility: float, bodies: Floats, held_s: Floats, evasive: Bools, actions: Floats) -> None:
    for episode in range(len(bodies)):
        body, action, holder = bodies[episode, INTRUDER], actions[episode, INTRUDER], held_s[episode, 0].argmax()
        if evasive[episode] and held_s[episode, 0, holder] > max(_REACTION_S, held_s[episode, 1, LEAD]):
            hardest_rps = math.copysign(math.pi, _bearing(body, bodies[episode, holder]))
            action_for(airframe, body, agility, (airframe.cruise_mps - body[SPEED], hardest_rps, -body[SLOPE]), action)
        else:
            _follow(airframe, body, agility, bodies[episode, LEAD], action)


@kernel
def _defend(airframe: Record, bodies: Floats, actions: Floats) -> None:
    for episode in range(len(bodies)):
        lead, intruder = bodies[episode, LEAD], bodies[episode, INTRUDER]
        for wingman in range(1, TEAM):
            _follow(airframe, bodies[episode, wingman], 1.0, intruder, actions[episode, wingman])
        away_rad = wrap(_bearing(lead, intruder) + math.pi)
        turn_rps = clamp(_STEERING_PER_S * (away_rad - math.copysign(_DRAW_RAD, away_rad)), -1.0, 1.0)
        action_for(
            airframe, lead, 1.0, (airframe.fast_mps - lead[SPEED], turn_rps, -lead[SLOPE]), actions[episode, LEAD]
        )
