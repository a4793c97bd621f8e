"""Score games against the rule opponent, on JSBSim."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from onboard.core.layout import Floats
from onboard.pilot.policies import Maneuver
from onboard.pilot.pursuit import Pursuit
from sitl.evaluation.statistics import NON_NEGATIVE, mean_interval, share_interval
from sitl.evaluation.workers import Workers, chunks
from sitl.game.match import Team
from sitl.game.plant import GROUP_SIZE, JSBSimPlant
from sitl.scenarios import Wind
from sitl.swarm.weather import Weather
from sitl.tracking.match import ScoreMatch, outcomes
from sitl.tracking.score import DECISIONS
from sitl.tracking.starts import STARTS, Start, draw_start

Job = tuple[Start, list[int]]


@dataclass(frozen=True)
class Trial:
    team: Team
    policy: Callable[[int, int], Maneuver]  # from the number of games and a seed; it must pickle
    wind: Wind = Wind()  # noqa: RUF009  # on both aircraft, whose starts face every way
    decisions: int = DECISIONS


@dataclass(frozen=True)
class Scored:
    """Some games, from our side."""

    fate: Any  # a row for each game, as have the next two
    duration_s: Any
    min_separation_m: Any
    modes: Any  # our decisions in each mode
    recovering: int  # and those at which the monitor had control
    cpu_s: float


def play(trial: Trial, job: Job) -> Scored:
    (start, seeds), manifest, began = job, trial.team.bundle.manifest, time.process_time()
    games, period_s, cruise_mps = len(seeds), 1 / manifest.rates.maneuver_hz, manifest.airframe.performance.cruise_mps
    seeds = [seed * len(STARTS) + list(STARTS).index(start) for seed in seeds]
    match = ScoreMatch(trial.team, games, seeds[0], trial.policy(games, seeds[0]))
    weather = Weather(trial.wind, 2 * games, cruise_mps, period_s, seeds[0])
    starts = np.array([draw_start(manifest.airframe, start, seed) for seed in seeds])
    match.reset(np.arange(games), starts, winds=np.tile(weather.steady_ned_mps, (games, 1)))
    pilot, lengths, recovering = match.sides[0].pilot, np.zeros(games), 0
    modes = np.zeros(len(Pursuit.mode_names), np.int64)
    while match.decisions < trial.decisions and not match.referee.over().all():
        if weather.gusty:
            _blow(match, weather.step().reshape(2, games, 3))
        match.sense()
        match.advance()
        lengths += pilot.active
        recovering += int(np.count_nonzero(pilot.monitor.mode[pilot.active]))
        for row in np.flatnonzero(pilot.active).tolist():
            modes[pilot.kind.mode(row)] += 1
    referee = match.referee
    return Scored(
        referee.fate, lengths * period_s, referee.min_separation_m, modes, recovering, time.process_time() - began
    )


def _blow(match: ScoreMatch, winds: Floats) -> None:
    for side, each in zip(match.sides, winds, strict=True):
        assert isinstance(side.plant, JSBSimPlant)
        for row in np.flatnonzero(side.pilot.active).tolist():
            side.plant.set_wind(row, each[row])


def jobs_of(starts: Sequence[Start], episodes: int, seed: int) -> list[Job]:
    return [(start, seeds) for start in starts for seeds in chunks(seed, episodes, GROUP_SIZE)]


def shares(parts: Sequence[Scored]) -> dict[str, Any]:
    """Of games, with their `intervals`."""
    events = outcomes(np.concatenate([part.fate for part in parts]))
    return {
        "episodes": len(events["success"]),
        **{name: float(happened.mean()) for name, happened in events.items()},
        "intervals": {name: share_interval(int(happened.sum()), len(happened)) for name, happened in events.items()},
    }


def evaluate_tracking(
    trial: Trial, starts: Sequence[Start], episodes: int, seed: int, workers: Workers
) -> dict[str, Any]:
    """`episodes` games from each of `starts`."""
    jobs = jobs_of(starts, episodes, seed)
    parts = workers.map(partial(play, trial), jobs, "Flying games")
    result, modes = shares(parts), np.sum([part.modes for part in parts], 0)
    durations = np.concatenate([part.duration_s for part in parts])
    result["intervals"]["game_s"] = mean_interval(durations, NON_NEGATIVE)
    return result | {
        "starts": {
            start: shares([part for part, job in zip(parts, jobs, strict=True) if job[0] == start]) for start in starts
        },
        "modes": {name.lower(): float(n / modes.sum()) for name, n in zip(Pursuit.mode_names, modes, strict=True) if n},
        "monitor_share": sum(part.recovering for part in parts) / int(modes.sum()),
        "min_separation_m": float(min(part.min_separation_m.min() for part in parts)),
        "game_s": float(durations.mean()),
        "cpu_s": math.fsum(part.cpu_s for part in parts),
    }
