"""What a shadow bundle says about its stations and its followers."""

from typing import Literal

import msgspec
import numpy as np

from onboard.core.airframe import Airframe, Record
from onboard.core.errors import UserError
from onboard.core.settings import NonNegative, Positive, Settings

# Part of the product's scope: no setting puts a station nearer than this many minimum separations.
STANDOFF_FLOOR = 2.0
TRAINED_FLOORS = 4  # a policy is trained at stand-offs of up to this many floors, and has no say beyond them
MAX_STANDOFF_M, MAX_ABOVE_M = 2000.0, 500.0


class Station(Settings, frozen=True):
    """The first follower's place. The others' are further out and higher."""

    standoff_m: float = 100.0  # behind the track, or the radius of the orbit
    above_m: float = 20.0

    def check(self, airframe: Airframe) -> None:
        """NaN fails."""
        floor_m = STANDOFF_FLOOR * airframe.envelope.min_separation_m
        if not floor_m <= self.standoff_m <= MAX_STANDOFF_M:
            raise UserError(
                f"the stand-off must be from {floor_m:g} m, its floor for this airframe, "
                f"to {MAX_STANDOFF_M:g} m, not {self.standoff_m:g}"
            )
        if not 0 <= self.above_m <= MAX_ABOVE_M:
            raise UserError(f"the station must be from 0 to {MAX_ABOVE_M:g} m above its track, not {self.above_m:g}")


class Response(Settings, frozen=True):
    """How whatever flies the commands answers them. Another autopilot needs its own two numbers here."""

    turn_per_s: Positive  # steady turn rate per heading error
    climb_per_s: Positive  # steady climb rate per altitude error


class Law(Settings, frozen=True):
    """The gains of the classical follower. `skyherd train shadow` tunes them, starting from these."""

    along_gain: Positive = 0.45  # closing speed per metre of error, 1/s
    across_gain: Positive = 0.35
    height_gain: Positive = 0.6
    swing: NonNegative = 0.55  # the share of the station's sideways swing, in a turn, that is flown
    course_lead_s: NonNegative = 0.75  # the station is taken as it will lie this much later
    turn_share: NonNegative = 0.8  # of the track's own turn, fed forward
    course_gain: Positive = 1.8  # turn rate per error in the direction of flight, 1/s
    turn_damping: NonNegative = 0.15  # turn rate per error in turn rate
    speed_boost: NonNegative = 0.1  # speed asked for, beyond the wanted one, per speed error
    speed_lead_s: NonNegative = 0.2  # on the track's acceleration
    skew_share: NonNegative = 0.7  # how far speed drops while the nose points away from the wanted direction
    orbit_gain: Positive = 0.55  # closing speed per metre of radial error, 1/s
    orbit_course_gain: Positive = 1.2
    orbit_share: NonNegative = 0.85  # of the circle's turn, fed forward
    orbit_lead_s: NonNegative = 0.9  # that turn is the one needed this much further round
    orbit_spare: NonNegative = 0.1  # airspeed above the slowest command, per m/s of the track's airspeed


class Shadowing(Settings, frozen=True):
    response: Response
    station: Station = Station()
    law: Law = Law()
    follower: Literal["learned", "classical"] = "classical"  # the better of the two in the shadow test

    def record(self) -> Record:
        """The response and the law, each number by its field's name, for kernels."""
        groups = (self.response, self.law)
        numbers = {name: value for group in groups for name, value in msgspec.structs.asdict(group).items()}
        return np.array([tuple(numbers.values())], dtype=[(name, np.float64) for name in numbers]).view(np.recarray)[0]
