"""The cooperative team's recipe: a curriculum, and then the full task against rule intruders and its past selves."""

from dataclasses import replace
from functools import partial

import torch

from onboard.core.errors import UserError
from sitl.cooperative.observation import MATES, lateral
from trainer.envs.cooperative import CooperativeEnv
from trainer.learn.loop import Stage
from trainer.learn.matd3 import Matd3
from trainer.learn.networks import GaussianActor
from trainer.learn.ppo import Learner, Tuning
from trainer.tasks.recipe import Recipe

_EPISODES, _SELVES = 64, 8

_EARLY = Tuning(
    steps=24,
    minibatch=64,
    epochs=48,
    discount=0.98,
    trace=0.0,
    learning_rate=(1.5e-3, 1e-3),
    regulariser=(0.05, 0.05),
    noise=((0.5, 0.4, 0.3), (0.3, 0.2, 0.15)),
)
_LATE = replace(_EARLY, learning_rate=(1e-3, 1.5e-4), noise=((0.3, 0.2, 0.15), (0.2, 0.1, 0.1)))


def actor(recipe: Recipe, masked: list[str]) -> GaussianActor:
    features = recipe.features()
    return GaussianActor(features, masked, lateral(features), (1.0, -1.0, 1.0))


def plan(recipe: Recipe, device: torch.device) -> tuple[Learner, list[Stage]]:
    if device.type != "cpu":
        raise UserError("`train cooperative` runs on the CPU: leave out --device")
    team, env = recipe.actor(), partial(CooperativeEnv, recipe.aircraft.airframe, _EPISODES)
    assert isinstance(team, GaussianActor)
    return Matd3(team, 2, MATES), [
        Stage("Curriculum", partial(env, curriculum=True), _EARLY, 1_500_000, 0.35),
        Stage("Self-play", partial(env, selves=_SELVES), _LATE, 3_500_000, 0.65),
    ]
