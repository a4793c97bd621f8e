"""Time and state in, sticks and events out, for any number of aircraft. No clock, socket or file is touched here."""

import math

import numpy as np

from onboard.allocation.allocators import Allocator, nearest_followable
from onboard.core.jit import kernel
from onboard.core.layout import (
    AIRSPEED,
    COMMAND_SIZE,
    FOLLOWABLE,
    NO_TRACK,
    SURFACE_SIZE,
    THROTTLE,
    Bools,
    Floats,
    Ints,
)
from onboard.core.picture import Picture
from onboard.guidance.actions import steer
from onboard.inference.bundle import Bundle
from onboard.observation.conflict import URGENCY, observe_conflict
from onboard.observation.maneuver import observe_maneuver
from onboard.pilot.policies import Controller, LearnedController, LearnedManeuver, Maneuver
from onboard.prediction.tracker import Tracker
from onboard.safety.fence import Fence
from onboard.safety.monitor import Monitor


class Pilot:
    """A driver calls three things, each at its rate in `bundle.manifest.rates`:

    - `maneuver`, which is `sense` and then `decide`;
    - `allocate`, at any moment between two manoeuvres. It reads the picture that the last one left, and the next one
      acts on it, so a leader has that long to broadcast `assignment`. A follower writes `assignment` instead;
    - `control`, after which `surfaces` holds the sticks. Between manoeuvres aircraft do not depend on each other, so
      any rows may run ahead of the rest.
    """

    def __init__(
        self,
        bundle: Bundle,
        picture: Picture,
        allocator: Allocator,
        *,
        fence: Fence | None = None,
        policy: Maneuver | None = None,
        controller: Controller | None = None,
        protected: bool = True,
    ) -> None:
        manifest, size = bundle.manifest, len(picture.sky)
        self.picture, self.allocator = picture, allocator
        self.policy = policy or LearnedManeuver(bundle, size)
        self.controller = controller or LearnedController(bundle)
        self.tracker = Tracker(picture, manifest.tracking, 1 / manifest.rates.maneuver_hz)
        dt, decision_dt = 1 / manifest.rates.control_hz, 1 / manifest.rates.maneuver_hz
        self.monitor = Monitor(manifest.airframe, size, dt, fence, enforce=protected, decision_dt=decision_dt)
        self.everyone = np.arange(size)
        self.active = np.ones(size, np.bool_)  # a driver clears this for an aircraft that has left the flight
        self.assignment = np.empty(picture.live.shape, np.int64)
        self.followed = np.empty(size, np.int64)  # the assigned slot, or the nearest while that one is gone
        self.fresh = np.ones(size, np.bool_)
        self.steps = np.zeros((size, COMMAND_SIZE))
        self.command = np.zeros((size, COMMAND_SIZE))
        self.surfaces = np.empty((size, SURFACE_SIZE))
        self._airframe, self._maneuver_hz = manifest.airframe.record(), float(manifest.rates.maneuver_hz)
        self._airspeed, self._speed_change = np.empty(size), np.zeros(size)
        self.reset(np.arange(len(picture.live)))

    def reset(self, skies: Ints) -> None:
        """Forget everything about these skies and the aircraft in them."""
        rows = np.flatnonzero(np.isin(self.picture.sky, skies))
        self.tracker.forget(skies)
        self.monitor.reset(rows)
        self.controller.reset(rows)
        self.assignment[skies] = self.followed[rows] = NO_TRACK
        self.active[rows] = True
        self.surfaces[rows] = 0.0
        self.surfaces[rows, THROTTLE] = 0.5
        self._airspeed[rows] = np.nan

    def maneuver(self, now_s: float, own: Floats, reports: Floats) -> None:
        """`reports` is (skies, slots, REPORT_SIZE): the latest of each track, the flown aircraft included."""
        self.sense(now_s, own, reports)
        self.decide(own)

    def sense(self, now_s: float, own: Floats, reports: Floats) -> None:
        """Bring the picture up to `now_s`, and write the policy's observation."""
        picture, tracker = self.picture, self.tracker
        tracker.update(now_s, reports)
        _follow(own, *picture, self.assignment, self.active, self.followed, self.fresh)
        _differentiate(own, self._maneuver_hz, self._airspeed, self._speed_change)
        observe_maneuver(
            self._airframe,
            own,
            self._speed_change,
            self.monitor.recovery,
            picture.tracks,
            tracker.history,
            tracker.newest,
            tracker.interval_s,
            picture.sky,
            self.followed,
            self.policy.observation,
        )
        if self.policy.observation.shape[1] > URGENCY:  # not every policy takes these inputs
            where = (picture.tracks, picture.live, picture.sky, picture.slot)
            observe_conflict(self._airframe, own, *where, self.active, self.policy.observation)

    def decide(self, own: Floats) -> None:
        """Ask the policy for a command, and the monitor whether it may be flown."""
        self.policy.decide(self.fresh, self.steps)
        steer(self._airframe, own, self.followed, self.steps, self.command)
        self.monitor.look_ahead(own, self.picture, self.command, self.active)

    def allocate(self) -> None:
        self.allocator(self.picture, self.assignment)

    def control(self, own: Floats, rows: Ints) -> None:
        self.controller.fly(rows, own, self.command, self.surfaces)
        self.monitor.guard(rows, own, self.command, self.surfaces)


@kernel
def _follow(
    own: Floats,
    tracks: Floats,
    live: Bools,
    kind: Ints,
    skies: Ints,
    slots: Ints,
    assignment: Ints,
    active: Bools,
    followed: Ints,
    fresh: Bools,
) -> None:
    for row, sky in enumerate(skies):
        slot = assignment[sky, slots[row]]
        if not (active[row] and 0 <= slot < live.shape[1]):
            slot = NO_TRACK
        elif not (live[sky, slot] and kind[sky, slot] == FOLLOWABLE):
            slot = nearest_followable(tracks[sky], live[sky], kind[sky], own[row])[0]
        fresh[row], followed[row] = slot != followed[row], slot


@kernel
def _differentiate(own: Floats, rate_hz: float, airspeed: Floats, change: Floats) -> None:
    for row in range(len(own)):
        change[row] = 0.0 if math.isnan(airspeed[row]) else (own[row, AIRSPEED] - airspeed[row]) * rate_hz
        airspeed[row] = own[row, AIRSPEED]
