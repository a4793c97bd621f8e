"""What the pursuit policy sees: how it and its track lie, and how each is flying.

No mode has a left or a right, so the picture is mirrored to put the track on the right.
"""

import math

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import GRAVITY, angle_between, body_axes, dot, level_frame, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import (
    A_NORTH,
    AIRSPEED,
    ALPHA,
    BETA,
    DOWN,
    LOAD,
    NO_TRACK,
    NORTH,
    ROLL,
    V_DOWN,
    V_EAST,
    V_NORTH,
    Floats,
    Floats32,
    Ints,
    P,
)
from onboard.guidance.pursuit import stand_off_m
from onboard.observation.features import Feature

# Columns that the rule opponent and the reward read. The aspect is π directly behind the track.
RANGE, NOSE_ANGLE, ASPECT = range(3)


def pursuit_features(airframe: Airframe) -> list[Feature]:
    commands, performance = airframe.commands, airframe.performance
    speeds, loads = (commands.fast_mps - commands.slow_mps) / 3, airframe.envelope.max_load / 4
    return [
        Feature("range", "ln(stand-offs)", 0.6, 1.0),
        Feature("nose_angle", "rad", 0.8, 1.3),
        Feature("aspect", "rad", 0.8, 1.6),
        Feature("height_difference", "m", 2 * commands.altitude_step_m),
        Feature("airspeed", "m/s", speeds, performance.cruise_mps),
        Feature("track_speed", "m/s", speeds, performance.cruise_mps),
        Feature("load", "g", loads, 1.5 * loads),
        Feature("track_load", "g", loads, 1.5 * loads),
        Feature("angle_of_attack", "rad", airframe.envelope.max_alpha_rad / 5, airframe.envelope.max_alpha_rad / 4),
        Feature("sideslip", "rad", 0.08),
        Feature("climb_angle", "rad", 0.2),
        Feature("altitude", "m", (commands.high_m - commands.low_m) / 4, performance.cruise_m),
        Feature("bearing", "rad", 0.8, 1.3),
        Feature("elevation", "rad", 0.3),
        Feature("track_away", "1", 0.7),
        Feature("track_across", "1", 0.7),
        Feature("track_climb_angle", "rad", 0.2),
        Feature("track_turn", "g", 1.5 * loads),
        Feature("track_speed_change", "m/s2", GRAVITY / 2),
        Feature("closing_speed", "m/s", performance.cruise_mps),
        Feature("roll_sine", "1", 0.7),
        Feature("roll_cosine", "1", 0.4, 0.5),
        Feature("roll_rate", "rad/s", performance.roll_rate_rps / 3),
        Feature("in_recovery", "1"),
    ]


@kernel
def observe_pursuit(
    airframe: Record, own: Floats, recovery: Floats, tracks: Floats, sky: Ints, followed: Ints, out: Floats32
) -> None:
    for row in range(len(own)):
        state, seen = own[row], out[row]
        if followed[row] == NO_TRACK:
            seen[:] = 0.0
            continue
        track = tracks[sky[row], followed[row]]
        ours, theirs, swerve = triple(state, V_NORTH), triple(track, V_NORTH), triple(track, A_NORTH)
        line = minus(triple(track, NORTH), triple(state, NORTH))
        range_m, level_m = max(norm(line), 1.0), max(math.hypot(line[0], line[1]), 1.0)
        their_mps, their_level_mps = max(norm(theirs), 1.0), max(math.hypot(theirs[0], theirs[1]), 1.0)
        bearing = math.atan2(ours[0] * line[1] - ours[1] * line[0], ours[0] * line[0] + ours[1] * line[1])
        side = -1.0 if bearing < 0.0 else 1.0
        away, across, _ = level_frame(theirs, line[1] / level_m, line[0] / level_m)
        values = (
            math.log(range_m / stand_off_m(airframe)),
            angle_between(body_axes(state)[0], line),
            math.pi - angle_between(theirs, line),
            -line[2],
            state[AIRSPEED],
            their_mps,
            state[LOAD],
            norm(minus(swerve, (0.0, 0.0, GRAVITY))) / GRAVITY,
            state[ALPHA],
            side * state[BETA],
            math.atan2(-state[V_DOWN], math.hypot(state[V_NORTH], state[V_EAST])),
            -state[DOWN],
            side * bearing,
            math.atan2(-line[2], level_m),
            away / their_mps,
            side * across / their_mps,
            math.atan2(-theirs[2], their_level_mps),
            side * (theirs[0] * swerve[1] - theirs[1] * swerve[0]) / their_level_mps / GRAVITY,
            dot(theirs, swerve) / their_mps,
            dot(minus(ours, theirs), line) / range_m,
            side * math.sin(state[ROLL]),
            math.cos(state[ROLL]),
            side * state[P],
            recovery[row, 0],
        )
        for index, value in enumerate(values):
            seen[index] = value
