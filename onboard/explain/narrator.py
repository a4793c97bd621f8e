"""The manoeuvre filter in the runtime: its answer for the flight log, and its changes for a ground station."""

from typing import TypeVar

from onboard.core.airframe import Airframe
from onboard.core.layout import Floats, Ints
from onboard.explain.filter import NAMES, RATE_HZ, ManeuverFilter
from onboard.link.messages import STATUS_TEXT, Message, mavlink
from onboard.runtime.supervisor import STALE_TELEMETRY

T = TypeVar("T", int, Ints)

BLIND = STALE_TELEMETRY  # the faults under which there is no state to go by
TEXT_EVERY_S = 2.0  # at most
_SETTLED_STEPS = 3  # a ground station is spared the passages between manoeuvres
_TEXTS = [STATUS_TEXT(mavlink.MAV_SEVERITY_INFO, f"Skyherd flying: {name}".encode()) for name in NAMES]


def period_of(index: T, rate_hz: int) -> T:
    """The filter steps at the first tick of each period. That is half-way between decisions, on an idle tick."""
    return (index * RATE_HZ + rate_hz // 2) // rate_hz


class Narrator:
    """`maneuver` is the name of the present one, and empty while there is no fresh telemetry."""

    def __init__(self, airframe: Airframe, rate_hz: int) -> None:
        self.maneuver = ""
        self.due: float = 0  # `step` is to be called once the tick's index has reached `due`
        self._filter, self._rate_hz = ManeuverFilter(airframe), rate_hz
        self._steps, self._told, self._quiet_until = 0, "level", 0.0

    def warm_up(self, own: Floats) -> None:
        self._filter.step(own)
        self._filter.reset()

    def step(self, index: int, own: Floats, faults: int, outbox: list[Message]) -> None:
        rate_hz = self._rate_hz
        self.due = -((rate_hz // 2 - (period_of(index, rate_hz) + 1) * rate_hz) // RATE_HZ)
        if faults & BLIND:
            self.maneuver = ""
            self._filter.reset()
            return
        name = NAMES[label := self._filter.step(own)]
        self.maneuver, self._steps = name, self._steps + 1 if name == self.maneuver else 1
        if name != self._told and self._steps >= _SETTLED_STEPS and index >= self._quiet_until:
            self._told, self._quiet_until = name, index + TEXT_EVERY_S * rate_hz
            outbox.append(_TEXTS[label])
