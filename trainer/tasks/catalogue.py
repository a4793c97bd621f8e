"""Everything that can be trained, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from onboard.core.airframe import Airframe
from onboard.observation.conflict import policy_features
from onboard.observation.control import control_features
from onboard.observation.features import Feature
from onboard.observation.pursuit import pursuit_features
from onboard.observation.shadow import shadow_features
from sitl.cooperative.observation import cooperative_features
from trainer.learn.loop import Run, Stage
from trainer.learn.networks import Actor, GaussianActor, RecurrentActor
from trainer.learn.ppo import OnPolicy
from trainer.tasks import control, cooperative, maneuver, pursuit, shadow
from trainer.tasks.recipe import Recipe


@dataclass(frozen=True)
class Task:
    # The kind of bundle that a policy becomes. The shipped bundle of that name has its default controller.
    kind: str | None  # None for the controller itself, and for the cooperative team, which needs none
    features: Callable[[Airframe], list[Feature]]
    actor: Callable[[Recipe, list[str]], Actor]  # given the names of the masked features
    plan: Callable[[Recipe, torch.device, Any, Run], tuple[OnPolicy, list[Stage]]]  # given the controller's bundle


TASKS = {
    "control": Task(
        None,
        control_features,
        lambda recipe, masked: GaussianActor(recipe.features(), masked),
        lambda recipe, device, *_: control.plan(recipe, device),
    ),
    "maneuver": Task(
        "game", policy_features, lambda recipe, masked: RecurrentActor(recipe.features(), masked), maneuver.plan
    ),
    "pursuit": Task("pursuit", pursuit_features, pursuit.actor, pursuit.plan),
    "shadow": Task("shadow", shadow_features, shadow.actor, shadow.plan),
    "cooperative": Task(
        None, cooperative_features, cooperative.actor, lambda recipe, device, *_: cooperative.plan(recipe, device)
    ),
}
