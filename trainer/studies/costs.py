"""What decisions, and whole games, cost as teams grow. Measured here, one job at a time, and never on a cluster."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sitl.allocation import EVERY_ALLOCATOR
from sitl.evaluation.games import Fixture, play, start
from sitl.evaluation.statistics import NON_NEGATIVE
from sitl.evaluation.workers import Workers, chunks
from trainer.studies.contests import NEAREST_FIRST
from trainer.studies.entrants import Entrant
from trainer.studies.store import job_file, remembered
from trainer.studies.study import Findings, Study, mean_figure

_LONGEST_S = 80.0  # the lines meet after 54 s
_POLICY = "manoeuvre policy"

Job = tuple[Fixture, list[int]]
Costs = dict[str, float]


def decision_time(study: Study) -> Findings:
    rows = study.selected([*EVERY_ALLOCATOR, _POLICY])
    costs = _measure(study, [(size, size) for size in study.sizes], partial(_time_decisions, rows), rows)
    figures = [
        mean_figure(
            "Microseconds for a whole team's decision", row, column, [game[row] for game in games], NON_NEGATIVE
        )
        for row in rows
        for column, games in costs.items()
    ]
    return Findings(figures, [_note(study), "A sample is a game's median, in a hot loop."], costs)


def scale(study: Study) -> Findings:
    """Each size against itself, and the first size against a team two thirds larger."""
    first, *larger = study.sizes
    teams = [(first, first), (first, round(first * 5 / 3)), *((size, size) for size in larger)]
    (row,) = study.selected(["default"])
    costs = _measure(study, teams, _weigh_afresh, "scale")
    figures = [
        mean_figure(measure, row, column, [game[measure] for game in games], NON_NEGATIVE)
        for column, games in costs.items()
        for measure in games[0]
    ]
    return Findings(
        figures, [_note(study), "A sample is a game in a new process, loading its aircraft included."], costs
    )


def _measure(study: Study, teams: list[tuple[int, int]], work: Any, what: object) -> dict[str, list[Costs]]:
    """A time depends on the machine and its load, so jobs are kept only until the study is whole."""
    jobs, duration_s = [], min(study.duration_s, _LONGEST_S)
    for size, against in teams:
        (ours, us), (theirs, them) = Entrant("default").team(study, size), NEAREST_FIRST.team(study, against)
        fixture = Fixture(ours, theirs, duration_s=duration_s)
        jobs += [
            ([what, us, them, duration_s, seeds], (fixture, seeds)) for seeds in chunks(study.seed, study.games, 1)
        ]
    unfinished = study.out / "unfinished"
    results = iter(remembered(unfinished, Workers(1), work, Costs, jobs, "Measuring"))
    for identity, _ in jobs:
        job_file(unfinished, identity).unlink(missing_ok=True)
    return {f"{size}v{against}": [next(results) for _ in range(study.games)] for size, against in teams}


def _note(study: Study) -> str:
    return f"JSBSim, {study.games} games a cell of {min(study.duration_s, _LONGEST_S):g} s, seed {study.seed}."


def _time_decisions(rows: list[str], job: Job) -> Costs:
    """Every allocator is timed on the pictures of one game, which none of them steers."""
    match, manifest = start(*job), job[0].ours.bundle.manifest
    pilot = match.sides[0].pilot
    calls = {
        name: partial(make(manifest.airframe), pilot.picture, pilot.assignment.copy())
        for name, make in EVERY_ALLOCATOR.items()
    } | {_POLICY: partial(pilot.policy.decide, pilot.fresh, pilot.steps)}
    times: dict[str, list[float]] = {row: [] for row in rows}
    while match.decisions < job[0].duration_s * manifest.rates.maneuver_hz and not match.referee.over().all():
        match.sense()
        if match.decisions % manifest.rates.maneuver_hz == 0:
            for row in rows:
                calls[row]()
                began = time.perf_counter()
                calls[row]()
                times[row].append(1e6 * (time.perf_counter() - began))
        match.advance()
    return {row: float(np.median(samples)) for row, samples in times.items()}


def _weigh_afresh(job: Job) -> Costs:
    """A process that has held a larger game would hide a smaller one's memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_weigh, *job).result()


def _weigh(fixture: Fixture, seeds: list[int]) -> Costs:
    play(Fixture(replace(fixture.ours, size=1), replace(fixture.theirs, size=1), duration_s=1.0), seeds)
    before_kib, played = _memory_kib("VmRSS"), play(fixture, seeds)
    return {
        "CPU milliseconds for an aircraft-second": 1000 * played.cpu_s / played.aircraft_s,
        "MiB for an aircraft": (_memory_kib("VmHWM") - before_kib) / 1024 / (fixture.ours.size + fixture.theirs.size),
    }


def _memory_kib(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
