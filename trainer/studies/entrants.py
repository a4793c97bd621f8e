"""Who can play in a study."""

from dataclasses import dataclass, replace
from functools import partial

from onboard.allocation.allocators import Allocator, make_allocator
from onboard.inference.bundle import Bundle
from onboard.pilot.pilot import Pilot
from onboard.pilot.policies import LearnedController
from sitl.allocation import EVERY_ALLOCATOR
from sitl.game.match import Team
from trainer.baselines.recipe import Baseline, Method
from trainer.studies.store import digest
from trainer.studies.study import Study


@dataclass(frozen=True)
class Entrant:
    """The study's bundle under `allocator`, unless one of the other fields replaces a part of it."""

    allocator: str | Allocator | None  # MAPPO and QMIX have none
    bundle: Bundle | None = None
    controller: Bundle | None = None
    method: Method | None = None
    trained: bool = True

    def baseline(self, study: Study, size: int, training: int) -> Baseline:
        """The recipe of this entrant's `training`-th seed."""
        assert self.method is not None
        size, controller = 1 if self.method == "flat" else size, study.bundle.manifest.control.sha256
        return Baseline(self.method, size, controller, study.seed + training, study.minutes, study.steps)

    def team(self, study: Study, size: int, training: int = 0) -> tuple[Team, list[object]]:
        """The team, and plain data that tells it from any other. A baseline must have been trained."""
        bundle, allocator = self.bundle or study.bundle, self.allocator
        if isinstance(allocator, str):
            allocator = make_allocator(allocator, bundle.manifest.airframe, EVERY_ALLOCATOR)
        identity: list[object] = [digest(bundle.manifest), size, repr(allocator)]
        if self.method is not None:
            from trainer.baselines.agents import NO_ALLOCATION
            from trainer.baselines.learned import Learned, weights_hash

            baseline, runs = self.baseline(study, size, training), study.out / "runs" if self.trained else None
            refit = partial(Learned, baseline, runs, bundle.manifest)
            identity += [baseline, runs and weights_hash(baseline, runs)]
            return Team(bundle, size, allocator or NO_ALLOCATION, refit=refit), identity
        assert allocator is not None
        team = Team(bundle, size, allocator)
        if self.controller is not None:
            return replace(team, refit=partial(_control_by, self.controller)), [
                *identity,
                digest(self.controller.manifest),
            ]
        return team, identity


def _control_by(bundle: Bundle, pilot: Pilot) -> None:
    pilot.controller = LearnedController(bundle)
