"""Why a vehicle took each track, from the allocator's utilities on the picture that the vehicle logged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.allocation.allocators import Allocator, Devaluation
from onboard.allocation.utility import advantages, coasted, utilities
from onboard.core.layout import NORTH, TRACK_SIZE, V_NORTH
from onboard.explain.acts import approved, behind_change
from onboard.explain.records import Assignment
from onboard.operator.journal import Entry
from onboard.runtime.setup import Setup

_ESTIMATE = ("north_m", "east_m", "down_m", "v_north_mps", "v_east_mps", "v_down_mps")
_EVEN = 0.1  # an advantage smaller than this is none


def assignments(
    table: NDArray[Any], setup: Setup, entries: Sequence[Entry], allocator: Allocator | None
) -> list[Assignment]:
    """The choice is among the approved tracks. A game has no approvals, so there it is among those ever taken."""
    followed, found = table["followed"].astype(np.int64), []
    taken, own = np.union1d(table["assigned"][:, : len(setup.team)], followed), setup.team.index(setup.system)
    for step in np.flatnonzero(np.diff(followed, prepend=0)).tolist():
        now, track, previous = table[step], followed.item(step), followed.item(step - 1) if step else 0
        picture = table[step - 1] if step and track in table[step - 1]["track"] else now  # what the allocator saw
        time_s = float(now["flight_s"])
        gone = f"track {previous} is gone; " if previous and previous not in now["track"] else ""
        if act := behind_change(entries, time_s, previous, track)[1]:
            gone = f"{act}; "
        values: dict[int, float] = {}
        if not track:
            text = f"has nothing to follow: {gone or f'track {previous} is withdrawn; '}it circles"
        elif now["assigned"][own] != track:
            text = f"takes track {track}: {gone}it is the nearest, until the next allocation"
        else:
            others = np.flatnonzero(
                np.isin(picture["track"], approved(entries, time_s) if entries else taken[taken > 0])
            )
            reason, values = _reason(picture, now["assigned"], setup, others, track, allocator)
            text = f"takes track {track}: {gone}{reason}"
        found.append(
            Assignment(setup.system, time_s, track, previous, f"{time_s:.1f} s, vehicle {setup.system} {text}", values)
        )
    return found


def _reason(
    picture: Any, assigned: NDArray[Any], setup: Setup, others: NDArray[Any], track: int, allocator: Allocator | None
) -> tuple[str, dict[int, float]]:
    tracks, own = np.zeros((len(picture["track"]), TRACK_SIZE)), np.array([setup.team.index(setup.system)])
    tracks[:, NORTH : V_NORTH + 3] = np.column_stack([picture[name] for name in _ESTIMATE])
    names: list[int] = picture["track"][others].tolist()
    if track not in names:
        return "the leader chose it", {}
    chosen, range_m = names.index(track), advantages(tracks, own, others)[1][:, 0]
    if not isinstance(allocator, Devaluation):
        rule = "it is the nearest, " if allocator and range_m.argmin() == chosen else ""
        return f"{rule}{range_m[chosen]:,.0f} m away", {}
    ahead = coasted(tracks, allocator.ahead_s)
    worth = utilities(ahead, own, others, allocator.threat_weight, allocator.base, allocator.range_m)[0][:, 0]
    advantage, values = advantages(ahead, own, others)[0][chosen, 0], dict(zip(names, worth.tolist(), strict=True))
    standing = "even" if abs(advantage) < _EVEN else "we have the angle" if advantage > 0 else "it has the angle"
    standing = f"{standing}, " if allocator.base < 1.0 else ""  # a larger base leaves the angle no say
    text = f"utility {values[track]:.2f} ({standing}{range_m[chosen]:,.0f} m away)"
    if len(names) == 1:
        return f"{text}, and the only track", values
    rival = max((name for name in names if name != track), key=values.__getitem__)
    mates = [system for system, theirs in zip(setup.team, assigned, strict=False) if theirs == rival]
    left = f", which is devalued by vehicle {' and '.join(map(str, mates))} on it" if mates else ""
    return f"{text}, against {values[rival]:.2f} for track {rival}{left}", values
