"""What a baseline is asked to be. Reading it needs no PyTorch."""

from pathlib import Path
from typing import Literal

from onboard.core.settings import Positive, Settings

Method = Literal["mappo", "qmix", "flat"]


def run_folder(runs: Path, name: str, minutes: float | None, steps: int | None, seed: int, controller: str) -> Path:
    budget = f"{minutes:g}min" if minutes else f"{steps}steps"
    return runs / f"{name}-{budget}-seed{seed}-{controller[:8]}"


class Baseline(Settings, frozen=True):
    method: Method
    size: int  # of each team in training; the flat policy learns one against one, as the manoeuvre policy does
    controller: str  # the hash of the frozen controller
    seed: int
    minutes: Positive | None  # of CPU time
    steps: int | None  # of single agents, in place of minutes; a seed then repeats

    def folder(self, runs: Path) -> Path:
        name = f"{self.method}-{self.size}v{self.size}"
        return run_folder(runs, name, self.minutes, self.steps, self.seed, self.controller)
