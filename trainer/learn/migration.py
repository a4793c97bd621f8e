"""Bringing a checkpoint of an earlier format up to the present one."""

from typing import Any

import torch
from torch import Tensor

from onboard.observation.shadow import EARLY_INPUTS

# Format 2 gives the manoeuvre policy eleven conflict inputs, of scale 0.2, after its first 43.
_OLD_INPUTS, _NEW_INPUTS, _NEW_GAIN = 43, 11, 5.0
_PURSUIT_DEFAULTS = {"modes": 5, "nose_weight": 0.5}  # of format 2
_REPORT_INPUTS = 14  # of the shadow policy, after its early ones


def _from_format_1(contents: dict[str, Any]) -> None:
    """The new inputs get weights of zero, so the policy acts as it did."""
    if contents["identity"].get("task") != "maneuver":
        return
    learner = contents["learner"]
    shapes = [learner[f"{network}.body.0.weight"].shape for network in ("actor", "critic")]
    for tensors in (learner, *contents["optimiser"]["state"].values()):
        tensors.update({name: _widen(tensor, 0.0) for name, tensor in tensors.items() if tensor.shape in shapes})
    for name, value in (("actor.normalise.offset", 0.0), ("actor.normalise.gain", _NEW_GAIN)):
        learner[name] = _widen(learner[name], value)


def _from_ppo_shadow(contents: dict[str, Any]) -> None:
    """A shadow run that has a critic loses it. The inputs that it lacks are masked."""
    if contents["identity"].get("task") != "shadow" or "critic.mean" not in contents["learner"]:
        return
    learner, optimiser = contents["learner"], contents["optimiser"]
    group = optimiser["param_groups"][0]
    actor = contents["learner"] = {name: tensor for name, tensor in learner.items() if name.startswith("actor.")}
    states = {index: state for index, state in optimiser["state"].items() if index in group["params"]}
    contents["optimiser"] = {"state": states, "param_groups": [group]}
    for tensors in (actor, *states.values()):
        narrow = {name: tensor for name, tensor in tensors.items() if tensor.shape[-1:] == (EARLY_INPUTS,)}
        tensors.update({name: _widen(tensor, 0.0, EARLY_INPUTS, _REPORT_INPUTS) for name, tensor in narrow.items()})


def _widen(tensor: Tensor, value: float, after: int = _OLD_INPUTS, count: int = _NEW_INPUTS) -> Tensor:
    new = tensor.new_full((*tensor.shape[:-1], count), value)
    return torch.cat([tensor[..., :after], new, tensor[..., after:]], -1)


def _from_format_2(contents: dict[str, Any]) -> None:
    """A pursuit run keeps the defaults that it was begun with."""
    identity = contents["identity"]
    if identity.get("task") == "pursuit":
        identity |= {name: value for name, value in _PURSUIT_DEFAULTS.items() if identity.get(name) is None}
    _from_ppo_shadow(contents)


MIGRATIONS = {1: _from_format_1, 2: _from_format_2}  # each goes up by one
