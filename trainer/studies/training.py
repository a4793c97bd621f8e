"""Training the baselines that a study needs."""

from functools import partial
from statistics import fmean
from typing import Any

from sitl.evaluation.statistics import ANY, NON_NEGATIVE
from trainer.baselines.recipe import Baseline
from trainer.baselines.train import point_mass_of, train_baseline
from trainer.studies.entrants import Entrant
from trainer.studies.study import Findings, Study, mean_figure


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
    training = study.bundle.manifest.maneuver.training
    return (
        f"Each baseline trained for {study.budget()} a size, from {study.training_seeds} seed(s). The bundle's "
        f"manoeuvre policy serves every size. Its last run, `{training.command}`, took {training.cpu_s / 60:.1f} CPU "
        "minutes, which leave out any run that it started from."
    )


def training_time(study: Study, entrants: dict[str, Entrant]) -> Findings:
    """What the same experience costs at each size, and how far the same budget gets."""
    cells = [(row, size) for row in study.selected(list(entrants)) for size in study.sizes]
    tallies = train_all(study, [(entrants[row], size) for row, size in cells])
    figures, data = [], []
    for row, size in cells:
        runs = [tallies[entrants[row].baseline(study, size, seed)] for seed in range(study.training_seeds)]
        costs = [1000 * size * run["cpu_s"] / run["steps"] for run in runs]
        rewards = [fmean(at["reward"] for at in run["curve"] if at["steps"] >= 0.9 * run["steps"]) for run in runs]
        figures += [
            mean_figure("CPU seconds for 1,000 steps of a game", row, f"{size}v{size}", costs, NON_NEGATIVE),
            mean_figure("Reward a step, in the last tenth of training", row, f"{size}v{size}", rewards, ANY),
        ]
        data.append({"row": row, "size": size, "runs": runs})
    return Findings(figures, [budget_note(study), "A sample is a training seed."], data)
