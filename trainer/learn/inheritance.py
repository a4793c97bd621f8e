"""Starting an actor from the weights of an exported one."""

import onnx
import torch
from torch import nn

from onboard.core.errors import UserError
from onboard.inference.bundle import Bundle
from trainer.learn.networks import Actor


def inherit(actor: Actor, bundle: Bundle) -> None:
    """Make `actor` act as the bundle's policy does. Inputs that the bundle lacks get weights of zero."""
    file = bundle.path / "maneuver.onnx"
    weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in onnx.load(file).graph.initializer}
    if weights.keys() != dict(actor.named_parameters()).keys():
        raise UserError(f"{file} does not hold the network that this task trains")
    gain, offset = actor.normalise.gain.cpu(), actor.normalise.offset.cpu()
    first = nn.functional.pad(weights["body.0.weight"], (0, len(gain) - weights["body.0.weight"].shape[1]))
    # Export folded the normaliser into the first layer.
    weights["body.0.weight"] = torch.where(gain > 0, first / gain, 0.0)
    weights["body.0.bias"] += first @ offset
    actor.load_state_dict(weights, strict=False)
