"""What the pilot knows about the aircraft that it flies. A bundle carries one of these."""

import math
import re
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from onboard.core.settings import NonNegative, Positive, Settings, Share

# Part of the product's scope: no setting goes below these.
SEPARATION_FLOOR_M = {"small": 30.0, "large": 150.0}

# These bounds refuse a figure that was typed in degrees.
Acute = Annotated[float, msgspec.Meta(gt=0, le=math.pi / 2)]
Turn = Annotated[float, msgspec.Meta(gt=0, le=math.pi)]
RollRate = Annotated[float, msgspec.Meta(gt=0, le=2 * math.tau)]

Record = Any  # a NumPy record with every number of an `Airframe`, by its field's name: how kernels read it


class Envelope(Settings, frozen=True):
    """Hard limits, which the monitor keeps whatever a policy asks."""

    min_separation_m: Positive
    floor_m: float
    ceiling_m: Positive
    min_speed_mps: Positive
    max_speed_mps: Positive
    max_alpha_rad: Acute
    max_pitch_rad: Acute
    min_load: Annotated[float, msgspec.Meta(lt=1)]
    max_load: Annotated[float, msgspec.Meta(gt=1)]


class Commands(Settings, frozen=True):
    """The range of commands, inside the envelope, and the largest step that one decision takes."""

    low_m: float
    high_m: Positive
    slow_mps: Positive
    fast_mps: Positive
    heading_step_rad: Turn
    altitude_step_m: Positive
    speed_step_mps: Positive


class Performance(Settings, frozen=True):
    """Cautious figures for the monitor's look-ahead, and the scales of observations."""

    cruise_mps: Positive
    cruise_m: Positive
    stall_mps: Positive  # equivalent airspeed at which the most lift that can be pulled just holds level flight
    roll_rate_rps: RollRate  # at the cruise point; it scales with equivalent airspeed
    lag_s: Positive  # how long roll rate and load take to follow the sticks
    escape_load: Annotated[float, msgspec.Meta(gt=1)]  # pulled in a recovery, where there is speed enough
    escape_climb_rad: Acute  # the steepest climb or descent of a recovery
    thrust_mps2: Positive  # level acceleration at full throttle, at the cruise point
    idle_mps2: Positive  # level deceleration at idle, at the cruise point
    lift_to_drag: Positive  # at the most lift that can be pulled
    sight_m: Positive  # the range at which following takes place


class Gains(Settings, frozen=True):
    """The classical controller. Stick gains hold at the cruise point, and are scheduled on equivalent airspeed."""

    heading_gain: Positive  # turn rate per heading error, 1/s
    altitude_gain: Positive  # climb rate per altitude error, 1/s
    climb_gain: Positive  # vertical acceleration per climb-rate error, 1/s
    bank_gain: Positive  # roll rate per bank error, 1/s
    max_bank_rad: Annotated[float, msgspec.Meta(gt=0, le=1.5)]
    max_climb_rad: Acute
    max_roll_rps: RollRate
    smoothing_s: NonNegative  # the time constant through which roll rate and load are asked for
    aileron_per_rps: Positive
    roll_damping: NonNegative  # aileron per roll-rate error
    bank_integral: NonNegative  # aileron per second per bank error
    elevator_trim: float  # at zero lift
    elevator_per_g: Positive
    load_gain: NonNegative  # elevator per load error
    load_integral: NonNegative  # the same, per second
    pitch_damping: NonNegative  # elevator per rad/s of pitch rate that the load does not account for
    slip_gain: NonNegative  # rudder per radian of sideslip
    throttle_trim: Share
    speed_gain: Positive  # throttle per m/s
    speed_integral: NonNegative  # the same, per second


class Airframe(Settings, frozen=True):
    name: str
    size: Literal["small", "large"]
    envelope: Envelope
    commands: Commands
    performance: Performance
    gains: Gains

    def __post_init__(self) -> None:
        envelope, commands = self.envelope, self.commands
        self.require_separation(self.name)
        if not envelope.floor_m < commands.low_m < commands.high_m < envelope.ceiling_m:
            raise ValueError("altitudes must rise in the order floor_m, low_m, high_m, ceiling_m")
        if not envelope.min_speed_mps < commands.slow_mps < commands.fast_mps < envelope.max_speed_mps:
            raise ValueError("speeds must rise in the order min_speed_mps, slow_mps, fast_mps, max_speed_mps")

    def require_separation(self, name: str) -> None:
        """An aircraft that goes by the f16's `name` is large, whatever `size` says."""
        floor = SEPARATION_FLOOR_M["large" if re.match(r"f[\W_]?16(?!\d)", name, re.IGNORECASE) else self.size]
        if self.envelope.min_separation_m < floor:
            raise ValueError(f"min_separation_m cannot be below {floor:g} m for this airframe")

    def record(self) -> Record:
        groups = (self.envelope, self.commands, self.performance, self.gains)
        numbers = {name: value for group in groups for name, value in msgspec.structs.asdict(group).items()}
        return np.array([tuple(numbers.values())], dtype=[(name, np.float64) for name in numbers]).view(np.recarray)[0]
