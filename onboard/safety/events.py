"""The monitor's named events, its ranked modes, and the rule that leads from one to the other."""

from enum import IntEnum, IntFlag

from onboard.core.jit import kernel

# Kernels use these plain integers.
BAD_STICKS, BAD_COMMAND, BAD_TRACK, BAD_STATE, FLOOR, CEILING, SLOW, FAST, STALL, OVERLOAD, STEEP, FENCE, SEPARATION = (
    1 << bit for bit in range(13)
)
STICK_LIMIT = 1 << 13


class Event(IntFlag):
    BAD_STICKS = BAD_STICKS
    BAD_COMMAND = BAD_COMMAND
    BAD_TRACK = BAD_TRACK
    BAD_STATE = BAD_STATE
    FLOOR = FLOOR
    CEILING = CEILING
    SLOW = SLOW
    FAST = FAST
    STALL = STALL
    OVERLOAD = OVERLOAD
    STEEP = STEEP
    FENCE = FENCE
    SEPARATION = SEPARATION
    STICK_LIMIT = STICK_LIMIT  # the elevator was eased; the policy still flies


class Mode(IntEnum):
    """Who flies, and why. The highest mode that any event asks for wins."""

    POLICY = 0
    FALLBACK = 1  # the classical controller flies the command; clears after FAULT_HOLD_S without a fault
    FENCE = 2  # this and the next three fly an escape, and clear once one has HAND_BACK margins to spare
    ENVELOPE = 3
    SEPARATION = 4
    FLOOR = 5
    BLIND = 6  # sticks at trim; clears with the first finite state


FAULT_HOLD_S = 1.0
# Room is counted in margins: 0 is on a limit. The gap between these two keeps control from chattering.
TAKE_OVER, HAND_BACK = 1.0, 1.5

FAULTS = BAD_STICKS | BAD_COMMAND | BAD_TRACK | BAD_STATE
_ENVELOPE = CEILING | SLOW | FAST | STALL | OVERLOAD | STEEP


@kernel
def gravest(events: int) -> int:
    if events & BAD_STATE:
        return Mode.BLIND.value
    if events & FLOOR:
        return Mode.FLOOR.value
    if events & SEPARATION:
        return Mode.SEPARATION.value
    if events & _ENVELOPE:
        return Mode.ENVELOPE.value
    if events & FENCE:
        return Mode.FENCE.value
    return Mode.FALLBACK.value if events & FAULTS else Mode.POLICY.value


@kernel
def escaping(mode: int) -> bool:
    return Mode.FENCE.value <= mode <= Mode.FLOOR.value
