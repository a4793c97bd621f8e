"""Time and state in, sticks and events out, for any number of aircraft. No clock, socket or file is touched here."""

import numpy as np

from onboard.allocation.allocators import Allocator, nearest_followable
from onboard.core.jit import kernel
from onboard.core.layout import (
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
from onboard.inference.bundle import Bundle
from onboard.pilot.kinds import KINDS
from onboard.pilot.policies import Controller, LearnedController, Maneuver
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
        self.picture, self.allocator, self.fence = picture, allocator, fence or Fence()
        self.kind = KINDS[getattr(policy, "task", "game") if policy else manifest.task](manifest, size)
        self.policy = policy or self.kind.learned(bundle, size)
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
        self.reset(np.arange(len(picture.live)))

    def reset(self, skies: Ints) -> None:
        """Forget everything about these skies and the aircraft in them."""
        rows = np.flatnonzero(np.isin(self.picture.sky, skies))
        self.tracker.forget(skies)
        self.monitor.reset(rows)
        self.kind.reset(rows)
        self.controller.reset(rows)
        self.assignment[skies] = self.followed[rows] = NO_TRACK
        self.active[rows] = True
        self.surfaces[rows] = 0.0
        self.surfaces[rows, THROTTLE] = 0.5

    def maneuver(self, now_s: float, own: Floats, reports: Floats) -> None:
        """`reports` is (skies, slots, REPORT_SIZE): the latest of each track, the flown aircraft included."""
        self.sense(now_s, own, reports)
        self.decide(own)

    def sense(self, now_s: float, own: Floats, reports: Floats) -> None:
        """Bring the picture up to `now_s`, and write the policy's observation."""
        self.tracker.update(now_s, reports)
        _follow(own, *self.picture, self.assignment, self.active, self.followed, self.fresh)
        self.kind.observe(self, own)

    def decide(self, own: Floats) -> None:
        """Ask the policy for a command, and the monitor whether it may be flown."""
        self.policy.decide(self.fresh, self.steps)
        self.kind.steer(self, own)
        self.monitor.look_ahead(own, self.picture, self.command, self.active)

    def allocate(self) -> None:
        self.allocator(self.picture, self.assignment)

    def control(self, own: Floats, rows: Ints) -> None:
        self.kind.guide(self, own, rows)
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
