"""What a study is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from statistics import fmean
from typing import Any

from onboard.core.errors import UserError
from onboard.inference.bundle import Bundle
from sitl.evaluation.statistics import mean_interval
from sitl.evaluation.workers import Workers
from trainer.studies.published import CAVEAT


@dataclass(frozen=True)
class Study:
    bundle: Bundle
    out: Path
    workers: Workers
    sizes: tuple[int, ...]
    games: int  # in each cell
    duration_s: float
    seed: int = 0
    only: tuple[str, ...] = ()  # patterns, as for file names, of the rows to run
    allocator: str = "devaluation"  # of the full method, in the ablations and under other rules
    # Each baseline's training: CPU minutes or, in their place, steps.
    minutes: float | None = None
    steps: int | None = None
    training_seeds: int = 1
    point_mass: Path | None = None  # a manoeuvre run whose point mass the baselines train on
    # The ablations' own bundles.
    no_prediction: Bundle | None = None
    no_sag: Bundle | None = None
    team: Path | None = None  # the cooperative team whose inputs are ranked; the shipped one by default

    def budget(self) -> str:
        return f"{self.minutes:g} CPU minutes" if self.minutes else f"{self.steps:,} steps"

    def selected(self, rows: list[str]) -> list[str]:
        if unknown := [pattern for pattern in self.only if not any(fnmatch(row, pattern) for row in rows)]:
            raise UserError(f"no row matches --only {unknown[0]!r}: choose from {', '.join(rows)}")
        return [row for row in rows if not self.only or any(fnmatch(row, pattern) for pattern in self.only)]


@dataclass(frozen=True)
class Figure:
    """One cell of the table of one measure."""

    measure: str
    row: str
    column: str
    value: float
    interval: list[float] | None = None  # 95%
    samples: int | None = None
    published: str | None = None


def mean_figure(measure: str, row: str, column: str, samples: Sequence[float], within: tuple[float, float]) -> Figure:
    return Figure(measure, row, column, fmean(samples), mean_interval(samples, within), len(samples))


@dataclass(frozen=True)
class Findings:
    figures: list[Figure]
    notes: list[str] = field(default_factory=list)
    data: Any = None  # whatever else was measured
    plots: list[Any] = field(default_factory=list)  # plotly figures, in place of a bar chart of each measure
    caveat: str = CAVEAT  # goes with any published figure
