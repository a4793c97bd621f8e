"""The pilots that the manoeuvre policy trains against."""

import copy

import numpy as np
import torch

from onboard.core.layout import Bools, Floats, Ints
from onboard.guidance.actions import choose
from onboard.observation.conflict import URGENCY, policy_features
from sitl.airframes import Aircraft
from sitl.game.opponents import Rule, RulePilot
from trainer.learn.networks import RecurrentActor

TRAINING_RULES = (Rule.PURSUIT, Rule.LEAD, Rule.CIRCLE, Rule.RANDOM, Rule.STRAIGHT)
_EARLY_ODDS = np.array([0.2, 0.05, 0.35, 0.2, 0.2])
_LATE_ODDS = np.array([0.55, 0.25, 0.12, 0.06, 0.02])
_SNAPSHOT_EVERY = 0.05  # of a stage
_SNAPSHOTS = 8
_SWAP_CHANCE = 0.1  # of each rollout


class Pool:
    """Rule pilots, and in the last `selves` rows the policy's own past selves."""

    def __init__(self, aircraft: Aircraft, size: int, selves: int) -> None:
        self.rules = RulePilot(aircraft, size, Rule.PURSUIT, 0)
        self.observation = np.zeros((size, len(policy_features(aircraft.airframe))), np.float32)
        self._selves = slice(size - selves, size)
        self._snapshots: list[RecurrentActor] = []
        self._rival: RecurrentActor | None = None
        self._memory, self._next_snapshot = torch.zeros(selves, RecurrentActor.memory_size), 0.0

    def draw(self, rows: Ints, skill: float) -> None:
        """New opponents for these rows: mostly easy ones at a `skill` of 0, and mostly pursuers at 1."""
        odds = _EARLY_ODDS + skill * (_LATE_ODDS - _EARLY_ODDS)
        self.rules.rules[rows] = self.rules.rng.choice(TRAINING_RULES, len(rows), p=odds)

    def identities(self) -> Bools:
        """A column for each rule, all false where a past self flies."""
        chosen = self.rules.rules[:, None] == np.array(TRAINING_RULES)
        chosen[self._selves] &= self._rival is None
        return np.asarray(chosen)

    def remember(self, actor: RecurrentActor, progress: float) -> None:
        if progress >= self._next_snapshot:
            self._snapshots = [*self._snapshots[1 - _SNAPSHOTS :], copy.deepcopy(actor)]
            self._next_snapshot = progress + _SNAPSHOT_EVERY
        if len(self._memory) and (self._rival is None or self.rules.rng.random() < _SWAP_CHANCE):
            self._rival = self._snapshots[self.rules.rng.integers(len(self._snapshots))]

    @torch.no_grad()
    def decide(self, fresh: Bools, steps: Floats) -> None:
        self.rules.observation[:] = self.observation[:, :URGENCY]
        self.rules.decide(fresh, steps)
        if self._rival is not None:
            self._memory[torch.from_numpy(fresh[self._selves])] = 0.0
            logits, self._memory = self._rival(torch.from_numpy(self.observation[self._selves]), self._memory)
            choose(logits.numpy(), steps[self._selves])
