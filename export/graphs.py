"""An actor as an ONNX graph, and the proof that the two agree."""

import copy
import logging
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from onboard.inference.graph import Graph
from trainer.learn.networks import Actor

_SEQUENCES, _SEQUENCE_STEPS = 16, 3000  # as long as the longest game


def port_names(actor: Actor) -> tuple[list[str], list[str]]:
    if actor.memory_size:
        return ["observation", "memory"], [actor.output, "next_memory"]
    return ["observation"], [actor.output]


def to_onnx(actor: Actor) -> bytes:
    """The deterministic policy, with the normaliser folded into its first layer, for any batch size."""
    folded = copy.deepcopy(actor).eval()
    first, normalise = folded.body[0], folded.normalise
    assert isinstance(first, nn.Linear)
    with torch.no_grad():
        first.weight.mul_(normalise.gain)
        first.bias.sub_(first.weight @ normalise.offset)
    folded.set_submodule("normalise", nn.Identity())
    inputs, outputs = port_names(actor)
    examples = (torch.zeros(2, len(normalise.gain)), torch.zeros(2, actor.memory_size))[: len(inputs)]
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            folded,
            examples,
            input_names=inputs,
            output_names=outputs,
            dynamic_shapes=[{0: batch} for _ in inputs],
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]  # stack traces, with the paths of the machine that exported it
    return bytes(model.SerializeToString())


@torch.no_grad()
def compare(actor: Actor, model: bytes) -> tuple[float, dict[str, list[list[float]]]]:
    """The largest difference from PyTorch over whole sequences, and PyTorch's last step as self-test vectors.

    Each side carries its own memory, so that errors can build up as they would in flight.
    """
    inputs, outputs = port_names(actor)
    binding, generator = Graph(model).bind(_SEQUENCES), torch.Generator().manual_seed(0)
    gain, offset = actor.normalise.gain, actor.normalise.offset
    scale = torch.where(gain > 0, 1 / gain, 1.0)
    wander = torch.randn(_SEQUENCES, len(gain), generator=generator)
    memory = torch.zeros(_SEQUENCES, actor.memory_size)
    errors, ports = [], {}
    for _ in range(_SEQUENCE_STEPS):
        wander = 0.9 * wander + 0.44 * torch.randn(wander.shape, generator=generator)
        given = (offset + wander * scale, memory)[: len(inputs)]
        result: Tensor | tuple[Tensor, ...] = actor(*given)
        ports = dict(zip(inputs + outputs, given + (result if isinstance(result, tuple) else (result,)), strict=True))
        binding.buffers["observation"][:] = given[0].numpy()
        binding.run()
        errors += [np.abs(binding.buffers[name] - ports[name].numpy()).max() for name in outputs]
        if actor.memory_size:
            memory, binding.buffers["memory"][:] = ports["next_memory"], binding.buffers["next_memory"]
    return float(np.max(errors)), {name: values[:2].tolist() for name, values in ports.items()}
