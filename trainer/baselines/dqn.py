"""Double DQN over the pursuit modes, with the published settings. Its rollouts come from the trainer's own loop."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from onboard.observation.features import Feature
from trainer.baselines.exploration import epsilon_greedy
from trainer.learn.networks import ChoiceActor, Critic
from trainer.learn.ppo import Learner, Tuning, scheduled
from trainer.learn.rollout import Rollout

_WIDTHS = (256, 256)
_REPLAY, _WARM_UP, _STEPS_AN_UPDATE, _UPDATES_A_TARGET = 200_000, 10_000, 4, 500
_EXPLORATION, _EXPLORING = (1.0, 0.05), 0.5  # ε, and the share of the run over which it falls
_GRADIENT_CLIP = 10.0


class ActionValues(ChoiceActor):
    exploration: Tensor

    def __init__(self, features: Sequence[Feature], choices: int) -> None:
        super().__init__(features, (), _WIDTHS, choices)
        self.register_buffer("exploration", torch.ones(()))

    def draws(self, shape: Sequence[int], generator: torch.Generator) -> Tensor:
        return epsilon_greedy(self, shape, generator)


class DoubleDqn(Learner):
    """The replay is not saved: a run that resumes fills it again."""

    actor: ActionValues

    def __init__(self, features: Sequence[Feature], choices: int) -> None:
        super().__init__(ActionValues(features, choices), Critic(1, 1), None, torch.device("cpu"))  # with no critic
        self.target = copy.deepcopy(self.actor)
        self._replay: list[Tensor] = []  # inputs, next inputs, actions, rewards, and whether the episode went on
        self._updates = 0

    def explore(self, tuning: Tuning, progress: float) -> None:
        self.actor.exploration.fill_(float(np.interp(progress, (0.0, _EXPLORING), _EXPLORATION)))

    def update(self, rollout: Rollout, tuning: Tuning, progress: float, generator: torch.Generator) -> dict[str, float]:
        used = ~rollout.ended[:-1]
        parts = (rollout.inputs[:-1], rollout.inputs[1:], rollout.actions, rollout.reward, ~rollout.terminated)
        new = [torch.from_numpy(part[used]) for part in parts]
        self._replay = [torch.cat(pair)[-_REPLAY:] for pair in zip(self._replay, new, strict=False)] or new
        self.optimiser.param_groups[0]["lr"] = scheduled(tuning.learning_rate, progress)
        stored, parameters = len(self._replay[0]), list(self.actor.parameters())
        for _ in range(len(new[0]) // _STEPS_AN_UPDATE if stored >= _WARM_UP else 0):
            rows = torch.randint(stored, (tuning.minibatch,), generator=generator)
            loss = self._error([part.index_select(0, rows) for part in self._replay], tuning.discount)
            self.optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(parameters, _GRADIENT_CLIP, foreach=True)
            self.optimiser.step()
            self._updates += 1
            if self._updates % _UPDATES_A_TARGET == 0:
                self.target.load_state_dict(self.actor.state_dict())
        return {"reward": float(rollout.reward[used].mean())}

    def _error(self, batch: list[Tensor], discount: float) -> Tensor:
        """The online network picks the next action, and the target network values it."""
        inputs, following, actions, reward, going = batch
        with self._fast():
            with torch.no_grad():
                online, valued = (net.unroll(following, going, going)[0] for net in (self.actor, self.target))
            values = self.actor.unroll(inputs, going, going)[0]
        ahead = valued.gather(-1, online.argmax(-1, keepdim=True))[:, 0]
        return nn.functional.smooth_l1_loss(values.gather(-1, actions)[:, 0], reward + discount * going * ahead)
