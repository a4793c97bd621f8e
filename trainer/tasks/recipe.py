"""What a run was asked to train. It is stored in the checkpoint, and a run resumes only under the same."""

from fnmatch import fnmatch
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from onboard.core import settings
from onboard.core.errors import UserError
from onboard.core.settings import NonNegative, Positive, Settings, Share
from onboard.inference.bundle import Manifest
from onboard.observation.features import Feature
from sitl.airframes import Aircraft
from trainer.learn.networks import Actor

if TYPE_CHECKING:
    from trainer.tasks.catalogue import Task

CONTROLLER = "controller"  # the folder, in a policy's run, that holds a copy of the frozen controller's bundle
AMENDMENTS = "amendments"  # the entry, in a run's extras, with the fields that its bundle's manifest takes from the run

Smoothing = Literal["both", "sag", "penalty", "none"]


def amended(manifest: Manifest, extras: dict[str, Any]) -> Manifest:
    """The controller's manifest, with what a policy's run has settled. Its last policy's settings are dropped."""
    fields = msgspec.to_builtins(manifest) | {"shadow": None} | extras.get(AMENDMENTS, {})
    return settings.convert(fields, Manifest, "the run's checkpoint")


class Recipe(Settings, frozen=True):
    task: str  # a name in `trainer.tasks.catalogue`
    aircraft: Aircraft
    seed: int = 0
    minutes: Positive | None = None  # of CPU time
    steps: int | None = None
    mask: tuple[str, ...] = ()  # patterns, as for file names, of the features that the actor does not see
    smoothing: Smoothing = "both"
    controller: str = ""  # the hash of the frozen controller

    # A field that is added takes None as its default, so that earlier runs resume.
    modes: int | None = None  # how many of the pursuit modes the policy chooses from
    nose_weight: Share | None = None  # k, in the pursuit reward
    stick_lag_s: NonNegative | None = None  # the time constant of the filter on the controller's outputs
    adaptive_speed: bool | None = None  # whether the controller's speed counts for more as its heading comes right
    refines: str | None = None  # the hash of the manoeuvre policy that the run starts from

    def definition(self) -> Task:
        from trainer.tasks.catalogue import TASKS  # whose plans take a recipe

        if self.task not in TASKS:
            raise UserError(f"no task {self.task!r}: this release trains {', '.join(TASKS)}")
        return TASKS[self.task]

    def features(self) -> list[Feature]:
        return self.definition().features(self.aircraft.airframe)

    def actor(self) -> Actor:
        hidden = [f.name for f in self.features() if any(fnmatch(f.name, pattern) for pattern in self.mask)]
        return self.definition().actor(self, hidden)
