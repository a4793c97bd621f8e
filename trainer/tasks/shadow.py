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
from trainer.envs.shadow import ShadowEnv
from trainer.learn.loop import Run, Stage
from trainer.learn.networks import Actor, GaussianActor
from trainer.learn.ppo import OnPolicy, Tuning
from trainer.shadow.adjoint import Adjoint
from trainer.shadow.learner import UNFINISHED, PathLearner
from trainer.shadow.together import Together
from trainer.tasks.law import tune
from trainer.tasks.recipe import AMENDMENTS, Recipe, amended

TRACKING = Tracking(velocity_noise_mps=0.6, jerk_mps3=1.0, max_age_s=5.0)  # for reports once a second
_TUNING_TRIALS, _TUNING_SKIES, _JSBSIM_SKIES, _BESIDE_SKIES = 120, 128, 32, 8
_POINT_MASS_STEPS, _JSBSIM_STEPS, _USUAL_MINUTES = 7_000_000, 2_600_000, 12

_POINT_MASS = Tuning(
    steps=80,
    minibatch=2048,
    epochs=2,
    discount=0.97,
    trace=1.0,
    least_steps=UNFINISHED + 4,
    learning_rate=(1e-3, 2e-4),
    noise=((0.05, 0.05, 0.05), (0.02, 0.02, 0.02)),
)
_JSBSIM = replace(_POINT_MASS, learning_rate=(3e-4, 2e-5), noise=(_POINT_MASS.noise[1], _POINT_MASS.noise[1]))


def actor(recipe: Recipe, masked: list[str]) -> Actor:
    return GaussianActor(recipe.features(), masked, LATERAL, signs=(-1.0, 1.0, 1.0))


def _prepare(recipe: Recipe, controller: Bundle, run: Run) -> None:
    """Tune the classical follower, with less effort in a short run. Only a full run's policy flies by default."""
    steps_share = (recipe.steps or np.inf) / (_POINT_MASS_STEPS + _JSBSIM_STEPS)
    share = min(recipe.minutes / _USUAL_MINUTES if recipe.minutes else steps_share, 1.0)
    response = measure_response(aircraft_of(controller), LearnedController(controller))
    shadowing = Shadowing(response, follower="learned" if share == 1.0 else "classical")
    manifest = msgspec.structs.replace(controller.manifest, tracking=TRACKING, shadow=shadowing)
    if trials := round(_TUNING_TRIALS * share):
        make_env = partial(ShadowEnv, controller, size=_TUNING_SKIES, seed=recipe.seed, point_mass=True, varied=0.0)
        manifest = tune(manifest, make_env, trials)
    run.extras[AMENDMENTS] = msgspec.to_builtins({"tracking": manifest.tracking, "shadow": manifest.shadow})


def plan(recipe: Recipe, device: torch.device, controller: Bundle, run: Run) -> tuple[OnPolicy, list[Stage]]:
    airframe = recipe.aircraft.airframe
    if airframe.size != "small":
        raise UserError(
            f"the shadow task is for a small airframe, and the controller in --bundle flies the {airframe.name}"
        )
    actor = recipe.actor()
    if AMENDMENTS not in run.extras:
        _prepare(recipe, controller, run)
    manifest = amended(controller.manifest, run.extras)
    env = partial(ShadowEnv, controller, manifest)
    both = partial(env, _JSBSIM_SKIES, varied=0.25), partial(env, _BESIDE_SKIES, point_mass=True)
    return PathLearner(actor, Adjoint(manifest, recipe.aircraft), device), [
        Stage("Point mass", partial(env, 64, point_mass=True), _POINT_MASS, _POINT_MASS_STEPS, 0.3),
        Stage("JSBSim", partial(Together, both), _JSBSIM, _JSBSIM_STEPS, 0.7),
    ]
