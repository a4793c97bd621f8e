"""Descent along the slope of each flight's own cost. It has no critic, and is far less noisy than PPO."""

import torch
from torch import Tensor

from trainer.learn.networks import Actor
from trainer.learn.ppo import OnPolicy, Tuning, scheduled
from trainer.learn.rollout import Rollout
from trainer.shadow.adjoint import Adjoint

UNFINISHED = 12  # a rollout's last steps, most of whose effect lies beyond it
_STEEPEST = 0.998  # slopes are cut to this quantile: where the loop is briefly unstable, they grow without bound
_STAY = 2.0  # the cost of moving an action from the one that was flown, per square, over the slopes' spread


class PathLearner(OnPolicy):
    def __init__(self, actor: Actor, adjoint: Adjoint, device: torch.device) -> None:
        super().__init__(actor, device)
        self._adjoint = adjoint
        self.optimiser = torch.optim.Adam(actor.parameters(), betas=(0.9, 0.99), fused=True)

    def update(self, rollout: Rollout, tuning: Tuning, progress: float, generator: torch.Generator) -> dict[str, float]:
        self.optimiser.param_groups[0]["lr"] = scheduled(tuning.learning_rate, progress)
        inputs, flown = (torch.from_numpy(array).to(self.device) for array in (rollout.inputs[:-1], rollout.outputs))
        found = self._adjoint(
            rollout.hints, rollout.ended, rollout.actions, self._gains(inputs).cpu().numpy(), tuning.discount
        )
        slopes = torch.from_numpy(found).to(self.device).nan_to_num(0.0, 0.0, 0.0)
        inputs, flown, slopes = (values[:-UNFINISHED].flatten(0, 1) for values in (inputs, flown, slopes))
        sizes = slopes.norm(dim=-1, keepdim=True)
        slopes *= (sizes.quantile(_STEEPEST) / (sizes + 1e-12)).clamp(max=1.0)
        spread = slopes.square().mean().sqrt()
        slopes /= spread + 1e-12
        for _ in range(tuning.epochs):
            order = torch.randperm(len(inputs), generator=generator).to(self.device)
            for part in order.tensor_split(max(1, round(len(inputs) / tuning.minibatch))):
                outputs = self.actor.body(inputs[part])
                loss = (slopes[part] * outputs + _STAY * (outputs - flown[part]).square()).sum(-1)
                self.optimiser.zero_grad()
                (loss + self.actor.regulariser(outputs)).mean().backward()
                self.actor.constrain_gradients()
                self.optimiser.step()
        return {"reward": float(rollout.reward[~rollout.ended[:-1]].mean()), "slope": float(spread)}

    def _gains(self, inputs: Tensor) -> Tensor:
        """Each output's slope on each feature, in the feature's own units."""
        outputs = self.actor.body(inputs := inputs.detach().requires_grad_())
        rows = [torch.autograd.grad(output.sum(), inputs, retain_graph=True)[0] for output in outputs.unbind(-1)]
        return torch.stack(rows, -2) * self.actor.normalise.gain
