"""Where every aircraft was, and whom it followed, at evenly spaced times."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.core.geodesy import LocalFrame
from onboard.core.layout import (
    ALTITUDE,
    COMMAND_SIZE,
    DOWN,
    PITCH,
    ROLL,
    STATE_SIZE,
    V_DOWN,
    V_EAST,
    V_NORTH,
    YAW,
    Floats,
    Ints,
)
from sitl.report.sources import Source, remap

STEP_S = 0.2
MAX_SAMPLES = 200_000  # aircraft × times; a longer flight gets a longer step
MAX_AIRCRAFT = 256
NOBODY = -1

_MOTION = "north_m east_m down_m v_north_mps v_east_mps v_down_mps"
_REST = "roll_rad pitch_rad yaw_rad p_rps q_rps r_rps airspeed_mps alpha_rad beta_rad load_g"
_COMMAND = "heading_rad altitude_m speed_mps"
_DECISION_LASTS_S = 0.3


@dataclass(frozen=True)
class Flight:
    """Arrays are by aircraft, then time. The aircraft that kept logs come first, in the order of `sources`."""

    sources: list[Source]
    addresses: list[int]
    left_out: int  # tracks beyond MAX_AIRCRAFT
    step_s: float
    time_s: Floats
    state: Floats  # the columns of `onboard.core.layout`, above sea level; NaN where unknown
    command: Floats
    followed: Ints  # an aircraft's row, or NOBODY

    @property
    def frame(self) -> LocalFrame:
        return self.sources[0].frame

    @property
    def position(self) -> Floats:
        return self.state[..., : DOWN + 1]

    @property
    def seen(self) -> NDArray[np.bool_]:
        return np.isfinite(self.position).all(-1)


def sample(sources: list[Source]) -> Flight:
    """An aircraft's own log is used where there is one, and otherwise the first other vehicle's estimate of it."""
    addresses = _addresses(sources)
    left_out, addresses = max(0, len(addresses) - MAX_AIRCRAFT), addresses[:MAX_AIRCRAFT]
    addresses[len(sources) :] = sorted(addresses[len(sources) :])
    end_s = max(each.ticks["flight_s"].max() + each.offset_s + 1 / each.log.header.rate_hz for each in sources)
    step_s = STEP_S * math.ceil(end_s / STEP_S * len(addresses) / MAX_SAMPLES)
    time_s = step_s * np.arange(math.floor(end_s / step_s + 0.01) + 1, dtype=np.float64)
    shape = len(addresses), len(time_s)
    state, command = np.full((*shape, STATE_SIZE), np.nan), np.full((*shape, COMMAND_SIZE), np.nan)
    flight = Flight(sources, addresses, left_out, step_s, time_s, state, command, np.full(shape, NOBODY))
    for row, source in enumerate(sources):
        _add_own(flight, row, source)
    for row, source in enumerate(sources):
        _add_decisions(flight, row, source)
    return flight


def _addresses(sources: list[Source]) -> list[int]:
    """The vehicles, the tracks that they followed, and then the other tracks, longest seen first."""
    followed, seen = set(), Counter[int]()
    for source in sources:
        followed |= set(np.unique(source.decisions["followed"]).tolist())
        tracks, counts = np.unique(source.decisions["track"], return_counts=True)
        seen.update(dict(zip(tracks.tolist(), counts.tolist(), strict=True)))
    vehicles = [source.system for source in sources]
    others = seen.keys() - {0, *vehicles}
    return vehicles + sorted(others, key=lambda address: (address not in followed, -seen[address], address))


def _add_own(flight: Flight, row: int, source: Source) -> None:
    times, ticks, late_s = _nearest(flight, source, source.ticks, 1.5 / source.log.header.rate_hz)
    flight.state[row, times, :ROLL] = _carried(_columns(ticks, _MOTION), late_s, source, flight)
    flight.state[row, times, ROLL:] = _columns(ticks, _REST)


def _add_decisions(flight: Flight, row: int, source: Source) -> None:
    times, decisions, late_s = _nearest(flight, source, source.decisions, _DECISION_LASTS_S)
    flight.command[row, times] = _columns(decisions, _COMMAND)
    flight.command[row, times, ALTITUDE] += source.ground_m
    flight.followed[row, times] = np.where(flight.seen[row, times], _rows(flight, decisions["followed"]), NOBODY)
    rows = _rows(flight, decisions["track"])
    at, slots = np.nonzero((rows != NOBODY) & (rows != row) & ~flight.seen[rows, times[:, None]])
    motion = _carried(_columns(decisions, _MOTION)[at, slots], late_s[at], source, flight)
    north, east, down = motion[:, V_NORTH], motion[:, V_EAST], motion[:, V_DOWN]
    where = rows[at, slots], times[at]
    flight.state[*where, :ROLL] = motion
    flight.state[*where, ROLL] = 0.0  # a track has no attitude, so it points along its path
    flight.state[*where, PITCH] = np.arctan2(-down, np.maximum(np.hypot(north, east), 5.0))
    flight.state[*where, YAW] = np.arctan2(east, north)


def _nearest(flight: Flight, source: Source, table: NDArray[Any], within_s: float) -> tuple[Ints, NDArray[Any], Floats]:
    """The times that have a record near them, those records, and how much later than its record each time is."""
    logged_s = np.maximum.accumulate(table["flight_s"]) + source.offset_s
    if not len(table):
        return np.zeros(0, np.int64), table, logged_s
    nearest = np.searchsorted((logged_s[1:] + logged_s[:-1]) / 2, flight.time_s)
    late_s = flight.time_s - logged_s[nearest]
    times = np.flatnonzero(np.abs(late_s) <= within_s)
    return times, table[nearest[times]], late_s[times]


def _carried(motion: Floats, late_s: Floats, source: Source, flight: Flight) -> Floats:
    motion[:, :V_NORTH] += motion[:, V_NORTH:] * late_s[:, None]
    motion[:, DOWN] -= source.ground_m
    remap(motion, source.frame, flight.frame)
    return motion


def _columns(table: NDArray[Any], names: str) -> Floats:
    return np.stack([table[name] for name in names.split()], -1, dtype=np.float64)


def _rows(flight: Flight, addresses: NDArray[Any]) -> Ints:
    known = np.array(flight.addresses)
    order = np.argsort(known)
    rows = order[np.minimum(np.searchsorted(known, addresses, sorter=order), len(known) - 1)]
    return np.where(known[rows] == addresses, rows, NOBODY)
