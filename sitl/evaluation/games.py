"""Duels and team games on JSBSim."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sitl.evaluation.statistics import NON_NEGATIVE, mean_interval, share_interval
from sitl.evaluation.workers import Workers, chunks
from sitl.game.match import Match, Team, make_side
from sitl.game.plant import JSBSimPlant
from sitl.game.rules import Fate, Variant
from sitl.game.starts import from_either_end

GAME_S = 600.0
_AIRCRAFT_PER_JOB = 48  # more of JSBSim's executives than this do not fit a processor's cache


@dataclass(frozen=True)
class Fixture:
    ours: Team
    theirs: Team
    variant: Variant = "standard"
    duration_s: float = GAME_S


@dataclass(frozen=True)
class Played:
    """Some games, from our side. Arrays have a row for each game."""

    outcome: Any
    fate: Any
    duration_s: Any
    min_separation_m: Any
    ossm: float
    recovering: int  # our aircraft's decisions at which the monitor had control
    decisions: int
    aircraft_s: float
    cpu_s: float


def start(fixture: Fixture, seeds: list[int]) -> Match:
    """A game for each seed, at its head-on start."""
    games, manifest = len(seeds), fixture.ours.bundle.manifest
    ours = make_side(fixture.ours, fixture.theirs.size, games, 2 * seeds[0], measure=True)
    theirs = make_side(fixture.theirs, fixture.ours.size, games, 2 * seeds[0] + 1)
    match = Match(manifest, ours, theirs, fixture.variant)
    starts = [from_either_end(manifest.airframe, ours.size, theirs.size, seed) for seed in seeds]
    match.reset(np.arange(games), np.array(starts))
    return match


def play(fixture: Fixture, seeds: list[int]) -> Played:
    began, games, manifest = time.process_time(), len(seeds), fixture.ours.bundle.manifest
    match = start(fixture, seeds)
    ours, theirs = match.sides
    lengths, recovering, playing = np.zeros(games), 0, np.ones(games, np.bool_)
    while playing.any() and match.decisions < fixture.duration_s * manifest.rates.maneuver_hz:
        match.sense()
        match.advance()
        lengths += playing
        playing = ~match.referee.over()
        recovering += int(np.count_nonzero(ours.pilot.monitor.mode[ours.pilot.active]))
    assert isinstance(ours.plant, JSBSimPlant) and isinstance(theirs.plant, JSBSimPlant)
    return Played(
        match.referee.outcome(),
        match.referee.fate,
        lengths / manifest.rates.maneuver_hz,
        match.referee.min_separation_m,
        ours.plant.spin_sum / ours.plant.steps,
        recovering,
        ours.plant.steps * manifest.rates.maneuver_hz // manifest.rates.control_hz,
        (ours.plant.steps + theirs.plant.steps) / manifest.rates.control_hz,
        time.process_time() - began,
    )


def jobs_of(fixture: Fixture, episodes: int, seed: int) -> list[list[int]]:
    return chunks(seed, episodes, max(1, _AIRCRAFT_PER_JOB // (fixture.ours.size + fixture.theirs.size)))


def summarise(parts: list[Played], ours: int) -> dict[str, Any]:
    """Shares of games. `crash` counts those in which one of ours hit the ground or lost separation."""
    outcome, fate = np.concatenate([part.outcome for part in parts]), np.concatenate([part.fate for part in parts])
    durations = np.concatenate([part.duration_s for part in parts])
    events = {
        "win": outcome > 0,
        "loss": outcome < 0,
        "draw": outcome == 0,
        "clean_win": (outcome > 0) & (fate[:, ours:] != Fate.FLYING).all(1),
        "crash": (fate[:, :ours] >= Fate.CRASHED).any(1),
        "lost_separation": (fate == Fate.LOST_SEPARATION).any(1),
    }
    decisions, ossm = [part.decisions for part in parts], [part.ossm for part in parts]
    return {
        "episodes": len(outcome),
        **{name: float(happened.mean()) for name, happened in events.items()},
        "ossm": float(np.average(ossm, weights=decisions)),
        "monitor_share": sum(part.recovering for part in parts) / sum(decisions),
        "min_separation_m": float(min(part.min_separation_m.min() for part in parts)),
        "game_s": float(durations.mean()),
        "aircraft_s": sum(part.aircraft_s for part in parts),
        "cpu_s": sum(part.cpu_s for part in parts),
        "intervals": {name: share_interval(int(happened.sum()), len(outcome)) for name, happened in events.items()}
        | {"game_s": mean_interval(durations, NON_NEGATIVE), "ossm": mean_interval(ossm, NON_NEGATIVE, decisions)},
    }


def evaluate_games(fixture: Fixture, episodes: int, seed: int, workers: Workers) -> dict[str, Any]:
    parts = workers.map(partial(play, fixture), jobs_of(fixture, episodes, seed), "Flying games")
    return summarise(parts, fixture.ours.size)
