"""Bringing a checkpoint of an earlier format up to the present one."""

from typing import Any

import torch
from torch import Tensor

# Format 2 gives the manoeuvre policy eleven conflict inputs, of scale 0.2, after its first 43.
_OLD_INPUTS, _NEW_INPUTS, _NEW_GAIN = 43, 11, 5.0


def from_format_1(contents: dict[str, Any]) -> None:
    """The new inputs get weights of zero, so the policy acts as it did."""
    if contents["identity"].get("task") != "maneuver":
        return
    learner = contents["learner"]
    shapes = [learner[f"{network}.body.0.weight"].shape for network in ("actor", "critic")]
    for tensors in (learner, *contents["optimiser"]["state"].values()):
        tensors.update({name: _widen(tensor, 0.0) for name, tensor in tensors.items() if tensor.shape in shapes})
    for name, value in (("actor.normalise.offset", 0.0), ("actor.normalise.gain", _NEW_GAIN)):
        learner[name] = _widen(learner[name], value)


def _widen(tensor: Tensor, value: float) -> Tensor:
    new = tensor.new_full((*tensor.shape[:-1], _NEW_INPUTS), value)
    return torch.cat([tensor[..., :_OLD_INPUTS], new, tensor[..., _OLD_INPUTS:]], -1)
