"""A flight's timeline, as data. Times are the logs' flight times, and vehicles are system ids."""

from typing import Literal

from msgspec import Struct

# "law" is guidance that is not learned, and "held" is a command that the policy had not changed.
Cause = Literal["policy", "held", "law", "assignment", "monitor", "operator", "autopilot", "engagement", "unknown"]


class Segment(Struct, frozen=True):
    vehicle: int
    start_s: float
    end_s: float
    maneuver: str


class Reading(Struct, frozen=True):
    name: str
    unit: str
    before: float
    after: float


class Share(Struct, frozen=True):
    topic: str
    value: float  # its Shapley value, in the output's units
    share: float  # of the sum of the values' sizes; negative where it worked against the change
    inputs: list[Reading]  # those that changed, the most changed first


class Axis(Struct, frozen=True):
    """One output's change at a decision."""

    name: str
    before: str | float  # the choice, or the continuous output
    after: str | float
    change: float  # of a choice: in the new one's logit less the old one's
    shares: list[Share]  # the largest first


class Switch(Struct, frozen=True):
    vehicle: int
    time_s: float
    maneuver: str
    previous: str
    cause: Cause
    text: str
    decided_s: float | None  # when the policy decided, if it had a part
    axes: list[Axis]  # the outputs that changed then, the one behind this manoeuvre first


class Assignment(Struct, frozen=True):
    vehicle: int
    time_s: float
    track: int  # its address, or 0 for none
    previous: int
    text: str
    utilities: dict[int, float]  # by track, before any devaluation


class Timeline(Struct, frozen=True):
    segments: list[Segment]
    switches: list[Switch]
    assignments: list[Assignment]
    notes: list[str]
