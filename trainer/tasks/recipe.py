"""What a run was asked to train. It is stored in the checkpoint, and a run resumes only under the same."""

from fnmatch import fnmatch
from typing import Literal

from onboard.core.settings import Positive, Settings
from onboard.observation.conflict import policy_features
from onboard.observation.control import control_features
from onboard.observation.features import Feature
from sitl.airframes import Aircraft
from trainer.learn.networks import Actor, GaussianActor, RecurrentActor

CONTROLLER = "controller"  # the folder, in a manoeuvre run, that holds a copy of the frozen controller's bundle

Task = Literal["control", "maneuver"]
Smoothing = Literal["both", "sag", "penalty", "none"]


class Recipe(Settings, frozen=True):
    task: Task
    aircraft: Aircraft
    seed: int = 0
    minutes: Positive | None = None  # of CPU time
    steps: int | None = None
    mask: tuple[str, ...] = ()  # patterns, as for file names, of the features that the actor does not see
    smoothing: Smoothing = "both"
    controller: str = ""  # the hash of the frozen controller

    def features(self) -> list[Feature]:
        return (control_features if self.task == "control" else policy_features)(self.aircraft.airframe)

    def actor(self) -> Actor:
        hidden = [f.name for f in self.features() if any(fnmatch(f.name, pattern) for pattern in self.mask)]
        return (GaussianActor if self.task == "control" else RecurrentActor)(self.features(), hidden)
