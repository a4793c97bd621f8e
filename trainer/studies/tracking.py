"""The score game's studies: a row for each learner, all trained on one budget, and a column for each start."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from onboard.allocation.allocators import make_allocator
from onboard.guidance.pursuit import PUBLISHED_MODES
from sitl.evaluation.tracking import Job, Scored, Trial, jobs_of, play, shares
from sitl.game.match import Team
from sitl.tracking.score import DECISIONS
from sitl.tracking.starts import STARTS
from trainer.baselines.learned import weights_hash
from trainer.baselines.pursuit import Contender, Trained, refit, train_contender
from trainer.baselines.train import point_mass_of
from trainer.studies import published
from trainer.studies.store import digest, remembered
from trainer.studies.study import Figure, Findings, Study

_SHARES = {
    "success": "Success",
    "noncrash_success": "Success without opponent crashes",
    "failure": "Failure",
    "simultaneous": "Simultaneous",
    "crash": "Own crashes",
}


def learners(study: Study) -> Findings:
    rows = {
        "ppo": Contender(),
        "ppo, three modes": Contender(modes=PUBLISHED_MODES),
        "double dqn": Contender("dqn"),
        "surfaces": Contender("surfaces"),
    }
    return _compare(study, rows)


def nose_weights(study: Study) -> Findings:
    return _compare(study, {f"k {k:g}": Contender(nose_weight=k) for k in (0.1, 0.3, 0.5, 0.7, 0.9)})


def _compare(study: Study, rows: dict[str, Contender]) -> Findings:
    """Every row plays the same games."""
    common = {"controller": study.bundle.manifest.control.sha256, "minutes": study.minutes, "steps": study.steps}
    seeded = {
        row: [changed(rows[row], seed=study.seed + n, **common) for n in range(study.training_seeds)]
        for row in study.selected(list(rows))
    }
    tallies = _train([contender for contenders in seeded.values() for contender in contenders], study)
    decisions = min(DECISIONS, max(1, round(study.duration_s * study.bundle.manifest.rates.maneuver_hz)))
    games = jobs_of(list(STARTS), study.games, study.seed)
    jobs = [job for contenders in seeded.values() for job in _jobs(study, contenders, games, decisions)]
    played = iter(remembered(study.out, study.workers, _play, Scored, jobs, "Flying games"))
    figures, data = [], []
    for row, contenders in seeded.items():
        parts = [replace(part, fate=np.array(part.fate)) for _, part in zip(games, played, strict=False)]
        columns = {"all": shares(parts)} | {
            start: shares([part for part, job in zip(parts, games, strict=True) if job[0] == start]) for start in STARTS
        }
        for key, measure in _SHARES.items():
            for column, cell in columns.items():
                beside = published.tracking_share(row, column, key)
                figures.append(
                    Figure(measure, row, column, cell[key], cell["intervals"][key], cell["episodes"], beside)
                )
        runs = [tallies[contender] for contender in contenders]
        for key, column in {"steps": "steps", "cpu_s": "CPU seconds"}.items():
            figures.append(Figure("Training", row, column, float(np.mean([run[key] for run in runs]))))
        data.append({"row": row, "starts": columns, "runs": runs})
    notes = [
        f"JSBSim, against the rule opponent, {study.games} games a start of at most {decisions} decisions, "
        f"seed {study.seed}. Each row trained for {study.budget()}, from {study.training_seeds} seed(s)."
    ]
    return Findings(figures, notes, data, caveat=published.TRACKING_CAVEAT)


def _train(contenders: list[Contender], study: Study) -> dict[Contender, dict[str, Any]]:
    runs, response = study.out / "runs", None
    if any(contender.method != "surfaces" for contender in contenders):
        response = point_mass_of(study.bundle, study.point_mass, runs, contenders[0])
    work = partial(train_contender, study.bundle, response, runs)
    return dict(zip(contenders, study.workers.map(work, contenders, "Training"), strict=True))


def _jobs(
    study: Study, contenders: list[Contender], games: list[Job], decisions: int
) -> list[tuple[Any, tuple[Trial, Job]]]:
    """Jobs take turns at the training seeds."""
    bundle, runs = study.bundle, study.out / "runs"
    team = Team(bundle, 1, make_allocator("nearest", bundle.manifest.airframe), refit=refit)
    trials = [
        (
            [digest(bundle.manifest), contender, weights_hash(contender, runs), decisions],
            Trial(team, partial(Trained, contender, runs, bundle), decisions=decisions),
        )
        for contender in contenders
    ]
    turns = (trials[index % len(trials)] for index in range(len(games)))
    return [([*identity, job], (trial, job)) for (identity, trial), job in zip(turns, games, strict=True)]


def _play(job: tuple[Trial, Job]) -> Scored:
    return play(*job)
