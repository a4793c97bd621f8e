"""Training the baselines that a study needs."""

from functools import partial
from typing import Any

import numpy as np

from sitl.evaluation.statistics import mean_interval
from trainer.baselines.recipe import Baseline
from trainer.baselines.train import point_mass_of, train_baseline
from trainer.studies.entrants import Entrant
from trainer.studies.study import Figure, Findings, Study


def train_all(study: Study, learners: list[tuple[Entrant, int]]) -> dict[Baseline, dict[str, Any]]:
    """The tally of each training seed of each (entrant, size). Every seed is a job, which resumes its run."""
    seeds, runs = range(study.training_seeds), study.out / "runs"
    baselines = list(dict.fromkeys(side.baseline(study, size, seed) for side, size in learners for seed in seeds))
    response = None
    if any(baseline.method != "flat" for baseline in baselines):
        response = point_mass_of(study.bundle, study.point_mass, runs, baselines[0])
    work = partial(train_baseline, study.bundle, response, runs)
    return dict(zip(baselines, study.workers.map(work, baselines, "Training baselines"), strict=True))


def budget_note(study: Study) -> str:
    assert study.bundle.manifest.maneuver is not None
    minutes = study.bundle.manifest.maneuver.training.cpu_s / 60
    return (
        f"Each baseline trained for {study.budget()} a size, from {study.training_seeds} seed(s). The bundle's "
        f"manoeuvre policy trained once, for every size, in {minutes:.1f} CPU minutes."
    )


def training_time(study: Study, entrants: dict[str, Entrant]) -> Findings:
    """What the same experience costs at each size, and how far the same budget gets."""
    cells = [(row, size) for row in study.selected(list(entrants)) for size in study.sizes]
    tallies = train_all(study, [(entrants[row], size) for row, size in cells])
    figures, data = [], []
    for row, size in cells:
        runs = [tallies[entrants[row].baseline(study, size, seed)] for seed in range(study.training_seeds)]
        measures = {
            "CPU seconds for 1,000 steps of a game": [1000 * size * run["cpu_s"] / run["steps"] for run in runs],
            "Reward a step, in the last tenth of training": [
                np.mean([point["reward"] for point in run["curve"] if point["steps"] >= 0.9 * run["steps"]])
                for run in runs
            ],
        }
        figures += [
            Figure(measure, row, f"{size}v{size}", float(np.mean(values)), mean_interval(values), len(values))
            for measure, values in measures.items()
        ]
        data.append({"row": row, "size": size, "runs": runs})
    return Findings(figures, [budget_note(study), "A sample is a training seed."], data)
