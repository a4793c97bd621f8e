"""The manoeuvre policy's recipe: pre-train on the fitted point mass, then finish on JSBSim."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch

from onboard.inference.bundle import Bundle
from onboard.observation.conflict import URGENCY
from sitl.fleet.point_mass import situation_size
from trainer.envs.duel import HINTS, DuelEnv
from trainer.learn.inheritance import inherit
from trainer.learn.loop import Run, Stage, steps_scale
from trainer.learn.networks import Critic
from trainer.learn.ppo import Learner, Tuning
from trainer.tasks.recipe import Recipe
from trainer.tasks.response import Response, fit_response

_FIT_SAMPLES = 300_000
_USUAL_MINUTES = 30
_FIRST_RATE = 5e-6  # of an inherited actor: it grows slowly, while the new critic learns

# One decision in five a second does almost nothing, so its worth is lost in noise. Actions are held at first.
_HELD = Tuning(
    steps=32,
    minibatch=2048,
    epochs=3,
    discount=0.99,
    trace=0.9,
    window=4,
    learning_rate=(1.5e-3, 1e-3),
    divergence=(0.03, 0.02),
    regulariser=(0.02, 0.015),
)
_BRIEF = replace(_HELD, discount=0.993, trace=0.92, learning_rate=(1e-3, 6e-4), regulariser=(0.015, 0.008))
_FREE = replace(
    _HELD,
    steps=64,
    epochs=2,
    discount=0.997,
    trace=0.96,
    window=8,
    learning_rate=(6e-4, 2e-4),
    regulariser=(0.005, 0.002),
)
_RELEARN = replace(_FREE, learning_rate=(6e-4, 3e-4), regulariser=(0.006, 0.002))
_TRUE = replace(_FREE, steps=512, epochs=3, learning_rate=(2e-4, 5e-5), regulariser=(0.002, 0.001))
# At the usual stakes a close fight would cost more than its win pays, and the policy would learn to draw.
_WARY: dict[str, Any] = {"recovery": -0.4, "conflict": -0.03, "stakes": 6.0, "hold": 2}


def plan(recipe: Recipe, device: torch.device, controller: Bundle, run: Run) -> tuple[Learner, list[Stage]]:
    learner = Learner(recipe.actor(), Critic(len(recipe.features()) + HINTS, 192), None, device)
    for network in (learner.actor, learner.critic):  # the conflict inputs are zero until it is refined
        network.get_parameter("body.0.weight").data[:, URGENCY : len(recipe.features())] = 0.0
    response = Response(situation_size(recipe.aircraft.airframe))
    point_mass = partial(DuelEnv, controller, 256, respond=response.respond, selves=24)
    jsbsim = partial(DuelEnv, controller, 24)
    held = partial(point_mass, hold=5, curriculum=True, slack_deg=(16, 9))
    stages = [
        Stage("Point mass, actions held 1 s", held, _HELD, 2_000_000, 0.1),
        Stage("Point mass, actions held 0.6 s", partial(point_mass, hold=3, slack_deg=(9, 3)), _BRIEF, 3_000_000, 0.13),
        Stage("Point mass", partial(point_mass, slack_deg=(3, 0)), _FREE, 8_000_000, 0.21),
        Stage("JSBSim", partial(jsbsim, selves=2), _TRUE, 1_200_000, 0.26),
        # Having learned to win, it learns not to lean on the monitor, which two equal pilots otherwise do constantly.
        Stage("Keeping clear, point mass", partial(point_mass, selves=100, recovery=-0.12), _FREE, 5_000_000, 0.14),
        Stage("Keeping clear, JSBSim", partial(jsbsim, selves=7, recovery=-0.12), _TRUE, 400_000, 0.08),
    ]
    if recipe.refines:
        stages = [
            Stage("Among traffic, point mass", partial(point_mass, selves=100, **_WARY), _RELEARN, 5_000_000, 0.64),
            Stage("Among traffic, JSBSim", partial(jsbsim, selves=7, **_WARY), _TRUE, 200_000, 0.26),
        ]
        inherit(learner.actor, controller)
        learner.optimiser.param_groups[0]["lr"] = _FIRST_RATE
    if "response" in run.extras:
        response.load_state_dict(run.extras["response"])
    else:
        share = recipe.minutes / _USUAL_MINUTES if recipe.minutes else steps_scale(recipe.steps, stages)
        fit_response(response, controller, round(_FIT_SAMPLES * min(share, 1.0)), recipe.seed)
        run.extras["response"] = response.state_dict()
    return learner, stages
