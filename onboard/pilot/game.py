"""The game bundle: a recurrent policy steps the heading, altitude and speed at each decision."""

import math
from typing import TYPE_CHECKING

import numpy as np

from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, Floats, Ints
from onboard.guidance.actions import steer
from onboard.inference.bundle import Bundle, Manifest
from onboard.observation.conflict import URGENCY, observe_conflict, policy_features
from onboard.observation.features import Feature
from onboard.observation.maneuver import observe_maneuver
from onboard.pilot.kind import Kind
from onboard.pilot.policies import LearnedManeuver, Maneuver

if TYPE_CHECKING:
    from onboard.pilot.pilot import Pilot


class Game(Kind):
    def __init__(self, manifest: Manifest, size: int) -> None:
        super().__init__(manifest, size)
        self._maneuver_hz = float(manifest.rates.maneuver_hz)
        self._airspeed, self._speed_change = np.empty(size), np.zeros(size)

    @staticmethod
    def features(manifest: Manifest) -> list[Feature]:
        """Not every policy takes the conflict inputs."""
        without = manifest.maneuver is not None and len(manifest.maneuver.features) == URGENCY
        return policy_features(manifest.airframe)[: URGENCY if without else None]

    @staticmethod
    def learned(bundle: Bundle, size: int) -> Maneuver:
        return LearnedManeuver(bundle, size)

    def reset(self, rows: Ints) -> None:
        self._airspeed[rows] = np.nan

    def observe(self, pilot: "Pilot", own: Floats) -> None:
        picture, tracker, observation = pilot.picture, pilot.tracker, pilot.policy.observation
        _differentiate(own, self._maneuver_hz, self._airspeed, self._speed_change)
        observe_maneuver(
            self.airframe,
            own,
            self._speed_change,
            pilot.monitor.recovery,
            picture.tracks,
            tracker.history,
            tracker.newest,
            tracker.interval_s,
            picture.sky,
            pilot.followed,
            observation,
        )
        if observation.shape[1] > URGENCY:
            where = (picture.tracks, picture.live, picture.sky, picture.slot)
            observe_conflict(self.airframe, own, *where, pilot.active, observation)

    def steer(self, pilot: "Pilot", own: Floats) -> None:
        steer(self.airframe, own, pilot.followed, pilot.steps, pilot.command)


@kernel
def _differentiate(own: Floats, rate_hz: float, airspeed: Floats, change: Floats) -> None:
    for row in range(len(own)):
        change[row] = 0.0 if math.isnan(airspeed[row]) else (own[row, AIRSPEED] - airspeed[row]) * rate_hz
        airspeed[row] = own[row, AIRSPEED]
