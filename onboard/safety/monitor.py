"""The safety monitor: every stick passes it, and it flies when a policy must not."""

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.layout import SURFACE_SIZE, THROTTLE, Bools, Floats, Ints
from onboard.core.picture import Picture
from onboard.safety.escape import LEVEL
from onboard.safety.events import Event, Mode
from onboard.safety.fence import Fence
from onboard.safety.guard import guard_sticks
from onboard.safety.look_ahead import ESCAPE, EVENTS, MODE, STATUS_SIZE, decide
from onboard.safety.recovery import RECOVERY_SIZE
from onboard.safety.traffic import THREAT_SHAPE

__all__ = ["RECOVERY_SIZE", "Event", "Mode", "Monitor"]


class Monitor:
    """Watches `size` aircraft. `dt` is the control period, and `decision_dt` the time between look-aheads.

    With `enforce` off it raises events and nothing else: modes stay at POLICY and no stick is touched.
    """

    def __init__(
        self,
        airframe: Airframe,
        size: int,
        dt: float,
        fence: Fence | None = None,
        *,
        enforce: bool = True,
        decision_dt: float = 0.2,
    ) -> None:
        self._airframe, self._dt, self._decision_dt, self._enforce = airframe.record(), dt, decision_dt, enforce
        self._edges = (fence or Fence()).edges
        self._status = np.zeros((STATUS_SIZE, size), np.int64)
        self._sent = np.zeros((size, SURFACE_SIZE))
        self._threats = np.zeros((0, *THREAT_SHAPE))
        self.events: Ints = self._status[EVENTS]  # `Event` bits, since the last look-ahead began
        self.mode: Ints = self._status[MODE]
        self.recovery: Floats = np.zeros((size, RECOVERY_SIZE))  # see `recovery.describe`
        self.reset(np.arange(size))

    def reset(self, rows: Ints) -> None:
        self._status[:, rows] = 0
        self._status[ESCAPE, rows] = LEVEL
        self._sent[rows] = 0.0
        self._sent[rows, THROTTLE] = self._airframe.throttle_trim
        self.recovery[rows] = 0.0

    def look_ahead(self, own: Floats, picture: Picture, command: Floats, active: Bools) -> None:
        """Decide who flies each active aircraft until the next decision."""
        if len(self._threats) < picture.live.shape[1]:
            self._threats = np.zeros((picture.live.shape[1], *THREAT_SHAPE))
        decide(
            own,
            command,
            active,
            picture.tracks,
            picture.live,
            picture.sky,
            picture.slot,
            self._status,
            self.recovery,
            self._threats,
            self._edges,
            self._airframe,
            self._decision_dt,
            self._enforce,
        )

    def guard(self, rows: Ints, own: Floats, command: Floats, surfaces: Floats) -> None:
        """Replace the sticks of those `rows` that are in recovery or at fault, and ease any that would overload."""
        guard_sticks(
            rows,
            own,
            command,
            surfaces,
            self._sent,
            self._status,
            self.recovery,
            self._airframe,
            self._dt,
            self._decision_dt,
            self._enforce,
        )
