"""What sets one kind of bundle apart from another in flight."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from onboard.core.layout import Floats, Ints
from onboard.inference.bundle import Bundle, Manifest
from onboard.observation.features import Feature
from onboard.pilot.policies import Maneuver

if TYPE_CHECKING:
    from onboard.pilot.pilot import Pilot


class Kind(ABC):
    """The way from a pilot's picture to its command. Tracking, allocation, the monitor and control are the pilot's."""

    mode_names: tuple[str, ...] = ()  # of a kind that flies named modes, which the log and a ground station then show

    def __init__(self, manifest: Manifest, size: int) -> None:
        self.airframe = manifest.airframe.record()

    @staticmethod
    @abstractmethod
    def features(manifest: Manifest) -> list[Feature]:
        """The inputs that the manoeuvre graph of such a bundle must have."""

    @staticmethod
    @abstractmethod
    def learned(bundle: Bundle, size: int) -> Maneuver:
        """The policy that runs that graph."""

    @abstractmethod
    def observe(self, pilot: "Pilot", own: Floats) -> None:
        """Write `pilot.policy.observation`. The picture and `pilot.followed` are up to date."""

    @abstractmethod
    def steer(self, pilot: "Pilot", own: Floats) -> None:
        """Write `pilot.command` from what the policy has just decided."""

    def guide(self, pilot: "Pilot", own: Floats, rows: Ints) -> None:  # noqa: B027
        """Bring the commands of `rows` up to date, at each control tick."""

    def reset(self, rows: Ints) -> None:  # noqa: B027
        """Forget these aircraft's flights."""

    def mode(self, row: int) -> int:
        """The place in `mode_names` of the mode that is being flown."""
        return 0
