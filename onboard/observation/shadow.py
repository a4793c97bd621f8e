"""What the shadow policy sees. Level vectors are forward and right, along the direction of flight on station.

It sees no stick or flow angle, and nothing else that an autopilot might keep to itself.
"""

import math

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import GRAVITY, clamp, minus, triple
from onboard.core.jit import kernel
from onboard.core.layout import (
    A_DOWN,
    A_NORTH,
    AIRSPEED,
    ALTITUDE,
    HEADING,
    PITCH,
    ROLL,
    SPEED,
    V_DOWN,
    V_EAST,
    V_NORTH,
    YAW,
    Floats,
    Floats32,
    P,
)
from onboard.observation.features import Feature
from onboard.shadow.plan import (
    ACCELERATIONS,
    DISTANCE,
    MEAN_ACCELERATION,
    MEAN_WIND,
    RECENT_ACCELERATION,
    REPORT_AGE,
    REPORTS,
    STATION_ALTITUDE,
    WIND,
)
from onboard.shadow.stations import forward_of, resolve, station_error, swing

REACH_S = 6.0  # errors are seen as far as this long at cruise speed
_STALE_S = 2.0  # and a report's age as far as this

_PAIRS = {  # where each is in a plan, its unit, and its scale in cruise speeds
    "track_speed": (V_NORTH, "m/s", 0.4),
    "track_acceleration": (A_NORTH, "m/s²", 0.08),
    "recent_track_acceleration": (RECENT_ACCELERATION, "m/s²", 0.08),
    "mean_track_acceleration": (MEAN_ACCELERATION, "m/s²", 0.08),
    "wind": (WIND, "m/s", 0.2),
    "mean_wind": (MEAN_WIND, "m/s", 0.2),
}
_PAIR_COLUMNS = tuple(column for column, _, _ in _PAIRS.values())
# What each of the last reports changed in the track's acceleration. A turn shows here before the filter believes it.
_SURPRISES = tuple(f"surprise_{back}" for back in range(REPORTS - 1))

EARLY_INPUTS = 34  # a bundle from before the reports' inputs has only these

# The features that change sign when left and right are swapped. An orbit is clockwise, so `orbiting` is one.
LATERAL = (
    *(f"{name}_right" for name in ("error", "closing", *_PAIRS, *_SURPRISES)),
    *("orbiting", "heading_sine", "roll", "roll_rate", "classical_turn", "last_turn", "swing"),
)


def shadow_features(airframe: Airframe) -> list[Feature]:
    cruise_mps, speeds = airframe.performance.cruise_mps, (airframe.commands.fast_mps - airframe.commands.slow_mps) / 3
    climb_mps, turn_rps = 0.06 * cruise_mps, 0.6 * GRAVITY / cruise_mps
    return [
        Feature("orbiting", "1"),
        Feature("distance", "m", 3 * cruise_mps, 4 * cruise_mps),
        Feature("error_forward", "m", 0.8 * cruise_mps),
        Feature("error_right", "m", 0.8 * cruise_mps),
        Feature("error_up", "m", 0.25 * cruise_mps),
        Feature("closing_forward", "m/s", 0.25 * cruise_mps),
        Feature("closing_right", "m/s", 0.3 * cruise_mps),
        Feature("climb_rate", "m/s", climb_mps),
        Feature("track_climb_rate", "m/s", climb_mps),
        Feature("track_climb_acceleration", "m/s²", climb_mps),
        Feature("heading_sine", "1", 0.4),
        Feature("heading_cosine", "1", 0.3, 0.8),
        Feature("airspeed", "m/s", speeds, cruise_mps),
        Feature("roll", "rad", 0.5),
        Feature("roll_rate", "rad/s", airframe.performance.roll_rate_rps / 2),
        Feature("pitch", "rad", 0.15),
        *(
            feature
            for name in ("classical", "last")
            for feature in (
                Feature(f"{name}_turn", "rad/s", turn_rps),
                Feature(f"{name}_climb", "m/s", climb_mps),
                Feature(f"{name}_speed", "m/s", speeds, cruise_mps),
            )
        ),
        *(
            Feature(f"{name}_{axis}", unit, share * cruise_mps)
            for name, (_, unit, share) in _PAIRS.items()
            for axis in ("forward", "right")
        ),
        Feature("swing", "m/s", 0.5 * cruise_mps),
        Feature("report_age", "s", 0.4, 0.4),
        *(
            Feature(f"{name}_{axis}", "m/s²", 0.04 * cruise_mps)
            for name in _SURPRISES
            for axis in ("forward", "right", "up")
        ),
    ]


@kernel
def observe_shadow(
    airframe: Record, trailing: bool, own: Floats, plan: Floats, classical: Floats, last: Floats, seen: Floats32
) -> None:
    """`classical` is what the classical follower would demand now, and `last` what was demanded a decision ago."""
    forward, reach_m = forward_of(trailing, own, plan), REACH_S * airframe.cruise_mps
    error = station_error(trailing, own, plan, plan[DISTANCE], plan[STATION_ALTITUDE])
    closing = resolve(own[V_NORTH] - plan[V_NORTH], own[V_EAST] - plan[V_EAST], forward)
    cosine, sine = resolve(math.cos(own[YAW]), math.sin(own[YAW]), forward)
    values = (
        0.0 if trailing else 1.0,
        plan[DISTANCE],
        clamp(error[0], -reach_m, reach_m),
        clamp(error[1], -reach_m, reach_m),
        clamp(error[2], -reach_m / 4, reach_m / 4),
        closing[0],
        closing[1],
        -own[V_DOWN],
        -plan[V_DOWN],
        -plan[A_DOWN],
        sine,
        cosine,
        own[AIRSPEED],
        own[ROLL],
        own[P],
        own[PITCH],
        classical[HEADING],
        classical[ALTITUDE],
        classical[SPEED],
        last[HEADING],
        last[ALTITUDE],
        last[SPEED],
    )
    for index, value in enumerate(values):
        seen[index] = value
    for pair, column in enumerate(_PAIR_COLUMNS):
        first = len(values) + 2 * pair
        seen[first], seen[first + 1] = resolve(plan[column], plan[column + 1], forward)
    if len(seen) == EARLY_INPUTS:
        return
    seen[EARLY_INPUTS] = clamp(swing(plan, plan[DISTANCE]), -airframe.fast_mps, airframe.fast_mps) if trailing else 0.0
    seen[EARLY_INPUTS + 1] = min(plan[REPORT_AGE], _STALE_S)
    for back in range(REPORTS - 1):
        column, first = ACCELERATIONS + 3 * back, EARLY_INPUTS + 2 + 3 * back
        north, east, down = minus(triple(plan, column), triple(plan, column + 3))
        seen[first], seen[first + 1] = resolve(north, east, forward)
        seen[first + 2] = -down
