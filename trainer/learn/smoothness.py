"""The stable auxiliary gradient (SAG): a bound on angular acceleration, held by a multiplier."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from trainer.learn.networks import Critic


@dataclass(frozen=True)
class Smoothing:
    bound: float = 0.24  # K, in rad/s²
    gradient: float = 1.0  # the weight of H's gradient, in units of λ
    penalty: float = 1.0  # the weight of κ in the reward, in units of λ
    first_multiplier: float = 0.3
    max_multiplier: float = 3.0
    rate: float = 0.02  # η
    discount: float = 0.8
    from_progress: float = 0.08  # λ is held until the policy can track at all


class Smoothness(nn.Module):
    """H(s, a), the discounted sum of κ, and the multiplier λ.

    Late in training an action is nearly a function of its state, and a network on (s, a) cannot tell their effects
    apart. So H takes the action as its distance from the mean that was flown, in units of the exploration noise.
    """

    multiplier: Tensor
    measured: Tensor

    def __init__(self, inputs: int, actions: int, settings: Smoothing) -> None:
        super().__init__()
        self.settings, self.critic = settings, Critic(inputs + actions, 64)
        self.register_buffer("multiplier", torch.tensor(settings.first_multiplier))
        self.register_buffer("measured", torch.tensor(settings.bound))

    def adapt(self, probe_cost: float, progress: float) -> None:
        """Dual ascent on the κ of flights without noise: under noise it never gets below K, and λ swamps the task."""
        settings = self.settings
        self.measured += 0.1 * (probe_cost - self.measured)
        if progress >= settings.from_progress:
            excess = min(max(float(self.measured) / settings.bound - 1.0, -1.0), 1.0)
            self.multiplier.mul_(math.exp(settings.rate * excess)).clamp_(max=settings.max_multiplier)

    def expected(self, inputs: Tensor, departure: Tensor) -> Tensor:
        """H, with a gradient that reaches the actor through `departure` and leaves H's own weights alone."""
        self.critic.requires_grad_(False)
        value: Tensor = self.critic(torch.cat([inputs, departure], -1))
        self.critic.requires_grad_(True)
        return value
