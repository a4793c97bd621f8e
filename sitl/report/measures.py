"""What the report plots: separation, tracking and latency."""

from typing import Any

import numpy as np

from onboard.core.geometry import air_heading, closest_approach, minus, triple, wrap
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, ALTITUDE, DOWN, HEADING, NORTH, SPEED, Bools, Floats
from onboard.profile.budgets import BUDGETS_US
from onboard.runtime.counters import STAGES
from onboard.runtime.supervisor import State
from sitl.report.flight import NOBODY, Flight

_SHARES = {"p50": 50, "p99": 99, "p999": 99.9, "max": 100}


def separation_m(flight: Flight) -> Floats:
    """Each vehicle's least distance from any other aircraft, along straight lines since the time before."""
    return _least_distances(flight.state, flight.seen, len(flight.sources))


@kernel
def _least_distances(state: Floats, seen: Bools, vehicles: int) -> Floats:
    least = np.full((vehicles, state.shape[1]), np.nan)
    for row, other, now in np.ndindex(vehicles, *seen.shape):
        if other != row and seen[row, now] and seen[other, now]:
            then = now - 1 if now and seen[row, now - 1] and seen[other, now - 1] else now
            start = minus(triple(state[other, then], NORTH), triple(state[row, then], NORTH))
            end = minus(triple(state[other, now], NORTH), triple(state[row, now], NORTH))
            least[row, now] = np.fmin(least[row, now], closest_approach(start, end))
    return least


@kernel
def _heading_errors(state: Floats, command: Floats) -> Floats:
    errors = np.empty(state.shape[:2])
    for row, now in np.ndindex(errors.shape):
        errors[row, now] = wrap(air_heading(state[row, now]) - command[row, now, HEADING])
    return errors


def tracking(flight: Flight) -> dict[str, Floats]:
    """Each vehicle's range to the track that it follows, and how far it is from what it has commanded."""
    vehicles = slice(len(flight.sources))
    own, command, followed = flight.state[vehicles], flight.command[vehicles], flight.followed[vehicles]
    apart = flight.position[followed, np.arange(len(flight.time_s))] - flight.position[vehicles]
    return {
        "range": np.where(followed == NOBODY, np.nan, np.linalg.norm(apart, axis=-1)),
        "heading": np.degrees(_heading_errors(own, command)),
        "altitude": -own[..., DOWN] - command[..., ALTITUDE],
        "speed": own[..., AIRSPEED] - command[..., SPEED],
    }


def latency(flight: Flight) -> list[dict[str, Any]]:
    """Every vehicle's engaged ticks together, as the runtime counts them, for each stage that ran."""
    stages, ticks = [], [source.ticks for source in flight.sources]
    for stage in STAGES:
        took_us = np.concatenate([each[f"{stage}_us"][each["state"] == State.ENGAGED] for each in ticks])
        if len(took_us := took_us[took_us > 0]):
            figures = dict(zip(_SHARES, np.percentile(took_us, list(_SHARES.values())).tolist(), strict=True))
            stages.append({"stage": stage, "count": len(took_us), "budget": BUDGETS_US[stage], **figures})
    return stages
