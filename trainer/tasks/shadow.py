"""The shadow recipe: tune the classical follower on the point mass, then learn to correct that follower."""

from dataclasses import replace
from functools import partial

import msgspec
import numpy as np
import torch

from onboard.core.errors import UserError
from onboard.inference.bundle import Bundle
from onboard.observation.shadow import LATERAL
from onboard.pilot.policies import LearnedController
from onboard.prediction.tracker import Tracking
from onboard.shadow.settings import Shadowing
from sitl.bundles import aircraft_of
from sitl.shadow.response import measure_response
from trainer.envs.shadow import HINTS, ShadowEnv
from trainer.learn.loop import Run, Stage
from trainer.learn.networks import Actor, Critic, GaussianActor
from trainer.learn.ppo import Learner, Tuning
from trainer.tasks.law import tune
from trainer.tasks.recipe import AMENDMENTS, Recipe, amended

TRACKING = Tracking(velocity_noise_mps=0.6, jerk_mps3=1.0, max_age_s=5.0)  # for reports once a second
_TUNING_TRIALS, _TUNING_SKIES, _JSBSIM_SKIES = 120, 128, 24
_POINT_MASS_STEPS, _JSBSIM_STEPS, _USUAL_MINUTES = 9_000_000, 200_000, 6

_POINT_MASS = Tuning(
    steps=64,
    minibatch=4096,
    epochs=2,
    discount=0.985,
    trace=0.9,
    learning_rate=(1.5e-3, 2e-4),
    divergence=(0.02, 0.003),
    noise=((0.25, 0.2, 0.3), (0.08, 0.08, 0.1)),
)
_JSBSIM = replace(
    _POINT_MASS,
    steps=512,
    learning_rate=(2e-4, 3e-5),
    divergence=(0.003, 0.001),
    noise=(_POINT_MASS.noise[1], _POINT_MASS.noise[1]),
)


def actor(recipe: Recipe, masked: list[str]) -> Actor:
    return GaussianActor(recipe.features(), masked, LATERAL, signs=(-1.0, 1.0, 1.0))


def _prepare(recipe: Recipe, controller: Bundle, run: Run) -> None:
    """Tune the classical follower, with less effort in a short run."""
    steps_share = (recipe.steps or np.inf) / (_POINT_MASS_STEPS + _JSBSIM_STEPS)
    share = min(recipe.minutes / _USUAL_MINUTES if recipe.minutes else steps_share, 1.0)
    shadowing = Shadowing(measure_response(aircraft_of(controller), LearnedController(controller)))
    manifest = msgspec.structs.replace(controller.manifest, tracking=TRACKING, shadow=shadowing)
    if trials := round(_TUNING_TRIALS * share):
        make_env = partial(ShadowEnv, controller, size=_TUNING_SKIES, seed=recipe.seed, point_mass=True, varied=0.0)
        manifest = tune(manifest, make_env, trials)
    run.extras[AMENDMENTS] = msgspec.to_builtins({"tracking": manifest.tracking, "shadow": manifest.shadow})


def plan(recipe: Recipe, device: torch.device, controller: Bundle, run: Run) -> tuple[Learner, list[Stage]]:
    airframe = recipe.aircraft.airframe
    if airframe.size != "small":
        raise UserError(
            f"the shadow task is for a small airframe, and the controller in --bundle flies the {airframe.name}"
        )
    learner = Learner(recipe.actor(), Critic(len(recipe.features()) + HINTS), None, device)
    if AMENDMENTS not in run.extras:
        _prepare(recipe, controller, run)
    env = partial(ShadowEnv, controller, amended(controller.manifest, run.extras))
    return learner, [
        Stage("Point mass", partial(env, 512, point_mass=True), _POINT_MASS, _POINT_MASS_STEPS, 0.75),
        Stage("JSBSim", partial(env, _JSBSIM_SKIES), _JSBSIM, _JSBSIM_STEPS, 0.25),
    ]
