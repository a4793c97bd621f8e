"""What the pilot knows about the aircraft that it flies. A bundle carries one of these."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from onboard.core.settings import NonNegative, Positive, Settings

# Part of the product's scope: no setting goes below these.
SEPARATION_FLOOR_M = {"small": 30.0, "large": 150.0}

Record = Any  # a NumPy record with every number of an `Airframe`, by its field's name: how kernels read it


class Envelope(Settings, frozen=True):
    """Hard limits, which the monitor keeps whatever a policy asks."""

    min_separation_m: Positive
    floor_m: float
    ceiling_m: Positive
    min_speed_mps: Positive
    max_speed_mps: Positive
    max_alpha_rad: Positive
    max_pitch_rad: Positive
    min_load: Annotated[float, msgspec.Meta(lt=1)]
    max_load: Annotated[float, msgspec.Meta(gt=1)]


class Commands(Settings, frozen=True):
    """The range of commands, inside the envelope, and the largest step that one decision takes."""

    low_m: float
    high_m: Positive
    slow_mps: Positive
    fast_mps: Positive
    heading_step_rad: Positive
    altitude_step_m: Positive
    speed_step_mps: Positive


class Performance(Settings, frozen=True):
    """Cautious figures for the monitor's look-ahead, and the scales of observations."""

    cruise_mps: Positive
    cruise_m: Positive
    stall_mps: Positive  # equivalent airspeed at which the most lift that can be pulled just holds level flight
    roll_rate_rps: Positive
    sight_m: Positive  # the range at which following takes place


class Gains(Settings, frozen=True):
    """The classical controller."""

    bank_gain: Positive
    load_gain: NonNegative


class Airframe(Settings, frozen=True):
    name: str
    size: Literal["small", "large"]
    envelope: Envelope
    commands: Commands
    performance: Performance
    gains: Gains

    def __post_init__(self) -> None:
        envelope, commands = self.envelope, self.commands
        floor = SEPARATION_FLOOR_M["large" if self.name == "f16" else self.size]
        if envelope.min_separation_m < floor:
            raise ValueError(f"min_separation_m cannot be below {floor:g} m for this airframe")
        if not envelope.floor_m < commands.low_m < commands.high_m < envelope.ceiling_m:
            raise ValueError("altitudes must rise in the order floor_m, low_m, high_m, ceiling_m")
        if not envelope.min_speed_mps < commands.slow_mps < commands.fast_mps < envelope.max_speed_mps:
            raise ValueError("speeds must rise in the order min_speed_mps, slow_mps, fast_mps, max_speed_mps")

    def record(self) -> Record:
        groups = (self.envelope, self.commands, self.performance, self.gains)
        numbers = {name: value for group in groups for name, value in msgspec.structs.asdict(group).items()}
        return np.array([tuple(numbers.values())], dtype=[(name, np.float64) for name in numbers]).view(np.recarray)[0]
