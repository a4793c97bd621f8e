"""The explanation timeline, in the report's rows and time."""

import re
from typing import NamedTuple

from onboard.explain.timeline import explain_flight
from sitl.bundles import SHIPPED
from sitl.report.flight import Flight

_WHEN_AND_WHO = re.compile(r"^[\d.]+ s, vehicle \d+[,:]? (.)")  # which the report gives in columns of their own
_TRACK = re.compile(r"\btrack (\d+)\b")


class Segment(NamedTuple):
    start_s: float
    end_s: float
    row: int
    maneuver: str


class Reason(NamedTuple):
    time_s: float
    row: int
    cause: str
    text: str


class Explanation(NamedTuple):
    segments: list[Segment]
    reasons: list[Reason]
    notes: list[str]


def explain(flight: Flight, names: dict[int, str]) -> Explanation:
    timeline = explain_flight([source.log for source in flight.sources], shipped=SHIPPED.values())
    rows = {source.system: row for row, source in enumerate(flight.sources)}
    offset_s = {source.system: source.offset_s for source in flight.sources}
    segments = [
        Segment(
            each.start_s + offset_s[each.vehicle],
            each.end_s + offset_s[each.vehicle],
            rows[each.vehicle],
            each.maneuver,
        )
        for each in timeline.segments
    ]
    told = [(each.vehicle, each.time_s, str(each.cause), each.text) for each in timeline.switches]
    told += [(each.vehicle, each.time_s, "assignment", each.text) for each in timeline.assignments]
    reasons = [
        Reason(time_s + offset_s[vehicle], rows[vehicle], cause, _reworded(text, names))
        for vehicle, time_s, cause, text in told
    ]
    return Explanation(sorted(segments), sorted(reasons), timeline.notes)


def _reworded(text: str, names: dict[int, str]) -> str:
    text = _WHEN_AND_WHO.sub(lambda start: start[1].upper(), text)
    return _TRACK.sub(lambda track: names.get(int(track[1]), track[0]), text)
