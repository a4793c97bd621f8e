"""How well the reports of a fixed-wing intruder tell where its station is, and where it is about to be.

No follower keeps station better than it can predict it. A network is fitted to the shadow test's own intruders, and is
given two favours: it is told the wind, and no report is lost.
"""

import math

import numpy as np
import torch

from onboard.core.layout import DOWN, TIME, V_DOWN, V_NORTH
from onboard.shadow.settings import Station
from sitl.evaluation.statistics import mean_interval
from sitl.game.reports import VELOCITY_NOISE_PER_S
from sitl.shadow.intruders import draw_path
from sitl.shadow.world import REPORT_DELAY_S, Conditions
from trainer.learn.networks import mlp

RATE_HZ, SECONDS, REPORTS = 5, 240, 8
AHEAD_S = (0, 1, 2)
EPOCHS, BATCH = 12, 512


def samples(rng):
    """One path's inputs and station offsets, along the newest report's course. Level vectors are complex."""
    conditions, path = Conditions(), np.zeros((SECONDS * RATE_HZ, TIME))
    wind = conditions.wind_mps * np.exp(1j * rng.uniform(0, math.tau))
    draw_path(rng, True, np.zeros(2), np.array([wind.real, wind.imag, 0.0]), 1 / RATE_HZ, path)
    heard = path + conditions.noise_m * np.repeat([1.0, VELOCITY_NOISE_PER_S], 3) * rng.normal(size=path.shape)
    place, velocity, true_place, true_velocity = (
        rows[:, first] + 1j * rows[:, first + 1] for rows in (heard, path) for first in (0, V_NORTH)
    )
    newest = RATE_HZ * np.arange(REPORTS, SECONDS - max(AHEAD_S) - 2)[:, None]
    age = round(REPORT_DELAY_S * RATE_HZ) + rng.integers(RATE_HZ, size=newest.shape)
    past, then = newest - RATE_HZ * np.arange(REPORTS), newest + age + RATE_HZ * np.array(AHEAD_S)
    course, standoff_m = velocity[newest] / abs(velocity[newest]), Station().standoff_m

    strays = np.diff(place[past]) + (velocity[past][:, 1:] + velocity[past][:, :-1]) / 2
    level = np.c_[np.diff(velocity[past]) / 2, strays / 5, wind * np.ones_like(course) / 5] / course
    upright = np.c_[np.diff(heard[past, DOWN]) / 5, heard[past, V_DOWN]]
    inputs = np.c_[level.real, level.imag, upright, abs(velocity[newest]) / 6 - 4, age / 2 - 2]

    station = true_place[then] - standoff_m * true_velocity[then] / abs(true_velocity[then])
    offset = (station - place[newest] - (then - newest) / RATE_HZ * velocity[newest]) / course + standoff_m
    return inputs, np.stack([offset.real, offset.imag, path[then, DOWN] - heard[newest, DOWN]], -1)


def paths(count, seed):
    rng = np.random.default_rng(seed)
    inputs, offsets = zip(*(samples(rng) for _ in range(count)), strict=True)
    return torch.tensor(np.array(inputs), dtype=torch.float32), torch.tensor(np.array(offsets), dtype=torch.float32)


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    inputs, offsets = (values.flatten(0, 1) for values in paths(2000, 0))
    network = mlp(inputs.shape[-1], 128, 128, 3 * len(AHEAD_S), last_gain=0.1)

    def squares(inputs, offsets):
        return (20 * network(inputs).unflatten(-1, (-1, 3)) - offsets).square().sum(-1)

    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(inputs)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        squares(inputs[batch], offsets[batch]).mean().backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        unseen, fitted = squares(*paths(400, 1)).mean(1).numpy(), squares(inputs[:100_000], offsets[:100_000]).mean(0)
    for ahead_s, column, square in zip(AHEAD_S, unseen.T, fitted.tolist(), strict=True):
        rms, low, high = np.sqrt([column.mean(), *mean_interval(column)])
        print(f"{ahead_s} s ahead: {rms:.1f} m RMS ({low:.1f} to {high:.1f}); {math.sqrt(square):.1f} m as fitted")


if __name__ == "__main__":
    main()
