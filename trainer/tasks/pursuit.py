"""The pursuit policy's recipe: pre-train on the fitted point mass, then finish on JSBSim."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from onboard.guidance.pursuit import Mode
from onboard.inference.bundle import Bundle
from sitl.fleet.point_mass import situation_size
from trainer.envs.tracking import NOSE_WEIGHT, TrackingEnv, hint_count
from trainer.learn.loop import Run, Stage, steps_scale
from trainer.learn.networks import Actor, ChoiceActor, Critic
from trainer.learn.ppo import Learner, Tuning
from trainer.tasks.recipe import Recipe
from trainer.tasks.response import GAMES, Response, fit, recorded

ACTOR_WIDTHS, CRITIC_WIDTHS = (256, 256, 128), (512, 256, 128)
FIT_SAMPLES = 240_000
POINT_MASS_GAMES, HOLD = 256, 5  # in each shard; and the decisions for which a mode is held at first
_USUAL_MINUTES = 10

# One decision in five a second does almost nothing, so its worth is lost in noise. Modes are held at first.
HELD = Tuning(
    steps=32,
    minibatch=1024,
    epochs=3,
    discount=0.985,
    trace=0.9,
    learning_rate=(1e-3, 4e-4),
    divergence=(0.03, 0.015),
    regulariser=(0.03, 0.008),
)
_BRIEF = replace(
    HELD, steps=64, minibatch=2048, discount=0.992, trace=0.93, learning_rate=(5e-4, 1e-4), regulariser=(0.006, 0.001)
)
_TRUE = replace(_BRIEF, steps=256, learning_rate=(5e-5, 2e-5), divergence=(0.004, 0.002), regulariser=(0.001, 0.001))


def actor(recipe: Recipe, masked: list[str]) -> Actor:
    return ChoiceActor(recipe.features(), masked, ACTOR_WIDTHS, recipe.modes or len(Mode))


def record(bundle: Bundle, samples: int, seed: int) -> tuple[Tensor, Tensor]:
    """Games in still air in which each mode is flown, for moments in some and for long stretches in others."""
    env, rng = TrackingEnv(bundle, GAMES, seed, windy=False), np.random.default_rng(seed)

    def flying() -> Iterator[None]:
        restlessness, modes = np.geomspace(0.01, 0.5, GAMES)[:, None], np.zeros((GAMES, 1), np.int64)
        while True:
            modes = np.where(rng.random(modes.shape) < restlessness, rng.integers(len(Mode), size=modes.shape), modes)
            env.step(modes)
            yield

    return recorded(bundle, env.match, flying(), samples)


def plan(recipe: Recipe, device: torch.device, controller: Bundle, run: Run) -> tuple[Learner, list[Stage]]:
    critic = Critic(len(recipe.features()) + hint_count(controller), CRITIC_WIDTHS)
    learner, response = (
        Learner(recipe.actor(), critic, None, device),
        Response(situation_size(recipe.aircraft.airframe)),
    )
    nose_weight = NOSE_WEIGHT if recipe.nose_weight is None else recipe.nose_weight
    point_mass = partial(TrackingEnv, controller, POINT_MASS_GAMES, respond=response.respond, nose_weight=nose_weight)
    jsbsim = partial(TrackingEnv, controller, GAMES, nose_weight=nose_weight)
    stages = [
        Stage("Point mass, modes held 1 s", partial(point_mass, hold=HOLD), HELD, 1_500_000, 0.42),
        Stage("Point mass, modes held 0.6 s", partial(point_mass, hold=3), _BRIEF, 1_000_000, 0.22),
        Stage("JSBSim, modes held 0.6 s", partial(jsbsim, hold=3), _TRUE, 80_000, 0.14),
    ]
    if "response" in run.extras:
        response.load_state_dict(run.extras["response"])
    else:
        share = recipe.minutes / _USUAL_MINUTES if recipe.minutes else steps_scale(recipe.steps, stages)
        fit(response, *record(controller, round(FIT_SAMPLES * min(share, 1.0)), recipe.seed))
        run.extras["response"] = response.state_dict()
    return learner, stages
