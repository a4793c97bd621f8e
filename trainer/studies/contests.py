"""Tables of games: a row for each contest, and a column for each size of team."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sitl.evaluation.games import Fixture, Played, jobs_of, play, summarise
from sitl.game.rules import Variant
from trainer.studies import published
from trainer.studies.entrants import Entrant
from trainer.studies.store import remembered
from trainer.studies.study import Figure, Findings, Study

NEAREST_FIRST = Entrant("nearest")
_MEASURES = {"win": "Games won", "clean_win": "Clean wins", "loss": "Games lost", "ossm": "OSSM, rad/s²"}


@dataclass(frozen=True)
class Contest:
    ours: Entrant
    theirs: Entrant = NEAREST_FIRST
    variant: Variant = "standard"
    published: str = ""  # the row of the publication that stands beside it


def hold(study: Study, contests: dict[str, Contest]) -> Findings:
    """Train what they need, then fly every cell on JSBSim. All cells of one size start from the same seeds."""
    cells = [(row, size) for row in study.selected(list(contests)) for size in study.sizes]
    notes = [f"JSBSim, {study.games} games a cell of at most {study.duration_s:g} s, seed {study.seed}."]
    sides = [(side, size) for row, size in cells for side in (contests[row].ours, contests[row].theirs)]
    if learners := [(side, size) for side, size in sides if side.method and side.trained]:
        from trainer.studies.training import budget_note, train_all

        train_all(study, learners)
        notes.append(budget_note(study))
    jobs = [_jobs(study, contests[row], size) for row, size in cells]
    everything = [job for cell in jobs for job in cell]
    played = iter(remembered(study.out, study.workers, _play, Played, everything, "Flying games"))
    figures, data = [], []
    for (row, size), cell in zip(cells, jobs, strict=True):
        parts = [next(played) for _ in cell]
        parts = [replace(p, fate=np.array(p.fate), min_separation_m=np.array(p.min_separation_m)) for p in parts]
        summary, column, source = summarise(parts, size), f"{size}v{size}", contests[row].published
        references = {"win": published.win_rate(source, size), "ossm": published.OSSM.get(source)}
        figures += [
            Figure(measure, row, column, summary[key], summary["intervals"][key], study.games, references.get(key))
            for key, measure in _MEASURES.items()
        ]
        data.append({"row": row, "size": size} | summary)
    return Findings(figures, notes, data)


def _jobs(study: Study, contest: Contest, size: int) -> list[tuple[Any, tuple[Fixture, list[int]]]]:
    """Jobs take turns at the baselines' training seeds."""
    fixtures = []
    for training in range(study.training_seeds):
        (ours, us), (theirs, them) = (side.team(study, size, training) for side in (contest.ours, contest.theirs))
        rules = (contest.variant, study.duration_s)
        fixtures.append(([us, them, *rules, "from either end"], Fixture(ours, theirs, *rules)))
    jobs = []
    for index, seeds in enumerate(jobs_of(fixtures[0][1], study.games, study.seed)):
        identity, fixture = fixtures[index % len(fixtures)]
        jobs.append(([*identity, seeds], (fixture, seeds)))
    return jobs


def _play(job: tuple[Fixture, list[int]]) -> Played:
    return play(*job)
