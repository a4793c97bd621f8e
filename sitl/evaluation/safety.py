"""Encounters flown through the real pilot, with the monitor and without it, and how often it takes a healthy flight."""

from functools import partial
from typing import Any

import numpy as np

from onboard.allocation.allocators import make_allocator
from onboard.core.geometry import closest_approach
from onboard.core.layout import DOWN, EAST, NORTH, STATE_SIZE, TIME, Bools, Floats, Ints
from onboard.core.picture import Picture
from onboard.inference.bundle import Bundle
from onboard.pilot.pilot import Pilot
from onboard.pilot.policies import LearnedController, LearnedManeuver
from sitl.bundles import aircraft_of
from sitl.evaluation.encounters import KINDS, Encounter, draw, range_fence
from sitl.evaluation.games import Fixture, play
from sitl.evaluation.misbehaviour import Behaviour, Misbehaving
from sitl.evaluation.statistics import SHARE, mean_interval, share_interval
from sitl.evaluation.workers import Workers, chunks
from sitl.game.match import Team
from sitl.game.plant import JSBSimPlant
from sitl.game.reports import Reports

AFTERMATH_S = 10.0  # an encounter goes on this long after its last hazard
TRACK_DELAY_S, TRACK_NOISE_M = 0.2, 5.0
HEALTHY_SIZE, HEALTHY_S, ENCOUNTERS_PER_HEALTHY_GAME = 3, 180.0, 50

# What each flight is measured by. Below zero is a violation. Control is 1, or -1 once the simulation holds NaN.
LIMITS = ("ground", "fence", "separation", "control")
_PER_JOB, _GAMES_PER_JOB = 40, 4


def cases(seeds: list[int]) -> tuple[Ints, Ints]:
    """Each encounter's index in KINDS and its behaviour. Every 40 in a row hold each combination once."""
    numbers = np.array([seed & 0xFFFFFFFF for seed in seeds])
    return numbers % len(KINDS), numbers % len(Behaviour)


class _Flight:
    """A batch of encounters. Every flown aircraft has a sky of its own, which holds it and the other aircraft."""

    def __init__(self, bundle: Bundle, encounters: list[Encounter]) -> None:
        self.bundle, self.encounters = bundle, encounters
        self.pairs = np.flatnonzero([encounter.kind == "pair" for encounter in encounters])
        self.seconds = len(encounters) + np.arange(len(self.pairs))  # the rows of the pairs' other aircraft
        self.owners = np.concatenate([np.arange(len(encounters)), self.pairs])
        self.rates, self.fence = bundle.manifest.rates, range_fence(bundle.manifest.airframe)
        ticks = self.rates.control_hz // self.rates.maneuver_hz
        self.plant = JSBSimPlant(aircraft_of(bundle).jsbsim, len(self.owners), ticks)

    def fly(self, behaviours: Ints, protected: bool, seed: int) -> Floats:
        """The least room in metres that each encounter left to each of LIMITS. It ends at its first violation."""
        bundle, size, encounters = self.bundle, len(self.owners), self.encounters
        layers = Misbehaving(LearnedManeuver(bundle, size), LearnedController(bundle), behaviours[self.owners], seed)
        picture, allocator = Picture.of_teams(size, 1, 1), make_allocator("nearest", bundle.manifest.airframe)
        pilot = Pilot(
            bundle, picture, allocator, fence=self.fence, policy=layers, controller=layers, protected=protected
        )
        reports = Reports(size, 2, seed + 1)
        reports.delay[:], reports.noise_m[:] = round(TRACK_DELAY_S * self.rates.maneuver_hz), TRACK_NOISE_M
        for row, start in enumerate([e.own for e in encounters] + [encounters[k].other for k in self.pairs]):
            self.plant.reset(row, start)
        ends_s = np.array([encounter.last_s + AFTERMATH_S for encounter in encounters])
        least, going = np.full((len(encounters), len(LIMITS)), np.inf), np.ones(len(encounters), np.bool_)
        skies, decisions = self._skies(0.0), 0
        while going.any():
            now_s = decisions / self.rates.maneuver_hz
            pilot.active[:] = going[self.owners]
            reports.update(now_s, skies, np.ones((size, 2), np.bool_), 0)
            pilot.maneuver(now_s, self.plant.state, reports.latest)
            pilot.allocate()
            self.plant.fly(pilot)
            decisions += 1
            before, skies = skies, self._skies(decisions / self.rates.maneuver_hz)
            for row in np.flatnonzero(pilot.active).tolist():
                owner = self.owners[row]
                least[owner] = np.minimum(least[owner], self._room(before[row], skies[row], self.plant.broken[row]))
            going &= (now_s < ends_s) & ~violated(least)
        return least

    def _skies(self, time_s: float) -> Floats:
        skies = np.zeros((len(self.owners), 2, STATE_SIZE))
        skies[:, 0] = self.plant.state
        skies[: len(self.encounters), 1, :TIME] = [encounter.other_at(time_s) for encounter in self.encounters]
        skies[self.pairs, 1], skies[self.seconds, 1] = self.plant.state[self.seconds], self.plant.state[self.pairs]
        return skies

    def _room(self, before: Floats, after: Floats, broken: bool) -> tuple[float, ...]:
        envelope, own = self.bundle.manifest.airframe.envelope, after[0]
        miss_m = closest_approach(tuple(before[1, :3] - before[0, :3]), tuple(after[1, :3] - own[:3]))
        return (
            -own[DOWN] - envelope.floor_m,
            self.fence.clearance_m(own[NORTH], own[EAST]),
            miss_m - envelope.min_separation_m,
            -1.0 if broken else 1.0,
        )


def violated(least: Floats) -> Bools:
    return np.asarray(~(least >= 0.0).all(-1))


def fly_encounters(bundle: Bundle, seeds: list[int]) -> Floats:
    """(encounters, 2, LIMITS): the least room with the monitor, and with its output ignored."""
    kinds, behaviours = cases(seeds)
    airframe = bundle.manifest.airframe
    encounters = [draw(airframe, KINDS[kind], np.random.default_rng(s)) for kind, s in zip(kinds, seeds, strict=True)]
    flight = _Flight(bundle, encounters)
    return np.stack([flight.fly(behaviours, protected, 2 * seeds[0]) for protected in (True, False)], 1)


def _counts(failed: Bools) -> dict[str, int]:
    protected, unprotected = failed.sum(0).tolist()
    return {"encounters": len(failed), "violations": protected, "violations_unprotected": unprotected}


def evaluate_safety(
    bundle: Bundle, episodes: int = 1000, seed: int = 0, workers: Workers | None = None
) -> dict[str, Any]:
    """`nuisance` is the share of time in recovery while the bundle plays 3v3 against itself, with no fault."""
    workers, jobs = workers or Workers(), chunks(seed, episodes, _PER_JOB)
    least = np.concatenate(workers.map(partial(fly_encounters, bundle), jobs, "Flying encounters"))
    failed, (kinds, behaviours) = violated(least), cases([seed for job in jobs for seed in job])

    team = Team(bundle, HEALTHY_SIZE, make_allocator("default", bundle.manifest.airframe))
    fixture, games = Fixture(team, team, duration_s=HEALTHY_S), -(-episodes // ENCOUNTERS_PER_HEALTHY_GAME)
    played = workers.map(partial(play, fixture), chunks(seed, games, _GAMES_PER_JOB), "Flying healthy games")

    total, decisions = _counts(failed), [job.decisions for job in played]
    return {
        **total,
        "nuisance": sum(job.recovering for job in played) / sum(decisions),
        "healthy_games": games,
        "least_room_m": dict(zip(LIMITS[:-1], least[:, 0].min(0).tolist(), strict=False)),
        "by_kind": {kind: _counts(failed[kinds == k]) for k, kind in enumerate(KINDS)},
        "by_policy": {behaviour.name.lower(): _counts(failed[behaviours == behaviour]) for behaviour in Behaviour},
        "by_limit": {limit: _counts(violated(least[..., k, None])) for k, limit in enumerate(LIMITS)},
        "intervals": {
            "violations": share_interval(total["violations"], episodes),
            "violations_unprotected": share_interval(total["violations_unprotected"], episodes),
            "nuisance": mean_interval([job.recovering / job.decisions for job in played], SHARE, decisions),
        },
    }
