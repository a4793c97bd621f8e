"""The learners that the score game's studies compare: training one, and flying it."""

import math
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
import torch

from onboard.core.layout import SURFACE_SIZE, Bools, Floats
from onboard.core.settings import Positive, Settings
from onboard.guidance.pursuit import Mode
from onboard.inference.bundle import Bundle
from onboard.observation.pursuit import pursuit_features
from onboard.pilot.pilot import Pilot
from sitl.tracking.choosers import Chooser
from trainer.baselines.dqn import DoubleDqn
from trainer.baselines.recipe import run_folder
from trainer.baselines.surfaces import POSITIONS, Sticks, SurfaceEnv
from trainer.envs.tracking import NOSE_WEIGHT, TrackingEnv, hint_count
from trainer.learn import checkpoint
from trainer.learn.loop import SHARDS, Run, Stage
from trainer.learn.networks import ChoiceActor, Critic
from trainer.learn.ppo import Learner
from trainer.tasks.pursuit import ACTOR_WIDTHS, CRITIC_WIDTHS, HELD, HOLD, POINT_MASS_GAMES
from trainer.tasks.response import GAMES, Response, keep_to

_TUNING = {
    "ppo": HELD,
    "dqn": replace(HELD, steps=4, minibatch=256, learning_rate=(3e-4, 1e-4)),
    "surfaces": replace(HELD, steps=128, discount=0.99, trace=0.95, regulariser=(0.01, 0.001)),
}


class Contender(Settings, frozen=True):
    method: Literal["ppo", "dqn", "surfaces"] = "ppo"
    modes: int = len(Mode)
    nose_weight: float = NOSE_WEIGHT
    controller: str = ""  # the hash of the frozen controller
    seed: int = 0
    minutes: Positive | None = None  # of CPU time
    steps: int | None = None

    def folder(self, runs: Path) -> Path:
        name = f"pursuit-{self.method}-{self.modes}modes-k{self.nose_weight:g}"
        return run_folder(runs, name, self.minutes, self.steps, self.seed, self.controller)

    def untrained(self, bundle: Bundle) -> Learner:
        torch.set_num_threads(1)
        torch.manual_seed(self.seed)
        features = pursuit_features(bundle.manifest.airframe)
        if self.method == "dqn":
            return DoubleDqn(features, self.modes)
        outputs = (len(POSITIONS), SURFACE_SIZE) if self.method == "surfaces" else (self.modes, 1)
        critic = Critic(len(features) + hint_count(bundle), CRITIC_WIDTHS)
        return Learner(ChoiceActor(features, (), ACTOR_WIDTHS, *outputs), critic, None, torch.device("cpu"))


def train_contender(bundle: Bundle, response: Response | None, runs: Path, contender: Contender) -> dict[str, Any]:
    """Train or resume it, as in the shipped recipe's first stage. Sticks need JSBSim: the point mass has none."""
    weighted: dict[str, Any] = {"nose_weight": contender.nose_weight}
    tuning, games = _TUNING[contender.method], GAMES if contender.method == "surfaces" else POINT_MASS_GAMES
    if contender.steps:  # one rollout must not overspend a small budget
        games = min(games, math.ceil(contender.steps / (SHARDS * tuning.steps)))
    make_env: Any = partial(SurfaceEnv, bundle, games, **weighted)
    if contender.method != "surfaces":
        assert response is not None
        make_env = partial(TrackingEnv, bundle, games, respond=response.respond, hold=HOLD, **weighted)
    stage = Stage(contender.method, make_env, tuning, contender.steps or 1)
    with closing(Run(contender.folder(runs), msgspec.to_builtins(contender))) as run:
        if response is not None and contender.method != "surfaces":
            keep_to(run, response)
        run.train(contender.untrained(bundle), [stage], 1.0, contender.minutes, 1)
    return vars(run.tally)


class Trained(Chooser):
    """A contender's likeliest, or best valued, choice at every decision."""

    def __init__(self, contender: Contender, runs: Path, bundle: Bundle, size: int, seed: int) -> None:
        super().__init__(bundle.manifest.airframe, size)
        learner = contender.untrained(bundle)
        learner.load_state_dict(checkpoint.load(contender.folder(runs))["learner"])
        self._actor = learner.actor
        self.sticks = Sticks(bundle.manifest, size) if contender.method == "surfaces" else None

    @torch.no_grad()
    def decide(self, fresh: Bools, steps: Floats) -> None:
        choices = self._actor.sample(self._actor(torch.from_numpy(self.observation)), torch.zeros(())).numpy()
        if self.sticks:
            self.sticks.give(choices)
        else:
            self.modes[:] = choices[:, 0]


def refit(pilot: Pilot) -> None:
    """A contender that moves the sticks takes the controller's place."""
    assert isinstance(pilot.policy, Trained)
    pilot.controller = pilot.policy.sticks or pilot.controller
