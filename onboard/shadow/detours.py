"""Keeping off the fence by choice, so that the monitor need not step in."""

import math

from onboard.core.geometry import clamp
from onboard.core.jit import kernel
from onboard.core.layout import Floats
from onboard.safety.fence import clearance
from onboard.shadow.stations import Flat, unit

_PUSHES, _STRIDES = 12, 48  # these bound the time that a decision takes


@kernel
def inward(edges: Floats, north: float, east: float) -> Flat:
    """The direction in which clearance grows fastest."""
    here_m = clearance(edges, north, east)
    return unit(clearance(edges, north + 1.0, east) - here_m, clearance(edges, north, east + 1.0) - here_m)


@kernel
def pushed_inside(edges: Floats, north: float, east: float, needed_m: float) -> Flat:
    """A point nearby with `needed_m` of clearance, or the clearest that was met where the fence is too tight."""
    best, best_m = (north, east), -math.inf
    for _ in range(_PUSHES):
        clear_m = clearance(edges, north, east)
        if clear_m > best_m:
            best, best_m = (north, east), clear_m
        if not clear_m < needed_m - 1.0:
            break
        way, step_m = inward(edges, north, east), 0.7 * (needed_m - clear_m)
        north, east = north + step_m * way[0], east + step_m * way[1]
    return best


@kernel
def open_run(edges: Floats, start: Flat, end: Flat, needed_m: float) -> float:
    """How far the straight line goes before it has less clearance than `needed_m`; infinite if it never does."""
    length_m, run_m = math.hypot(end[0] - start[0], end[1] - start[1]), 0.0
    way = unit(end[0] - start[0], end[1] - start[1])
    for _ in range(_STRIDES):
        spare_m = clearance(edges, start[0] + run_m * way[0], start[1] + run_m * way[1]) - needed_m
        if spare_m < 0.0:
            return run_m
        if not run_m < length_m:
            break
        run_m = min(run_m + max(spare_m, needed_m), length_m)
    return math.inf


@kernel
def detour(edges: Floats, start: Flat, end: Flat, side: float, room_m: float) -> tuple[float, float]:
    """Go along a fence that is in the way, until the line to `end` is open.

    Takes and gives the side on which the open air lies (1 right, -1 left, 0 with no detour), and gives the course.
    """
    clear_m = clearance(edges, start[0], start[1])
    if side == 0.0 and not clear_m < 2.0 * room_m:
        return 0.0, 0.0
    run_m = open_run(edges, start, end, min(0.6 * room_m, clear_m - 1.0)) if clear_m > 2.0 else math.inf
    if run_m == math.inf or (side == 0.0 and run_m > 3.0 * room_m):
        return 0.0, 0.0
    north, east = inward(edges, start[0], start[1])
    if side == 0.0:
        side = math.copysign(1.0, (end[0] - start[0]) * east - (end[1] - start[1]) * north)
    return side, math.atan2(east, north) - side * (0.5 * math.pi + clamp(clear_m / room_m - 1.3, -0.8, 0.8))
