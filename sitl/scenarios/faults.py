"""What a scenario can make go wrong. `docs/swarm.md` describes each."""

import math
from typing import Annotated, Literal

import msgspec

from onboard.core.settings import NonNegative, Settings, Share
from onboard.runtime.setup import System

Delay = Annotated[float, msgspec.Meta(ge=0, le=1.5)]
Sensor = Literal["attitude", "position", "airspeed"]
FlightMode = Literal["manual", "rtl", "loiter", "guided"]


class Injection(Settings, frozen=True, kw_only=True, tag_field="kind"):
    vehicles: Annotated[list[System], msgspec.Meta(min_length=1)] | None = None  # None is all of them
    start_s: NonNegative = 0.0

    def affects(self, system: int) -> bool:
        return self.vehicles is None or system in self.vehicles


class Spell(Injection, frozen=True, kw_only=True):
    """A fault that lasts. The other kinds happen once."""

    end_s: NonNegative | None = None

    def __post_init__(self) -> None:
        if self.end_s is not None and self.end_s <= self.start_s:
            raise ValueError("end_s must be after start_s")

    def lasts(self, time_s: float) -> bool:
        return self.start_s <= time_s < (math.inf if self.end_s is None else self.end_s)


class Loss(Spell, frozen=True, tag="loss"):
    share: Share = 1.0


class LinkDelay(Spell, frozen=True, tag="delay"):
    delay_s: Delay


class Duplicate(Spell, frozen=True, tag="duplicate"):
    share: Share


class Reorder(Spell, frozen=True, tag="reorder"):
    share: Share
    delay_s: Delay = 0.05


class Split(Spell, frozen=True, tag="split"):
    def parts(self, one: int, other: int) -> bool:
        """The named vehicles hear only each other. With none named, nobody hears anybody."""
        return self.vehicles is None or self.affects(one) != self.affects(other)


class TrackDelay(Spell, frozen=True, tag="track_delay"):
    delay_s: Delay


class TrackNoise(Spell, frozen=True, tag="track_noise"):
    position_m: Annotated[float, msgspec.Meta(ge=0, le=1000)]


class SensorNoise(Spell, frozen=True, tag="sensor_noise"):
    scale: Annotated[float, msgspec.Meta(ge=0, le=100)] = 1.0


class NotANumber(Spell, frozen=True, tag="nan"):
    sensor: Literal["attitude", "airspeed"] = "attitude"  # a position travels as integers


class Stuck(Spell, frozen=True, tag="stuck"):
    sensor: Sensor = "attitude"


class Wrong(Spell, frozen=True, tag="wrong"):
    sensor: Sensor
    offset: Annotated[float, msgspec.Meta(ge=-100_000, le=100_000)]


class Kill(Injection, frozen=True, tag="kill"):
    pass


class ModeChange(Injection, frozen=True, tag="mode"):
    mode: FlightMode


class Engage(Injection, frozen=True, tag="engage"):
    pass


class Reboot(Injection, frozen=True, tag="reboot"):
    pass


class ClockWrap(Injection, frozen=True, tag="clock_wrap"):
    pass


LinkFault = Loss | LinkDelay | Duplicate | Reorder
SensorFault = SensorNoise | NotANumber | Stuck | Wrong
AnyFault = LinkFault | SensorFault | Split | TrackDelay | TrackNoise | Kill | ModeChange | Engage | Reboot | ClockWrap
