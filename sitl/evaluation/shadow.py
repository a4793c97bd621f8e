"""The shadow test: the learned and the classical follower, behind the same intruders in the same gusts."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec
import numpy as np

from onboard.core.layout import DOWN, Floats
from onboard.guidance.classical import ClassicalController
from onboard.inference.bundle import Bundle
from onboard.pilot.shadow import Corrections, LearnedCorrections, shadowing_of
from onboard.safety.fence import Circle, Fence
from onboard.shadow.modes import Mode
from onboard.shadow.settings import Station
from sitl.airframes import RATE_HZ
from sitl.bundles import aircraft_of
from sitl.evaluation.statistics import share_interval
from sitl.evaluation.workers import Workers, chunks
from sitl.shadow.response import measure_response
from sitl.shadow.score import ERROR, LIMITS, ON_STATION_M, SEPARATION, scored
from sitl.shadow.world import Conditions, World

FENCE_RADIUS_M = 3000.0
_INTRUDERS_WITHIN_M, _START_RANGE_M, _START_HEIGHT_M = 2400.0, (200.0, 400.0), 40.0
_JOB_AIRCRAFT, _RESAMPLES = 48, 2000

# A flight's row. The first three are sums over its followers' scored steps.
_STEPS, _ON_STATION, _SQUARES, _FIXED_WING, _VIOLATED, _SEPARATION, _JOIN_S, _BROKE_OFF, _MONITOR = range(9)


@dataclass(frozen=True)
class Trial:
    bundle: Bundle
    station: Station
    conditions: Conditions
    followers: int = 1
    seconds: float = 240.0
    classical_controller: bool = False


def _start(world: World, sky: int, trial: Trial, rng: np.random.Generator) -> None:
    """The intruder is anywhere well inside the fence. Its followers are spread round it, and point anywhere."""
    radius_m, bearing = _INTRUDERS_WITHIN_M * math.sqrt(rng.random()), rng.uniform(0, math.tau)
    world.draw(sky, rng, trial.conditions, radius_m * np.array([math.cos(bearing), math.sin(bearing)]))
    count = trial.followers
    bearings = rng.uniform(0, math.tau) + math.tau * np.arange(count) / count
    ranges = rng.uniform(*_START_RANGE_M, count)
    offsets = np.c_[ranges * np.cos(bearings), ranges * np.sin(bearings), -rng.uniform(0, _START_HEIGHT_M, count)]
    world.start(sky, trial.station, np.c_[world.paths[sky, 0, : DOWN + 1] + offsets, rng.uniform(0, math.tau, count)])


def fly_shadow(trial: Trial, job: tuple[bool, list[int]]) -> Floats:
    """A row for each seed of the job, flown by the learned follower or else by the classical one."""
    (learned, seeds), bundle, count = job, trial.bundle, trial.followers
    airframe, size = bundle.manifest.airframe, len(seeds) * count
    policy = (LearnedCorrections if learned else Corrections)(bundle, size)
    controller = None
    if trial.classical_controller:
        controller = ClassicalController(airframe, size, 1 / RATE_HZ)
        response = measure_response(aircraft_of(bundle), controller)
        shadowing = msgspec.structs.replace(shadowing_of(bundle.manifest), response=response)
        bundle = replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, shadow=shadowing))
    fence = Fence([Circle(True, (0.0, 0.0), FENCE_RADIUS_M)])
    world = World(bundle, policy, len(seeds), trial.seconds, seeds[0], fence=fence, controller=controller)
    for sky, seed in enumerate(seeds):
        _start(world, sky, trial, np.random.default_rng([seed, 3]))
    world.begin(np.arange(len(seeds)))
    steps, dt = world.paths.shape[1] - 1, 1 / world.rate_hz
    gauges, modes = np.zeros((size, steps, world.gauges.shape[1])), np.zeros((2, size, steps), np.int8)
    for step in range(steps):
        world.sense()
        world.advance()
        gauges[:, step], modes[:, :, step] = world.gauges, (world.shadow.modes, world.pilot.monitor.mode)

    def by_sky(values: Any) -> Any:
        return values.reshape(len(seeds), -1)

    counts, errors = np.array([scored(flight, dt) for flight in gauges]), gauges[..., ERROR]
    flights: Floats = np.c_[
        by_sky(counts).sum(1),
        by_sky(counts & (errors <= ON_STATION_M)).sum(1),
        by_sky(counts * errors**2).sum(1),
        world.fixed_wing,
        by_sky(gauges[..., LIMITS] < 0).any(1) | by_sky(world.plant.broken).any(1),
        by_sky(gauges[..., SEPARATION]).min(1) + airframe.envelope.min_separation_m,
        by_sky(np.where(counts.any(1), counts.argmax(1), steps) * dt).max(1),
        by_sky(modes[0] == Mode.BREAK_OFF).any(1),
        by_sky(modes[1] > 0).mean(1),
    ]
    return flights


def _pooled(flights: Floats) -> tuple[Any, Any]:
    """The share of scored time on station, and the RMS error. They are NaN if no time was scored."""
    totals = flights[..., : _SQUARES + 1].sum(-2)
    with np.errstate(invalid="ignore"):
        return totals[..., _ON_STATION] / totals[..., _STEPS], np.sqrt(totals[..., _SQUARES] / totals[..., _STEPS])


def _figures(learned: Floats, classical: Floats) -> dict[str, Any]:
    (on_station, rms_m), (baseline_on_station, baseline_rms_m) = _pooled(learned), _pooled(classical)
    return {
        "on_station": on_station,
        "station_rms_m": rms_m,
        "baseline_on_station": baseline_on_station,
        "baseline_station_rms_m": baseline_rms_m,
        "rms_ratio": rms_m / baseline_rms_m,
    }


def _plain(figures: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in figures.items()}


def _bootstrap(learned: Floats, classical: Floats, seed: int) -> dict[str, list[float] | None]:
    """95% intervals from resampling whole paths, each with both of its flights. One path has none."""
    rng, count = np.random.default_rng(seed), len(learned)
    draws = [
        _figures(learned[rows], classical[rows])
        for rows in (rng.integers(count, size=count) for _ in range(_RESAMPLES))
    ]
    columns = {name: [draw[name] for draw in draws if np.isfinite(draw[name])] for name in draws[0]}
    return {name: np.percentile(c, (2.5, 97.5)).tolist() if c and count > 1 else None for name, c in columns.items()}


def evaluate_shadow(trial: Trial, episodes: int, seed: int, workers: Workers) -> dict[str, Any]:
    """The figures that are not named `baseline` are the learned follower's."""
    default = shadowing_of(trial.bundle.manifest, trial.bundle.path).follower
    trial.station.check(trial.bundle.manifest.airframe)
    batches = chunks(seed, episodes, max(1, _JOB_AIRCRAFT // trial.followers))
    jobs = [(learned, seeds) for learned in (True, False) for seeds in batches]
    learned, classical = np.split(np.concatenate(workers.map(partial(fly_shadow, trial), jobs, "Shadowing")), 2)
    violated = {"violations": learned[:, _VIOLATED], "baseline_violations": classical[:, _VIOLATED]}
    kinds = {"fixed_wing": learned[:, _FIXED_WING] > 0, "multirotor": learned[:, _FIXED_WING] == 0}
    return {
        "episodes": episodes,
        **_plain(_figures(learned, classical)),
        **{name: float(column.mean()) for name, column in violated.items()},
        "min_separation_m": float(learned[:, _SEPARATION].min()),
        "baseline_min_separation_m": float(classical[:, _SEPARATION].min()),
        "median_join_s": float(np.median(learned[:, _JOIN_S])),
        "broke_off": float(learned[:, _BROKE_OFF].mean()),
        "monitor_share": float(learned[:, _MONITOR].mean()),
        **{name: _plain(_figures(learned[rows], classical[rows])) for name, rows in kinds.items() if rows.any()},
        "default": default,
        "intervals": _bootstrap(learned, classical, seed)
        | {name: share_interval(int(column.sum()), episodes) for name, column in violated.items()},
    }
