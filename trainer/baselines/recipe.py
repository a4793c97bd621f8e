"""What a baseline is asked to be. Reading it needs no PyTorch."""

from pathlib import Path
from typing import Literal

from onboard.core.settings import Positive, Settings

Method = Literal["mappo", "qmix", "flat"]


class Baseline(Settings, frozen=True):
    method: Method
    size: int  # of each team in training; the flat policy learns one against one, as the manoeuvre policy does
    controller: str  # the hash of the frozen controller
    seed: int
    minutes: Positive | None  # of CPU time
    steps: int | None  # of single agents, in place of minutes; a seed then repeats

    def folder(self, runs: Path) -> Path:
        budget = f"{self.minutes:g}min" if self.minutes else f"{self.steps}steps"
        return runs / f"{self.method}-{self.size}v{self.size}-{budget}-seed{self.seed}-{self.controller[:8]}"
