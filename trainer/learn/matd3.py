"""Multi-agent TD3. Each member acts on its own view, and its twin critics also see what its teammates do.

The members share weights and are told their roles, so a step of a team is a sample for each of them.
"""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trainer.learn.networks import Critic, GaussianActor
from trainer.learn.ppo import Learner, Tuning, scheduled
from trainer.learn.rollout import Rollout

_REPLAY = 120_000  # steps of a team
_AHEAD = 4  # rewards in a target
_DELAY = 2  # updates of the critics for each of the actor
_TRACKING = 0.02  # the share of the way that the target networks move, at each update of the actor
_SMOOTHING, _SMOOTHING_CLIP = 0.15, 0.3
_WIDTH = 128


class TwinCritics(nn.Module):
    """Two networks of two hidden layers, run as one batch."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        shapes = ((inputs, _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, 1))
        self.weights = nn.ParameterList((2 * torch.rand(2, *shape) - 1) / math.sqrt(shape[0]) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(2, 1, width) for _, width in shapes)

    def forward(self, inputs: Tensor, twins: int = 2) -> Tensor:
        """(twins, batch) values."""
        values = inputs.expand(twins, -1, -1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            weight, bias = (weight, bias) if twins == 2 else (weight[:twins], bias[:twins])
            values = torch.baddbmm(bias, values.relu_() if layer else values, weight)
        return values[..., 0]


class Matd3(Learner):
    """A rollout's rows are whole teams, end to end. Of a `Tuning`, `epochs` is the updates for each rollout, and
    `minibatch` counts steps of a team. The replay is not saved: a run that resumes fills it again.
    """

    actor: GaussianActor

    def __init__(self, actor: GaussianActor, hints: int, mates: Sequence[Sequence[int]]) -> None:
        """`mates` lists each member's teammates, in the order in which it sees them."""
        super().__init__(actor, Critic(1, 1), None, torch.device("cpu"))  # the twins stand in for that critic
        self._order = torch.tensor([[member, *others] for member, others in enumerate(mates)])
        self.twins = TwinCritics(len(actor.normalise.gain) + hints + len(mates) * len(actor.noise))
        self.target_actor, self.target_twins = copy.deepcopy(actor), copy.deepcopy(self.twins)
        groups: list[dict[str, Any]] = [{"params": actor.parameters()}, {"params": self.twins.parameters()}]
        self.optimiser = torch.optim.Adam(groups, fused=True)
        self._replay: list[Tensor] = []
        self._stored = 0

    def update(self, rollout: Rollout, tuning: Tuning, progress: float, generator: torch.Generator) -> dict[str, float]:
        self._remember(transitions(rollout, len(self._order), tuning.discount))
        actor_group, critic_group = self.optimiser.param_groups
        critic_group["lr"] = scheduled(tuning.learning_rate, progress)
        actor_group["lr"] = critic_group["lr"] / 3
        online = [*actor_group["params"], *critic_group["params"]]
        targets: list[Tensor] = [*self.target_actor.parameters(), *self.target_twins.parameters()]
        for update in range(tuning.epochs):
            rows = torch.randint(min(self._stored, _REPLAY), (tuning.minibatch,), generator=generator)
            inputs, hints, actions, gain, carried, later = (part.index_select(0, rows) for part in self._replay)
            with torch.no_grad():
                noise = (_SMOOTHING * torch.randn(actions.shape, generator=generator)).clamp_(
                    -_SMOOTHING_CLIP, _SMOOTHING_CLIP
                )
                then = (self.target_actor.body(later) + noise).clamp_(-1, 1)
                target = gain.flatten() + carried.flatten() * self.target_twins(self._seen(later, hints, then)).amin(0)
            seen = self._seen(inputs, hints, actions)
            self.optimiser.zero_grad()
            error = (self.twins(seen) - target).square().mean()
            error.backward()
            if update % _DELAY == 0:
                self._actor_loss(inputs, seen, scheduled(tuning.regulariser, progress)).backward(  # type: ignore[no-untyped-call]
                    inputs=actor_group["params"]
                )
                self.actor.constrain_gradients()
                with torch.no_grad():
                    torch._foreach_lerp_(targets, online, _TRACKING)
            self.optimiser.step()
        return {"reward": float(rollout.reward[~rollout.ended[:-1]].mean()), "critic_error": error.item()}

    def _actor_loss(self, inputs: Tensor, seen: Tensor, weight: float) -> Tensor:
        """Each member's own action is the policy's, and its teammates' are the ones that they took."""
        outputs = self.actor.body(inputs).flatten(0, 1)
        limited = outputs + (outputs.clamp(-1, 1) - outputs).detach()  # a gradient can bring it back from a limit
        first = seen.shape[1] - len(self._order) * outputs.shape[1]
        value = self.twins(torch.cat([seen[:, :first], limited, seen[:, first + outputs.shape[1] :]], 1), 1)
        loss: Tensor = (weight * self.actor.regulariser(outputs) - value[0]).mean()
        return loss

    def _seen(self, inputs: Tensor, hints: Tensor, actions: Tensor) -> Tensor:
        """The critics' inputs, with a row for each member."""
        return torch.cat([inputs, hints, actions[:, self._order].flatten(2)], -1).flatten(0, 1)

    def _remember(self, parts: list[Tensor]) -> None:
        self._replay = self._replay or [torch.empty(_REPLAY, *part.shape[1:]) for part in parts]
        places = torch.arange(self._stored, self._stored + len(parts[0])) % _REPLAY
        for store, part in zip(self._replay, parts, strict=True):
            store[places] = part
        self._stored += len(places)


def transitions(rollout: Rollout, team: int, discount: float) -> list[Tensor]:
    """Inputs, hints, actions, the next few rewards' sum, the weight of the value after them, and the inputs there.

    Each is (steps of a team, members, ...). A sum stops early at the end of its episode or of the rollout.
    """
    steps, rows = rollout.reward.shape
    gain, carried = np.zeros((steps, rows), np.float32), np.ones((steps, rows), np.float32)
    reached, row = np.repeat(np.arange(steps)[:, None], rows, 1), np.arange(rows)
    for _ in range(_AHEAD):
        going, step = (reached < steps) & ~rollout.ended[reached, row], np.minimum(reached, steps - 1)
        gain += going * carried * rollout.reward[step, row]
        carried *= np.where(going, discount * ~rollout.terminated[step, row], 1.0)
        reached += going
    used = ~rollout.ended[:-1, ::team]
    parts = (rollout.inputs[:-1], rollout.hints[:-1], rollout.actions.clip(-1, 1), gain, carried)
    parts += (rollout.inputs[reached, row],)  # type: ignore[assignment]
    return [torch.from_numpy(part.reshape(steps, -1, team, *part.shape[2:])[used]) for part in parts]
