"""ε-greedy exploration, for an actor whose outputs are action values."""

from collections.abc import Sequence

import torch
from torch import Tensor

from trainer.learn.networks import CategoricalActor


def epsilon_greedy(actor: CategoricalActor, shape: Sequence[int], generator: torch.Generator) -> Tensor:
    """Its draws: on each head, with the chance in its `exploration` buffer, noise that drowns the values."""
    exploring = torch.rand(*shape, actor.head_count, 1, generator=generator) < actor.get_buffer("exploration")
    noise = torch.rand(*shape, actor.head_count, actor.choices, generator=generator)
    return (1e6 * noise * exploring).flatten(-2)
