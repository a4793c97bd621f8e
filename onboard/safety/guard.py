"""The last word on the sticks, at every control tick."""

from onboard.core.airframe import Record
from onboard.core.geometry import clamp
from onboard.core.jit import kernel
from onboard.core.layout import (
    AILERON,
    ALPHA,
    COMMAND_SIZE,
    ELEVATOR,
    LOAD,
    RUDDER,
    STATE_SIZE,
    SURFACE_SIZE,
    THROTTLE,
    Floats,
    Ints,
)
from onboard.guidance.inner_loops import elevator_for, stick_scale, usable_load
from onboard.safety.events import BAD_COMMAND, BAD_STATE, BAD_STICKS, STICK_LIMIT, Mode, gravest
from onboard.safety.look_ahead import ESCAPE, EVENTS, MODE, hold_faults
from onboard.safety.recovery import describe, finite, recovery_sticks

_STICK_RATE = 12.0  # travel per second: no step at a hand-over, yet faster than any actuator
_WATCH = 0.5  # the share of a load or angle-of-attack limit beyond which feedback eases the elevator
_SLACK = 1.3  # before that, the elevator may go this far past its steady position at the limit


@kernel
def _faults(own: Floats, command: Floats, sticks: Floats) -> int:
    in_range = abs(sticks[AILERON]) <= 1.0 and abs(sticks[ELEVATOR]) <= 1.0 and abs(sticks[RUDDER]) <= 1.0
    return (
        (0 if in_range and 0.0 <= sticks[THROTTLE] <= 1.0 else BAD_STICKS)
        | (0 if finite(command, COMMAND_SIZE) else BAD_COMMAND)
        | (0 if finite(own, STATE_SIZE) else BAD_STATE)
    )


@kernel
def _eased_elevator(own: Floats, elevator: float, airframe: Record) -> float:
    """No more than the inner loop would use at the limit. Load builds too fast at speed for feedback alone."""
    scale = stick_scale(own, airframe)
    per_g = _SLACK * airframe.elevator_per_g * scale**2
    most = airframe.elevator_trim - per_g * airframe.max_load
    least = airframe.elevator_trim - per_g * airframe.min_load
    if own[LOAD] > 1.0 + _WATCH * (airframe.max_load - 1.0) or own[ALPHA] > _WATCH * airframe.max_alpha_rad:
        most = max(most, elevator_for(own, usable_load(own, airframe.max_load, airframe), scale, airframe))
    elif own[LOAD] < 1.0 + _WATCH * (airframe.min_load - 1.0):
        least = min(least, elevator_for(own, usable_load(own, airframe.min_load, airframe), scale, airframe))
    return clamp(clamp(elevator, most, least), -1.0, 1.0)


@kernel
def guard_sticks(
    rows: Ints,
    own: Floats,
    command: Floats,
    surfaces: Floats,
    sent: Floats,
    status: Ints,
    recovery: Floats,
    airframe: Record,
    dt: float,
    decision_dt: float,
    enforce: bool,
) -> None:
    for row in rows:
        state = own[row]
        faults, mode = _faults(state, command[row], surfaces[row]), status[MODE, row]
        if faults:
            status[EVENTS, row] |= faults
            hold_faults(status, row, faults, decision_dt)
        if enforce and (faults or mode == Mode.BLIND.value):
            if mode == Mode.BLIND.value:
                # The state may be back. The events of the last look-ahead say what was being flown before it went.
                mode = max(gravest(status[EVENTS, row] & ~BAD_STATE), Mode.FALLBACK.value)
            mode = max(mode, gravest(faults))
            if mode != status[MODE, row]:
                status[MODE, row] = mode
                describe(state, command[row], mode, status[ESCAPE, row], airframe, recovery[row])
        if mode != Mode.POLICY.value:
            sticks = recovery_sticks(state, command[row], mode, status[ESCAPE, row], airframe)
            for column in range(SURFACE_SIZE):
                last = sent[row, column]
                surfaces[row, column] = clamp(sticks[column], last - _STICK_RATE * dt, last + _STICK_RATE * dt)
        elif not faults:
            elevator = _eased_elevator(state, surfaces[row, ELEVATOR], airframe)
            if elevator != surfaces[row, ELEVATOR]:
                status[EVENTS, row] |= STICK_LIMIT
                if enforce:
                    surfaces[row, ELEVATOR] = elevator
        for column in range(SURFACE_SIZE):
            sent[row, column] = surfaces[row, column]
