"""Proximal policy optimisation, for both actors. A feed-forward actor is a recurrent one with windows of one step."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from trainer.learn.networks import Actor, Critic, GaussianActor
from trainer.learn.returns import advantages
from trainer.learn.rollout import Rollout
from trainer.learn.smoothness import Smoothness


@dataclass(frozen=True)
class Tuning:
    """Pairs are (at the start of a stage, at its end), with a geometric schedule between."""

    steps: int  # of each rollout
    minibatch: int
    epochs: int
    discount: float
    trace: float
    window: int = 1  # steps of back-propagation through time
    least_steps: int = 4  # a small budget shortens rollouts, to a multiple of this
    clip: float = 0.2
    learning_rate: tuple[float, float] = (5e-4, 5e-4)  # the critics', and the most that the actor's can be
    divergence: tuple[float, float] = (0.02, 0.005)  # the actor's rate adapts to move it this far in one update
    regulariser: tuple[float, float] = (1.0, 1.0)
    noise: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())  # of a Gaussian actor


def scheduled(ends: tuple[float, float], progress: float) -> float:
    return float(ends[0] * (ends[1] / ends[0]) ** progress)


class OnPolicy(nn.Module, ABC):
    """What a run trains: an actor, and a way of improving it from its own rollouts."""

    optimiser: torch.optim.Optimizer

    def __init__(self, actor: Actor, device: torch.device) -> None:
        super().__init__()
        self.actor, self.device = actor.to(device), device

    def explore(self, tuning: Tuning, progress: float) -> None:
        """Set the noise of the next rollout."""
        if isinstance(self.actor, GaussianActor):
            self.actor.noise.copy_(
                torch.tensor([scheduled(ends, progress) for ends in zip(*tuning.noise, strict=True)])
            )

    @abstractmethod
    def update(self, rollout: Rollout, tuning: Tuning, progress: float, generator: torch.Generator) -> dict[str, float]:
        """Learn from one rollout, and give figures for the log."""


class Learner(OnPolicy):
    def __init__(self, actor: Actor, critic: Critic, smoothness: Smoothness | None, device: torch.device) -> None:
        super().__init__(actor, device)
        self.critic, self.smoothness = critic, smoothness
        self.to(device)
        critics = [*critic.parameters(), *(smoothness.parameters() if smoothness else ())]
        groups: list[dict[str, Any]] = [{"params": actor.parameters()}, {"params": critics}]
        self.optimiser = torch.optim.Adam(groups, lr=5e-4, eps=1e-6, fused=True)
        # bfloat16 is three times faster where the processor has it, and far slower where it has not.
        self._half = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def update(self, rollout: Rollout, tuning: Tuning, progress: float, generator: torch.Generator) -> dict[str, float]:
        actor_group, critic_group = self.optimiser.param_groups
        critic_group["lr"] = ceiling = scheduled(tuning.learning_rate, progress)
        actor_group["lr"] = min(actor_group["lr"], ceiling)
        data, memory, spread, report = self._prepare(rollout, tuning, progress)
        windows = torch.nonzero(data["weight"].any(0))[:, 0]
        parts = max(1, round(len(windows) * tuning.window / tuning.minibatch))
        weight = scheduled(tuning.regulariser, progress)
        for _ in range(tuning.epochs):
            diagnostics = []
            for part in windows[torch.randperm(len(windows), generator=generator)].tensor_split(parts):
                batch = {name: values.index_select(1, part) for name, values in data.items()}
                loss, diagnostic = self._loss(batch, memory[part], spread, tuning.clip, weight)
                self.optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                self.actor.constrain_gradients()
                nn.utils.clip_grad_norm_(actor_group["params"], 1.0, foreach=True)
                self.optimiser.step()
                diagnostics.append(diagnostic)
        divergence, regulariser = torch.stack(diagnostics).mean(0).tolist()
        actor_group["lr"] *= 1.1 if divergence < scheduled(tuning.divergence, progress) else 1 / 1.1
        return report | {"divergence": divergence, "regulariser": regulariser, "actor_rate": actor_group["lr"]}

    def _fast(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self._half)

    @torch.no_grad()
    def _prepare(
        self, rollout: Rollout, tuning: Tuning, progress: float
    ) -> tuple[dict[str, Tensor], Tensor, Tensor, dict[str, float]]:
        """Advantages and targets, cut into (window, windows) blocks."""
        device, smoothness = self.device, self.smoothness
        inputs, hints, outputs, actions, fresh, used = (
            torch.from_numpy(array).to(device)
            for array in (
                rollout.inputs,
                rollout.hints,
                rollout.outputs,
                rollout.actions,
                rollout.fresh,
                ~(rollout.ended[:-1] | rollout.probe),
            )
        )

        def estimate(critic: Critic, seen: Tensor, gain: Tensor, discount: float) -> tuple[Tensor, Tensor]:
            with self._fast():
                value = critic(seen)
            ends = (rollout.terminated, rollout.ended)
            advantage = advantages(gain.numpy(), value.cpu().numpy(), *ends, discount, tuning.trace)
            target = torch.from_numpy(advantage).to(device) + value[:-1]
            critic.rescale(target[used])
            return target - value[:-1], target

        seen = torch.cat([inputs, hints], -1)
        data = {"inputs": inputs[:-1], "seen": seen[:-1], "actions": actions, "fresh": fresh, "weight": used.float()}
        reward, cost = torch.from_numpy(rollout.reward), torch.from_numpy(rollout.cost)
        report = {"reward": float(reward[used.cpu()].mean())}
        if smoothness:
            smoothness.adapt(float(cost[torch.from_numpy(rollout.probe & ~rollout.ended[:-1])].mean()), progress)
            report |= {"ossm": float(smoothness.measured), "multiplier": float(smoothness.multiplier)}
            reward = reward - smoothness.settings.penalty * float(smoothness.multiplier) * cost
            if smoothness.settings.gradient:
                at_mean = nn.functional.pad(inputs, (0, actions.shape[-1]))
                data["cost_target"] = estimate(smoothness.critic, at_mean, cost, smoothness.settings.discount)[1]
                data["outputs"] = outputs
        advantage, data["target"] = estimate(self.critic, seen, reward, tuning.discount)
        spread, mean = torch.std_mean(advantage[used])
        data["advantage"] = (advantage - mean) / (spread + 1e-8)
        data["log_probability"] = self.actor.log_probability(outputs, actions)
        report["explained_variance"] = float(1 - spread.square() / data["target"][used].var())
        blocks = {
            name: torch.unflatten(v, 0, (-1, tuning.window)).transpose(0, 1).flatten(1, 2) for name, v in data.items()
        }
        return blocks, torch.from_numpy(rollout.memory).to(device).flatten(0, 1), spread, report

    def _loss(
        self, batch: dict[str, Tensor], memory: Tensor, spread: Tensor, clip: float, weight: float
    ) -> tuple[Tensor, Tensor]:
        actor, smoothness = self.actor, self.smoothness
        with self._fast():
            outputs = actor.unroll(batch["inputs"], memory, batch["fresh"])[0]
        log_ratio = actor.log_probability(outputs, batch["actions"]) - batch["log_probability"]
        ratio, advantage = log_ratio.clamp(max=5.0).exp(), batch["advantage"]
        regulariser = actor.regulariser(outputs)
        loss = weight * regulariser - torch.min(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
        with self._fast():
            loss = loss + self.critic.loss(batch["seen"], batch["target"])
            if smoothness and smoothness.settings.gradient:
                assert isinstance(actor, GaussianActor)
                flown = (batch["actions"] - batch["outputs"]) / actor.noise
                loss = loss + smoothness.critic.loss(torch.cat([batch["inputs"], flown], -1), batch["cost_target"])
                # Over the advantages' spread, as the main gradient is, so that λ is a price in units of reward.
                expected = smoothness.expected(batch["inputs"], (outputs - batch["outputs"]) / actor.noise)
                loss = loss + smoothness.settings.gradient * smoothness.multiplier / spread * expected
        with torch.no_grad():
            diagnostic = torch.stack([((ratio - 1 - log_ratio) * batch["weight"]).mean(), regulariser.mean()])
        return (loss * batch["weight"]).mean(), diagnostic
