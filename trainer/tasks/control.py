"""The controller's recipe."""

from dataclasses import replace
from functools import partial

import torch

from onboard.core.layout import SURFACE_SIZE
from trainer.envs.control import HINTS, STICK_LAG_S, ControlEnv
from trainer.learn.loop import Stage
from trainer.learn.networks import Critic
from trainer.learn.ppo import Learner, Tuning
from trainer.learn.smoothness import Smoothing, Smoothness
from trainer.tasks.recipe import Recipe

STEPS = 5_000_000
ENVIRONMENTS = 32  # in each shard
TUNING = Tuning(
    steps=256,
    minibatch=2048,
    epochs=4,
    discount=0.99,
    trace=0.95,
    learning_rate=(2e-3, 1e-4),
    divergence=(0.04, 0.004),
    noise=((0.25, 0.25, 0.3, 0.6), (0.04, 0.04, 0.1, 0.2)),
)
_SMOOTHING = {
    "both": Smoothing(),
    "sag": Smoothing(penalty=0.0),
    "penalty": Smoothing(gradient=0.0),
    "none": Smoothing(gradient=0.0, penalty=0.0),
}


def stick_lag_s(recipe: Recipe) -> float:
    return STICK_LAG_S if recipe.stick_lag_s is None else recipe.stick_lag_s


def plan(recipe: Recipe, device: torch.device) -> tuple[Learner, list[Stage]]:
    inputs = len(recipe.features())
    smoothing = _SMOOTHING[recipe.smoothing]
    if recipe.aircraft.airframe.size == "small":  # it rolls far more quickly, and every gust shakes it
        smoothing = replace(smoothing, bound=0.5, first_multiplier=0.04)
    smoothness = Smoothness(inputs, SURFACE_SIZE, smoothing)
    learner = Learner(recipe.actor(), Critic(inputs + HINTS), smoothness, device)
    lag_s, adaptive = stick_lag_s(recipe), bool(recipe.adaptive_speed)
    make_env = partial(ControlEnv, recipe.aircraft, ENVIRONMENTS, probes=2, stick_lag_s=lag_s, adaptive_speed=adaptive)
    return learner, [Stage("Control, on JSBSim", make_env, TUNING, STEPS)]
