"""`skyherd report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from skyherd.options import Flight, Json
from skyherd.output import printable, show


def report(
    folder: Flight,
    out: Annotated[Path | None, typer.Option(help="The folder for the report. The default is the flight's.")] = None,
    json: Json = False,
) -> None:
    """Write a flight as one HTML page that works offline, with a Tacview recording and a CSV table beside it."""
    show(make_report(folder, out), json)


def make_report(flight: Path, out: Path | None = None) -> dict[str, str]:
    """The path of each file, by its kind."""
    from sitl.report.files import write_report
    from sitl.report.story import read_story

    story = read_story(flight)
    paths = write_report(story, out or (flight if flight.is_dir() else flight.parent))
    for note in story.notes:
        print(f"note: {printable(note)}", file=sys.stderr)
    return {kind: str(path) for kind, path in paths.items()}
