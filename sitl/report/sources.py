"""Each vehicle's log, with what it takes to put them all on one clock and one map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.core.geodesy import LocalFrame
from onboard.core.layout import Floats
from onboard.log.reader import FlightLog
from onboard.log.schemas import DECISION_TOPIC, TICK_TOPIC
from onboard.runtime.supervisor import STALE_TELEMETRY


@dataclass(frozen=True)
class Source:
    log: FlightLog
    ticks: NDArray[Any]  # those with fresh telemetry
    decisions: NDArray[Any]
    zero_s: float  # the time of day at which its own `flight_s` was 0
    offset_s: float  # from its `flight_s` to the report's time

    @property
    def system(self) -> int:
        return self.log.header.setup.system

    @property
    def ground_m(self) -> float:
        """Its altitudes are above this."""
        return self.log.header.setup.ground_m

    @property
    def frame(self) -> LocalFrame:
        return LocalFrame(*self.log.header.setup.origin_deg)


def read_sources(logs: list[FlightLog], together: bool) -> list[Source]:
    """The logs in which a vehicle was heard.

    Runtimes that began `together` share the simulator's clock, which in lockstep is truer than the time of day.
    """
    found = []
    for log in logs:
        ticks = log.table(TICK_TOPIC)
        fresh = (ticks["faults"] & STALE_TELEMETRY == 0) & np.isfinite(ticks["flight_s"] + ticks["north_m"])
        if fresh.any():
            first = fresh.argmax()
            found.append((log, ticks[fresh], float(log.stamps_ns()[first] / 1e9 - ticks["flight_s"][first])))
    earliest_s = min((zero_s for _, _, zero_s in found), default=0.0)
    return [
        Source(log, ticks, log.table(DECISION_TOPIC), zero_s, 0.0 if together else zero_s - earliest_s)
        for log, ticks, zero_s in found
    ]


def remap(points: Floats, source: LocalFrame, target: LocalFrame) -> None:
    """Move north and east, the first two columns, from one map to another."""
    if (source.lat_deg, source.lon_deg) != (target.lat_deg, target.lon_deg):
        points[:, :2] = np.reshape([target.to_local(*source.to_geodetic(*p)) for p in points[:, :2].tolist()], (-1, 2))
