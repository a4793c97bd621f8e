"""Actors and critics."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from onboard.core.layout import COMMAND_SIZE
from onboard.guidance.actions import LOGIT_SIZE
from onboard.observation.control import LATERAL
from onboard.observation.features import Feature

WIDTH = 128
_STICK_SIGNS = (-1.0, 1.0, -1.0, 1.0)  # in a mirror, aileron and rudder change sign


def mlp(*widths: int, last_gain: float | None = None) -> nn.Sequential:
    """ReLU layers with orthogonal weights. With `last_gain`, the last layer is linear."""
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise(widths)):
        gain = last_gain if index == len(widths) - 2 else None
        linear = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(linear.weight, gain or math.sqrt(2))
        nn.init.zeros_(linear.bias)
        layers += [linear] if gain else [linear, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _precise_last(layers: nn.Sequential, values: Tensor) -> Tensor:
    """Hidden layers may run in bfloat16, whose errors average out. An output needs more digits than that has."""
    *hidden, last = layers
    # On more axes than two a layer's output is a view, and a ReLU in place then copies its gradient twice.
    rows: Tensor = values.flatten(0, -2)
    for layer in hidden:
        rows = layer.forward(rows)
    if rows.dtype == torch.float32:
        rows = last.forward(rows)
    else:
        with torch.autocast("cpu", enabled=False):
            rows = last.forward(rows.float())
    return torch.unflatten(rows, 0, values.shape[:-1])


class Normaliser(nn.Module):
    """Fixed offsets and scales from the features. A masked feature becomes zero."""

    offset: Tensor
    gain: Tensor

    def __init__(self, features: Sequence[Feature], masked: Collection[str] = ()) -> None:
        super().__init__()
        self.register_buffer("offset", torch.tensor([f.offset for f in features]))
        self.register_buffer("gain", torch.tensor([0.0 if f.name in masked else 1 / f.scale for f in features]))

    def forward(self, observation: Tensor) -> Tensor:
        return (observation - self.offset) * self.gain


class Actor(nn.Module, ABC):
    """`forward` is the deterministic policy that is exported. The other methods take normalised inputs."""

    body: nn.Sequential  # export folds the normaliser into its first layer
    memory_size = 0
    output = "action"  # its name in the graph

    def __init__(self, features: Sequence[Feature], masked: Collection[str]) -> None:
        super().__init__()
        self.normalise = Normaliser(features, masked)

    def forward(self, observation: Tensor) -> Any:
        return self.body(self.normalise(observation))

    def unroll(self, inputs: Tensor, memory: Tensor, fresh: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs for (time, batch) inputs, and the memory after the last."""
        return _precise_last(self.body, inputs), memory

    def constrain_gradients(self) -> None:
        """Called between the backward pass and the optimiser's step."""

    @abstractmethod
    def draws(self, shape: Sequence[int], generator: torch.Generator) -> Tensor: ...

    @abstractmethod
    def sample(self, outputs: Tensor, draws: Tensor) -> Tensor: ...

    @abstractmethod
    def log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor: ...

    @abstractmethod
    def regulariser(self, outputs: Tensor) -> Tensor: ...


class GaussianActor(Actor):
    """By default the controller. Its exploration noise follows a schedule, and is not learned.

    In a mirror the features named in `lateral` change sign, and each output is multiplied by its entry in `signs`.
    """

    noise: Tensor

    def __init__(
        self,
        features: Sequence[Feature],
        masked: Collection[str] = (),
        lateral: Collection[str] = LATERAL,
        signs: Sequence[float] = _STICK_SIGNS,
    ) -> None:
        super().__init__(features, masked)
        self.body = mlp(len(features), WIDTH, WIDTH, len(signs), last_gain=0.01)
        self.register_buffer("noise", torch.ones(len(signs)))
        self._input_signs = [-1.0 if feature.name in lateral else 1.0 for feature in features]
        self._output_signs = [[sign] for sign in signs]
        self._mirror([parameter.data for parameter in self.parameters()])

    def constrain_gradients(self) -> None:
        self._mirror([parameter.grad for parameter in self.parameters() if parameter.grad is not None])

    def _mirror(self, tensors: list[Tensor]) -> None:
        """Make each hidden layer's second half the mirror image of its first, so that a left turn teaches a right one.

        The last bias stays free, to trim an airframe that is not symmetric.
        """
        first, first_bias, second, second_bias, last, _ = tensors
        half = WIDTH // 2
        first.lerp_(first.roll(half, 0) * first.new_tensor(self._input_signs), 0.5)
        second.lerp_(second.roll((half, half), (0, 1)), 0.5)
        last.lerp_(last.roll(half, 1) * last.new_tensor(self._output_signs), 0.5)
        for bias in (first_bias, second_bias):
            bias.lerp_(bias.roll(half), 0.5)

    def draws(self, shape: Sequence[int], generator: torch.Generator) -> Tensor:
        return torch.randn(*shape, len(self.noise), generator=generator) * self.noise

    def sample(self, outputs: Tensor, draws: Tensor) -> Tensor:
        return outputs + draws

    def log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor:
        return -0.5 * ((actions - outputs) / self.noise).square().sum(-1)

    def regulariser(self, outputs: Tensor) -> Tensor:
        """Beyond a stick's stop, noise has no effect and the policy could never come back."""
        return (outputs.abs() - 1.0).relu().square().sum(-1)


class CategoricalActor(Actor):
    """Its logits are `head_count` sets of `choices`, and an action is one choice from each."""

    output = "logits"
    head_count: int
    choices: int

    def draws(self, shape: Sequence[int], generator: torch.Generator) -> Tensor:
        """Gumbel noise: the largest of logit + draw is a sample."""
        return -(-torch.rand(*shape, self.head_count * self.choices, generator=generator).log()).log()

    def sample(self, outputs: Tensor, draws: Tensor) -> Tensor:
        return self._by_head(outputs + draws).argmax(-1)

    def log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor:
        return self._by_head(outputs).log_softmax(-1).gather(-1, actions.unsqueeze(-1)).sum((-1, -2))

    def regulariser(self, outputs: Tensor) -> Tensor:
        """Negative entropy."""
        log_odds = self._by_head(outputs).log_softmax(-1)
        return (log_odds.exp() * log_odds).sum((-1, -2))

    def _by_head(self, logits: Tensor) -> Tensor:
        return torch.unflatten(logits, -1, (self.head_count, self.choices))


class RecurrentActor(CategoricalActor):
    """The manoeuvre policy: two layers, a GRU, and a head for each of heading, altitude and speed."""

    memory_size = WIDTH
    head_count, choices = COMMAND_SIZE, LOGIT_SIZE // COMMAND_SIZE

    def __init__(self, features: Sequence[Feature], masked: Collection[str] = ()) -> None:
        super().__init__(features, masked)
        self.body = mlp(len(features), WIDTH, WIDTH)
        self.gru = nn.GRUCell(WIDTH, WIDTH)
        self.heads = mlp(WIDTH, LOGIT_SIZE, last_gain=0.01)

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        seen = self.body(self.normalise(observation))
        memory = self.gru(seen, memory)
        return self.heads(seen + memory), memory

    def unroll(self, inputs: Tensor, memory: Tensor, fresh: Tensor) -> tuple[Tensor, Tensor]:
        seen, memories = self.body(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2]), []
        for step, keep in zip(seen, (~fresh).unsqueeze(-1), strict=True):
            memory = self.gru(step, memory.to(seen.dtype) * keep)
            memories.append(memory)
        return self.heads(seen + torch.stack(memories)).float(), memory.float()


class ChoiceActor(CategoricalActor):
    """Layers of `widths`, without a memory."""

    def __init__(
        self, features: Sequence[Feature], masked: Collection[str], widths: Sequence[int], choices: int, heads: int = 1
    ) -> None:
        super().__init__(features, masked)
        self.head_count, self.choices = heads, choices
        self.body = mlp(len(features), *widths, heads * choices, last_gain=0.01)


class Critic(nn.Module):
    """Regresses a discounted sum, in units of that sum's running spread (value normalisation)."""

    mean: Tensor
    spread: Tensor

    def __init__(self, inputs: int, width: int | Sequence[int] = WIDTH) -> None:
        """One `width` is that of two layers."""
        super().__init__()
        self.body = mlp(inputs, *((width, width) if isinstance(width, int) else width), 1, last_gain=0.1)
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("spread", torch.ones(()))

    def forward(self, inputs: Tensor) -> Tensor:
        value: Tensor = _precise_last(self.body, inputs).squeeze(-1) * self.spread + self.mean
        return value

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        error: Tensor = (self(inputs) - targets) / self.spread
        return error.square()

    @torch.no_grad()
    def rescale(self, targets: Tensor) -> None:
        """Follow the targets' mean and spread, and leave every prediction as it was."""
        mean, spread = self.mean.lerp(targets.mean(), 0.05), self.spread.lerp(targets.std() + 1e-3, 0.05)
        last = self.body[-1]
        assert isinstance(last, nn.Linear)
        last.weight *= self.spread / spread
        last.bias.copy_((last.bias * self.spread + self.mean - mean) / spread)
        self.mean, self.spread = mean, spread
