"""A flight in Tacview's text format, ACMI 2.2."""

import datetime
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from onboard.core.layout import AIRSPEED, DOWN, EAST, NORTH, ROLL, YAW
from sitl.report.flight import NOBODY
from sitl.report.story import Story
from sitl.report.text import for_acmi

_SIDES = {
    "ours": "Coalition=Ours,Color=Blue",
    "theirs": "Coalition=Theirs,Color=Orange",
    "drone": "Coalition=Drones,Color=Orange",
    "traffic": "Coalition=Traffic,Color=Violet",
}
_MODELS = {"f16": "F-16C", "c172p": "Cessna 172"}  # Tacview's names, which choose the shape that it draws


def acmi_lines(story: Story) -> Iterator[str]:
    flight = story.flight
    began = datetime.datetime.fromtimestamp(story.began_s, datetime.UTC)
    yield "FileType=text/acmi/tacview"
    yield "FileVersion=2.2"
    yield f"0,ReferenceTime={began:%Y-%m-%dT%H:%M:%S}Z,DataSource=Skyherd,Title={for_acmi(story.title)}"
    frames: dict[int, list[str]] = defaultdict(list)
    for row in range(len(flight.addresses)):
        for sample, line in _aircraft(story, row):
            frames[sample].append(line)
    notes = [(event.start_s, "Bookmark", event.row, event.text) for event in story.events if event.level != "note"]
    notes += [(reason.time_s, "Message", reason.row, reason.text) for reason in story.explanation.reasons]
    for time_s, kind, row, text in sorted(notes):
        sample = min(max(round(time_s / flight.step_s), 0), len(flight.time_s) - 1)
        frames[sample].append(f"0,Event={kind}|{row + 1:x}|{for_acmi(text)}")
    for sample in sorted(frames):
        yield f"#{flight.time_s[sample]:.2f}"
        yield from frames[sample]


def _aircraft(story: Story, row: int) -> Iterator[tuple[int, str]]:
    """Its id is its row, from 1. It leaves the recording after it was last seen."""
    flight, aircraft = story.flight, story.cast[row]
    samples = np.flatnonzero(flight.seen[row]).tolist()
    airframe = story.airframe.name if story.airframe and aircraft.side in ("ours", "theirs") else aircraft.side
    model, name = for_acmi(_MODELS.get(airframe, airframe)), for_acmi(aircraft.name)
    news, before = f",Type=Air+FixedWing,Name={model},Pilot={name},CallSign={name},{_SIDES[aircraft.side]}", NOBODY
    states, to_geodetic = flight.state[row, samples], flight.frame.to_geodetic
    states[:, ROLL : YAW + 1] = np.degrees(np.nan_to_num(states[:, ROLL : YAW + 1]))
    for sample, state, followed in zip(samples, states.tolist(), flight.followed[row, samples].tolist(), strict=True):
        (lat, lon), (roll, pitch, yaw) = to_geodetic(state[NORTH], state[EAST]), state[ROLL : YAW + 1]
        if followed != before:
            news += ",Label=" + ("" if followed == NOBODY else f"following {for_acmi(story.cast[followed].name)}")
        if state[AIRSPEED] >= 0:
            news += f",TAS={state[AIRSPEED]:.1f}"
        place = f"{lon:.7f}|{lat:.7f}|{-state[DOWN]:.1f}|{roll:.1f}|{pitch:.1f}|{yaw % 360:.1f}"
        yield sample, f"{row + 1:x},T={place}{news}"
        news, before = "", followed
    if samples and samples[-1] + 1 < len(flight.time_s):
        yield samples[-1] + 1, f"-{row + 1:x}"
