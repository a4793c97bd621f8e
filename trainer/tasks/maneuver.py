"""The manoeuvre policy's recipe: pre-train on the fitted point mass, then finish on JSBSim."""

from dataclasses import replace
from functools import partial

import torch

from onboard.inference.bundle import Bundle
from trainer.envs.duel import HINTS, DuelEnv
from trainer.learn.loop import Run, Stage
from trainer.learn.networks import Critic
from trainer.learn.ppo import Learner, Tuning
from trainer.tasks.recipe import Recipe
from trainer.tasks.response import Response, fit_response

POINT_MASS_STEPS, JSBSIM_STEPS = 50_000_000, 2_000_000
_FIT_SAMPLES = 400_000
_USUAL_MINUTES = 30
_POINT_MASS = Tuning(
    steps=64,
    minibatch=4096,
    epochs=2,
    discount=0.997,
    trace=0.96,
    window=8,
    learning_rate=(1e-3, 2e-4),
    divergence=(0.02, 0.01),
    regulariser=(0.02, 0.002),
)
_JSBSIM = replace(
    _POINT_MASS, steps=512, epochs=3, learning_rate=(2e-4, 5e-5), divergence=(0.01, 0.003), regulariser=(0.002, 0.001)
)


def plan(recipe: Recipe, device: torch.device, controller: Bundle, run: Run) -> tuple[Learner, list[Stage]]:
    learner = Learner(recipe.actor(), Critic(len(recipe.features()) + HINTS, 192), None, device)
    if "response" not in run.extras:
        share = (
            recipe.minutes / _USUAL_MINUTES if recipe.minutes else (recipe.steps or POINT_MASS_STEPS) / POINT_MASS_STEPS
        )
        samples = round(_FIT_SAMPLES * min(share, 1.0) ** 0.75)
        run.extras["response"] = fit_response(controller, samples, recipe.seed).state_dict()
    respond = Response.restore(run.extras["response"]).respond
    point_mass = partial(DuelEnv, controller, 256, respond=respond, selves=32)
    return learner, [
        Stage("Manoeuvre, on the point mass", point_mass, _POINT_MASS, POINT_MASS_STEPS, 0.72),
        Stage("Manoeuvre, on JSBSim", partial(DuelEnv, controller, 24, selves=3), _JSBSIM, JSBSIM_STEPS, 0.22),
    ]
