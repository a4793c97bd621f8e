"""QMIX: each agent acts on its own values, and a monotonic mixer turns them into the team's."""

import copy
from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from onboard.core.layout import COMMAND_SIZE
from onboard.observation.features import Feature
from trainer.baselines.env import STATE_PER_AIRCRAFT
from trainer.baselines.exploration import epsilon_greedy
from trainer.learn.networks import Critic, RecurrentActor, mlp
from trainer.learn.ppo import Learner, Tuning, scheduled
from trainer.learn.returns import advantages
from trainer.learn.rollout import Rollout

_EXPLORATION = (0.8, 0.08)  # ε, for each head
_REPLAYED = 8  # rollouts
_MIXING = 32
_HUBER = 0.03  # under a squared error, one capture drowns what a hundred choices did for the team's reward


class Values(RecurrentActor):
    """The manoeuvre policy's network, read as action values. An agent's value is the mean over its three heads."""

    exploration: Tensor

    def __init__(self, features: Sequence[Feature]) -> None:
        super().__init__(features)
        self.register_buffer("exploration", torch.ones(()))

    def draws(self, shape: Sequence[int], generator: torch.Generator) -> Tensor:
        return epsilon_greedy(self, shape, generator)


class Mixer(Critic):
    """Hypernetworks on the game's state give non-negative weights. The critic's own body is the last bias."""

    def __init__(self, team: int) -> None:
        inputs = 2 * team * STATE_PER_AIRCRAFT
        super().__init__(inputs, 2 * _MIXING)
        self._sizes = [team * _MIXING, _MIXING, _MIXING]
        self.hyper = mlp(inputs, 2 * _MIXING, sum(self._sizes), last_gain=0.01)

    def mix(self, values: Tensor, state: Tensor) -> Tensor:
        """Weights start near 1 over their number, so that mixing starts as the agents' mean."""
        first, bias, second = self.hyper(state).split(self._sizes, -1)
        weights = (1 + first.unflatten(-1, (values.shape[-1], _MIXING))).abs()
        hidden = nn.functional.elu((values.unsqueeze(-1) * weights).mean(-2) + bias)
        mixed: Tensor = (hidden * (1 + second).abs()).mean(-1) + self(state)
        return mixed


class Qmix(Learner):
    """Double Q-learning with Peng's Q(λ) targets, on windows of the latest rollouts with their stored memory."""

    actor: Values
    critic: Mixer

    def __init__(self, features: Sequence[Feature], team: int) -> None:
        super().__init__(Values(features), Mixer(team), None, torch.device("cpu"))
        self.target_actor, self.target_mixer = copy.deepcopy(self.actor), copy.deepcopy(self.critic)
        self._team = team
        self._replay: deque[tuple[dict[str, Tensor], Tensor]] = deque(maxlen=_REPLAYED)

    def explore(self, tuning: Tuning, progress: float) -> None:
        self.actor.exploration.fill_(scheduled(_EXPLORATION, progress))

    def update(self, rollout: Rollout, tuning: Tuning, progress: float, generator: torch.Generator) -> dict[str, float]:
        """As many samples as `tuning.epochs` passes over `rollout`, drawn from the whole replay."""
        for group in self.optimiser.param_groups:
            group["lr"] = scheduled(tuning.learning_rate, progress)
        self._replay.append(self._windows(rollout, tuning.window))
        count, losses = max(1, tuning.minibatch // (tuning.window * self._team)), []
        for _ in range(max(1, tuning.epochs * rollout.reward.size // tuning.minibatch)):
            windows, memory = self._replay[int(torch.randint(len(self._replay), (), generator=generator))]
            part = torch.randperm(len(memory), generator=generator)[:count]
            loss = self._error({name: values[:, part] for name, values in windows.items()}, memory[part], tuning)
            self.optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_([*self.actor.parameters(), *self.critic.parameters()], 1.0, foreach=True)
            self.optimiser.step()
            losses.append(loss.item())
        self.target_actor.load_state_dict(self.actor.state_dict())
        self.target_mixer.load_state_dict(self.critic.state_dict())
        return {"reward": float(rollout.reward[~rollout.ended[:-1]].mean()), "loss": float(np.mean(losses))}

    def _windows(self, rollout: Rollout, window: int) -> tuple[dict[str, Tensor], Tensor]:
        """Blocks of (window + 1, windows of games, agents), and the memory at the start of each."""
        steps = torch.arange(window + 1)[:, None] + torch.arange(0, len(rollout.reward), window)

        def cut(name: str) -> Tensor:
            values = torch.unflatten(torch.from_numpy(getattr(rollout, name)), 1, (-1, self._team))
            return values[steps.clamp(max=len(values) - 1)].flatten(1, 2)

        blocks = {name: cut(name) for name in ("inputs", "fresh", "actions")}
        blocks |= {"state": cut("hints")[:, :, 0].clone(), "reward": cut("reward")[:-1].mean(-1)}
        blocks |= {"ended": cut("ended").all(-1), "terminated": cut("terminated")[:-1].all(-1)}
        return blocks, torch.unflatten(torch.from_numpy(rollout.memory), 1, (-1, self._team)).flatten(0, 1)

    def _error(self, batch: dict[str, Tensor], memory: Tensor, tuning: Tuning) -> Tensor:
        state = batch["state"]
        flying = state[..., : self._team * STATE_PER_AIRCRAFT : STATE_PER_AIRCRAFT]

        def values(actor: Values) -> Tensor:
            with self._fast():
                heads = actor.unroll(batch["inputs"].flatten(1, 2), memory.flatten(0, 1), batch["fresh"].flatten(1))[0]
            return heads.view(*flying.shape, COMMAND_SIZE, -1)

        def mixed(mixer: Mixer, heads: Tensor, actions: Tensor) -> Tensor:
            return mixer.mix(heads.gather(-1, actions.unsqueeze(-1)).mean((-1, -2)) * flying, state)

        online = values(self.actor)
        with torch.no_grad():
            best = mixed(self.target_mixer, values(self.target_actor), online.argmax(-1))
            ends = (batch["terminated"].numpy(), batch["ended"].numpy())
            excess = advantages(batch["reward"].numpy(), best.numpy(), *ends, tuning.discount, tuning.trace)
        taken, target = mixed(self.critic, online, batch["actions"])[:-1], best[:-1] + torch.from_numpy(excess)
        error = nn.functional.smooth_l1_loss(taken, target, reduction="none", beta=_HUBER)
        return (error * ~batch["ended"][:-1]).mean()
