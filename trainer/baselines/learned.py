"""Flying a baseline in a game."""

from pathlib import Path

import numpy as np
import torch

from onboard.core.layout import COMMAND_SIZE, Bools, Floats
from onboard.inference.bundle import Manifest
from onboard.pilot.pilot import Pilot
from trainer.baselines.agents import Agents
from trainer.baselines.pursuit import Contender
from trainer.baselines.recipe import Baseline
from trainer.baselines.train import untrained
from trainer.learn import checkpoint


def weights_hash(baseline: Baseline | Contender, runs: Path) -> str:
    return checkpoint.fingerprint(checkpoint.load(baseline.folder(runs))["learner"])


class Learned(Agents):
    """A baseline's likeliest, or best valued, choices. With no `runs` it flies as it did before training."""

    def __init__(self, baseline: Baseline, runs: Path | None, manifest: Manifest, pilot: Pilot) -> None:
        super().__init__(baseline.method, manifest, pilot)
        learner = untrained(baseline, manifest)
        if runs is not None:
            learner.load_state_dict(checkpoint.load(baseline.folder(runs))["learner"])
        self._actor, self._decisions = learner.actor, 0
        self._memory = torch.zeros(len(self.seen), self._actor.memory_size)

    @torch.no_grad()
    def decide(self, fresh: Bools, steps: Floats) -> None:
        if self.flat:  # it learned one against one, where every track starts from a blank memory
            self._memory[torch.from_numpy(fresh)] = 0.0
        if self._decisions % self.hold == 0:
            self.look()
            scores, self._memory = self._actor(torch.from_numpy(self.seen), self._memory)
            np.argmax(scores.numpy().reshape(len(steps), COMMAND_SIZE, -1), -1, out=self.choices)
        self._decisions += 1
        super().decide(fresh, steps)
