"""The last inputs of the manoeuvre policy: the aircraft that it is nearest to losing separation with, followed or not.

Every value fades with the urgency, so all are zero in a clear sky.
"""

import math

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import Vector, clamp, dot, level_frame, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import A_NORTH, NORTH, V_NORTH, YAW, Bools, Floats, Floats32, Ints
from onboard.observation.features import Feature
from onboard.observation.maneuver import FIRST_MOMENT, MOMENT_SIZE, maneuver_features

URGENCY = FIRST_MOMENT + 3 * MOMENT_SIZE  # the first column after `maneuver_features`

HORIZON, CHORDS = 10.0, 4  # the time to cruise this many separations, and the straight pieces that it is cut into
REACH = 3.0  # the miss, in separations, at which urgency has fallen to 1/e
LATEST = 0.2  # the urgency of a miss of nothing at the horizon
FAINTEST = 1e-3  # an urgency below this is none


def policy_features(airframe: Airframe) -> list[Feature]:
    names = [f"{vector}_{axis}" for vector in ("miss", "place", "drift") for axis in ("forward", "right", "down")]
    return maneuver_features(airframe) + [Feature(f"conflict_{name}", "1", 0.2) for name in ("urgency", "time", *names)]


@kernel
def _nearest_pass(offset: Vector, drift: Vector, swerve: Vector, horizon_s: float) -> tuple[Vector, float]:
    """The shortest offset along a parabola, and the share of the horizon at which it comes."""
    miss, when, start = offset, 0.0, offset
    for chord in range(CHORDS):
        t = horizon_s * (chord + 1) / CHORDS
        end = (
            offset[0] + t * (drift[0] + 0.5 * t * swerve[0]),
            offset[1] + t * (drift[1] + 0.5 * t * swerve[1]),
            offset[2] + t * (drift[2] + 0.5 * t * swerve[2]),
        )
        moved = minus(end, start)
        part = clamp(-dot(start, moved) / max(dot(moved, moved), 1e-9), 0.0, 1.0)
        point = (start[0] + part * moved[0], start[1] + part * moved[1], start[2] + part * moved[2])
        if dot(point, point) < dot(miss, miss):
            miss, when = point, (chord + part) / CHORDS
        start = end
    return miss, when


@kernel
def observe_conflict(
    airframe: Record, own: Floats, tracks: Floats, live: Bools, skies: Ints, slots: Ints, active: Bools, out: Floats32
) -> None:
    """Both aircraft are taken to keep their accelerations. Vectors are in the level frame."""
    separation_m = airframe.min_separation_m
    horizon_s = HORIZON * separation_m / airframe.cruise_mps
    far_m = 2.0 * airframe.max_speed_mps * horizon_s
    for row, sky in enumerate(skies):
        state, seen = own[row], out[row, URGENCY:]
        seen[:] = 0.0
        if not active[row]:
            continue
        ours = triple(tracks[sky, slots[row]], A_NORTH) if live[sky, slots[row]] else (0.0, 0.0, 0.0)
        for slot in range(live.shape[1]):
            track = tracks[sky, slot]
            offset = minus(triple(track, NORTH), triple(state, NORTH))
            if slot == slots[row] or not (live[sky, slot] and dot(offset, offset) < far_m**2):
                continue
            drift = minus(triple(track, V_NORTH), triple(state, V_NORTH))
            miss, when = _nearest_pass(offset, drift, minus(triple(track, A_NORTH), ours), horizon_s)
            urgency = math.exp(-dot(miss, miss) / (REACH * separation_m) ** 2) * (1.0 - (1.0 - LATEST) * when)
            if urgency > max(seen[0], FAINTEST):
                seen[0], seen[1] = urgency, urgency * when
                lengths = (norm(miss) + separation_m, norm(offset) + REACH * separation_m, airframe.cruise_mps)
                for k, vector in enumerate((miss, offset, drift)):
                    for axis, value in enumerate(level_frame(vector, math.sin(state[YAW]), math.cos(state[YAW]))):
                        seen[2 + 3 * k + axis] = math.sqrt(urgency) * value / lengths[k]
