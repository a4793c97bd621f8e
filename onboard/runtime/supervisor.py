"""Whether the runtime may fly: named faults, and one ranked state machine over them."""

import math
from enum import IntEnum, IntFlag

# The tick uses these plain integers, since arithmetic on enumerations is slow.
(
    NOT_SIMULATED,
    NOT_GUIDED,
    NO_HEARTBEAT,
    REBOOT,
    STALE_TELEMETRY,
    BAD_TELEMETRY,
    STUCK_TELEMETRY,
    TEAM_SPLIT,
    TRACKS_FULL,
    COMMANDS_REFUSED,
    UNFENCED,
) = (1 << bit for bit in range(11))


class Fault(IntFlag):
    # These four take the vehicle away from us.
    NOT_SIMULATED = NOT_SIMULATED
    NOT_GUIDED = NOT_GUIDED  # another mode, or disarmed
    NO_HEARTBEAT = NO_HEARTBEAT  # a pilot may have come and gone meanwhile
    REBOOT = REBOOT
    # This one suspends us.
    STALE_TELEMETRY = STALE_TELEMETRY
    # The next four are reported. A refused sample does not count as fresh, so a run of them ends in STALE_TELEMETRY.
    BAD_TELEMETRY = BAD_TELEMETRY  # NaN, out of range, or at odds with the other measurements
    STUCK_TELEMETRY = STUCK_TELEMETRY
    TEAM_SPLIT = TEAM_SPLIT  # a teammate is in the air, and silent
    TRACKS_FULL = TRACKS_FULL
    # These two take away a vehicle that is flown through its autopilot.
    COMMANDS_REFUSED = COMMANDS_REFUSED  # denied or ignored
    UNFENCED = UNFENCED  # the autopilot's own fence is off


class State(IntEnum):
    WAITING = 0  # for a vehicle that we may fly; engages as soon as there is one
    ENGAGED = 1
    SUSPENDED = 2  # the autopilot has the sticks; clears after RESUME_S of fresh telemetry
    RELEASED = 3  # clears only when a person asks


RESUME_S = 1.0

_RELEASING = NOT_SIMULATED | NOT_GUIDED | NO_HEARTBEAT | REBOOT | COMMANDS_REFUSED | UNFENCED


class Supervisor:
    def __init__(self) -> None:
        self.state, self.engaged = State.WAITING, False
        self.faults = NO_HEARTBEAT
        self._stale_s = -math.inf

    def update(self, now_s: float, faults: int) -> None:
        self.faults = faults
        if self.engaged and not faults & (_RELEASING | STALE_TELEMETRY):
            return
        if self.state is State.WAITING:
            if not faults & (_RELEASING | STALE_TELEMETRY):
                self._enter(State.ENGAGED)
        elif faults & _RELEASING or self.state is State.RELEASED:
            self._enter(State.RELEASED)
        elif faults & STALE_TELEMETRY:
            self._stale_s = now_s
            self._enter(State.SUSPENDED)
        elif now_s - self._stale_s >= RESUME_S:
            self._enter(State.ENGAGED)

    def ask(self, engage: bool, faults: int) -> bool:
        """A person's request to engage or let go, and whether it is granted. A refused one is not remembered."""
        if not engage:
            self._enter(State.RELEASED)
        elif faults & (_RELEASING | STALE_TELEMETRY):
            return False
        elif self.state is State.RELEASED:
            self._enter(State.WAITING)
        return True

    def _enter(self, state: State) -> None:
        self.state, self.engaged = state, state is State.ENGAGED
