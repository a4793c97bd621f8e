"""A flight as rows for a spreadsheet."""

import math
from collections.abc import Iterator

import numpy as np

from onboard.core.layout import AIRSPEED, DOWN, EAST, NORTH
from sitl.report.story import Story
from sitl.report.text import for_spreadsheet

_COLUMNS = "time_s aircraft side lat_deg lon_deg north_m east_m altitude_m airspeed_mps following range_m separation_m"


def rows(story: Story) -> Iterator[list[str]]:
    """One for each aircraft at each time. What is not known is empty."""
    flight, names = story.flight, [*(for_spreadsheet(each.name) for each in story.cast), ""]  # the last is NOBODY's
    figures, vehicles = np.full((*flight.followed.shape, 6), np.nan), len(flight.sources)
    figures[..., :4] = flight.state[..., [NORTH, EAST, DOWN, AIRSPEED]] * [1, 1, -1, 1]
    figures[:vehicles, :, 4], figures[:vehicles, :, 5] = story.tracking["range"], story.separation_m
    times, aircraft = np.nonzero(flight.seen.T)
    columns = flight.time_s[times], aircraft, flight.followed[aircraft, times], figures[aircraft, times]
    to_geodetic = flight.frame.to_geodetic
    yield _COLUMNS.split()
    for time_s, row, followed, values in zip(*(column.tolist() for column in columns), strict=True):
        place = [f"{degrees:.7f}" for degrees in to_geodetic(*values[:2])]
        cells = [f"{value:.1f}" if math.isfinite(value) else "" for value in values]
        yield [f"{time_s:.1f}", names[row], story.cast[row].side, *place, *cells[:4], names[followed], *cells[4:]]
