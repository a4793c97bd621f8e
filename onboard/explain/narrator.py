"""The manoeuvre filter in the runtime: its answer for the flight log, and its changes for a ground station."""

from typing import TypeVar

from onboard.core.airframe import Airframe
from onboard.core.layout import Floats, Ints
from onboard.explain.filter import NAMES, RATE_HZ, ManeuverFilter
from onboard.link.messages import Message
from onboard.link.remarks import Remarks
from onboard.runtime.supervisor import STALE_TELEMETRY

T = TypeVar("T", int, Ints)

BLIND = STALE_TELEMETRY  # the faults under which there is no state to go by
TEXT_EVERY_S = 30.0  # at most, and only this long after the last fault, whose warning stays on top meanwhile
_SETTLED_STEPS = RATE_HZ  # a ground station is spared the passages between manoeuvres


def period_of(index: T, rate_hz: int) -> T:
    """The filter steps at the first tick of each period. That is half-way between decisions, on an idle tick."""
    return (index * RATE_HZ + rate_hz // 2) // rate_hz


class Narrator:
    """`maneuver` is the name of the present one, and empty while there is no fresh telemetry."""

    def __init__(self, airframe: Airframe, rate_hz: int) -> None:
        self.maneuver = ""
        self.due = 0  # `step` is to be called once the tick's index has reached `due`
        self._filter, self._rate_hz = ManeuverFilter(airframe), rate_hz
        self._remarks = Remarks((f"Skyherd flying: {name}" for name in NAMES), TEXT_EVERY_S, told=NAMES.index("level"))
        self._steps = 0

    def warm_up(self, own: Floats) -> None:
        self._filter.step(own)
        self._filter.reset()

    def step(self, index: int, own: Floats, faults: int, outbox: list[Message]) -> None:
        rate_hz = self._rate_hz
        self.due = -((rate_hz // 2 - (period_of(index, rate_hz) + 1) * rate_hz) // RATE_HZ)
        if faults:
            self._remarks.hush(index / rate_hz)
        if faults & BLIND:
            self.maneuver = ""
            self._filter.reset()
            return
        name = NAMES[label := self._filter.step(own)]
        self.maneuver, self._steps = name, self._steps + 1 if name == self.maneuver else 1
        if self._steps >= _SETTLED_STEPS:
            self._remarks.offer(label, index / rate_hz, outbox)
