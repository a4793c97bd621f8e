"""The choice among the escapes."""

import math

from onboard.core.airframe import Record
from onboard.core.jit import kernel
from onboard.core.layout import Floats
from onboard.safety.escape import ESCAPES, LEVEL, turn_and_climb
from onboard.safety.events import FENCE, HAND_BACK, TAKE_OVER
from onboard.safety.rollout import Plan, Start, roll_out
from onboard.safety.traffic import MISS, OVER, SIDE_STEP, STEPS

_LOYALTY = 0.8  # on the cost of the escape being flown, so that near ties do not reverse a roll
_MILD_KNEE = 20.0
_WRONG_LEVEL = 40.0  # for not climbing or descending as agreed, when the side to pass on is in doubt


@kernel
def _nearest(threats: Floats, count: int, airframe: Record) -> tuple[int, float, float]:
    """Of the threat that would miss by least: the step before it passes, OVER, and the doubt about its side."""
    if count == 0:
        return 0, 0.0, 0.0
    passing = threats[threats[:count, STEPS + 1, MISS].argmin(), STEPS + 1]
    return int(passing[SIDE_STEP]) - 1, passing[OVER], max(1.0 - passing[MISS] / (0.6 * airframe.min_separation_m), 0.0)


@kernel
def search(
    first: int, engaged: bool, start: Start, threats: Floats, count: int, edges: Floats, airframe: Record
) -> tuple[int, int]:
    """The first clear escape and no events, or else the best escape and the limits that it comes too close to.

    With both traffic and a fence near, an escape is also tried only until the traffic has passed, with a level turn
    either way after it. Such a plan can be the best, but the policy does not fly on the strength of it.
    """
    needed = HAND_BACK if engaged else TAKE_OVER
    best, best_events, best_cost = LEVEL, 0, math.inf
    steps, over, doubt = _nearest(threats, count, airframe)
    for attempt in range(ESCAPES * (3 if start.fence_s and steps > 1 else 1)):
        # Strides of four reach unlike escapes first.
        escape = (first + 4 * attempt) % ESCAPES
        plan = Plan(escape, steps, (escape, LEVEL - 1, LEVEL + 1)[attempt // ESCAPES])
        events, grave, mild = roll_out(plan, start, threats, count, edges, needed, airframe)
        if events == 0 and plan.then == escape:
            return escape, 0
        grave += _WRONG_LEVEL * doubt * (1.0 - turn_and_climb(escape)[1] * over)
        weight = _LOYALTY if engaged and escape == first else 1.0
        # However far an aircraft is outside its fence or envelope, the way back must not outweigh floor or traffic.
        cost = weight * grave + _MILD_KNEE * math.log1p(weight * mild / _MILD_KNEE)
        if cost < best_cost:
            best, best_events, best_cost = escape, events or FENCE, cost
        elif best_events == 0:
            best_events = events
    return best, best_events
