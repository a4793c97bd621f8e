"""The tracks, as an operator's list shows them."""

import math

from onboard.core.geodesy import LocalFrame
from onboard.operator.approvals import Approvals
from onboard.operator.protocol import PAGE_ROWS, Row
from onboard.runtime.sightings import Sightings


def listed(
    tracks: Sightings, approvals: Approvals, frame: LocalFrame, lowest: float, now_s: float
) -> tuple[list[Row], bool]:
    """One page, from track number `lowest` up, and whether more follow."""
    numbers = [track for track in sorted(tracks.known) if track >= lowest and tracks.placed(track)]
    return [_row(tracks, approvals, frame, track, now_s) for track in numbers[:PAGE_ROWS]], len(numbers) > PAGE_ROWS


def _row(tracks: Sightings, approvals: Approvals, frame: LocalFrame, track: int, now_s: float) -> Row:
    sighting = tracks.known[track]
    north, east, down, v_north, v_east, *_ = tracks.reports[0, tracks.slot_of[track]].tolist()
    lat, lon = frame.to_geodetic(north, east)
    return Row(
        track,
        sighting.category,
        sighting.source,
        math.ceil(approvals.left_s(track, now_s)),
        round(1e7 * lat),
        round(1e7 * lon),
        round(min(max(-down, -32_000), 32_000)),
        round(min(math.hypot(v_north, v_east), 255)),
        round(math.degrees(math.atan2(v_east, v_north)) / 2) % 180,
    )
