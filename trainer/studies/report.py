"""A study's findings as data, as tables beside the published ones, and as plots."""

import html
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from trainer.files import write
from trainer.studies.store import FORMAT, encode
from trainer.studies.study import Figure, Findings


def report(folder: Path, title: str, findings: Findings) -> tuple[dict[str, Any], str]:
    """Write the three files. Gives the figures with the files' paths, and the tables as Markdown."""
    measures = _by("measure", findings.figures)
    notes = findings.notes + ["Brackets hold 95% intervals."] * any(figure.interval for figure in findings.figures)
    notes += [findings.caveat] * any(figure.published for figure in findings.figures)
    tables = [f"## {measure}\n\n{_table(figures)}" for measure, figures in measures.items()]
    text = "\n\n".join([f"# {title}", " ".join(notes), *tables]) + "\n"
    plots = findings.plots or [_bars(measure, figures) for measure, figures in measures.items()]
    charts = "".join(plot.to_html(full_html=False, include_plotlyjs=index == 0) for index, plot in enumerate(plots))
    caption = html.escape(" ".join(notes))  # a note may quote a bundle's manifest
    page = f'<!doctype html><meta charset="utf-8"><title>{title}</title><h1>{title}</h1><p>{caption}</p>{charts}'
    result = {"title": title, "notes": notes, "figures": findings.figures}
    paths = {"data": folder / "data.json", "table": folder / "table.md", "plots": folder / "plots.html"}
    write(paths["data"], encode({"format": FORMAT, **result, "data": findings.data}))
    write(paths["table"], text.encode())
    write(paths["plots"], page.encode())
    return result | {name: str(path) for name, path in paths.items()}, text


def _by(field: str, figures: Iterable[Figure]) -> dict[str, list[Figure]]:
    groups: dict[str, list[Figure]] = {}
    for figure in figures:
        groups.setdefault(getattr(figure, field), []).append(figure)
    return groups


def _table(figures: list[Figure]) -> str:
    columns = list(_by("column", figures))
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    for row, cells in _by("row", figures).items():
        lines.append([row, *map(_cell, cells)])
        if any(cell.published for cell in cells):
            lines.append([f"*{row}, published*", *(f"*{cell.published}*" if cell.published else "" for cell in cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(figure: Figure) -> str:
    digits = 3 if abs(figure.value) < 10 else 0
    value, *ends = (f"{number:,.{digits}f}" for number in (figure.value, *(figure.interval or ())))
    return f"{value} [{', '.join(ends)}]" if ends else value


def _bars(measure: str, figures: list[Figure]) -> go.Figure:
    plot = go.Figure(layout={"title": measure, "template": "simple_white", "showlegend": True})
    for row, cells in _by("row", figures).items():
        ends = [(cell.value, *(cell.interval or (cell.value, cell.value))) for cell in cells]
        plot.add_bar(
            name=row,
            x=[cell.column for cell in cells],
            y=[cell.value for cell in cells],
            error_y={"array": [high - y for y, _, high in ends], "arrayminus": [y - low for y, low, _ in ends]},
            hovertext=[f"published: {cell.published or 'none'}" for cell in cells],
        )
    return plot
