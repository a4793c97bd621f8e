"""A logged flight as a timeline: each vehicle's manoeuvres, the cause of each change, and each assignment's reason."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from onboard.allocation.allocators import ALLOCATORS
from onboard.core.errors import UserError
from onboard.explain.assignments import assignments
from onboard.explain.causes import Causes
from onboard.explain.decisions import Decisions, Explainer
from onboard.explain.filter import NAMES
from onboard.explain.records import Segment, Switch, Timeline
from onboard.explain.segments import spans
from onboard.inference.bundle import Bundle
from onboard.log.bundles import flown_bundle
from onboard.log.reader import FlightLog
from onboard.log.schemas import DECISION_TOPIC, TICK_TOPIC
from onboard.runtime.shadow_agent import SHADOW_ALLOCATORS


def explain_flight(
    logs: list[FlightLog], bundle: Bundle | None = None, seed: int = 0, shipped: Iterable[Path] = ()
) -> Timeline:
    """`bundle` stands in for the one that flew, which is otherwise looked for as a replay does, `shipped` included.

    A vehicle whose bundle is not found is left out, with a note: the filter needs its airframe.
    """
    timeline, places = Timeline([], [], [], []), list(shipped)
    explainers: dict[str, Explainer] = {}
    for log in logs:
        header = log.header
        try:
            if header.bundle_sha256 not in explainers:
                flown = bundle or flown_bundle(log, places)
                if flown.maneuver is None or flown.maneuver.inputs["observation"] != header.features:
                    raise UserError(f"{log.path} was flown with a policy of other inputs than {flown.path} has")
                explainers[header.bundle_sha256] = Explainer(flown, header.modes, seed)
        except UserError as error:
            timeline.notes.append(str(error))
            continue
        _add_vehicle(log, explainers[header.bundle_sha256], timeline)
    timeline.segments.sort(key=lambda segment: (segment.start_s, segment.vehicle))
    for events in (timeline.switches, timeline.assignments):
        events.sort(key=lambda event: (event.time_s, event.vehicle))
    return timeline


def _add_vehicle(log: FlightLog, explainer: Explainer, timeline: Timeline) -> None:
    setup, airframe, ticks = log.header.setup, explainer.bundle.manifest.airframe, log.table(TICK_TOPIC)
    if not len(ticks):
        timeline.notes.append(f"{log.path} ends before its first tick")
        return
    decisions = Decisions(log.table(DECISION_TOPIC), ticks, explainer)
    entries = log.entries()
    causes, flown = Causes(ticks, decisions, log.header.modes, entries), spans(ticks, airframe, log.header.rate_hz)
    timeline.segments.extend(Segment(setup.system, s.start_s, s.end_s, NAMES[s.maneuver]) for s in flown)
    for before, span in pairwise(flown):
        if before.end_s == span.start_s:  # and not across a gap in the telemetry
            cause, reason, decided_s, axes = causes.of(before, span)
            text = f"{span.start_s:.1f} s, vehicle {setup.system}, {span.title}: {reason}"
            names = NAMES[span.maneuver], NAMES[before.maneuver]
            timeline.switches.append(Switch(setup.system, span.start_s, *names, cause, text, decided_s, list(axes)))
    shadowing = explainer.bundle.manifest.task == "shadow"
    allocator = (SHADOW_ALLOCATORS if shadowing else ALLOCATORS).get(setup.allocator.lower())
    timeline.assignments.extend(
        assignments(decisions.table, setup, entries, allocator(airframe) if allocator else None)
    )
