"""What the manoeuvre policy sees: itself, and its track now and at two predicted moments.

Vectors are in the level frame (forward, right, down), so that nothing depends on where north is.
"""

import math

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import GRAVITY, angle_between, body_axes, dot, level_frame, minus, norm, soft_sign, triple
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, DOWN, NO_TRACK, NORTH, PITCH, ROLL, V_NORTH, YAW, Floats, Floats32, Ints, Q
from onboard.observation.features import Feature
from onboard.prediction.tracker import predicted

# Columns that rule pilots and rewards read.
OWN_AIRSPEED, RANGE, BEARING, ELEVATION, NOSE_ANGLE, TAIL_ANGLE, CLOSING_SPEED = 4, 11, 12, 13, 16, 17, 18
FIRST_MOMENT, MOMENT_SIZE = 19, 8
# Columns within a moment, which starts with the relative position.
MOMENT_ELEVATION, MOMENT_AZIMUTH, MOMENT_VELOCITY = 3, 4, 5

_FINE_RAD = 0.08


def maneuver_features(airframe: Airframe) -> list[Feature]:
    commands, cruise_mps = airframe.commands, airframe.performance.cruise_mps
    speeds = (commands.fast_mps - commands.slow_mps) / 2
    features = [
        Feature("altitude", "m", (commands.high_m - commands.low_m) / 2, airframe.performance.cruise_m),
        Feature("forward_speed", "m/s", speeds, cruise_mps),
        Feature("side_speed", "m/s", cruise_mps / 4),
        Feature("climb_rate", "m/s", commands.altitude_step_m / 4),
        Feature("airspeed", "m/s", speeds / 1.5, cruise_mps),
        Feature("speed_change", "m/s2", GRAVITY / 2),
        Feature("pitch_rate", "rad/s", GRAVITY * airframe.envelope.max_load / cruise_mps / 3),
        Feature("roll_sine", "1", 0.7),
        Feature("roll_cosine", "1", 0.5, 0.5),
        Feature("pitch", "rad", 0.2),
        Feature("in_recovery", "1"),
        Feature("range", "ln(sights)", 0.8, -0.5),
        Feature("bearing", "rad", 1.2),
        Feature("elevation", "rad", 0.3),
        Feature("bearing_fine", "1"),
        Feature("elevation_fine", "1"),
        Feature("nose_angle", "rad", 0.8, 1.2),
        Feature("tail_angle", "rad", 0.8, 1.6),
        Feature("closing_speed", "m/s", cruise_mps),
    ]
    for moment in ("now", "ahead1", "ahead2"):
        features += [
            Feature(f"{moment}_forward", "1", 0.4),
            Feature(f"{moment}_right", "1", 0.4),
            Feature(f"{moment}_down", "1", 0.15),
            Feature(f"{moment}_body_elevation", "rad", 0.7),
            Feature(f"{moment}_body_azimuth", "rad", 1.5),
            Feature(f"{moment}_forward_speed", "m/s", 0.6 * cruise_mps),
            Feature(f"{moment}_right_speed", "m/s", 0.6 * cruise_mps),
            Feature(f"{moment}_down_speed", "m/s", commands.altitude_step_m / 4),
        ]
    return features


@kernel
def observe_maneuver(
    airframe: Record,
    own: Floats,
    speed_change: Floats,
    recovery: Floats,
    tracks: Floats,
    history: Floats,
    newest: int,
    interval_s: float,
    sky: Ints,
    followed: Ints,
    out: Floats32,
) -> None:
    """A relative position is given over (range + sight), which keeps its direction and bounds its size."""
    for row in range(len(own)):
        state, seen = own[row], out[row]
        if followed[row] == NO_TRACK:
            seen[:] = 0.0
            continue
        track, ring = tracks[sky[row], followed[row]], history[sky[row], followed[row]]
        sin_yaw, cos_yaw = math.sin(state[YAW]), math.cos(state[YAW])
        nose, wing, belly = body_axes(state)
        here, our_velocity = triple(state, NORTH), triple(state, V_NORTH)
        position, velocity = triple(track, NORTH), triple(track, V_NORTH)
        line = minus(position, here)
        distance = max(norm(line), 1.0)
        forward, right, down = level_frame(line, sin_yaw, cos_yaw)
        bearing, elevation = math.atan2(right, forward), math.atan2(-down, math.hypot(forward, right))
        ours = level_frame(our_velocity, sin_yaw, cos_yaw)
        summary = (
            -state[DOWN],
            ours[0],
            ours[1],
            -ours[2],
            state[AIRSPEED],
            speed_change[row],
            state[Q],
            math.sin(state[ROLL]),
            math.cos(state[ROLL]),
            state[PITCH],
            recovery[row, 0],
            math.log(distance / airframe.sight_m),
            bearing,
            elevation,
            soft_sign(bearing / _FINE_RAD),
            soft_sign((elevation - state[PITCH]) / _FINE_RAD),
            angle_between(nose, line),
            angle_between(velocity, line),
            dot(minus(our_velocity, velocity), line) / distance,
        )
        for index, value in enumerate(summary):
            seen[index] = value
        for moment in range(3):
            if moment > 0:
                before, position = position, predicted(ring, newest, float(moment))
                moved = minus(position, before)
                velocity = (moved[0] / interval_s, moved[1] / interval_s, moved[2] / interval_s)
                line = minus(position, here)
            shrink = 1.0 / (norm(line) + airframe.sight_m)
            forward, right, down = level_frame(line, sin_yaw, cos_yaw)
            x, y = dot(line, nose), dot(line, wing)
            angles = (math.atan2(-dot(line, belly), math.hypot(x, y)), math.atan2(y, x))
            values = (
                forward * shrink,
                right * shrink,
                down * shrink,
                *angles,
                *level_frame(velocity, sin_yaw, cos_yaw),
            )
            for index, value in enumerate(values):
                seen[FIRST_MOMENT + moment * MOMENT_SIZE + index] = value
