"""The control test: fifty commands a flight, held for twelve seconds each."""

import math
from functools import partial
from typing import Any

import numpy as np

from onboard.core.layout import HEADING, Floats
from onboard.core.picture import Picture
from onboard.guidance.classical import ClassicalController
from onboard.inference.bundle import Bundle
from onboard.pilot.policies import Controller, LearnedController
from onboard.safety.monitor import Monitor
from sitl.airframes import RATE_HZ
from sitl.bundles import aircraft_of
from sitl.evaluation.statistics import NON_NEGATIVE, mean_interval
from sitl.evaluation.workers import Workers, chunks
from sitl.fleet.jsbsim_fleet import Fleet
from sitl.game.orders import COMMANDS, HOLD_S, cruise_state, holding, next_command
from sitl.game.plant import GROUP_SIZE

_FIGURES = ("heading_err_deg", "altitude_err_m", "speed_err_mps", "ossm", "monitor_share")


def fly_control_test(bundle: Bundle, classical: bool, commands: int, seeds: list[int]) -> Floats:
    """A row of `_FIGURES` for each flight, flown with the monitor in the command path."""
    aircraft, size, rates = aircraft_of(bundle), len(seeds), bundle.manifest.rates
    controller: Controller = (
        ClassicalController(aircraft.airframe, size, 1 / RATE_HZ) if classical else LearnedController(bundle)
    )
    fleet = Fleet(aircraft.jsbsim, size)
    monitor = Monitor(aircraft.airframe, size, 1 / RATE_HZ, decision_dt=1 / rates.maneuver_hz)
    rngs = [np.random.default_rng(seed) for seed in seeds]
    for row, rng in enumerate(rngs):
        fleet.reset(row, cruise_state(aircraft, rng.uniform(0, math.tau)))
    rows, empty, active = np.arange(size), Picture.of_teams(size, 1, 0), np.ones(size, np.bool_)
    command, surfaces, totals = holding(fleet.state), fleet.cruise_surfaces(), np.zeros((size, len(_FIGURES)))
    for _ in range(commands):
        command = np.array([next_command(aircraft, last, rng) for last, rng in zip(command, rngs, strict=True)])
        spins, modes = [], []
        for tick in range(HOLD_S * RATE_HZ):
            if tick % (RATE_HZ // rates.maneuver_hz) == 0:
                monitor.look_ahead(fleet.state, empty, command, active)
                modes.append(monitor.mode > 0)
            controller.fly(rows, fleet.state, command, surfaces)
            monitor.guard(rows, fleet.state, command, surfaces)
            fleet.everyone.step(surfaces)
            spins.append(fleet.everyone.angular_acceleration())
        errors = np.abs(command - holding(fleet.state))
        errors[:, HEADING] = np.minimum(errors[:, HEADING], math.tau - errors[:, HEADING])
        totals += np.c_[errors * (180 / math.pi, 1, 1), np.linalg.norm(spins, axis=-1).mean(0), np.mean(modes, 0)]
    return totals / commands


def evaluate_control(
    bundle: Bundle, episodes: int, seed: int, workers: Workers, classical: bool = False, commands: int = COMMANDS
) -> dict[str, Any]:
    """Mean absolute errors at the end of each command, and the mean angular acceleration over every physics step."""
    work = partial(fly_control_test, bundle, classical, commands)
    flights = np.concatenate(workers.map(work, chunks(seed, episodes, GROUP_SIZE), "Flying the control test"))
    return {
        "episodes": episodes,
        **dict(zip(_FIGURES, flights.mean(0).tolist(), strict=True)),
        "intervals": {
            name: mean_interval(column, NON_NEGATIVE) for name, column in zip(_FIGURES[:-1], flights.T, strict=False)
        },
    }
