"""Writing a report's three files. Nothing that is there already is overwritten."""

import csv
import itertools
import os
from pathlib import Path

from onboard.core.errors import UserError
from sitl.report.acmi import acmi_lines
from sitl.report.page import page
from sitl.report.story import Story
from sitl.report.table import rows

_SUFFIXES = {"html": ".html", "acmi": ".txt.acmi", "csv": ".csv"}


def write_report(story: Story, folder: Path) -> dict[str, Path]:
    stems = (f"report-{number}" if number > 1 else "report" for number in itertools.count(1))
    stem = next(s for s in stems if not any(os.path.lexists(folder / (s + end)) for end in _SUFFIXES.values()))
    paths, made = {kind: folder / (stem + suffix) for kind, suffix in _SUFFIXES.items()}, []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for kind, path in paths.items():
            # The byte-order mark tells Tacview and spreadsheets that the text is UTF-8.
            with path.open("x", encoding="utf-8-sig", newline="") as file:
                made.append(path)
                if kind == "html":
                    file.write(page(story))
                elif kind == "acmi":
                    file.writelines(f"{line}\n" for line in acmi_lines(story))
                else:
                    csv.writer(file).writerows(rows(story))
    except OSError as error:
        for path in made:
            path.unlink()
        raise UserError(f"cannot write the report to {folder}: {error.strerror}; choose another --out") from None
    return paths
