"""Everything that a report says about a flight, whichever file it goes into."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from onboard.core.airframe import Airframe
from onboard.core.errors import UserError
from onboard.core.layout import Floats
from onboard.log.bundles import flown_bundle
from onboard.log.reader import FlightLog, find_logs
from sitl.bundles import SHIPPED
from sitl.report import measures
from sitl.report.cast import Aircraft, cast
from sitl.report.events import Event, safety_events
from sitl.report.explanation import Explanation, explain
from sitl.report.flight import MAX_AIRCRAFT, STEP_S, Flight, sample
from sitl.report.result import Result, read_result
from sitl.report.sources import read_sources
from sitl.report.text import visible


@dataclass(frozen=True)
class Story:
    title: str
    began_s: float  # the time of day
    flight: Flight
    cast: list[Aircraft]
    airframe: Airframe | None
    result: Result
    separation_m: Floats
    tracking: dict[str, Floats]
    events: list[Event]
    explanation: Explanation
    notes: list[str]  # on what is missing


def read_story(path: Path) -> Story:
    """From a flight's folder, or from one vehicle's log."""
    notes: list[str] = []
    logs = find_logs(path, notes)
    # Only the simulator gives several runtimes one origin.
    if not (sources := read_sources(logs, together=len({log.header.setup.origin_deg for log in logs}) == 1)):
        raise UserError(f"{path}: the logs end before any vehicle was heard")
    flight, result = sample(sources), Result()
    try:
        result = read_result(path)
    except UserError as error:
        notes.append(str(error))
    aircraft = cast(flight, result)
    names = {address: each.name for address, each in zip(flight.addresses, aircraft, strict=True)}
    explanation = explain(flight, names)
    return Story(
        title=visible(path.resolve().name),
        began_s=min(source.zero_s for source in sources),
        flight=flight,
        cast=aircraft,
        airframe=_airframe(logs[0]),
        result=result,
        separation_m=measures.separation_m(flight),
        tracking=measures.tracking(flight),
        events=safety_events(flight, names, result),
        explanation=explanation,
        notes=[visible(note) for note in (*notes, *_gaps(logs, flight), *explanation.notes)],
    )


def _airframe(log: FlightLog) -> Airframe | None:
    try:
        return flown_bundle(log, SHIPPED.values()).manifest.airframe
    except UserError:  # the explanation's notes say so
        return None


def _gaps(logs: list[FlightLog], flight: Flight) -> Iterator[str]:
    if cut := [str(log.header.setup.system) for log in logs if not log.finished()]:
        yield f"Logs cut short, and shown as far as they go: vehicle {', '.join(cut)}."
    spans_s = [source.ticks["flight_s"][[0, -1]] + source.offset_s for source in flight.sources]
    if max(start_s for start_s, _ in spans_s) > min(end_s for _, end_s in spans_s):
        yield "Some logs do not overlap in time. If those vehicles flew together, their computers' clocks disagree."
    if flight.left_out:
        yield f"{flight.left_out} briefly seen tracks are left out: a report holds {MAX_AIRCRAFT} aircraft."
    if flight.step_s > STEP_S:
        yield f"This flight is long, so it is sampled every {flight.step_s:g} s."
