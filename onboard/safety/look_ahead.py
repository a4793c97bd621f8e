"""The decision to take over or hand back: the policy flies for as long as some escape would still be clear."""

from onboard.core.airframe import Record
from onboard.core.geometry import GRAVITY, triple
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, ALPHA, LOAD, TRACK_SIZE, V_NORTH, Bools, Floats, Ints
from onboard.safety.escape import LEVEL, escape_load
from onboard.safety.events import (
    BAD_COMMAND,
    BAD_STATE,
    BAD_TRACK,
    FAULT_HOLD_S,
    FAULTS,
    OVERLOAD,
    STALL,
    Mode,
    escaping,
    gravest,
)
from onboard.safety.recovery import describe, finite
from onboard.safety.rollout import Start, at_ease, start_of
from onboard.safety.search import search
from onboard.safety.traffic import choose_side, could_meet, extrapolate

# The rows of the monitor's status array.
EVENTS, MODE, ESCAPE, HELD_FAULTS, HOLD_LEFT = range(5)
STATUS_SIZE = 5


@kernel
def hold_faults(status: Ints, row: int, faults: int, decision_dt: float) -> None:
    status[HELD_FAULTS, row] |= faults
    status[HOLD_LEFT, row] = round(FAULT_HOLD_S / decision_dt)


@kernel
def _gather_threats(
    own: Floats, start: Start, tracks: Floats, live: Bools, own_slot: int, threats: Floats, airframe: Record
) -> tuple[int, int]:
    """Fill `threats`. Returns how many there are, and any fault."""
    velocity = triple(own, V_NORTH)
    swerve_mps2 = GRAVITY * max(abs(own[LOAD]), escape_load(own[AIRSPEED], start.stall_mps, airframe) + 0.5)
    count, faults = 0, 0
    for slot in range(len(live)):
        if live[slot] and slot != own_slot:
            track = tracks[slot]
            if not finite(track, TRACK_SIZE):
                faults = BAD_TRACK
            elif could_meet(track, start.position, velocity, swerve_mps2, start.lead_s, start.dt, airframe):
                extrapolate(track, start.lead_s, start.dt, threats[count])
                choose_side(track, start.position, velocity, start.lead_s, start.dt, airframe, threats[count])
                count += 1
    return count, faults


@kernel
def decide(
    own: Floats,
    command: Floats,
    active: Bools,
    tracks: Floats,
    live: Bools,
    sky: Ints,
    slot: Ints,
    status: Ints,
    recovery: Floats,
    threats: Floats,
    edges: Floats,
    airframe: Record,
    decision_dt: float,
    enforce: bool,
) -> None:
    for row in range(len(own)):
        if not active[row]:
            status[EVENTS, row], status[MODE, row], recovery[row] = 0, Mode.POLICY.value, 0.0
            continue
        state = own[row]
        events = 0 if finite(command[row], command.shape[1]) else BAD_COMMAND
        if finite(state, len(state)):
            start = start_of(state, edges, decision_dt, airframe)
            count, faults = _gather_threats(
                state, start, tracks[sky[row]], live[sky[row]], slot[row], threats, airframe
            )
            engaged = escaping(status[MODE, row])
            events |= 0 if abs(state[ALPHA]) < airframe.max_alpha_rad else STALL
            events |= 0 if airframe.min_load < state[LOAD] < airframe.max_load else OVERLOAD
            first = LEVEL if events & (STALL | OVERLOAD) else status[ESCAPE, row]
            if count == 0 and at_ease(state, start, airframe):
                status[ESCAPE, row], hazards = LEVEL, 0
            else:
                status[ESCAPE, row], hazards = search(first, engaged, start, threats, count, edges, airframe)
            events |= faults | hazards
        else:
            events |= BAD_STATE
        if events & FAULTS:
            hold_faults(status, row, events & FAULTS, decision_dt)
        elif status[HOLD_LEFT, row] > 0:
            status[HOLD_LEFT, row] -= 1
        else:
            status[HELD_FAULTS, row] = 0
        held = status[HELD_FAULTS, row]
        mode = max(gravest(events), Mode.FALLBACK.value if held else Mode.POLICY.value)
        status[EVENTS, row] = events | held & ~BAD_STATE
        status[MODE, row] = mode if enforce else Mode.POLICY.value
        describe(state, command[row], status[MODE, row], status[ESCAPE, row], airframe, recovery[row])
