"""What a member of the team sees. Vectors are in its level frame: forward, right, down."""

import math

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import angle_between, dot, level_frame, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import DOWN, NORTH, V_NORTH, Bools, Floats, Floats32
from onboard.guidance.pursuit import stand_off_m
from onboard.observation.features import Feature
from sitl.cooperative.dynamics import ACTION_SIZE, COURSE, SLOPE, SPEED, TURN
from sitl.cooperative.world import HOLD_S, INTRUDER, LEAD, TEAM, World

# Each member's teammates. A wingman's first is the lead.
MATES = ((1, 2), (0, 2), (0, 1))

_OWN_SIZE, _MATE_SIZE = 21, 13
FEATURE_SIZE = _OWN_SIZE + 2 * _MATE_SIZE


def cooperative_features(airframe: Airframe) -> list[Feature]:
    cruise_mps, commands = airframe.performance.cruise_mps, airframe.commands
    actions = [Feature(f"last_{axis}", "1", 0.7) for axis in ("along", "right", "up")]
    own = [
        Feature("is_lead", "1", 0.5, 0.5),
        Feature("speed", "m/s", (commands.fast_mps - commands.slow_mps) / 3, cruise_mps),
        Feature("slope", "rad", 0.25),
        Feature("altitude", "m", (commands.high_m - commands.low_m) / 3, airframe.performance.cruise_m),
        *actions,
        Feature("range", "ln(stand-offs)", 0.7, 1.2),
        Feature("bearing", "rad", 1.2),
        Feature("ahead", "1", 0.7),
        Feature("across_right", "1", 0.5),
        Feature("elevation", "rad", 0.3),
        Feature("nose_angle", "rad", 0.9, 1.4),
        Feature("tail_angle", "rad", 0.9, 1.4),
        Feature("intruder_speed_forward", "m/s", 0.7 * cruise_mps),
        Feature("intruder_speed_right", "m/s", 0.7 * cruise_mps),
        Feature("intruder_speed_down", "m/s", 0.25 * cruise_mps),
        Feature("intruder_load_right", "g", airframe.envelope.max_load / 2),
        Feature("closing_speed", "m/s", 0.7 * cruise_mps),
        Feature("holding", "s", HOLD_S / 2),
        Feature("being_held", "s", HOLD_S / 2),
    ]
    mate = [
        Feature("in_play", "1"),
        *(Feature(f"place_{axis}", "1", 0.35) for axis in ("forward", "right", "down")),
        *(Feature(f"speed_{axis}", "m/s", 0.7 * cruise_mps) for axis in ("forward", "right")),
        Feature("nearness", "1", 0.2),  # to the intruder, as are the next two
        Feature("facing", "1", 0.7),
        Feature("behind", "1", 0.7),
        Feature("being_held", "s", HOLD_S / 2),
        *actions,
    ]
    return own + [Feature(f"mate{n}_{f.name}", f.unit, f.scale) for n in (1, 2) for f in mate]


def lateral(features: list[Feature]) -> list[str]:
    """The features that change sign when left and right are swapped."""
    return [f.name for f in features if f.name == "bearing" or f.name.endswith("_right")]


def observe_team(world: World, out: Floats32) -> None:
    """`out` has a row for each member of each episode."""
    _observe_team(world.airframe, world.bodies, world.actions, world.flying, world.held_s, out)


def observe_intruder(world: World, out: Floats32) -> None:
    """The view of a wingman on its own, with the lead as its track, so that the team's policy can fly the intruder."""
    _observe_intruder(world.airframe, world.bodies, world.actions, world.held_s, out)


@kernel
def _see_track(
    airframe: Record, body: Floats, action: Floats, track: Floats, holds_s: tuple[float, float], seen: Floats32
) -> None:
    sine, cosine = math.sin(body[COURSE]), math.cos(body[COURSE])
    line, ours, theirs = minus(triple(track, NORTH), triple(body, NORTH)), triple(body, V_NORTH), triple(track, V_NORTH)
    range_m, (forward, right, down) = max(norm(line), 1.0), level_frame(line, sine, cosine)
    values = (
        body[SPEED],
        body[SLOPE],
        -body[DOWN],
        *triple(action, 0),
        math.log(range_m / stand_off_m(airframe)),
        math.atan2(right, forward),
        forward / range_m,
        right / range_m,
        math.atan2(-down, math.hypot(forward, right)),
        angle_between(ours, line),
        angle_between(theirs, line),
        *level_frame(theirs, sine, cosine),
        track[TURN],
        dot(minus(ours, theirs), line) / range_m,
        *holds_s,
    )
    seen[:] = 0.0
    for index, value in enumerate(values):
        seen[1 + index] = value


@kernel
def _observe_team(
    airframe: Record, all_bodies: Floats, actions: Floats, flying: Bools, held_s: Floats, out: Floats32
) -> None:
    scale_m = 3.0 * stand_off_m(airframe)
    for episode in range(len(all_bodies)):
        bodies, held, intruder = all_bodies[episode], held_s[episode], all_bodies[episode, INTRUDER]
        for member in range(TEAM):
            body, seen = bodies[member], out[episode * TEAM + member]
            _see_track(airframe, body, actions[episode, member], intruder, (held[0, member], held[1, member]), seen)
            seen[0], sine, cosine = member == LEAD, math.sin(body[COURSE]), math.cos(body[COURSE])
            for place, mate in enumerate(MATES[member]):
                if not flying[episode, mate]:
                    continue
                other, first = bodies[mate], _OWN_SIZE + place * _MATE_SIZE
                offset = level_frame(minus(triple(other, NORTH), triple(body, NORTH)), sine, cosine)
                line, velocity = minus(triple(intruder, NORTH), triple(other, NORTH)), triple(other, V_NORTH)
                shrink, range_m = 1.0 / (norm(offset) + scale_m), max(norm(line), 1.0)
                values = (
                    1.0,
                    offset[0] * shrink,
                    offset[1] * shrink,
                    offset[2] * shrink,
                    *level_frame(velocity, sine, cosine)[:2],
                    scale_m / (scale_m + range_m),
                    dot(velocity, line) / (other[SPEED] * range_m),
                    dot(triple(intruder, V_NORTH), line) / (intruder[SPEED] * range_m),
                    held[1, mate],
                )
                for index, value in enumerate(values):
                    seen[first + index] = value
                for axis in range(ACTION_SIZE):
                    seen[first + len(values) + axis] = actions[episode, mate, axis]


@kernel
def _observe_intruder(airframe: Record, bodies: Floats, actions: Floats, held_s: Floats, out: Floats32) -> None:
    for episode in range(len(bodies)):
        body, lead, holds_s = bodies[episode, INTRUDER], bodies[episode, LEAD], held_s[episode, :, LEAD]
        _see_track(airframe, body, actions[episode, INTRUDER], lead, (holds_s[1], holds_s[0]), out[episode])
