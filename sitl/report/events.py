"""The safety events of a flight, in words."""

import itertools
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from onboard.log.schemas import Status
from onboard.operator.journal import Entry
from sitl.report.flight import Flight
from sitl.report.result import Result

Level = Literal["note", "operator", "caution", "takeover", "out"]

_GAP_S = 1.0  # a warning that comes back within this is the same event
_TAKEOVERS = {
    "FALLBACK": "The classical controller stood in for the policy",
    "FENCE": "The monitor turned it back from the fence",
    "ENVELOPE": "The monitor brought it back into its envelope",
    "SEPARATION": "The monitor flew it clear of traffic",
    "FLOOR": "The monitor pulled it up from the floor",
    "BLIND": "The monitor held the sticks at trim, having no valid state",
}
_JOURNAL = {
    "expired": "Approval expired",
    "lost": "Approval ended, as the track was lost",
    "voided": "Approval ended, as it is no longer reported as a UAV",
}


class Event(NamedTuple):
    start_s: float
    end_s: float
    row: int
    level: Level
    text: str


def safety_events(flight: Flight, names: dict[int, str], result: Result) -> list[Event]:
    events = [
        Event(each.time_s, each.time_s, flight.addresses.index(each.vehicle), "out", _words(each.fate))
        for each in result.removed
        if each.vehicle in flight.addresses
    ]
    kinds: list[tuple[Level, Callable[[Status], list[str]]]] = [
        ("takeover", _takeover),
        ("caution", lambda status: [f"Fault: {_words(fault).lower()}" for fault in status.faults]),
        ("caution", lambda status: [_words(status.state)] if status.state in ("SUSPENDED", "RELEASED") else []),
        ("note", _limits),
    ]
    for row, source in enumerate(flight.sources):
        statuses = list(itertools.dropwhile(lambda status: status.state == "WAITING", source.log.statuses()))
        last_s, offset_s = float(source.ticks["flight_s"][-1]), source.offset_s
        for level, describe in kinds:
            spans = _spans(statuses, last_s, describe)
            events += [Event(start_s + offset_s, end_s + offset_s, row, level, text) for start_s, end_s, text in spans]
        for entry in source.log.entries():
            if entry.event != "track":
                time_s = entry.flight_s + offset_s
                events.append(Event(time_s, time_s, row, "operator", _journalled(entry, names)))
        if source.system in result.dead_runtimes:
            events.append(Event(last_s + offset_s, last_s + offset_s, row, "out", "Its runtime was killed, or hung"))
    return sorted(events)


def _journalled(entry: Entry, names: dict[int, str]) -> str:
    what = _JOURNAL.get(entry.event, _words(entry.event))
    track = names.get(entry.track, f"track {entry.track}") if entry.track else ""
    detail = entry.detail.replace("_", " ").lower().replace("uav", "UAV")
    return f"{what}: {', '.join(filter(None, (track, detail)))}" + (f" (operator {entry.by})" if entry.by else "")


def _takeover(status: Status) -> list[str]:
    return [_TAKEOVERS[status.monitor_mode]] if status.monitor_mode in _TAKEOVERS else []


def _limits(status: Status) -> list[str]:
    """What the monitor noted while the policy went on flying."""
    if status.monitor_mode != "POLICY":
        return []
    return [f"The monitor noted: {_words(event).lower()}" for event in status.monitor_events]


def _spans(
    statuses: list[Status], last_s: float, describe: Callable[[Status], list[str]]
) -> Iterator[tuple[float, float, str]]:
    spans: dict[str, tuple[float, float]] = {}
    for status, until_s in zip(statuses, [*(status.flight_s for status in statuses[1:]), last_s], strict=False):
        for text in describe(status):
            start_s, end_s = spans.get(text, (status.flight_s, status.flight_s))
            if status.flight_s - end_s > _GAP_S:
                yield start_s, end_s, text
                start_s = status.flight_s
            spans[text] = start_s, max(until_s, status.flight_s)
    yield from ((*span, text) for text, span in spans.items())


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
