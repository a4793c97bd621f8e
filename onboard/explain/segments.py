"""The manoeuvres of a logged flight, from the same filter and the same ticks as on board."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from onboard.core.airframe import Airframe
from onboard.core.layout import ROLL, STATE_SIZE, Floats, Ints
from onboard.explain.filter import NAMES, RATE_HZ, ManeuverFilter
from onboard.explain.narrator import BLIND, period_of

BRIEF_STEPS = RATE_HZ  # anything shorter than a second is a passage, such as level flight between two turns


class Span(NamedTuple):
    start_s: float
    end_s: float
    maneuver: int
    roll_rad: float  # the median

    @property
    def title(self) -> str:
        """The class, with the side of a high-g turn."""
        name = NAMES[self.maneuver]
        return f"{name} to the {'right' if self.roll_rad > 0 else 'left'}" if name == "high-g turn" else name


def spans(ticks: NDArray[Any], airframe: Airframe, rate_hz: int) -> list[Span]:
    """A passage counts as the end of what came before. Two seconds of them are a span, of their commonest class."""
    ticks = ticks[np.flatnonzero(np.diff(period_of(ticks["index"].astype(np.int64), rate_hz), prepend=-1))]
    names = list(ticks.dtype.names or ())
    states = structured_to_unstructured(ticks[names[names.index("north_m") :][:STATE_SIZE]], np.float64)
    seeing = np.flatnonzero(ticks["faults"] & BLIND == 0)
    found: list[Span] = []
    for run in np.split(seeing, np.flatnonzero(np.diff(seeing) > 1) + 1) if len(seeing) else ():
        labels, times = ManeuverFilter(airframe).run(np.ascontiguousarray(states[run])), ticks["flight_s"][run]
        found += _spans(labels, times, states[run, ROLL])
    return found


def _spans(labels: Ints, times: Floats, rolls: Floats) -> list[Span]:
    found: list[Span] = []
    changes, pending = (np.flatnonzero(np.diff(labels)) + 1).tolist(), 0  # the passages so far began at `pending`
    for first, end in zip([0, *changes], [*changes, len(labels)], strict=True):
        end_s = float(times[min(end, len(labels) - 1)])
        if found and end - first < BRIEF_STEPS:
            if end - pending < 2 * BRIEF_STEPS:
                found[-1] = found[-1]._replace(end_s=end_s)
                continue
            first = pending
        maneuver, pending = int(np.bincount(labels[first:end]).argmax()), end
        roll_rad = float(np.median(rolls[first:end][labels[first:end] == maneuver]))
        span = Span(float(times[first]), end_s, maneuver, roll_rad)
        if found and found[-1].title == span.title:
            found[-1] = found[-1]._replace(end_s=end_s)
        else:
            found[-1:] = [*(last._replace(end_s=span.start_s) for last in found[-1:]), span]
    return found
